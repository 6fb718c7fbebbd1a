"""Deciding which columns hold the inputs and the output, and which are a row index or are blank."""

import re
from collections.abc import Sequence

from rulewright.bits.tables._header import OUTPUT_COLUMN_NAMES
from rulewright.bits.tables._raw_table import RawTable
from rulewright.errors import InputError, quote_truncated

BLANK_CELLS = ("", "?")

# What pandas and readr call an index that was saved without a name. It is never an input's name.
_UNNAMED_INDEX = re.compile(r"|unnamed: ?\d+(\.\d+)*|\.\.\.\d+|#|no\.")
_ROW_NUMBER_NAMES = ("index", "idx", "row", "no", "id", "line")  # These are also the names of real inputs.
_MIN_EXAMPLE_COLUMNS = 2  # One input and the output.


def select_example_columns(table: RawTable) -> RawTable:
    """Drop the blank columns and any unnamed index, and move the output to the end."""
    indices = [index for index in range(table.column_count) if table.get_name(index) or _has_values(table, index)]
    table = table.select_columns(indices or [0])
    while table.column_count > _MIN_EXAMPLE_COLUMNS and _has_unnamed_index(table):
        table = table.drop_first_column()

    indices = list(range(table.column_count))
    output_indices = [index for index in indices if table.get_name(index) in OUTPUT_COLUMN_NAMES]
    if len(output_indices) == 1:
        indices.append(indices.pop(output_indices[0]))
    return table.select_columns(indices)


def select_query_columns(table: RawTable, input_names: Sequence[str]) -> RawTable:
    """Drop the blank columns, and any index that is not among `input_names`, which are in lower case."""
    indices = [index for index in range(table.column_count) if _has_values(table, index)]
    table = table.select_columns(indices or [0])
    while table.column_count > 1 and table.get_name(0) not in input_names:
        has_extra_column = table.column_count > len(input_names)
        has_named_inputs = all(table.get_name(index) in input_names for index in range(1, table.column_count))
        is_index = _has_unnamed_index(table) or table.get_name(0) in _ROW_NUMBER_NAMES
        if not (is_index and (has_extra_column or has_named_inputs)):
            break
        table = table.drop_first_column()
    return table


def order_query_columns(table: RawTable, input_names: Sequence[str]) -> RawTable:
    """Match the columns to `input_names`: by name if the header has exactly those, and otherwise by position."""
    if table.column_count != len(input_names):
        raise InputError(
            f"the number of columns must equal the number of inputs, {len(input_names)}, got {table.column_count}",
            line=table.line_numbers[0],
        )
    names = [table.get_name(index) for index in range(table.column_count)]
    if sorted(names) == sorted(input_names) and len(set(names)) == len(names):
        return table.select_columns([names.index(name) for name in input_names])
    for name, input_name in zip(names, input_names, strict=True):
        if name and name != input_name and name in input_names:
            raise InputError(
                f"the column {quote_truncated(name)} is in the position of the input {quote_truncated(input_name)}; "
                f"name the columns {', '.join(input_names)}",
                line=table.header_line,
            )
    return table


def may_have_row_numbers(table: RawTable) -> bool:
    """Return whether the first column of the examples could be dropped as a row number, although it has a name."""
    has_other_inputs = table.column_count > _MIN_EXAMPLE_COLUMNS
    return has_other_inputs and table.get_name(0) in _ROW_NUMBER_NAMES and _has_distinct_labels(table)


def _has_unnamed_index(table: RawTable) -> bool:
    return table.header is not None and _UNNAMED_INDEX.fullmatch(table.get_name(0)) is not None


def _has_distinct_labels(table: RawTable) -> bool:
    return len(set(table.get_column(0))) == len(table.rows)


def _has_values(table: RawTable, column_index: int) -> bool:
    return any(row[column_index] not in BLANK_CELLS for row in table.rows)
