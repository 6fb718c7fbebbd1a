"""Reading captures that are tables: exports with a header, and messages beside a column of checksums."""

import re
from dataclasses import replace

from rulewright.bits.captures._capture import Capture, Frame, Line, Notation, Record
from rulewright.bits.captures._columns import Columns, detect_checksum_column, parse_header, parse_row
from rulewright.bits.captures._decode import decode_in_best_notation
from rulewright.errors import InputError, quote_truncated

_DETECTION_LINE_COUNT = 200
_MAX_HEADER_INDEX = 20


def parse_table(lines: list[Line], notation: Notation | None, like: Capture | None) -> Capture | None:
    """Return the frames of a table, or None if `lines` have neither a header nor a column of checksums."""
    for index, (number, line) in enumerate(lines[:_MAX_HEADER_INDEX]):
        if (columns := parse_header(line)) is not None and _continues_table(lines[index + 1 :], columns):
            rows = [row for row in lines[index + 1 :] if row[1] != line]
            return _parse_rows(rows, columns, notation, like, [f"Line {number} is the header."])
    if like is not None and like.checksum_size:
        rows = lines[1:] if lines[0][1].lower() in ("message", "data", "text", "payload") else lines
        delimiter = next((delimiter for delimiter in ",;\t" if delimiter in lines[0][1]), ",")
        return _parse_rows(rows, Columns(delimiter, [0], checksum=1), notation, like, [])
    if notation is not None or like is not None:
        return None
    columns = detect_checksum_column([line for _, line in lines[:_DETECTION_LINE_COUNT]])
    return None if columns is None else _parse_rows(lines, columns, notation, like, [])


def _continues_table(lines: list[Line], columns: Columns) -> bool:
    """A title such as "Data, captured today" is followed by lines without its delimiter."""
    has_other_names = any(index is not None for index in columns[2:]) or columns.data != [0]
    return has_other_names and (not lines or columns.delimiter in lines[0][1] or columns.checksum is not None)


def _parse_rows(
    lines: list[Line], columns: Columns, notation: Notation | None, like: Capture | None, notes: list[str]
) -> Capture:
    rows = [parse_row(number, line, columns) for number, line in lines]
    if not rows:
        raise InputError("has no frames")
    records = [record for record, _ in rows]
    if notation is None:
        sampled_records = records[:_DETECTION_LINE_COUNT]
        hex_count = sum(
            re.fullmatch(r"[\dA-Fa-fxX?\s,;|:\\\"-]+", record.text) is not None for record in sampled_records
        )
        notation = "text" if 2 * hex_count < len(sampled_records) else None
    if like is not None and like.checksum_size:
        notation = like.notation
    capture = decode_in_best_notation(records, notation, like, notes)
    if columns.checksum is None and not (like and like.checksum_size):
        return capture
    values = [0] * len(rows) if like is not None else _parse_checksum_cells(rows)
    size = like.checksum_size if like is not None else max((max(values).bit_length() + 7) // 8, 1)
    if like is None and any(cell.lower().startswith("0x") for _, cell in rows):
        size = max(size, (min(len(cell) for _, cell in rows) - 1) // 2)
    size = size or (len(rows[0][1].removeprefix("0x")) + 1) // 2
    return replace(
        capture,
        frames=[
            Frame(data + value.to_bytes(size), identifier)
            for (data, identifier), value in zip(capture.frames, values, strict=True)
        ],
        records=[
            record._replace(bit_count=8 * (len(data) + size))
            for record, (data, _) in zip(records, capture.frames, strict=True)
        ],
        description=[*notes, f"Each checksum is appended to its message, as {size} bytes with the high byte first."],
        checksum_size=size,
        other_reading=None,
    )


def _parse_checksum_cells(rows: list[tuple[Record, str]]) -> list[int]:
    cells = [cell.replace(" ", "") for _, cell in rows]
    base = 16 if any(re.search(r"[a-fx]|^0\d", cell, re.IGNORECASE) for cell in cells) else 10
    for cell, (record, _) in zip(cells, rows, strict=True):
        if not re.fullmatch(r"(0x)?[0-9a-f]{1,20}", cell, re.IGNORECASE):
            raise InputError(f"expected a checksum, got {quote_truncated(cell)}", line=record.line_number)
    return [int(cell, base) for cell in cells]
