"""Extracting a rectangular table of text cells from a document, without its titles and comments."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rulewright.bits.tables._delimited import (
    SAMPLE_ROW_COUNT,
    detect_delimiter,
    is_comment,
    is_separator,
    split_record,
)
from rulewright.bits.tables._document import Document
from rulewright.bits.tables._header import OUTPUT_COLUMN_NAMES, HeaderTest, are_hex_digits, find_data_start
from rulewright.errors import InputError

_PANDAS_HEADER = re.compile(r"( {2,}\S+)+\s*")  # The words of a title are one space apart.
_MAX_VARIABLE_LENGTH = 2  # Names such as `x` and `y1` are not the words of a title.


class RawTable(NamedTuple):
    """Cells that have not been parsed yet.

    Attributes:
        header: The column names, or None if the file has none.
        rows: The data rows, all of the same length.
        line_numbers: The line of each row in the file.
        source_columns: The index that each column has in the file.
        header_line: The line of the header, or 0 if there is none.
        delimiter: The character between cells.
    """

    header: list[str] | None
    rows: list[list[str]]
    line_numbers: list[int]
    source_columns: list[int]
    header_line: int = 0
    delimiter: str = " "

    @property
    def column_count(self) -> int:
        return len(self.source_columns)

    def get_column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def get_name(self, index: int) -> str:
        """Return the column's name in lower case, which is empty if there is no header."""
        return "" if self.header is None else self.header[index].lower()

    def select_columns(self, indices: Sequence[int]) -> RawTable:
        if list(indices) == list(range(self.column_count)):
            return self
        return self._replace(
            header=None if self.header is None else [self.header[index] for index in indices],
            rows=[[row[index] for index in indices] for row in self.rows],
            source_columns=[self.source_columns[index] for index in indices],
        )

    def drop_first_column(self) -> RawTable:
        return self.select_columns(range(1, self.column_count))


def parse_raw_table(
    document: Document, is_header: HeaderTest, input_names: Sequence[str] = (), default_delimiter: str = " "
) -> RawTable:
    """Detect the layout of `document` and return its cells.

    Args:
        document: A file of examples or of queries.
        is_header: The test for rows that are not data.
        input_names: For queries, the inputs' names in lower case, which the file need not use. Empty for examples.
        default_delimiter: The delimiter if most records have none of the usual ones.

    Returns:
        A table with at least one row, and all of the file's columns.
    """
    records = {line: text for line, text in document.records.items() if not (is_separator(text) or is_comment(text))}
    if not records:
        raise InputError("has no rows")
    delimiter = "\t" if document.text is None else detect_delimiter(list(records.values())) or default_delimiter
    line_numbers = list(records)
    rows = [split_record(record, delimiter) for record in records.values()]
    column_count = _find_modal_length(rows[-SAMPLE_ROW_COUNT:])
    for index, record in enumerate(records.values()):
        if len(rows[index]) > column_count:  # The arrow is a part of a cell, such as the message `key=value`.
            rows[index] = split_record(record, delimiter, split_at_arrow=False)
    data_start = find_data_start(rows, column_count, input_names, is_header)
    if data_start == len(rows):
        raise InputError("has no rows of numbers")

    columns = list(range(column_count))
    table = RawTable(None, rows[data_start:], line_numbers[data_start:], columns, delimiter=delimiter)
    if data_start > 0:
        table = _attach_header(table, records, line_numbers[:data_start], input_names)
    # A query such as `a` may be hexadecimal, and dropping it would misalign the answers.
    may_be_query = bool(input_names) and are_hex_digits(table.header or ())
    return _validate_rows(table, repeated_header=None if may_be_query else table.header)


def _find_modal_length(rows: list[list[str]]) -> int:
    """A tie goes to the later rows, as the earlier ones may be a header of another length."""
    length, _ = Counter(map(len, reversed(rows))).most_common(1)[0]
    return length


def _attach_header(
    table: RawTable, records: dict[int, str], preamble_lines: list[int], input_names: Sequence[str]
) -> RawTable:
    """Add the header, if the last of `preamble_lines`, which precede the data, is one."""
    line = preamble_lines[-1]
    names = split_record(records[line], table.delimiter)
    if len(names) == 1 and len(preamble_lines) > 1 and _PANDAS_HEADER.fullmatch(records[preamble_lines[-2]]):
        names += records[preamble_lines[-2]].split()  # pandas prints the name of the index on a line of its own.

    if len(names) == table.column_count - 1 and _omits_index_name(table, names, records, line, input_names):
        names = ["", *names]
    elif len(names) > table.column_count and any(name.lower() in input_names for name in names):
        names = names[: table.column_count]  # The header of a query file may name an output that is left blank.
    elif len(names) > table.column_count and not input_names and table.delimiter != " ":
        # With a space as the delimiter, the names are more likely the words of a title.
        raise InputError(
            f"has {len(names)} cells, but the rows below have values in {table.column_count} columns", line=line
        )
    return table._replace(header=names, header_line=line) if len(names) == table.column_count else table


def _omits_index_name(
    table: RawTable, names: list[str], records: dict[int, str], line: int, input_names: Sequence[str]
) -> bool:
    """Return whether `names`, on `line`, are a header that starts above the second column, as in pandas and R."""
    header_record = records[line]
    first_record = records[table.line_numbers[0]]
    if header_record.rstrip(" ").endswith(table.delimiter):
        return False
    is_right_aligned = header_record.startswith(" ") and len(header_record) == len(first_record)
    has_quoted_labels = first_record.startswith('"') and header_record.startswith('"') and first_record[-1] != '"'
    are_inputs = all(name.lower() in input_names for name in names)
    if is_right_aligned or has_quoted_labels or are_inputs or _PANDAS_HEADER.fullmatch(header_record):
        return True

    # Otherwise the row may be a title, above a first input that happens to count the rows.
    labels = table.get_column(0)
    counts_rows = any(labels == [str(start + offset) for offset in range(len(labels))] for start in (0, 1))
    has_output_name = any(name.lower() in OUTPUT_COLUMN_NAMES for name in names)
    are_variables = all(len(name) <= _MAX_VARIABLE_LENGTH for name in names)
    is_delimited = table.delimiter != " " and all(name.isidentifier() for name in names)
    return counts_rows and len(names) > 1 and (has_output_name or are_variables or is_delimited)


def _validate_rows(table: RawTable, repeated_header: list[str] | None) -> RawTable:
    """Check the length of each row, and drop the repetitions of the header that concatenated files have."""
    rows = []
    line_numbers = []
    for row, line_number in zip(table.rows, table.line_numbers, strict=True):
        if row == repeated_header:
            continue
        if len(row) != table.column_count:
            raise InputError(f"has {len(row)} values, but most rows have {table.column_count}", line=line_number)
        rows.append(row)
        line_numbers.append(line_number)
    if not rows:
        raise InputError("has no rows of numbers")
    return table._replace(rows=rows, line_numbers=line_numbers)
