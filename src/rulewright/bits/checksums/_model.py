"""A complete description of one checksum in a frame: its layout, its algorithm and any table of constants."""

from collections.abc import Sequence
from operator import eq
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.captures import Frame
from rulewright.bits.checksums._checksum import Checksum
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._units import Units


class OffsetTable(NamedTuple):
    """Constants that are combined with the checksum, such as the effect of a data ID that depends on a counter.

    Attributes:
        selector: The field whose value selects an entry, or None for the frame's identifier.
        operator: How an entry is combined with the checksum.
        entries: The constant for each value of the selector that was seen.
        unconfirmed_keys: The values whose entry rests on one frame, in a capture that has corrupt frames.
    """

    selector: Field | None
    operator: Literal["^", "+"]
    entries: dict[int, int]
    unconfirmed_keys: frozenset[int]


class Span(NamedTuple):
    """The affine subspace of messages on which fitted weights are determined.

    Attributes:
        units: How a message is split into a vector.
        modulus: The modulus of the vector's entries.
        origin: One vector of the subspace, of shape (units,).
        basis: The directions in reduced echelon form, of shape (rank, units).
        pivots: The pivot column of each direction, of shape (rank,).
    """

    units: Units
    modulus: int
    origin: NDArray[np.int64]
    basis: NDArray[np.int64]
    pivots: NDArray[np.intp]

    def contains_message(self, message: bytes) -> bool:
        vector = self.units.split_aligned([message])[0]
        if vector.shape != self.origin.shape:
            return False
        difference = vector - self.origin
        return not ((difference - difference[self.pivots] @ self.basis) % self.modulus).any()


class FrameChecksum(NamedTuple):
    """One checksum of a frame format.

    Attributes:
        layout: Where the checksum is, and what it covers.
        checksum: The algorithm, as a function of the covered message.
        table: Constants that depend on a field or on the identifier, if there are any.
        span: The messages that the algorithm is limited to, if its weights were fitted.
    """

    layout: Layout
    checksum: Checksum
    table: OffsetTable | None = None
    span: Span | None = None

    @property
    def cost(self) -> float:
        """The description length in bits."""
        return self.layout.cost + self.checksum.description_length

    def compute_values(self, frames: Sequence[Frame]) -> list[int]:
        """Return the correct checksum of each frame. A missing table entry counts as 0."""
        values = self.checksum(self.layout.extract_messages(frames))
        if self.table is None:
            return values
        offsets = [self.table.entries.get(key, 0) for key in read_keys(frames, self.table.selector)]
        pairs = zip(values, offsets, strict=True)
        if self.table.operator == "^":
            return [value ^ offset for value, offset in pairs]
        return [(value + offset) % (1 << self.checksum.width) for value, offset in pairs]

    def verify_frames(self, frames: Sequence[Frame]) -> NDArray[np.bool_]:
        """Return whether each frame holds its correct checksum."""
        stored_values = self.layout.field.read_values([data for data, _ in frames])
        return np.fromiter(map(eq, self.compute_values(frames), stored_values, strict=True), np.bool_, len(frames))

    def repair_frames(self, frames: Sequence[Frame]) -> list[Frame]:
        """Return `frames` with their checksums recomputed. A frame that is too short for the field is unchanged."""
        field = self.layout.field
        return [
            Frame(field.write_value(data, value) if field.fits_length(len(data)) else data, identifier)
            for (data, identifier), value in zip(frames, self.compute_values(frames), strict=True)
        ]

    def explain_undetermined(self, frame: Frame) -> str | None:
        """Return why the fitted table or weights don't determine the checksum of `frame`, or None if they do."""
        if self.table is not None:
            (key,) = read_keys([frame], self.table.selector)
            if key not in self.table.entries or key in self.table.unconfirmed_keys:
                return f"the capture has too few frames with the selector value {key:#x}"
        if self.span is not None and not self.span.contains_message(self.layout.extract_messages([frame])[0]):
            return "it is not a linear combination of captured frames"
        return None


class Candidate(NamedTuple):
    """A checksum that a family has fitted, and the number of frames of its sample that it misses."""

    model: FrameChecksum
    miss_count: int


def read_keys(frames: Sequence[Frame], selector: Field | None) -> list[int]:
    """Return the value of `selector` in each frame, or the frame's identifier if `selector` is None."""
    if selector is None:
        return [identifier or 0 for _, identifier in frames]
    return selector.read_values([data for data, _ in frames])
