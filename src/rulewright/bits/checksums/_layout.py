"""Where a checksum is stored in a frame, and which bytes it covers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rulewright.bits.captures import Frame

type Encoding = Literal["big", "little", "swapped-nibbles", "upper-hex", "lower-hex", "decimal"]

TEXT_ENCODINGS = ("upper-hex", "lower-hex", "decimal")
INVALID_VALUE = -1  # The value of a field that is outside the frame or is not in its encoding.

_SWAPPED_NIBBLES = bytes((byte << 4 | byte >> 4) & 255 for byte in range(256))
_HEX_DIGITS = b"0123456789abcdefABCDEF"


class Field(NamedTuple):
    """The bits of a frame that hold a value.

    Attributes:
        offset: The index of the first byte. It counts from the end of the frame if it is negative.
        size: The number of bytes that the field touches.
        width: The number of bits in the value.
        shift: The number of bits below the value, when those bytes are read as an integer.
        encoding: The byte order, or the kind of ASCII digits. A single decimal digit may be X, for 10.
        fill: The other bits of those bytes, if they are constant padding that is written with the value.
    """

    offset: int
    size: int
    width: int
    shift: int = 0
    encoding: Encoding = "big"
    fill: int | None = None

    @property
    def is_text(self) -> bool:
        return self.encoding in TEXT_ENCODINGS

    @property
    def is_byte_aligned(self) -> bool:
        return self.is_text or self.width == 8 * self.size

    @property
    def container(self) -> Field:
        """The whole bytes that the field touches."""
        return self._replace(width=8 * self.size, shift=0)

    @property
    def mask(self) -> int:
        """The field's bits, in the integer that its bytes form."""
        return (1 << 8 * self.size) - 1 if self.is_text else (1 << self.width) - 1 << self.shift

    @property
    def byte_order(self) -> Literal["big", "little"]:
        return "little" if self.encoding == "little" else "big"

    def locate_bytes(self, length: int) -> range:
        """Return the indices of the field's bytes in a frame of `length` bytes. They may be out of its range."""
        first = self.offset + length if self.offset < 0 else self.offset
        return range(first, first + self.size)

    def fits_length(self, length: int) -> bool:
        return length >= max(-self.offset, self.offset + self.size)

    def read_values(self, frames: Sequence[bytes]) -> list[int]:
        """Return the field's value in each frame, or `INVALID_VALUE`."""
        chunks = [frame[self.offset : self.offset + self.size or None] for frame in frames]
        if self.is_text:
            return [self._parse_digits(chunk) for chunk in chunks]
        if self.encoding == "swapped-nibbles":
            chunks = [chunk.translate(_SWAPPED_NIBBLES) for chunk in chunks]
        mask = self.mask
        order = self.byte_order
        return [
            (int.from_bytes(chunk, order) & mask) >> self.shift if len(chunk) == self.size else INVALID_VALUE
            for chunk in chunks
        ]

    def write_value(self, frame: bytes, value: int) -> bytes:
        """Return `frame`, which must be long enough, with `value` in the field."""
        indices = self.locate_bytes(len(frame))
        if self.is_text:
            chunk = self._format_digits(value)
        else:
            old_bits = int.from_bytes(frame[indices.start : indices.stop], self.byte_order)
            other_bits = old_bits & ~self.mask if self.fill is None else self.fill
            chunk = (other_bits | value << self.shift & self.mask).to_bytes(self.size, self.byte_order)
        if self.encoding == "swapped-nibbles":
            chunk = chunk.translate(_SWAPPED_NIBBLES)
        return frame[: indices.start] + chunk + frame[indices.stop :]

    def make_frame_mask(self, length: int) -> int:
        """Return the field's bits in a frame of `length` bytes that is read as a big-endian integer."""
        if not self.fits_length(length):
            return 0
        mask = int.from_bytes(self.mask.to_bytes(self.size, self.byte_order))
        return mask << 8 * (length - self.locate_bytes(length).stop)

    def _parse_digits(self, chunk: bytes) -> int:
        if len(chunk) != self.size:
            return INVALID_VALUE
        if self.encoding != "decimal":
            return INVALID_VALUE if chunk.strip(_HEX_DIGITS) else int(chunk, 16)
        if chunk.isdigit():
            return int(chunk)
        return 10 if chunk in (b"X", b"x") else INVALID_VALUE

    def _format_digits(self, value: int) -> bytes:
        if self.encoding == "decimal":
            return b"X" if (self.size, value) == (1, 10) else b"%0*d" % (self.size, value % 10**self.size)
        return (b"%0*X" if self.encoding == "upper-hex" else b"%0*x") % (self.size, value)


class Layout(NamedTuple):
    """A checksum's field, and how the message that it covers is built from a frame.

    Attributes:
        field: Where the checksum is stored.
        start: The index of the first covered byte.
        stop: The index after the last covered byte. It counts from the end of the frame if it is 0 or negative.
        skips_field: Whether the field's bytes are left out of the covered range. Otherwise its bits are read as 0.
        padding: The number of bits by which the frame is first shifted right, to align the covered bits with bytes.
        identifier_size: The number of bytes of the frame's identifier, high byte first, before the covered range.
        prefix: Unsent bytes at the start of the message.
        suffix: Unsent bytes at the end of the message.
        cost: The description length in bits of this choice among all layouts.
    """

    field: Field
    start: int
    stop: int
    skips_field: bool = False
    padding: int = 0
    identifier_size: int = 0
    prefix: bytes = b""
    suffix: bytes = b""
    cost: float = 0.0

    def locate_bytes(self, length: int) -> range:
        """Return the indices of the covered range in a frame of `length` bytes."""
        return range(length)[self.start : self.stop or None]

    def make_frame_mask(self, length: int) -> int:
        """Return the covered bits in a frame of `length` bytes that is read as a big-endian integer."""
        indices = self.locate_bytes(length)
        mask = (1 << 8 * len(indices)) - 1 << 8 * (length - indices.stop) + self.padding
        return mask & (1 << 8 * length) - 1 & ~self.field.make_frame_mask(length)

    def clear_fields(self, frames: Sequence[Frame]) -> list[bytes]:
        """Return the data of `frames` with the field's bits set to 0, shifted right by `padding`."""
        lengths = {len(data) for data, _ in frames}
        masks = {length: ~self.field.make_frame_mask(length) for length in lengths}
        return [((int.from_bytes(data) & masks[len(data)]) >> self.padding).to_bytes(len(data)) for data, _ in frames]

    def extract_messages(self, frames: Sequence[Frame], cleared_data: Sequence[bytes] | None = None) -> list[bytes]:
        """Return the message of each frame. `cleared_data` may supply the result of `clear_fields`."""
        cleared_data = cleared_data or self.clear_fields(frames)
        stop = self.stop or None
        if self.skips_field:
            offset = self.field.offset
            messages = [data[self.start : offset] + data[offset + self.field.size : stop] for data in cleared_data]
        else:
            messages = [data[self.start : stop] for data in cleared_data]
        if size := self.identifier_size:
            headers = [(identifier or 0).to_bytes(4)[-size:] for _, identifier in frames]
            messages = [header + message for header, message in zip(headers, messages, strict=True)]
        if self.prefix or self.suffix:
            messages = [self.prefix + message + self.suffix for message in messages]
        return messages
