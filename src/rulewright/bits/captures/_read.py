"""Reading a capture from text or from a file."""

import os
import re
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from rulewright.bits.captures._capture import Capture, Frame, Line, Notation, Record
from rulewright.bits.captures._columns import (
    extract_identifiers,
    remove_row_numbers,
)
from rulewright.bits.captures._decode import (
    MAX_FRAME_BYTES,
    decode_in_best_notation,
    decode_records,
    trim_bit_strings,
)
from rulewright.bits.captures._lines import HEX_FORMAT, LINE_FORMATS, TEXT_FORMAT, LineFormat
from rulewright.bits.captures._tables import parse_table
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.text import read_text

type CaptureSource = Capture | str | os.PathLike[str] | Sequence[bytes]

_MAX_FILE_MEGABYTES = 64
_MAX_LINE_LENGTH = 10 * MAX_FRAME_BYTES
_DETECTION_LINE_COUNT = 200
_MAX_TITLE_LINE_COUNT = 20
_MIN_LONG_LISTING_LINE_COUNT = 5000
_HEX_DIGITS_TO_ZERO = str.maketrans(string.hexdigits, "0" * len(string.hexdigits))
_LINE_BREAK = re.compile(r"\r\n?|\n")
_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")
_BLANK_OR_COMMENT = re.compile(r"[\s,;|:=*._…\"-]*$|\s*(?:#(?![0-9A-Fa-f]{4})|//|;|```|--\s)")
_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\x1a": None})
_NOTATION_NAMES = {
    "hex": "hexadecimal",
    "bits": "bit strings",
    "decimal": "decimal bytes",
    "digits": "decimal digits",
    "text": "text",
}


def read_capture(path: PathLike, notation: Notation | None = None, like: Capture | None = None) -> Capture:
    """Read a text file of at most 64 MB. See `parse_capture` for the other parameters."""
    with add_error_location(path):
        return parse_capture(read_text(path, _MAX_FILE_MEGABYTES), notation, like)


def parse_capture(text: str, notation: Notation | None = None, like: Capture | None = None) -> Capture:
    """Parse frames, one in each line, in any of the forms that docs/checksums.md lists.

    Args:
        text: The lines. Comments, timestamps, labels and a title are ignored.
        notation: `hex`, `bits`, `decimal` (bytes), `digits` (a decimal number) or `text`. By default it is detected.
        like: The capture that these frames are edited from. They follow its notation where their own is ambiguous, may
            have `?` in place of digits, and take its identifier if it has only one.

    Returns:
        The frames, with their line numbers.

    Raises:
        InputError: If there are no frames, or a line after the first frame can't be read.
    """
    if notation is not None and notation not in get_args(Notation.__value__):
        raise InputError(f"notation must be one of {', '.join(_NOTATION_NAMES)}, got {notation!r}")
    lines = _list_lines(text)
    capture = parse_table(lines, notation, like) or _parse_listing(lines, notation, like)
    summary = f"Read {len(capture):,} frames as {_NOTATION_NAMES[capture.notation]}."
    return _inherit_identifier(replace(capture, description=[summary, *capture.description]), like)


def load_capture(source: CaptureSource, like: Capture | None = None) -> Capture:
    """Return the capture in pasted text, in the file at a `pathlib.Path`, or in a sequence of `bytes`."""
    if isinstance(source, Capture):
        return source
    if isinstance(source, str):
        return parse_capture(source, like=like)
    if isinstance(source, os.PathLike):
        return read_capture(source, like=like)
    if not source:
        raise InputError("a capture must have at least one frame, got none")
    records = [Record(number, bytes(data).hex(), 0, 2 * len(data)) for number, data in enumerate(source, start=1)]
    return _inherit_identifier(decode_records(records, "hex"), like)


def _list_lines(text: str) -> list[Line]:
    text = _COLOR_CODE.sub("", text)
    lines = []
    for number, line in enumerate(_LINE_BREAK.split(text if text.isascii() else text.translate(_SPACES)), start=1):
        if len(line) > _MAX_LINE_LENGTH:
            raise InputError(
                f"a line must have at most {_MAX_LINE_LENGTH:,} characters, got {len(line):,}", line=number
            )
        if not _BLANK_OR_COMMENT.match(line):
            lines.append((number, line.strip()))
    if not lines:
        raise InputError("has no frames")
    return lines


def _inherit_identifier(capture: Capture, like: Capture | None) -> Capture:
    identifiers = set() if like is None else {identifier for _, identifier in like.frames}
    if len(identifiers) == 1 and capture.frames[0].identifier is None:
        (identifier,) = identifiers
        return replace(capture, frames=[Frame(data, identifier) for data, _ in capture.frames])
    if identifiers and None not in identifiers and capture.frames[0].identifier is None:
        raise InputError("expected an identifier, since the capture has several", line=capture.records[0].line_number)
    return capture


def _choose_line_format(lines: list[Line], notation: Notation | None, like: Capture | None) -> LineFormat:
    if notation in ("text", "digits"):
        return TEXT_FORMAT
    sampled_lines = lines[:: len(lines) // _DETECTION_LINE_COUNT + 1]
    for line_format in LINE_FORMATS:
        if line_format is HEX_FORMAT and like is not None and like.notation == "text":
            break
        results = [line_format.parse_line(*line) for line in sampled_lines]
        frame_count = sum(map(bool, results))
        # The frames of a log are unmistakable, and may be outnumbered by its other lines.
        readable_count = sum(result is not None for result in results) if line_format.name else frame_count
        if frame_count and 2 * readable_count >= len(results):
            return line_format
    return TEXT_FORMAT if notation is None and (like is None or like.is_text) else HEX_FORMAT


def _parse_listing(lines: list[Line], notation: Notation | None, like: Capture | None) -> Capture:
    line_format = _choose_line_format(lines, notation, like)
    records, notes = _collect_records(lines, line_format)
    if line_format is HEX_FORMAT:
        return _decode_hex_listing(records, notation, like, notes)
    if line_format.name:
        notes.insert(0, f"The lines are read as {line_format.name}.")
    if not line_format.is_text:
        notation = "hex"
    elif like is not None and like.is_text:
        notation = like.notation
    return decode_in_best_notation(records, notation or "text", like, notes)


def _decode_hex_listing(
    records: list[Record], notation: Notation | None, like: Capture | None, notes: list[str]
) -> Capture:
    """Decode records that may start with a row number and an identifier. Edited frames have them if `like` does."""
    numberless_records = None
    if notation != "decimal" and (like is None or like.has_row_numbers):
        numberless_records = remove_row_numbers(records, is_expected=like is not None)
    if numberless_records:
        records = numberless_records
        notes.append("The first column is read as a timestamp or a row number.")
    may_have_identifiers = notation != "decimal" and (like is None or like.frames[0].identifier is not None)
    if may_have_identifiers and (identified_records := extract_identifiers(records)):
        records = identified_records
        notes.append("The number before the data is read as a CAN identifier.")
    if notation == "bits" or (notation is None and (like is None or like.notation == "bits")):
        records = trim_bit_strings(records)
    capture = decode_in_best_notation(records, notation, like, notes)
    return replace(capture, has_row_numbers=numberless_records is not None)


def _collect_records(lines: list[Line], line_format: LineFormat) -> tuple[list[Record], list[str]]:
    """Return the frames of `lines`, and a sentence about the lines that were ignored as a title or as headings."""
    records: list[Record] = []
    ignored_numbers: list[int] = []
    # The lines of a long log differ in little but their digits, and locating a frame among free text is slow.
    spans_by_shape: dict[str, tuple[int, int]] = {}
    is_long_listing = line_format is HEX_FORMAT and len(lines) > _MIN_LONG_LISTING_LINE_COUNT
    for number, line in lines:
        shape = line.translate(_HEX_DIGITS_TO_ZERO) if is_long_listing else ""
        if shape and shape in spans_by_shape:
            records.append(Record(number, line, *spans_by_shape[shape]))
            continue
        is_heading = line.endswith(":") and not _resembles_frame(line) and line_format is not TEXT_FORMAT
        line_records = None if is_heading else line_format.parse_line(number, line)
        may_be_title = not records and len(ignored_numbers) < _MAX_TITLE_LINE_COUNT
        if line_records is not None:
            records += line_records
            spans_by_shape.update((shape, (record.start, record.stop)) for record in line_records)
        elif is_heading or (may_be_title and not _resembles_frame(line)):
            ignored_numbers.append(number)
        else:
            expected = f"a line of {line_format.name}" if line_format.name else "a frame of hexadecimal digits"
            raise InputError(f"expected {expected}, got {quote_truncated(line)}; start a comment with #", line=number)
    if not records:
        raise InputError("has no frames")
    listing = ", ".join(map(str, ignored_numbers[:10])) + ", …" * (len(ignored_numbers) > 10)
    return records, [f"Ignored as a title or a heading: line {listing}."] * bool(ignored_numbers)


def _resembles_frame(line: str) -> bool:
    words = re.findall(r"\w+", line)
    byte_count = sum(re.fullmatch(r"(0x)?[0-9a-f]{2}", word, re.IGNORECASE) is not None for word in words)
    hex_count = len(re.findall("[0-9a-fA-F]", line))
    return (byte_count >= 3 and 3 * byte_count >= 2 * len(words)) or (len(words) == 1 and 4 * hex_count > 3 * len(line))
