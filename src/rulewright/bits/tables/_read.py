"""Reading files of examples and of queries."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import DEFAULT_INPUT_NAMES, MAX_INPUT_COUNT, MAX_WIDTH, check_width, to_unsigned
from rulewright.bits.tables._columns import may_have_row_numbers, select_example_columns
from rulewright.bits.tables._document import Document, parse_document, read_document
from rulewright.bits.tables._header import is_integer_header
from rulewright.bits.tables._integer_table import (
    check_column_count,
    list_input_names,
    parse_integer_examples,
    parse_integer_queries,
    parse_query_cells,
    parse_values,
)
from rulewright.bits.tables._message_cells import MessageEncoding, detect_message_encoding
from rulewright.bits.tables._message_table import (
    MessageFormat,
    detect_message_format,
    parse_message_examples,
    parse_message_queries,
)
from rulewright.bits.tables._messages import Messages
from rulewright.bits.tables._raw_table import RawTable, parse_raw_table
from rulewright.bits.tables._table import Table
from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike

_MAX_HEX_CELL_LENGTH = len("0x") + MAX_WIDTH // 4


class Examples(NamedTuple):
    """The result of `read_examples`.

    Attributes:
        table: The examples.
        queries: For a `Table`, signed inputs of shape (inputs, rows). For `Messages`, a list of messages. None if
            there is no query file.
        description: Sentences that report how the rows and columns were read, and which were ignored.
    """

    table: Table | Messages
    queries: NDArray[np.integer] | list[bytes] | None
    description: Sequence[str]


def read_table(path: PathLike, width: int | None = None, base: int | None = None) -> Table | Messages:
    """Read a file of examples, in any of the layouts that docs/tables.md describes.

    Args:
        path: A text file or an .xlsx workbook of at most 64 MB.
        width: The number of bits, from 4 to 64. The default is the smallest of 8, 16, 32 and 64 that fits.
        base: The base of values without a prefix: 2, 10 or 16. By default, those that may be hexadecimal are an error.

    Returns:
        `Messages` if the first column holds byte strings or text, and otherwise a `Table`.
    """
    return read_examples(path, width=width, base=base).table


def read_examples(
    path: PathLike,
    query_path: PathLike | None = None,
    width: int | None = None,
    base: int | None = None,
    message_encoding: MessageEncoding | None = None,
    max_input_count: int = MAX_INPUT_COUNT,
) -> Examples:
    """Read a file of examples, and optionally a file of queries in the same format.

    Args:
        path: The file of examples.
        query_path: A file that has only the input columns.
        width: The number of bits. The default is the smallest of 8, 16, 32 and 64 that fits both files.
        base: The base of values without a prefix, as for `read_table`.
        message_encoding: Read the first column as messages in this encoding. By default it is detected.
        max_input_count: The number of inputs beyond which a first column such as `index` is read as row numbers.

    Returns:
        The examples, the queries and a description of how they were read.
    """
    if width is not None:
        check_width(width)
    with add_error_location(path):
        return _parse_examples(read_document(path), query_path, width, base, message_encoding, max_input_count)


def parse_examples(text: str, width: int | None = None, base: int | None = None) -> Examples:
    """Parse examples that were pasted as `text`. The other parameters are those of `read_examples`."""
    if width is not None:
        check_width(width)
    return _parse_examples(parse_document(text), None, width, base, None, MAX_INPUT_COUNT)


def read_query_file(
    path: PathLike, input_count: int, width: int, base: int | None = None
) -> tuple[NDArray[np.uint64], list[str]]:
    """Read a file of inputs.

    Args:
        path: A file with `input_count` columns. If they are named a, b, c and so on, they may be in any order.
        input_count: The number of inputs in each row.
        width: The number of bits that every value must fit.
        base: The base of values without a prefix, as for `read_table`.

    Returns:
        Unsigned inputs of shape (input_count, rows), and sentences that report how they were read.
    """
    input_names = DEFAULT_INPUT_NAMES[:input_count]
    with add_error_location(path):
        queries, description = parse_integer_queries(read_document(path), input_names, input_names, width, base)
    return to_unsigned(queries, width), description


def parse_query(text: str, input_count: int, width: int) -> NDArray[np.uint64]:
    """Parse one row of inputs that a user has typed.

    Args:
        text: Integers separated by commas, semicolons or spaces.
        input_count: The required number of integers.
        width: The number of bits that every value must fit.

    Returns:
        Unsigned inputs of shape (input_count, 1).
    """
    cells = text.replace(",", " ").replace(";", " ").split()
    if len(cells) != input_count:
        raise InputError(f"the number of values in a query must be {input_count}, got {len(cells)}")
    raw_table = RawTable(
        None, [cells], line_numbers=[0], source_columns=list(range(input_count))
    )  # Errors omit line 0.
    return to_unsigned(parse_values(raw_table, width, base=None), width).T


def parse_queries(text: str, input_names: Sequence[str], width: int, base: int | None = None) -> NDArray[np.integer]:
    """Parse rows of inputs that were pasted as `text`, in any layout of a file of queries.

    Args:
        text: One query in each row. If a header has the `input_names`, the columns may be in any order.
        input_names: The name of each input.
        width: The number of bits that every value must fit.
        base: The base of values without a prefix, as for `read_table`.

    Returns:
        Signed inputs of shape (inputs, rows).
    """
    header_names = [name.lower() for name in input_names]
    return parse_integer_queries(parse_document(text), header_names, input_names, width, base)[0]


def parse_query_messages(text: str, encoding: MessageEncoding) -> list[bytes]:
    """Parse one message from each line of the pasted `text`, as hexadecimal bytes or as verbatim text."""
    return parse_message_queries(parse_document(text), MessageFormat(encoding, column_name="", is_padded=False))[0]


def _parse_examples(
    document: Document,
    query_path: PathLike | None,
    width: int | None,
    base: int | None,
    message_encoding: MessageEncoding | None,
    max_input_count: int,
) -> Examples:
    raw_table = select_example_columns(parse_raw_table(document, partial(is_integer_header, base=base)))
    raw_table = _drop_surplus_row_numbers(raw_table, max_input_count, base, message_encoding)
    if encoding := _choose_encoding(raw_table, base, message_encoding):
        return _read_message_examples(document, raw_table, encoding, query_path, width, base)
    return _read_integer_examples(document, raw_table, query_path, width, base)


def _choose_encoding(raw_table: RawTable, base: int | None, encoding: MessageEncoding | None) -> MessageEncoding | None:
    """An explicit `base` implies integers, unless the cells are too long to be integers."""
    has_oversized_inputs = max(map(len, raw_table.get_column(0))) > _MAX_HEX_CELL_LENGTH
    if encoding is None and (base is None or has_oversized_inputs):
        return detect_message_encoding(raw_table)
    return encoding


def _drop_surplus_row_numbers(
    raw_table: RawTable, max_input_count: int, base: int | None, encoding: MessageEncoding | None
) -> RawTable:
    """Drop a first column such as `index` if it can't be an input: beside messages, or beside enough other inputs."""
    if not may_have_row_numbers(raw_table):
        return raw_table
    remainder = raw_table.drop_first_column()
    is_surplus = remainder.column_count > max_input_count or _choose_encoding(remainder, base, encoding) is not None
    return remainder if is_surplus else raw_table


def _drop_unqueried_row_numbers(raw_table: RawTable, query_document: Document, base: int | None) -> RawTable:
    """Drop a first column such as `index` if the queries have every input but that one."""
    if not may_have_row_numbers(raw_table):
        return raw_table
    input_names = list_input_names(raw_table)
    query_table = parse_query_cells(query_document, input_names, base)
    query_names = map(query_table.get_name, range(query_table.column_count))
    is_unqueried = query_table.column_count == len(input_names) - 1 and input_names[0] not in query_names
    return raw_table.drop_first_column() if is_unqueried else raw_table


def _read_integer_examples(
    document: Document, raw_table: RawTable, query_path: PathLike | None, width: int | None, base: int | None
) -> Examples:
    check_column_count(raw_table)
    if query_path is None:
        table, description = parse_integer_examples(document, raw_table, width, base)
        return Examples(table, None, description)
    with add_error_location(query_path):
        query_document = read_document(query_path)
        raw_table = _drop_unqueried_row_numbers(raw_table, query_document, base)
    table, description = parse_integer_examples(document, raw_table, width, base)
    with add_error_location(query_path):
        input_names = list_input_names(raw_table)
        queries, query_description = parse_integer_queries(query_document, input_names, table.input_names, width, base)
    return Examples(table.widen_for_queries(queries), queries, description + query_description)


def _read_message_examples(
    document: Document,
    raw_table: RawTable,
    encoding: MessageEncoding,
    query_path: PathLike | None,
    width: int | None,
    base: int | None,
) -> Examples:
    message_format = detect_message_format(document, raw_table, encoding)
    table, description = parse_message_examples(document, raw_table, message_format, width, base)
    if query_path is None:
        return Examples(table, None, description)
    with add_error_location(query_path):
        queries, query_description = parse_message_queries(read_document(query_path), message_format)
    return Examples(table, queries, description + query_description)
