"""Parsing the cells of examples and of queries as integers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import DEFAULT_INPUT_NAMES, MAX_INPUT_COUNT, MAX_WIDTH, get_value_range
from rulewright.bits.tables._columns import order_query_columns, select_query_columns
from rulewright.bits.tables._description import describe_table
from rulewright.bits.tables._document import Document
from rulewright.bits.tables._header import is_integer_header
from rulewright.bits.tables._integer_cells import detect_thousands_separators, parse_integers
from rulewright.bits.tables._raw_table import RawTable, parse_raw_table
from rulewright.bits.tables._table import Table
from rulewright.errors import InputError


def list_input_names(raw_table: RawTable) -> list[str]:
    """Return the names by which a file of queries can refer to the inputs of the examples, in lower case."""
    input_count = raw_table.column_count - 1
    if raw_table.header is None:
        return list(DEFAULT_INPUT_NAMES[:input_count])
    return [raw_table.get_name(index) for index in range(input_count)]


def check_column_count(raw_table: RawTable) -> None:
    """Raise `InputError` unless the examples have a supported number of inputs."""
    if not 2 <= raw_table.column_count <= MAX_INPUT_COUNT + 1:
        raise InputError(
            f"must have 2 to {MAX_INPUT_COUNT + 1} columns (the inputs, then the output), got {raw_table.column_count}",
            line=raw_table.line_numbers[0],
        )


def parse_integer_examples(
    document: Document, raw_table: RawTable, width: int | None, base: int | None
) -> tuple[Table, list[str]]:
    """Return the examples in `raw_table`, which is a part of `document`, and their description."""
    values = parse_values(raw_table, width, base)
    table = Table.of(values, width, list_input_names(raw_table), raw_table.line_numbers)
    roles = [*table.input_names, "output"]
    return table, describe_table("Examples", document, raw_table, _describe_content(base), roles)


def parse_query_cells(document: Document, input_names: Sequence[str], base: int | None) -> RawTable:
    """Return the columns of `document` that may be inputs. `input_names` are in lower case."""
    is_header = partial(is_integer_header, base=base, expected_names=input_names)
    return select_query_columns(parse_raw_table(document, is_header, input_names), input_names)


def parse_integer_queries(
    document: Document, input_names: Sequence[str], variable_names: Sequence[str], width: int | None, base: int | None
) -> tuple[NDArray[np.integer], list[str]]:
    """Parse a file of queries.

    Args:
        document: The file.
        input_names: The names by which its header can refer to the inputs, in lower case.
        variable_names: The names that the inputs have in formulas.
        width: The number of bits that every value must fit, if it is known.
        base: The base of values without a prefix, if it is known.

    Returns:
        Signed values of shape (inputs, rows), and their description.
    """
    raw_table = order_query_columns(parse_query_cells(document, input_names, base), input_names)
    description = describe_table("Queries", document, raw_table, _describe_content(base), variable_names)
    return parse_values(raw_table, width, base).T, description


def parse_values(raw_table: RawTable, width: int | None, base: int | None) -> NDArray[np.integer]:
    """Return signed values of shape (rows, columns), having checked that each fits `width`."""
    width = width or MAX_WIDTH
    cell_columns = [raw_table.get_column(index) for index in range(raw_table.column_count)]
    thousands_separators = "".join(map(detect_thousands_separators, cell_columns))
    value_columns = [
        parse_integers(cells, raw_table.line_numbers, base, thousands_separators) for cells in cell_columns
    ]

    allowed = get_value_range(width)
    for cells, values in zip(cell_columns, value_columns, strict=True):
        if min(values) not in allowed or max(values) not in allowed:
            row = next(row for row, value in enumerate(values) if value not in allowed)
            raise InputError(f"{cells[row]} doesn't fit in {width} bits", line=raw_table.line_numbers[row])

    fits_int64 = max(map(max, value_columns)) < 2**63
    return np.array(value_columns, np.int64 if fits_int64 else object).T


def _describe_content(base: int | None) -> str:
    return "integers" if base is None else f"integers in base {base}"
