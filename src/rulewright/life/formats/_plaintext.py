"""The uncompressed text formats: plaintext (.cells), Life 1.05 and Life 1.06."""

import re
from itertools import dropwhile
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.life._pattern import Pattern, check_population
from rulewright.life._rule import Rule
from rulewright.life.formats._parsing import get_line_number, parse_coordinate
from rulewright.life.formats._rows import Line, select_rows
from rulewright.life.formats._rule_declarations import RuleResolver, resolve_declared_rule

_CELL_ROW = re.compile(r"[.Oo*Xx#]+")
_COORDINATE_PAIR = re.compile(r"([-+]?\d++)[ \t,;]++([-+]?\d++)[,;]?", re.ASCII)
_BLOCK_HEADER = re.compile(r"#[Pp](\s|$)")
# A cursor movement in dblife's vi-like commands, such as `3k2h@!` for three cells up and two left.
_OFFSET_LINE = re.compile(r"(?:\d{0,9}[hjkl]){0,4}@!", re.ASCII)
_OFFSET_DIRECTIONS = {"h": (-1, 0), "j": (0, 1), "k": (0, -1), "l": (1, 0)}


def parse_plaintext(text: str, body_offset: int, resolve_rule: RuleResolver) -> Pattern:
    """Parse the rows that start at `body_offset`. A blank line is a row of dead cells."""
    rule = resolve_declared_rule(text, body_offset, resolve_rule)
    lines = _list_lines(text, body_offset)
    left, top = _parse_offset_line(lines)
    rows = select_rows([line for line in lines if not _OFFSET_LINE.fullmatch(line.text)])
    builder = _PatternBuilder()
    for y, row in enumerate(dropwhile(lambda row: not row.text, rows), top):
        builder.add_row(row.text, left, y, row.line_number)
    return builder.build_pattern(rule)


def parse_life_1x(text: str, body_offset: int, resolve_rule: RuleResolver) -> Pattern:
    """Parse Life 1.05 (blocks of rows, each positioned by `#P x y`) and Life 1.06 (one `x y` pair per cell)."""
    rule = resolve_declared_rule(text, body_offset, resolve_rule)
    lines = _list_lines(text, body_offset)
    positions = {line.line_number: position for line in lines if (position := _parse_position(line)) is not None}
    other_lines = [line for line in lines if line.line_number not in positions]
    # In a list of coordinates, a line such as `#` is a comment and never a row.
    if any(not line.text.lstrip().startswith("#") for line in lines if line.line_number in positions):
        other_lines = [line for line in other_lines if not line.text.lstrip().startswith("#")]
    rows = {row.line_number: row.text for row in select_rows(other_lines)}

    builder = _PatternBuilder()
    x = 0
    y = 0
    for line_number, line in lines:
        if line_number in positions:
            x, y = positions[line_number]
            if "#" not in line:
                builder.add_row("*", x, y, line_number)
        elif row := rows.get(line_number):
            builder.add_row(row, x, y, line_number)
            y += 1
    return builder.build_pattern(rule)


def _list_lines(text: str, body_offset: int) -> list[Line]:
    """Return the lines from `body_offset`, and the earlier ones that are blank or start with `#`: they may be rows."""
    first_line_number = get_line_number(text, body_offset)
    lines = (Line(line_number, line.rstrip()) for line_number, line in enumerate(text.split("\n"), 1))
    return [line for line in lines if line.line_number >= first_line_number or re.match(r"\s*#|$", line.text)]


def _parse_offset_line(lines: list[Line]) -> tuple[int, int]:
    """Return the top left that a dblife offset line states, or (0, 0) if there is none."""
    offset_lines = [line for line in lines if _OFFSET_LINE.fullmatch(line.text)]
    if not offset_lines:
        return 0, 0
    line_number, commands = offset_lines[-1]
    if any(line.line_number < line_number and line.text[:1] not in "!#" for line in lines):
        raise InputError(f"the offset {quote_truncated(commands)} must precede all rows", line=line_number)
    left = 0
    top = 0
    for count, direction in re.findall(r"(\d*)([hjkl])", commands):
        dx, dy = _OFFSET_DIRECTIONS[direction]
        left += dx * int(count or 1)
        top += dy * int(count or 1)
    return left, top


def _parse_position(line: Line) -> tuple[int, int] | None:
    """Return the coordinates in `#P x y` or `x y`, or None for any other line."""
    stripped = line.text.lstrip()
    is_block_header = _BLOCK_HEADER.match(stripped) is not None
    content = stripped[2:].lstrip() if is_block_header else stripped
    if pair := _COORDINATE_PAIR.fullmatch(content):
        return parse_coordinate(pair[1], line.line_number), parse_coordinate(pair[2], line.line_number)
    if is_block_header and content:
        raise InputError(
            f"expected a block position such as #P -1 2, got {quote_truncated(stripped)}", line=line.line_number
        )
    return None


@final
class _PatternBuilder:
    """Collects rows of text, and converts them to cells in one vectorised step."""

    def __init__(self) -> None:
        self._rows: list[str] = []
        self._row_positions: list[tuple[int, int]] = []

    def add_row(self, row: str, x: int, y: int, line_number: int) -> None:
        """Add a row whose first cell is at (`x`, `y`)."""
        if not row:
            return
        if not _CELL_ROW.fullmatch(row):
            raise InputError(
                f"expected a row of cells ('.', and 'O', '*' or '#') or a pair x y, got {quote_truncated(row)}",
                line=line_number,
            )
        self._rows.append(row)
        self._row_positions.append((x, y))

    def build_pattern(self, rule: Rule) -> Pattern:
        x, y = self._compute_coordinates()
        return Pattern.from_cells(x, y, rule=rule)

    def _compute_coordinates(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        characters = "".join(self._rows)
        check_population(len(characters) - characters.count("."))
        live_offsets = np.flatnonzero(np.frombuffer(characters.encode(), np.uint8) != ord("."))
        row_offsets = np.cumsum([0, *map(len, self._rows)])
        row_indices = np.searchsorted(row_offsets, live_offsets, "right") - 1
        row_x, row_y = np.array(self._row_positions, np.int64).reshape(-1, 2).T
        return row_x[row_indices] + live_offsets - row_offsets[row_indices], row_y[row_indices]
