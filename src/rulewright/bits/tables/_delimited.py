"""Splitting records into cells: CSV, TSV, Markdown tables, aligned columns and `1, 2 -> 3`."""

import re

SAMPLE_ROW_COUNT = 200  # Detection looks at this many final rows, since titles come first.
DELIMITERS = "\t;,|"  # In order of priority.
QUOTED_CELL = r'"(?:[^"]++|"")*+"'

_QUOTED_CELL = re.compile(QUOTED_CELL)
# `csv` is not used because it doesn't report which cells were quoted, and so whether their spaces are padding.
_CELLS_BY_DELIMITER = {
    delimiter: re.compile(rf"[{delimiter}]( *+{QUOTED_CELL} *+(?![^{delimiter}])|[^{delimiter}]*)")
    for delimiter in DELIMITERS
}
_CELLS_BY_DELIMITER[" "] = re.compile(rf"{QUOTED_CELL}(?!\S)|\S+")
_SEPARATOR_LINE = re.compile(r"[\s,;|:=+-]*$|\s*```")  # A blank line, a horizontal rule, empty cells or a code fence.
_COMMENT_LINE = re.compile(r"\s*(#+ |//)")
_ARROW_BEFORE_OUTPUT = re.compile(r"(?:->|=>|→|=)\s*(?=[-\w]+\s*$)")


def is_separator(record: str) -> bool:
    """Return whether `record` only formats a table, and so has no content."""
    return _SEPARATOR_LINE.match(record) is not None


def is_comment(record: str) -> bool:
    return _COMMENT_LINE.match(record) is not None


def detect_delimiter(records: list[str]) -> str | None:
    """Return the first delimiter that most records contain outside quotes, or None if there is no such delimiter."""
    sample = [_QUOTED_CELL.sub("", record) for record in records[-SAMPLE_ROW_COUNT:]]
    for delimiter in DELIMITERS:
        if sum(delimiter in record for record in sample) > len(sample) / 2:
            return delimiter
    return None


def split_record(record: str, delimiter: str, split_at_arrow: bool = True) -> list[str]:
    """Return the cells of `record`, without padding, quotes and trailing empty cells."""
    has_quotes = '"' in record
    # The substring tests are much faster than the pattern, and rule out most records.
    if split_at_arrow and not has_quotes and (">" in record or "=" in record or "→" in record):
        record = _replace_arrow(record, delimiter)
    cells = [cell.strip() for cell in split_verbatim(record, delimiter)]
    if has_quotes:
        cells = list(map(unquote_cell, cells))
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def split_verbatim(record: str, delimiter: str) -> list[str]:
    """Return the cells of `record` with their quotes and padding. A space as `delimiter` matches any whitespace."""
    if delimiter == "|" and (bordered := record.strip()).startswith("|") and bordered.endswith("|"):
        record = bordered[1:-1]
    if '"' not in record:
        return record.split(None if delimiter == " " else delimiter)
    return _CELLS_BY_DELIMITER[delimiter].findall(delimiter + record)


def is_quoted(cell: str) -> bool:
    return _QUOTED_CELL.fullmatch(cell) is not None


def unquote_cell(cell: str) -> str:
    """Return the content of `cell` if it is entirely in double quotes, and otherwise `cell` itself."""
    return cell[1:-1].replace('""', '"') if is_quoted(cell) else cell


def _replace_arrow(record: str, delimiter: str) -> str:
    match = _ARROW_BEFORE_OUTPUT.search(record)
    return record if match is None else record[: match.start()].rstrip() + delimiter + record[match.end() :]
