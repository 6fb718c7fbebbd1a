"""Reporting how a file's rows and columns were read, so that nothing is ignored or retyped silently."""

from collections.abc import Sequence

from rulewright.bits.tables._delimited import is_separator
from rulewright.bits.tables._document import Document
from rulewright.bits.tables._raw_table import RawTable
from rulewright.errors import join_truncated, quote_truncated

_MAX_LISTED_NUMBERS = 8


def describe_table(subject: str, document: Document, table: RawTable, content: str, roles: Sequence[str]) -> list[str]:
    """Describe the part of `document` that `table` holds.

    Args:
        subject: The start of each sentence, such as "Examples".
        document: The whole file.
        table: The rows and columns that are used.
        content: The type of the values, such as "integers".
        roles: The meaning of each column of `table`: a variable's name, or a word such as "output".

    Returns:
        A sentence on the rows and columns that are used, and one on each kind of content that is not.
    """
    columns = ", ".join(_describe_column(table, index, role) for index, role in enumerate(roles))
    row_count = f"{len(table.rows):,} rows" if len(table.rows) > 1 else "1 row"
    header = f" below the header on line {table.header_line}" if table.header_line else ""
    notes = [*document.notes, f"{row_count} of {content}{header}; {columns}"]
    if ignored_columns := sorted(set(range(max(table.source_columns))) - set(table.source_columns)):
        column_numbers = [index + 1 for index in ignored_columns]
        notes.append(f"ignored {_format_numbers('column', column_numbers)} (a row index, or blank)")
    if ignored_lines := _list_ignored_lines(document, table):
        notes.append(f"ignored {_format_numbers('line', ignored_lines)} (titles, comments or blank)")
    return [f"{subject}: {note}." for note in notes]


def _describe_column(table: RawTable, index: int, role: str) -> str:
    description = f"{role} = column {table.source_columns[index] + 1}"
    if table.header is None or table.get_name(index) in ("", role):
        return description
    return f"{description} {quote_truncated(table.header[index])}"


def _list_ignored_lines(document: Document, table: RawTable) -> list[int]:
    """List the unused records that have content. Between the rows of one column, a blank may be a missing value."""
    used_lines = {table.header_line, *table.line_numbers}
    data_range = range(table.line_numbers[0], table.line_numbers[-1]) if table.column_count == 1 else ()
    return [
        line
        for line, record in document.records.items()
        if line not in used_lines and (line in data_range or not is_separator(record))
    ]


def _format_numbers(noun: str, numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    return f"{noun}s {join_truncated(numbers, _MAX_LISTED_NUMBERS)}"
