"""Sentences that state what a capture doesn't determine about its checksums."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulewright.bits.captures import Frame
from rulewright.bits.checksums._diagram import format_byte_indices
from rulewright.bits.checksums._evidence import find_uncovered_bits
from rulewright.bits.checksums._frame_format import Alternative, extends_to_other_lengths
from rulewright.bits.checksums._layout import Field
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.checksums._sample import Sample


def describe_limits(
    models: Sequence[FrameChecksum],
    alternatives: Sequence[Alternative],
    frames: Sequence[Frame],
    sample: Sample,
    has_enough_evidence: bool,
    random_runs: Sequence[Field],
) -> list[str]:
    """Return the limits of `models`, which fit `frames`."""
    limits = [] if has_enough_evidence else ["The fit may be a coincidence, or only a part of the checksum."]
    lengths = {len(data) for data, _ in frames}
    if len(lengths) == 1:
        limits += _describe_fixed_length(models, frames)
    uncovered_bytes = find_uncovered_bits(models, sample).to_bytes(sample.column_count)
    indices = [
        column if column < sample.min_length else column - sample.column_count
        for column, mask in enumerate(uncovered_bytes)
        if mask
    ]
    if indices:
        limits.append(f"Some bits vary but are not covered, in {format_byte_indices(indices)}.")
    if offsets := sorted(
        {alternative.model.layout.field.offset for alternative in alternatives if alternative.is_relocation}
    ):
        if len(lengths) == 1:
            offsets = sorted(offset % min(lengths) for offset in offsets)
        limits.append(
            f"The equation is symmetric, so the checksum could instead start at {format_byte_indices(offsets)}; "
            "the position can be specified."
        )
    for run in random_runs:
        indices = list(
            run.locate_bytes(min(lengths)) if len(lengths) == 1 else range(run.offset, run.offset + run.size)
        )
        limits.append(f"Random values in {format_byte_indices(indices)} may be a MAC, which is not recomputed.")
    for model in models:
        if model.table is not None:
            keys = sorted(model.table.entries.keys() - model.table.unconfirmed_keys)
            limits.append(f"The table is determined for these selector values: {' '.join(f'{key:x}' for key in keys)}.")
        if model.span is not None:
            limits.append("The weights are determined only for linear combinations of the captured frames.")
    return limits


def _describe_fixed_length(models: Sequence[FrameChecksum], frames: Sequence[Frame]) -> Iterator[str]:
    length = len(frames[0].data)
    if all(map(extends_to_other_lengths, models)):
        yield f"All frames have {length} bytes. No constant was fitted, so other lengths are assumed to work alike."
    else:
        yield f"All frames have {length} bytes, and the result holds only for that length."
    matrix = np.frombuffer(b"".join(data for data, _ in frames), np.uint8).reshape(len(frames), length)
    if indices := np.flatnonzero((matrix == matrix[0]).all(axis=0)).tolist():
        yield f"Constant in the capture, so that coverage is inferred rather than seen: {format_byte_indices(indices)}."
