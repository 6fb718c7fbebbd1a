"""The parts of a checksum's description that the user may fix."""

from dataclasses import dataclass
from typing import final

from rulewright.bits.checksums._layout import Field
from rulewright.bits.checksums._units import ByteOrder
from rulewright.errors import InputError, validate_integer

FAMILY_NAMES = ("sum", "crc", "fletcher", "digits", "lfsr", "hash", "linear")
MIN_FIELD_WIDTH = 3
MAX_FIELD_WIDTH = 64
MAX_CHECKSUM_COUNT = 4


@final
@dataclass(frozen=True, kw_only=True)
class ChecksumConstraints:
    """What is known about a checksum. Whatever is None is searched for.

    Attributes:
        position: The index of the checksum's first byte, from the end of the frame if it is negative.
        width: The number of bits in the checksum.
        shift: The number of bits below the checksum in the bytes that it touches.
        byte_order: The order of those bytes.
        start: The index of the first covered byte.
        stop: The index after the last covered byte, from the end of the frame if it is 0 or negative.
        prefix: Unsent bytes before the covered bytes.
        suffix: Unsent bytes after the covered bytes.
        families: The families to try, of `FAMILY_NAMES`.
        max_count: The largest number of checksums in a frame. The other attributes apply to only one, so if they fix
            its location, no other is searched for.
    """

    position: int | None = None
    width: int | None = None
    shift: int | None = None
    byte_order: ByteOrder | None = None
    start: int | None = None
    stop: int | None = None
    prefix: bytes = b""
    suffix: bytes = b""
    families: tuple[str, ...] = FAMILY_NAMES
    max_count: int = MAX_CHECKSUM_COUNT

    def __post_init__(self) -> None:
        if self.width is not None:
            validate_integer("width", self.width, MIN_FIELD_WIDTH, MAX_FIELD_WIDTH)
        if self.shift is not None:
            validate_integer("shift", self.shift, 0, 7)
        if self.start is not None:
            validate_integer("start", self.start, 0)
        validate_integer("max_count", self.max_count, 1, MAX_CHECKSUM_COUNT)
        if self.byte_order not in (None, "big", "little"):
            raise InputError(f"byte_order must be 'big' or 'little', got {self.byte_order!r}")
        if not self.families or not set(self.families) <= set(FAMILY_NAMES):
            raise InputError(f"families must be some of {', '.join(FAMILY_NAMES)}, got {self.families!r}")

    @property
    def fixes_location(self) -> bool:
        return any(value is not None for value in (self.position, self.start, self.stop))

    def allows_field(self, field: Field) -> bool:
        """Return whether `field` has the required width, shift and byte order."""
        has_byte_order = field.size == 1 or self.byte_order in (None, field.byte_order)
        return has_byte_order and self.width in (None, field.width) and self.shift in (None, field.shift)

    def check_length(self, length: int) -> None:
        """Raise `InputError` if an index is outside a frame of `length` bytes."""
        if self.position is not None:
            validate_integer("position", self.position, -length, length - 1)
        if self.start is not None:
            validate_integer("start", self.start, 0, length - 1)
        if self.stop is not None:
            validate_integer("stop", self.stop, 1 - length, length)
