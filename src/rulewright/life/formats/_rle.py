"""Golly's extended RLE format: the rule, position and generation number that surround the cells."""

import re
from dataclasses import replace

import numpy as np

from rulewright.errors import InputError, quote_truncated
from rulewright.life._annotations import find_base_rule
from rulewright.life._grid import Grid
from rulewright.life._pattern import Pattern
from rulewright.life._rule import Rule
from rulewright.life.formats._parsing import parse_coordinate, parse_generation
from rulewright.life.formats._rle_body import decode_body, remove_further_patterns
from rulewright.life.formats._rle_header import RleHeader, find_header_line
from rulewright.life.formats._rule_declarations import RuleResolver, find_rule_declaration, resolve_declaration
from rulewright.life.rules import ANNOTATION_SUFFIX, BOUNDARY_STATE
from rulewright.native import Kernel

_CXRLE_COMMENT = re.compile(r"#CXRLE\b.*", re.IGNORECASE)
_CXRLE_POSITION = re.compile(r"Pos\s*=\s*([-+]?\d+)\s*,\s*([-+]?\d+)", re.IGNORECASE | re.ASCII)
_CXRLE_GENERATION = re.compile(r"Gen\s*=\s*(?P<generation>(?:,(?=\d)|[^\s,;])*)", re.IGNORECASE)

_GOLLY_UNBOUNDED_SIDE = 2**31

_encode_rle = Kernel(f"{__package__}._rle_kernels", "encode_rle")


def parse_rle(text: str, header: RleHeader | None, body_offset: int, resolve_rule: RuleResolver) -> Pattern:
    """Parse RLE whose cells start at `body_offset`."""
    text = remove_further_patterns(text, body_offset)
    declaration = find_rule_declaration(text, body_offset, resolve_rule, header.declaration if header else None)
    rule = resolve_declaration(text, declaration, resolve_rule)
    pattern = decode_body(text, header, body_offset, is_two_state=rule.states == 2)
    if declaration and (suffix := ANNOTATION_SUFFIX.search(declaration.rule_string)):
        pattern, rule = _convert_annotations(pattern, rule, is_super=bool(suffix["super"]))

    extension = " ".join(_CXRLE_COMMENT.findall(text))
    left, top = _parse_position(extension) or _get_default_position(header, rule.grid)
    pattern = pattern.translate(left, top).with_rule(rule)
    return replace(pattern, generation=parse_generation(_CXRLE_GENERATION.search(extension)))


def get_size_if_unpositioned(text: str) -> tuple[int, int] | None:
    """Return the (width, height) in an RLE header, or None if there is none or a grid or `Pos` fixes the position."""
    header = find_header_line(text)
    if header is None:
        return None
    has_grid = header.declaration is not None and ":" in header.declaration.rule_string
    has_position = "pos" in "".join(_CXRLE_COMMENT.findall(text)).lower()
    return None if has_grid or has_position else (header.width, header.height)


def to_rle(pattern: Pattern) -> str:
    """Format a pattern as Golly's extended RLE.

    Args:
        pattern: The pattern to format.

    Returns:
        The text, including the pattern's position, generation number and rule.
    """
    left, top, width, height = pattern.box
    is_two_state = int(pattern.rule.states == 2)
    arguments = pattern.x, pattern.y, pattern.states, left, top, is_two_state
    body_length = _encode_rle(*arguments, np.empty(0, np.uint8))
    body = np.empty(body_length, np.uint8)
    _encode_rle(*arguments, body)

    extension = f"#CXRLE Pos={left},{top}"
    if pattern.generation:
        extension += f" Gen={pattern.generation}"
    header = f"x = {width}, y = {height}, rule = {pattern.rule}"
    return f"{extension}\n{header}\n{body.tobytes().decode()}\n"


def _convert_annotations(pattern: Pattern, rule: Rule, is_super: bool) -> tuple[Pattern, Rule]:
    """Return the cells and rule with which to run a History or Super file, when `rule` is chosen for it.

    Only the live cells remain under a two-state rule. The same goes for a Super rule, unless boundary cells require
    its History rule, because its further states never affect which cells are alive.
    """
    states = pattern.states
    has_boundary = BOUNDARY_STATE in states
    base_rule = find_base_rule(rule) if is_super else None
    if rule.states > 2 and base_rule is None:
        return pattern, rule
    if not has_boundary:
        return Pattern.from_cells(pattern.x, pattern.y, states % 2), base_rule or rule
    if base_rule is None:
        raise InputError(f"has boundary cells (state {BOUNDARY_STATE}), which the two-state rule {rule} lacks")
    # A boundary can prevent a birth in a cell with one of the further dead states.
    if unsupported_states := states[(states > BOUNDARY_STATE) & (states % 2 == 0)].tolist():
        raise InputError(f"a Super rule's state {unsupported_states[0]} is not supported together with boundary cells")
    return replace(pattern, states=np.where(states > BOUNDARY_STATE, 1, states).astype(np.uint8)), rule


def _parse_position(extension: str) -> tuple[int, int] | None:
    """Return the top left that the `#CXRLE` lines in `extension` state, or None if they state none."""
    if position := _CXRLE_POSITION.search(extension):
        return parse_coordinate(position[1]), parse_coordinate(position[2])
    if re.search(r"Pos\s*=", extension, re.IGNORECASE):
        raise InputError(f"the position must have the form Pos=-5,12, got {quote_truncated(extension)}")
    return None


def _get_default_position(header: RleHeader | None, grid: Grid) -> tuple[int, int]:
    """Return the top left of a pattern that states no position.

    As in Golly, the header's size is centred on a bounded grid if it fits, and otherwise starts at the grid's top left.
    """
    if header is None or not grid.is_bounded:
        return 0, 0
    width = header.width
    height = header.height
    if 0 < width <= (grid.width or _GOLLY_UNBOUNDED_SIDE) and 0 < height <= (grid.height or _GOLLY_UNBOUNDED_SIDE):
        return -(width // 2), -(height // 2)
    return grid.left, grid.top
