"""Finding where a table's titles and header end, and its data begins."""

import re
from collections.abc import Callable, Sequence

MESSAGE_COLUMN_NAMES = (
    "message",
    "messages",
    "msg",
    "data",
    "bytes",
    "payload",
    "frame",
    "packet",
    "text",
    "string",
    "hex",
)
OUTPUT_COLUMN_NAMES = ("result", "output", "out", "checksum")

_MAX_PREAMBLE_ROWS = 20
_NUMBER_START = re.compile(r"[-+−']?\d|#[xb][0-9a-f]+$", re.IGNORECASE)
_BARE_HEX = re.compile(r"[0-9a-f]+", re.IGNORECASE)
_SEPARATED_HEX = re.compile(r"(\\x|[0-9a-f\s:-])+", re.IGNORECASE)

type HeaderTest = Callable[[list[str]], bool]  # Whether a row may be a header or a title, rather than data.


def find_data_start(
    rows: list[list[str]], column_count: int, expected_names: Sequence[str], is_header: HeaderTest
) -> int:
    """Return the index of the first data row.

    A malformed data row must not be mistaken for a title or a header, because it would be dropped without an error.

    Args:
        rows: The cells of every row.
        column_count: The number of cells in most rows.
        expected_names: The names that the columns are expected to have, in lower case, if they are known.
        is_header: The test for rows that are not data.

    Returns:
        An index into `rows`, or `len(rows)` if there is no data.
    """
    data_start = _skip_preamble(rows[:_MAX_PREAMBLE_ROWS], column_count, is_header)
    # Only the expected names distinguish the header from a mistyped first value.
    for index, row in enumerate(rows[:data_start]):
        if len(row) == column_count and all(cell.lower() in expected_names for cell in row):
            return index + 1
    return data_start


def is_integer_header(row: list[str], base: int | None, expected_names: Sequence[str] = ()) -> bool:
    """Return whether `row`, in a table of integers or of checksums in `base`, may be a header."""
    if any(map(_NUMBER_START.match, row)):
        return False
    if sorted(cell.lower() for cell in row) == sorted(expected_names):
        return True
    if base == 16 and are_hex_digits(row):
        return not expected_names and all(len(cell) == 1 for cell in row)
    # A last cell such as `ff` is a value, but a single letter is a column name, as in `a,b,c`.
    return len(row[-1]) == 1 or not _BARE_HEX.fullmatch(row[-1])


def are_hex_digits(cells: Sequence[str]) -> bool:
    return all(map(_BARE_HEX.fullmatch, cells))


def _skip_preamble(rows: list[list[str]], column_count: int, is_header: HeaderTest) -> int:
    full_row_indices = [index for index, row in enumerate(rows) if len(row) == column_count]
    header_index = next((index for index in full_row_indices if is_header(rows[index])), None)
    data_index = next((index for index in full_row_indices if not is_header(rows[index])), len(rows))

    # A partly numeric row just above the header is a title that contains a number, such as "Run 7".
    if header_index is not None and header_index - data_index in (1, 2) and _is_title(rows[data_index]):
        return header_index + 1

    # A numeric row below the header is data even if its length is wrong, so that the caller reports it.
    search_start = 0 if header_index is None else header_index + 1
    for index in range(search_start, data_index):
        if len(rows[index]) > 1 and all(map(_NUMBER_START.match, rows[index])):
            return index
    return data_index


def _is_title(row: list[str]) -> bool:
    return not all(_NUMBER_START.match(cell) or _SEPARATED_HEX.fullmatch(cell) for cell in row)
