"""Parsing the cells of examples and of queries as messages and checksums."""

from dataclasses import replace
from typing import NamedTuple

from rulewright.bits.tables._columns import select_query_columns
from rulewright.bits.tables._description import describe_table
from rulewright.bits.tables._document import Document
from rulewright.bits.tables._header import MESSAGE_COLUMN_NAMES
from rulewright.bits.tables._integer_cells import may_be_bare_hex, parse_integers
from rulewright.bits.tables._message_cells import MessageEncoding, parse_messages
from rulewright.bits.tables._messages import Messages
from rulewright.bits.tables._raw_table import RawTable, parse_raw_table
from rulewright.bits.tables._text_messages import detect_padding, parse_text_queries, restore_text_examples
from rulewright.errors import InputError


class MessageFormat(NamedTuple):
    """How the examples write their messages, which the queries are expected to follow.

    Attributes:
        encoding: Whether a message is hexadecimal bytes or text.
        column_name: The name of the column in lower case, or "" if there is no header.
        is_padded: Whether the whitespace around unquoted text is layout rather than content.
    """

    encoding: MessageEncoding
    column_name: str
    is_padded: bool

    def __str__(self) -> str:
        if self.encoding == "hex":
            return "hexadecimal bytes"
        return "text without its surrounding spaces" if self.is_padded else "verbatim text"


def detect_message_format(document: Document, raw_table: RawTable, encoding: MessageEncoding) -> MessageFormat:
    """Return the format of the examples in `raw_table`, having checked its number of columns."""
    if raw_table.column_count != 2:
        raise InputError(
            f"must have 2 columns (a message and its checksum), got {raw_table.column_count}",
            line=raw_table.line_numbers[0],
        )
    is_padded = encoding == "text" and detect_padding(document, raw_table)
    return MessageFormat(encoding, raw_table.get_name(0), is_padded)


def parse_message_examples(
    document: Document, raw_table: RawTable, message_format: MessageFormat, width: int | None, base: int | None
) -> tuple[Messages, list[str]]:
    """Return the examples in `raw_table`, which is a part of `document`, and their description."""
    if message_format.encoding == "text":
        raw_table = restore_text_examples(document, raw_table, message_format.is_padded)
    checksum_cells = [cell.replace(" ", "") for cell in raw_table.get_column(1)]
    if base is None and any(map(may_be_bare_hex, checksum_cells)):
        base = 16
    checksums = parse_integers(checksum_cells, raw_table.line_numbers, base)
    pairs = list(zip(parse_messages(raw_table, message_format.encoding), checksums, strict=True))
    content = f"{message_format} with checksums" if base is None else f"{message_format} with checksums in base {base}"
    description = describe_table("Examples", document, raw_table, content, ["message", "checksum"])
    return replace(Messages.of(pairs, width, raw_table.line_numbers), encoding=message_format.encoding), description


def parse_message_queries(document: Document, message_format: MessageFormat) -> tuple[list[bytes], list[str]]:
    """Return the messages in a file of queries, and their description."""
    if message_format.encoding == "text":
        raw_table = parse_text_queries(document, message_format.column_name, message_format.is_padded)
    else:
        raw_table = _parse_hex_queries(document, message_format.column_name or "message")
    description = describe_table("Queries", document, raw_table, str(message_format), ["message"])
    return parse_messages(raw_table, message_format.encoding), description


def _parse_hex_queries(document: Document, column_name: str) -> RawTable:
    def is_header(row: list[str]) -> bool:
        return any(cell.lower() in (column_name, *MESSAGE_COLUMN_NAMES) for cell in row)

    # A space is not a delimiter here, since it may separate the bytes of a message.
    raw_table = parse_raw_table(document, is_header, [column_name], default_delimiter="\t")
    raw_table = select_query_columns(raw_table, [column_name])
    if raw_table.column_count != 1:
        raise InputError(
            f"must have 1 column (the messages), got {raw_table.column_count}", line=raw_table.line_numbers[0]
        )
    return raw_table
