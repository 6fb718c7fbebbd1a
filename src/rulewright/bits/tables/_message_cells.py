"""Detecting and parsing a column of messages, given as hexadecimal bytes or as text."""

import re
from typing import Literal

from rulewright.bits.tables._header import MESSAGE_COLUMN_NAMES
from rulewright.bits.tables._raw_table import RawTable
from rulewright.errors import InputError, quote_truncated

MessageEncoding = Literal["hex", "text"]

_HEX_BYTES = re.compile(r"((0x|\\x)?[0-9a-f]{2}[\s:-]?)*", re.IGNORECASE)
_HEX_PREFIX_OR_SEPARATOR = re.compile(r"[0\\]x|[\s:-]", re.IGNORECASE)
_BYTE_SEPARATOR = re.compile(r"[\s:\\]")
# Anything that may be meant as an integer, with an optional sign, base prefix, digit grouping and C suffix.
_POSSIBLE_INTEGER = re.compile(r"[-+−']?(0x|#x)?[0-9a-f][0-9a-f_.,' +\u00a0\u202f’]*[ul]*", re.IGNORECASE)
_CHECKSUM_COLUMN_NAME = re.compile(r"crc|sum(?![a-z])|check|chk|fcs|lrc|bcc|adler|fletcher", re.IGNORECASE)
_TEXT_COLUMN_NAMES = ("text", "string")
_BYTES_COLUMN_NAMES = ("message", "messages", "msg", "payload")  # The other names, such as `data`, also suit integers.
_REPLACEMENT_CHARACTER = "\ufffd"  # What invalid UTF-8 is decoded to.

# The lengths of the largest 64-bit integer.
_MAX_DECIMAL_DIGITS = 20
_MAX_HEX_DIGITS = 16


def detect_message_encoding(table: RawTable) -> MessageEncoding | None:
    """Return the encoding of the first column if it holds messages, or None if it may hold integers."""
    cells = table.get_column(0)
    if table.column_count != 2:
        # Recognise obvious messages, so that the error reports the column count rather than an invalid integer.
        if table.get_name(0) in MESSAGE_COLUMN_NAMES and all(
            " " in cell and _HEX_BYTES.fullmatch(cell) for cell in cells
        ):
            return "hex"
        return None

    # Long decimal numbers beside a checksum of one or two digits, such as card numbers with their check digits.
    has_message_names = table.get_name(0) in _BYTES_COLUMN_NAMES and _has_checksum_header(table)
    if has_message_names and all(cell.isdecimal() for cell in cells) and max(map(len, table.get_column(1))) <= 2:
        return "text"

    integer_fraction = _compute_match_fraction(_POSSIBLE_INTEGER, cells)
    hex_fraction = _compute_match_fraction(_HEX_BYTES, cells)
    if integer_fraction < 0.5 and hex_fraction < 1:
        return "hex" if hex_fraction > 0.5 else "text"
    if hex_fraction >= 0.9 and _has_evidence_of_bytes(table):
        return "hex"
    if table.get_name(0) in _TEXT_COLUMN_NAMES and (integer_fraction < 1 or _has_checksum_header(table)):
        return "text"
    return None


def _compute_match_fraction(pattern: re.Pattern[str], cells: list[str]) -> float:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) / len(cells)


def _has_checksum_header(table: RawTable) -> bool:
    return _CHECKSUM_COLUMN_NAME.search(table.get_name(1)) is not None


def _has_evidence_of_bytes(table: RawTable) -> bool:
    """Decide whether inputs that are valid both as hexadecimal bytes and as integers are meant as bytes."""
    cells = table.get_column(0)
    has_prefix = any(cell.lower().startswith("0x") for cell in cells)
    is_bare_hex = not has_prefix and not "".join(cells).isdigit()
    is_hex = has_prefix or is_bare_hex
    lengths = {len(cell.removeprefix("0x")) for cell in cells}

    if max(lengths) > (_MAX_HEX_DIGITS if is_hex else _MAX_DECIMAL_DIGITS):
        return True
    if any(map(_BYTE_SEPARATOR.search, cells)):
        return True
    if is_hex and table.get_name(0) in MESSAGE_COLUMN_NAMES:
        # Integers have one length if they are padded, and otherwise some have an odd number of digits.
        has_message_lengths = len(lengths) > 1 and all(length % 2 == 0 for length in lengths)
        has_message_names = table.get_name(0) in _BYTES_COLUMN_NAMES or _has_checksum_header(table)
        return is_bare_hex or has_message_lengths or has_message_names
    # Bare hexadecimal integers would usually be padded to one length, and written in the same way as the outputs.
    outputs_have_prefix = all(cell.lower().startswith("0x") for cell in table.get_column(1))
    return is_bare_hex and (len(lengths) > 1 or outputs_have_prefix)


def parse_messages(table: RawTable, encoding: MessageEncoding) -> list[bytes]:
    """Return the bytes of each cell in the first column."""
    parse_cell = _parse_hex_cell if encoding == "hex" else _parse_text_cell
    return [parse_cell(cell, line) for cell, line in zip(table.get_column(0), table.line_numbers, strict=True)]


def _parse_hex_cell(cell: str, line: int) -> bytes:
    if not _HEX_BYTES.fullmatch(cell):
        hint = "for text, pass --messages text; for integers, pass --base 16"
        raise InputError(f"{quote_truncated(cell)} is not hexadecimal bytes; {hint}", line=line)
    return bytes.fromhex(_HEX_PREFIX_OR_SEPARATOR.sub("", cell))


def _parse_text_cell(cell: str, line: int) -> bytes:
    if _REPLACEMENT_CHARACTER in cell:
        raise InputError("the message is not UTF-8 text; save the file as CSV UTF-8", line=line)
    return cell.encode()
