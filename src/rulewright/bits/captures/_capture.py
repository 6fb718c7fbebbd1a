"""Frames, with the lines that they were read from, so that repaired frames can be written in the same way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, final

type Notation = Literal["hex", "bits", "decimal", "digits", "text"]
type Line = tuple[int, str]  # A line's number and its text.

_DIGIT_PATTERNS = {
    "hex": re.compile(r"0x(?=[0-9a-f?])|\\x|crc|checksum|([0-9a-f?x])", re.IGNORECASE),
    "bits": re.compile(r"0b|([01?])"),
}


class Frame(NamedTuple):
    """The bytes of a frame, padded with zero bits at the end, and its CAN identifier if it has one."""

    data: bytes
    identifier: int | None = None


class Record(NamedTuple):
    """The part `line[start:stop]` of a line that holds one frame. `bit_count` is set once the frame is decoded."""

    line_number: int
    line: str
    start: int
    stop: int
    identifier: int | None = None
    bit_count: int = 0

    @property
    def text(self) -> str:
        return self.line[self.start : self.stop]


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class Capture:
    """Captured frames. Create one with `parse_capture` or `read_capture`.

    Attributes:
        frames: The frames in order, with any duplicates.
        records: Where each frame is written.
        notation: How the frames are written.
        description: Sentences that report how the text was read.
        checksum_size: If the checksums have a column of their own, the number of bytes that it adds to each frame.
        has_row_numbers: Whether each line starts with an integer that is a timestamp or a row number.
        other_reading: The same lines in another notation, if they are valid in both.
    """

    frames: Sequence[Frame]
    records: Sequence[Record]
    notation: Notation
    description: Sequence[str] = ()
    checksum_size: int = 0
    has_row_numbers: bool = False
    other_reading: Capture | None = None

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def is_text(self) -> bool:
        return self.notation in ("text", "digits") and not self.checksum_size

    @property
    def line_numbers(self) -> list[int]:
        return [record.line_number for record in self.records]

    def make_placeholder_mask(self, index: int) -> int:
        """Return the bits that are written as `?` or `x` in the frame at `index`, read as a big-endian integer."""
        record = self.records[index]
        if self.notation not in _DIGIT_PATTERNS or self.checksum_size:
            return 0
        digit_width = 4 if self.notation == "hex" else 1
        digits = "".join(_DIGIT_PATTERNS[self.notation].findall(record.text))
        if digit_width * len(digits) != record.bit_count:
            return 0  # The line omits leading zeros, so the positions of its digits are unknown.
        bit_string = "".join(digit_width * ("1" if digit in "?xX" else "0") for digit in digits)
        return int(bit_string, 2) << -record.bit_count % 8

    def format_hex(self, index: int, data: bytes) -> str:
        """Return `data`, which replaces the frame at `index`, in hexadecimal. A decimal number stays as it is."""
        if self.notation == "digits" and data.isdigit():
            return data.decode()
        return data.hex()[: (self.records[index].bit_count + 3) // 4]

    def format_line(self, index: int, data: bytes) -> str:
        """Return the line of the frame at `index`, with `data` in its place."""
        record = self.records[index]
        if self.checksum_size:
            return f"{record.text},0x{data[-self.checksum_size :].hex()}"
        return record.line[: record.start] + self._format_data(record, data) + record.line[record.stop :]

    def _format_data(self, record: Record, data: bytes) -> str:
        if self.is_text:
            return data.decode(errors="replace")
        if self.notation == "decimal":
            return (", " if "," in record.text else " ").join(map(str, data))
        if self.notation == "bits":
            digits = f"{int.from_bytes(data):0{8 * len(data)}b}"[: record.bit_count]
        else:
            digits = data.hex()[: record.bit_count // 4]
            digits = (
                digits.upper() if re.search("[A-F]", record.line) and not re.search("[a-f]", record.text) else digits
            )
        pattern = _DIGIT_PATTERNS[self.notation]
        if len("".join(pattern.findall(record.text))) != len(digits):
            return data.hex(" ")  # The line omits leading zeros, so the new digits may not fit.
        remaining_digits = iter(digits)
        return pattern.sub(lambda match: next(remaining_digits) if match[1] else match[0], record.text)
