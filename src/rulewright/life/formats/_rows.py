"""Separating rows of cells from comments in the plaintext formats.

`#` either starts a comment or is a live cell, and a space is indentation, a separator or a dead cell. The other lines
of the file decide which.
"""

import re
from textwrap import dedent
from typing import NamedTuple

from rulewright.errors import InputError, quote_truncated

_LIVE_LETTERS = "Oo*Xx"
_CELL_SYMBOLS = re.compile(r"[.Oo*Xx# ]+")
_NON_CELL_LETTER = re.compile(r"[^\W\d_OoXx]")
_SPACE_SEPARATED_ROW = re.compile(r"(?:\S(?: \S)*+)?")


class Line(NamedTuple):
    """A line without trailing whitespace. `line_number` counts from 1."""

    line_number: int
    text: str


def select_rows(lines: list[Line]) -> list[Line]:
    """Return the lines that are not comments, without common indentation and with `.` for every dead cell.

    Raises:
        InputError: If a line could be either a row or a comment, or if it is unclear which symbol is a dead cell.
    """
    lines = [line for line in lines if not line.text.lstrip().startswith("!")]
    rows = [line for line in lines if not _starts_with_hash(line)]
    symbols = set("".join(row.text for row in rows))
    if symbols.isdisjoint(_LIVE_LETTERS):
        rows = _select_hash_rows(lines)
    else:
        _check_comments(lines, [row for row in rows if row.text])
    texts = _replace_spaces(dedent("\n".join(row.text for row in rows)).split("\n"))
    rows = [Line(row.line_number, text) for row, text in zip(rows, texts, strict=False)]
    _check_dead_symbol(rows)
    return rows


def _starts_with_hash(line: Line) -> bool:
    return line.text.lstrip().startswith("#")


def _select_hash_rows(lines: list[Line]) -> list[Line]:
    """Return the rows of a file in which `#` is a live cell. Only a line that contains words is a comment."""
    rows = [line for line in lines if not (_starts_with_hash(line) and _NON_CELL_LETTER.search(line.text))]
    if len(rows) == len(lines):
        return rows
    # Beside comments, `#` or `####` may be decoration. It is a row only if it completes a rectangle.
    is_rectangle = len({len(row.text) for row in rows if row.text}) == 1 and any("." in row.text for row in rows)
    for row in rows:
        if set(row.text.strip()) == {"#"} and not is_rectangle:
            raise _make_ambiguity_error(row)
    return rows


def _check_comments(lines: list[Line], rows: list[Line]) -> None:
    """Check that no line that starts with `#` could be a row, in a file whose `rows` have another live symbol."""
    for line in filter(_starts_with_hash, lines):
        text = line.text.lstrip()
        if text == "#" or text.startswith("# ") or not _CELL_SYMBOLS.fullmatch(text):
            continue
        is_between_rows = rows[0].line_number < line.line_number < rows[-1].line_number
        if text.strip("#* ") or is_between_rows:
            raise _make_ambiguity_error(line)


def _make_ambiguity_error(line: Line) -> InputError:
    return InputError(
        f"{quote_truncated(line.text)} could be a comment or a row of cells; write live cells as 'O', "
        "and start comments with '!'",
        line=line.line_number,
    )


def _replace_spaces(rows: list[str]) -> list[str]:
    """Spaces are dead cells if no row has a `.`, and separators if they follow every cell. Others remain invalid."""
    if not any("." in row for row in rows):
        return [row.replace(" ", ".") if _CELL_SYMBOLS.fullmatch(row) else row for row in rows]
    if all(map(_SPACE_SEPARATED_ROW.fullmatch, rows)):
        return [row[::2] for row in rows]
    return rows


def _check_dead_symbol(rows: list[Line]) -> None:
    """Reject rows such as `oxo`, which have no `.` and so must use one of the live symbols for dead cells."""
    symbols = set("".join(row.text for row in rows))
    if len(symbols) > 1 and symbols <= {*_LIVE_LETTERS, "#"}:
        raise InputError(
            f"the rows mix {' and '.join(map(repr, sorted(symbols)))}, which all mean a live cell; "
            "write dead cells as '.'",
            line=next(row.line_number for row in rows if row.text),
        )
