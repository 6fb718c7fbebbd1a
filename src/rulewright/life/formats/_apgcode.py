"""Catagolue's apgcodes, such as `xq4_153` for the glider.

After the underscore, the pattern is cut into strips of five rows. Each base-32 digit is a column of a strip, with the
top cell in bit 0. `w` and `x` are two and three empty columns, `y` and a base-36 digit n are n + 4, and `z` ends a
strip.
"""

import re

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.life._pattern import Pattern
from rulewright.life.formats._parsing import get_line_number
from rulewright.life.formats._rule_declarations import (
    RuleDeclaration,
    RuleResolver,
    find_rule_declaration,
    resolve_declaration,
)

_STRIP_HEIGHT = 5
_SYMBOL = re.compile(r"y.|.")
_EMPTY_COLUMN_COUNTS = {"w": 2, "x": 3}
_MIN_LONG_GAP = 4
_MAX_LENGTH = 100_000
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_GAP = re.compile(f"0{{2,{_MIN_LONG_GAP + len(_DIGITS) - 1}}}")
# Catagolue's address of an object ends with its code and its rule, as in /object/xq4_153/b3s23.
_APGCODE = re.compile(
    r"(?:\S*/object/)?x[spq]\d+_(?P<strips>(?:y[\da-z]|[\da-xz])++)(?:/(?P<rule>[\w-]++))?/?", re.ASCII
)


def parse_apgcode(text: str, body_offset: int, resolve_rule: RuleResolver) -> Pattern:
    """Parse the apgcode at `body_offset`, which must be the end of `text`."""
    apgcode = text[body_offset:].strip()
    match = _APGCODE.fullmatch(apgcode)
    if not match or len(apgcode) > _MAX_LENGTH:
        raise InputError(
            f"expected a single apgcode such as xq4_153, of at most {_MAX_LENGTH:,} characters, "
            f"got {quote_truncated(apgcode)}",
            line=get_line_number(text, body_offset),
        )
    appended_rule = RuleDeclaration(match["rule"], body_offset) if match["rule"] else None
    rule = resolve_declaration(
        text, find_rule_declaration(text, body_offset, resolve_rule, appended_rule), resolve_rule
    )

    cells = []
    x = 0
    top = 0
    for symbol in _SYMBOL.findall(match["strips"]):
        if symbol == "z":
            x = 0
            top += _STRIP_HEIGHT
        elif symbol in _EMPTY_COLUMN_COUNTS:
            x += _EMPTY_COLUMN_COUNTS[symbol]
        elif symbol.startswith("y"):
            x += _MIN_LONG_GAP + int(symbol[1], 36)
        else:
            cells += [(x, top + bit) for bit in range(_STRIP_HEIGHT) if int(symbol, 32) >> bit & 1]
            x += 1
    return Pattern.from_cells([x for x, _ in cells], [y for _, y in cells], rule=rule)


def format_apgcode_strips(cells: NDArray[np.uint8]) -> str:
    """Return the part of an apgcode that follows the underscore, for states of 0 and 1 of shape (height, width)."""
    height, width = cells.shape
    strips = np.zeros((height + -height % _STRIP_HEIGHT, width), np.uint8)
    strips[:height] = cells
    columns = (1 << np.arange(_STRIP_HEIGHT)) @ strips.reshape(-1, _STRIP_HEIGHT, width)
    digits = np.frombuffer(_DIGITS.encode(), np.uint8)[columns]
    return _GAP.sub(_format_gap, "z".join(row.tobytes().decode().rstrip("0") for row in digits))


def _format_gap(gap: re.Match[str]) -> str:
    length = len(gap[0])
    return f"y{_DIGITS[length - _MIN_LONG_GAP]}" if length >= _MIN_LONG_GAP else "wx"[length - 2]
