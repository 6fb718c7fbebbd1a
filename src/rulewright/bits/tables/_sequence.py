"""Reading a sequence of integers: one column, a list, or a string of bits."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from rulewright.bits.tables._columns import select_example_columns
from rulewright.bits.tables._delimited import is_comment, is_separator, unquote_cell
from rulewright.bits.tables._description import describe_table
from rulewright.bits.tables._document import Document, parse_document, read_document
from rulewright.bits.tables._header import is_integer_header
from rulewright.bits.tables._integer_cells import detect_thousands_separators, parse_integers
from rulewright.bits.tables._raw_table import RawTable, parse_raw_table
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike

# As Python, NumPy, JSON or C print an array. The text before it may be an assignment, but has no other values.
_BRACKETED_LIST = re.compile(
    r"\s*+(?:[a-z_][^\n=,]*+=\s*+)?[a-z_.]*+\(?[\[{(](?P<items>[^\[\]{}()]*+)[\]})][^\n\[]*+\s*+", re.IGNORECASE
)
_LIST_ITEM = re.compile(r"[^\s,;]+")
_BIT_STRING = re.compile(r"[01]{24,}")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,18})(?:\.0++)?\D*+$")
_GROUPED_NUMBER = re.compile(r"-?\d{1,3}([, ]\d{3})+")
_MAX_TABLE_COLUMNS = 3


class SequenceValues(NamedTuple):
    """The result of `read_sequence`.

    Attributes:
        values: The integers, with their signs.
        description: Sentences that report how they were read.
    """

    values: list[int]
    description: list[str]


def read_sequence(path: PathLike, base: int | None = None) -> SequenceValues:
    """Read consecutive outputs of a generator, in any of the layouts that docs/sequences.md describes.

    Args:
        path: A text file or an .xlsx workbook of at most 64 MB.
        base: The base of values without a prefix: 2, 10 or 16. By default, those that may be hexadecimal are an error.

    Returns:
        The values, and a description of how they were read.
    """
    with add_error_location(path):
        return _parse_sequence(read_document(path), base)


def parse_sequence(text: str, base: int | None = None) -> SequenceValues:
    """Parse a sequence that was pasted as `text`, as `read_sequence` does for a file."""
    return _parse_sequence(parse_document(text), base)


def _parse_sequence(document: Document, base: int | None) -> SequenceValues:
    records = {line: text for line, text in document.records.items() if not (is_separator(text) or is_comment(text))}
    text = "\n".join(records.values())
    if match := _BRACKETED_LIST.fullmatch(text):
        skipped_line_count = text.count("\n", 0, match.start("items"))
        lines = list(records)[skipped_line_count:]
        return _parse_list(dict(zip(lines, match["items"].split("\n"), strict=False)), base)
    if len(records) == 1 and _BIT_STRING.fullmatch(text.strip()):
        return SequenceValues(list(map(int, text.strip())), [f"Sequence: a string of {len(text.strip()):,} bits."])
    if _is_list(records, base):
        return _parse_list(records, base)
    table = select_example_columns(parse_raw_table(document, partial(is_integer_header, base=base)))
    return _parse_columns(document, table, base)


def _is_list(records: dict[int, str], base: int | None) -> bool:
    """Return whether the values are on one line, or on lines that are continued by commas."""
    rows = [_LIST_ITEM.findall(text) for text in records.values()]
    if not rows or is_integer_header(rows[0], base):
        return False
    *continued_records, last_record = (text.rstrip() for text in records.values())
    is_continued = all(text.endswith(",") for text in continued_records)
    # With a comma after every row, the file may be a table that has a blank last column.
    return is_continued and (len(rows) == 1 or not last_record.endswith(",") or len(rows[0]) > _MAX_TABLE_COLUMNS)


def _parse_list(records: dict[int, str], base: int | None) -> SequenceValues:
    items = [(line, unquote_cell(item)) for line, text in records.items() for item in _LIST_ITEM.findall(text)]
    if not items:
        raise InputError("has no values")
    line_numbers, cells = zip(*items, strict=True)
    return SequenceValues(_parse_cells(cells, line_numbers, base), [f"Sequence: a list of {len(items):,} integers."])


def _parse_columns(document: Document, table: RawTable, base: int | None) -> SequenceValues:
    if _may_have_grouped_digits(document, table):
        raise InputError("may have thousands separators; write the values with digits only", line=table.line_numbers[0])
    if table.column_count > 2:
        raise InputError(
            f"must have one column of values, and at most an index beside it, got {table.column_count} columns; "
            "put a list that spans several lines in brackets",
            line=table.line_numbers[0],
        )
    cells = table.get_column(-1)
    line_numbers = table.line_numbers
    roles = ["value"]
    if table.column_count == 2 and _has_chained_rows(table):
        cells = [table.rows[0][0], *cells]
        line_numbers = [line_numbers[0], *line_numbers]
        roles = ["previous value", "value"]
    elif table.column_count == 2:
        _check_index_column(table)
        roles = ["index", "value"]
    description = describe_table("Sequence", document, table, "integers", roles)
    return SequenceValues(_parse_cells(cells, line_numbers, base), description)


def _has_chained_rows(table: RawTable) -> bool:
    """Return whether each row starts with the value that ends the row before it."""
    return len(table.rows) > 2 and all(earlier[-1] == later[0] for earlier, later in pairwise(table.rows))


def _may_have_grouped_digits(document: Document, table: RawTable) -> bool:
    if table.column_count == 1 or _find_index_gap(table) is None or _has_chained_rows(table):
        return False
    return all(_GROUPED_NUMBER.fullmatch(document.records[line]) for line in table.line_numbers)


def _find_index_gap(table: RawTable) -> int | None:
    """Return the first row whose label, such as `7`, `7:` or `x[7]`, doesn't follow that of the row before it."""
    matches = map(_LAST_NUMBER.search, table.get_column(0))
    offsets = [int(match[1]) - row if match else None for row, match in enumerate(matches)]
    return next((row for row, offset in enumerate(offsets) if offset is None or offset != offsets[0]), None)


def _check_index_column(table: RawTable) -> None:
    row = _find_index_gap(table)
    if row is not None and len(set(table.get_column(0))) > 1:  # A constant label, as in `rand() = 41`, is harmless.
        raise InputError(
            f"the first of two columns must count the rows or repeat the previous value, got "
            f"{quote_truncated(table.rows[row][0])}; the values must be consecutive outputs",
            line=table.line_numbers[row],
        )


def _parse_cells(cells: Sequence[str], line_numbers: Sequence[int], base: int | None) -> list[int]:
    return parse_integers(cells, line_numbers, base, detect_thousands_separators(cells))
