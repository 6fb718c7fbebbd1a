"""Reading captures whose lines have columns: exported tables, and listings with a timestamp or an identifier first."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rulewright.bits.captures._capture import Record
from rulewright.errors import InputError, quote_truncated

_IDENTIFIER_NAME = re.compile(r"((can|arb\w*|message|msg|frame)\W?_?)?id(entifier)?( \(?hex\)?)?|addr(ess)?")
_DATA_NAME = re.compile(
    r"(data|payload|frame|bytes|hex|message|msg|packet|raw|text|code)(\W?_?(bytes|hex\)?|\(hex\)))?"
)
_BYTE_NAME = re.compile(r"(d|b|byte|data)[ _]?\d+")
_CHECKSUM_NAME = re.compile(r"(crc|check\W?(sum|digit)?|chk|fcs|lrc|bcc|sum|hash|digest)[-\w]*")
_LENGTH_NAME = re.compile(r"len(gth)?|dlc")
_MESSAGE_AND_CHECKSUM = re.compile(r'\s*"?[0-9a-f]{4,}"?\s*([,;\t ])\s*"?(0x[0-9a-f]+|\d+)"?\s*', re.IGNORECASE)
_FIRST_TOKEN = re.compile(r"(?:0x)?([0-9a-fA-F]+)[\s,;:|]+(?=(?:0x)?(\w+))")
_LABELLED_IDENTIFIER = re.compile(r"(?:^|\s)(?:0x([0-9a-f]{2,8})|([0-9a-f]{3}))\s*:\s+$", re.IGNORECASE)


class Columns(NamedTuple):
    """The indices of a table's columns. `data` has several if each byte has its own."""

    delimiter: str
    data: list[int]
    identifier: int | None = None
    length: int | None = None
    checksum: int | None = None


def parse_header(line: str) -> Columns | None:
    """Return the columns that `line` names, or None unless it names the data and another column."""
    if "{" in line:
        return None
    for delimiter in ",;\t| ":
        names = [line[start:stop].lower() for start, stop in _locate_cells(line, delimiter)]
        data = list(_find_columns(_BYTE_NAME, names)) or list(_find_columns(_DATA_NAME, names))[-1:]
        others = [next(_find_columns(name, names), None) for name in (_IDENTIFIER_NAME, _LENGTH_NAME, _CHECKSUM_NAME)]
        if data and len(names) > 1 and (delimiter != " " or (len(names) == 2 and others[2] == 1)):
            return Columns(delimiter, data, *others)
    return None


def detect_checksum_column(lines: Sequence[str]) -> Columns | None:
    """Recognise a message followed by a checksum that is written as a number, without a header."""
    matches = [_MESSAGE_AND_CHECKSUM.fullmatch(line) for line in lines]
    values = [match[2] for match in matches if match]
    if 10 * len(values) < 9 * len(lines) or not (values[0].startswith("0x") or len(set(map(len, values))) > 1):
        return None
    return Columns(next(match[1] for match in matches if match), [0], checksum=1)


def parse_row(number: int, line: str, columns: Columns) -> tuple[Record, str]:
    """Return the row's frame or message, and its checksum cell, which is empty if there is none."""
    spans = _locate_cells(line, columns.delimiter)

    def get_cell(index: int | None) -> str:
        return line[slice(*spans[index])] if index is not None and index < len(spans) else ""

    data_indices = [index for index in columns.data if get_cell(index)]
    if len(columns.data) > 1 and get_cell(columns.length).isdecimal():
        data_indices = data_indices[: int(get_cell(columns.length))]
    identifier_cell = get_cell(columns.identifier)
    has_identifier = re.fullmatch(r"(0x)?[0-9a-f]{1,8}", identifier_cell, re.IGNORECASE)
    if not data_indices or (columns.identifier is not None and not has_identifier):
        raise InputError(f"expected a row with the columns of the header, got {quote_truncated(line)}", line=number)
    identifier = int(identifier_cell, 16) if has_identifier else None
    record = Record(number, line, spans[data_indices[0]][0], spans[data_indices[-1]][1], identifier)
    return record, get_cell(columns.checksum)


def remove_row_numbers(records: list[Record], is_expected: bool) -> list[Record] | None:
    """Remove a first token that is a timestamp or a row number, or return None if there is none.

    Unless such a token `is_expected`, it must increase from line to line.
    """
    matches = _match_first_tokens(records)
    tokens = [match[1] for match in matches]
    if not tokens or not all(token.isdecimal() and len(token) < 20 for token in tokens):
        return None
    is_increasing = all(int(left) <= int(right) for left, right in pairwise(tokens))
    is_counter = is_increasing and set(map(len, tokens)) != {2} and 2 * len(set(tokens)) > len(tokens) > 1
    if not (is_expected or (is_counter and len(set(tokens)) > 1)):
        return None
    return [record._replace(start=match.end()) for record, match in zip(records, matches, strict=True)]


def extract_identifiers(records: list[Record]) -> list[Record] | None:
    """Read a first token of three digits, or a label such as `0x1A3:`, as a CAN identifier, or return None."""
    matches = _match_first_tokens(records)
    has_identifiers = matches and all(len(match[1]) == 3 and len(match[2]) != 3 for match in matches)
    # Without a letter or a leading zero, the tokens are decimal bytes.
    if has_identifiers and any(re.search(r"[a-fA-F]|\b0\w", record.text) for record in records):
        pairs = zip(records, matches, strict=True)
        return [record._replace(start=match.end(), identifier=int(match[1], 16)) for record, match in pairs]
    identifiers = []
    for record in records:
        if (label := _LABELLED_IDENTIFIER.search(record.line, 0, record.start)) is None:
            return None
        identifiers.append(int(label[1] or label[2], 16))
    if len(set(identifiers)) == len(records) > 1 and identifiers == sorted(identifiers):
        return None  # These are row numbers or addresses.
    return [record._replace(identifier=value) for record, value in zip(records, identifiers, strict=True)]


def _match_first_tokens(records: list[Record]) -> list[re.Match[str]]:
    """Return a match for each record, or none if any record has only one token or a first token like its second."""
    matches = []
    for record in records:
        if (match := _FIRST_TOKEN.match(record.line, record.start, record.stop)) is None:
            return []
        matches.append(match)
    return matches if any(len(match[1]) != len(match[2]) for match in matches) else []


def _find_columns(pattern: re.Pattern[str], names: list[str]) -> Iterator[int]:
    return (index for index, name in enumerate(names) if pattern.fullmatch(name))


def _locate_cells(line: str, delimiter: str) -> list[tuple[int, int]]:
    """Return the span of each cell, without its quotes and the spaces around it."""
    if delimiter == " ":
        return [match.span() for match in re.finditer(r"\S+", line)]
    escaped = re.escape(delimiter)
    pattern = rf'(?:^|(?<={escaped})) *+(?:"([^"]*)"|((?:[^{escaped} ]++| ++(?=[^{escaped}]))*+))'
    return [match.span(match.lastindex or 0) for match in re.finditer(pattern, line)]
