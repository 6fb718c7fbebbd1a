"""What has been determined about one kind of frame: its checksums, their alternatives and the limits of the result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple, final

from rulewright.bits._result import MAX_ALTERNATIVES, Status
from rulewright.bits.captures import Frame
from rulewright.bits.checksums._layout import Field
from rulewright.bits.checksums._model import FrameChecksum

_MAX_TRAILER_FRAME_COUNT = 4096
_STALE_RUN_REASON = (
    "it keeps the random bytes of a captured frame, which may be a MAC; limit the number of checksums if they are data"
)


class Alternative(NamedTuple):
    """Another checksum that fits the capture about as well as a selected one.

    Attributes:
        model: The other checksum.
        checksum_index: The index in `FrameFormat.checksums` of the checksum that it would replace.
        merit_gap: The number of bits by which its description of the capture is longer.
        is_relocation: Whether it satisfies the same equation, but with another field as the checksum.
        witness: A frame like the captured ones on which the two differ, as each completes it, if there is one.
    """

    model: FrameChecksum
    checksum_index: int
    merit_gap: float
    is_relocation: bool
    witness: tuple[Frame, Frame] | None


class Anomaly(NamedTuple):
    """Bits that are constant in the matching frames of one length, and differ in many of the others."""

    reference: bytes
    mask: int


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class FrameFormat:
    """The result for the frames of one identifier, of one length, or of a whole capture.

    Attributes:
        status: `found`, `undecided`, `exceptions` (more than a tenth of the frames don't match) or `none`.
        frames: The distinct frames.
        checksums: The checksums in a frame, in the order in which they are computed. Empty if the status is `none`.
        alternatives: The other checksums that remain possible.
        corrupt_frames: Those of `frames` that don't hold the checksums.
        evidence_bits: The bits that the weakest checksum saves, after paying for the whole search.
        is_established: Whether the evidence suffices, so that a frame on which all alternatives agree is determined.
        identifiers: The identifiers that the result is limited to, or None if it applies to any.
        length: The number of bytes that the result is limited to, if the capture was split by length.
        limits: Sentences that state what the frames don't determine.
        anomalies: Signs that the frames in `corrupt_frames` follow another rule.
        random_runs: Bytes beside a checksum that look random, and so may be a MAC.
    """

    status: Status
    frames: Sequence[Frame]
    checksums: Sequence[FrameChecksum] = ()
    alternatives: Sequence[Alternative] = ()
    corrupt_frames: frozenset[Frame] = frozenset()
    evidence_bits: float = 0.0
    is_established: bool = False
    identifiers: frozenset[int] | None = None
    length: int | None = None
    limits: Sequence[str] = ()
    anomalies: Sequence[Anomaly] = ()
    random_runs: Sequence[Field] = ()

    @property
    def name(self) -> str | None:
        """The names of the checksums, or None if there are none."""
        return " + ".join(model.checksum.name for model in self.checksums) or None

    @property
    def valid_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if frame not in self.corrupt_frames]

    @property
    def distinct_alternatives(self) -> list[Alternative]:
        """The closest alternatives that differ on frames like the captured ones, and from each other."""
        alternatives = {
            alternative.witness: alternative
            for alternative in reversed(self.alternatives)
            if alternative.witness is not None
        }
        return sorted(alternatives.values(), key=lambda alternative: alternative.merit_gap)[:MAX_ALTERNATIVES]

    def applies_to(self, frame: Frame) -> bool:
        has_identifier = self.identifiers is None or frame.identifier in self.identifiers
        return has_identifier and self.length in (None, len(frame.data))

    def repair_frames(
        self, frames: Sequence[Frame], placeholder_masks: Sequence[int]
    ) -> tuple[list[Frame], dict[int, str]]:
        """Recompute the checksums of `frames`. Each of `placeholder_masks` has a frame's bits that were written as `?`.

        Returns:
            The repaired frames, and for the index of each that the capture doesn't determine, the reason.
        """
        models = list(self.checksums)
        for alternative in self.alternatives:
            if alternative.is_relocation and _has_placeholders(
                frames, alternative.model, models[alternative.checksum_index]
            ):
                models[alternative.checksum_index] = alternative.model
        repaired_frames = apply_checksums(models, frames)
        doubts = {}
        for alternative in self.alternatives:
            position = alternative.checksum_index
            if not self._remains_plausible(alternative, models[position], frames):
                continue
            others = apply_checksums([*models[:position], alternative.model, *models[position + 1 :]], frames)
            for index, (repaired, other) in enumerate(zip(repaired_frames, others, strict=True)):
                if repaired != other:
                    name = alternative.model.checksum.name
                    doubts[index] = f"{name} also fits the capture, and gives {other.data.hex()}"
        lengths = {len(data) for data, _ in self.valid_frames}
        trailers = self._collect_trailers(models)
        doubts |= dict.fromkeys(self._find_stale_runs(repaired_frames), _STALE_RUN_REASON)
        for index, frame in enumerate(repaired_frames):
            field_masks = (model.layout.field.container.make_frame_mask(len(frame.data)) for model in models)
            if placeholder_masks[index] & ~reduce(or_, field_masks, 0):
                doubts[index] = "it has a placeholder where no checksum was found, which is read as 0"
            if trailers and (trailer := _get_trailer(frame.data, models)) not in trailers:
                doubts[index] = f"its trailer {trailer.hex()} is not in the capture, and may be another checksum"
            if reason := self._explain_undetermined(frame, models, lengths):
                doubts[index] = reason
        return repaired_frames, doubts

    def _remains_plausible(self, alternative: Alternative, selected: FrameChecksum, frames: Sequence[Frame]) -> bool:
        """Return whether `alternative` may replace `selected`, given the fields that are zero in all `frames`."""
        if selected is not self.checksums[alternative.checksum_index]:
            # The zeros have chosen `selected`, but they may cover other fields too.
            return _has_placeholders(frames, alternative.model, self.checksums[alternative.checksum_index])
        if not alternative.is_relocation:
            return True
        return alternative.witness is not None and not _has_placeholders(frames, selected, alternative.model)

    def _find_stale_runs(self, frames: Sequence[Frame]) -> Iterator[int]:
        """Yield the indices of the `frames` that differ from a captured frame, but keep one of its random runs."""
        for run in self.random_runs:
            captured_data = {data for data, _ in self.valid_frames}
            captured_values = set(run.read_values(list(captured_data)))
            for index, value in enumerate(run.read_values([data for data, _ in frames])):
                if value in captured_values and frames[index].data not in captured_data:
                    yield index

    def _collect_trailers(self, models: list[FrameChecksum]) -> set[bytes]:
        """Return the captured trailers, or an empty set if they vary enough for the search to have tested them.

        An outer checksum can be constant or nearly so: a CRC over a message and its own CRC is always the residue.
        """
        frames = self.valid_frames[:_MAX_TRAILER_FRAME_COUNT] if models else []
        counts = Counter(_get_trailer(data, models) for data, _ in frames)
        return set(counts) if 2 * max(counts.values(), default=0) > len(frames) else set()

    def _explain_undetermined(self, frame: Frame, models: list[FrameChecksum], lengths: set[int]) -> str | None:
        length = len(frame.data)
        if not models:
            return "no checksum was found for such frames"
        if not self.is_established:
            return "the capture doesn't establish the checksum"
        for model in models:
            if not model.layout.field.fits_length(length) or not model.layout.locate_bytes(length):
                return f"a frame of {length} bytes is too short"
            if length not in lengths and len(lengths) == 1 and not extends_to_other_lengths(model):
                return f"it has {length} bytes, but the captured frames have {min(lengths)}"
            if reason := model.explain_undetermined(frame):
                return reason
        for reference, mask in self.anomalies:
            if len(reference) == length and (int.from_bytes(frame.data) ^ int.from_bytes(reference)) & mask:
                return "it resembles the captured frames that don't match"
        return None


def apply_checksums(models: Sequence[FrameChecksum], frames: Sequence[Frame]) -> list[Frame]:
    """Return `frames` with each of `models` recomputed in turn."""
    repaired_frames = list(frames)
    for model in models:
        repaired_frames = model.repair_frames(repaired_frames)
    return repaired_frames


def extends_to_other_lengths(model: FrameChecksum) -> bool:
    """Return whether frames of one length suffice: the algorithm has no fitted constant, and the range is unbounded."""
    return model.checksum.is_standard and model.table is None and model.layout.stop <= 0


def _get_trailer(data: bytes, models: Sequence[FrameChecksum]) -> bytes:
    """Return the bytes of `data` after the fields and the covered ranges of all `models`."""
    ranges = [part.locate_bytes(len(data)) for model in models for part in (model.layout, model.layout.field)]
    return data[max(indices.stop for indices in ranges) :]


def _has_placeholders(frames: Sequence[Frame], model: FrameChecksum, other: FrameChecksum) -> bool:
    """Return whether all `frames` have zeros in the field of `model`, but not in the field of `other`."""
    data = [frame.data for frame in frames]
    return len(data) > 1 and not any(model.layout.field.read_values(data)) and any(other.layout.field.read_values(data))
