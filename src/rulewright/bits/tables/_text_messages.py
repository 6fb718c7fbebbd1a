"""Reading text messages verbatim, since a checksum covers their spaces and whatever looks like a comment."""

import re

from rulewright.bits.tables._columns import BLANK_CELLS
from rulewright.bits.tables._delimited import (
    DELIMITERS,
    is_comment,
    is_quoted,
    is_separator,
    split_record,
    split_verbatim,
    unquote_cell,
)
from rulewright.bits.tables._document import Document
from rulewright.bits.tables._header import MESSAGE_COLUMN_NAMES
from rulewright.bits.tables._raw_table import RawTable
from rulewright.errors import InputError, quote_truncated

_CODE_FENCE = "```"
_CHECKSUM = re.compile(r"\s*(0x)?[0-9a-f]+\s*", re.IGNORECASE)
_OTHER_COLUMN_NAME = re.compile(r"|unnamed: \d+|#|no\.?|index|idx|id|row|result|out(put)?|hash|\w*(sum|crc)[-\w]*")
_EMPTY_OR_FILLED_OUTPUT = re.compile(r".*[,;\t|] *+(\?|0x[0-9a-f]+)? *+", re.IGNORECASE)


def detect_padding(document: Document, table: RawTable) -> bool:
    """Return whether the whitespace around the messages in `table` is layout rather than content."""
    if table.delimiter == " " or document.text is None:
        return False
    rows = [split_verbatim(document.records[line], table.delimiter) for line in table.line_numbers]
    messages = [row[table.source_columns[0]] for row in rows]
    is_indented = all(message.startswith(" ") for message in messages)
    # Messages of a fixed length may be filled with spaces, but then no space follows the delimiter.
    is_aligned = len(set(map(len, messages))) == 1 or all(message.endswith(" ") for message in messages)
    has_spaced_delimiter = all(row[-1].startswith(" ") for row in rows)
    has_trailing_spaces = any(message.endswith(" ") for message in messages)
    return is_indented or (is_aligned and has_spaced_delimiter and has_trailing_spaces)


def restore_text_examples(document: Document, table: RawTable, is_padded: bool) -> RawTable:
    """Read the two columns of `table` again, keeping the whitespace and the rows that resemble comments or titles."""
    if table.delimiter == " ":
        return table
    message_column, checksum_column = table.source_columns
    column_count = max(table.source_columns) + 1
    data_lines = set(table.line_numbers)
    rows = []
    line_numbers = []
    for line, record in document.records.items():
        cells = split_verbatim(record, table.delimiter)
        if line not in data_lines and (line <= table.header_line or not _is_example(cells, column_count)):
            continue
        if line not in data_lines and len(cells) > column_count and is_comment(record):
            continue
        if len(cells) < column_count or any(cell.strip() not in BLANK_CELLS for cell in cells[column_count:]):
            raise InputError(
                f"has {len(cells)} values, but must have {column_count}; quote a message that contains the delimiter",
                line=line,
            )
        checksum = unquote_cell(cells[checksum_column].strip())
        rows.append([_extract_message(cells[message_column], is_padded), checksum])
        line_numbers.append(line)
    return table._replace(rows=rows, line_numbers=line_numbers)


def parse_text_queries(document: Document, column_name: str, is_padded: bool) -> RawTable:
    """Return a table of one column, in which every non-empty line other than a header is a message.

    Args:
        document: The file of queries.
        column_name: The name of the message column in the examples, in lower case, or "" if they have no header.
        is_padded: Whether whitespace around unquoted messages is layout, as `detect_padding` found for the examples.
    """
    records = {line: record for line, record in document.list_message_records().items() if record}
    lines = list(records)
    if len(lines) > 1 and records[lines[0]].startswith(_CODE_FENCE) and records[lines[-1]] == _CODE_FENCE:
        records = {line: records[line] for line in lines[1:-1]}
    if not records:
        raise InputError("has no rows")
    first_line, first_record = next(iter(records.items()))
    for delimiter in DELIMITERS:
        column = _find_message_column(first_record, delimiter, column_name)
        if column is not None:
            return _select_message_column(document, first_line, delimiter, column, is_padded)

    has_header = _is_query_header(list(records.values()), column_name, first_line)
    if has_header:
        del records[first_line]
    _check_single_column(records, is_workbook=document.text is None)
    return RawTable(
        header=[unquote_cell(first_record)] if has_header else None,
        rows=[[_extract_message(record, is_padded)] for record in records.values()],
        line_numbers=list(records),
        source_columns=[0],
        header_line=first_line if has_header else 0,
    )


def _is_example(cells: list[str], column_count: int) -> bool:
    return len(cells) >= column_count and _CHECKSUM.fullmatch(unquote_cell(cells[-1])) is not None


def _extract_message(cell: str, is_padded: bool) -> str:
    stripped_cell = cell.strip(" ")
    return unquote_cell(stripped_cell if is_padded or is_quoted(stripped_cell) else cell)


def _find_message_column(record: str, delimiter: str, column_name: str) -> int | None:
    """Return the index of the messages if `record` is a header whose other columns are an index or the checksum."""
    names = [name.lower() for name in split_record(record, delimiter)]
    message_names = (column_name, *MESSAGE_COLUMN_NAMES) if len(names) > 1 else (column_name,)
    column = next((index for index, name in enumerate(names) if name and name in message_names), None)
    if column is None or delimiter not in record or is_quoted(record):
        return None
    del names[column]
    return column if all(map(_OTHER_COLUMN_NAME.fullmatch, names)) else None


def _select_message_column(
    document: Document, header_line: int, delimiter: str, column: int, is_padded: bool
) -> RawTable:
    """Read queries that have a header and further columns, such as an index or a blank checksum."""
    header_cells = split_verbatim(document.records[header_line], delimiter)
    column_count = len(header_cells)
    table = RawTable([unquote_cell(header_cells[column].strip())], [], [], [column], header_line, delimiter)
    for line, record in document.records.items():
        if line <= header_line or not record or (delimiter == "|" and is_separator(record)):
            continue
        cells = split_verbatim(record, delimiter)
        if not column < len(cells) <= column_count:
            raise InputError(f"has {len(cells)} values, but the header has {column_count}", line=line)
        table.rows.append([_extract_message(cells[column], is_padded or delimiter == "|")])
        table.line_numbers.append(line)
    if not table.rows:
        raise InputError("has a header, but no messages")
    return table


def _is_query_header(records: list[str], column_name: str, line: int) -> bool:
    """Return whether the first of `records`, on `line`, is a header. A name in quotes is a message, unless all are."""
    name = unquote_cell(records[0]).lower()
    if len(records) == 1:
        return False
    if name == column_name != "":
        return not is_quoted(records[0]) or all(map(is_quoted, records))
    if records[0].lower() in MESSAGE_COLUMN_NAMES:
        raise InputError(
            f"{quote_truncated(records[0])} may be a header or a message; delete a header, or put a message in quotes",
            line=line,
        )
    return False


def _check_single_column(records: dict[int, str], is_workbook: bool) -> None:
    """Reject a second column, which would otherwise become a part of each message."""
    if is_workbook:
        lines = [line for line, record in records.items() if len(split_verbatim(record, "\t")) > 1]
    else:
        has_outputs = len(records) > 1 and all(map(_EMPTY_OR_FILLED_OUTPUT.fullmatch, records.values()))
        lines = list(records) if has_outputs else []
    if lines:
        raise InputError(
            "must have 1 column (the messages); if the delimiter is a part of the message, put the message in quotes",
            line=lines[0],
        )
