"""Bits beside a checksum that look random, and so may be the rest of it, or a checksum that the search missed."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import compress, takewhile
from operator import or_

import numpy as np

from rulewright.bits._gf2_span import Span
from rulewright.bits.captures import Frame
from rulewright.bits.checksums._evidence import compute_code_length, measure_randomness
from rulewright.bits.checksums._layout import Field
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.checksums._sample import Sample

_MIN_FRAME_COUNT = 20  # Fewer frames can't tell a random byte from a sensor.
_MAX_PREDICTABLE_RANDOMNESS = 0.7
_MIN_NOISE_RANDOMNESS = 0.95
_MIN_UNIQUE_FRACTION = 0.97  # A MAC differs in every frame, except by chance.
_MIN_RUN_SIZE = 2  # A single byte often repeats by chance.


def count_predictable_bytes(sample: Sample) -> int:
    """Count the varying bytes of `sample` that resemble a counter or a sensor."""
    offsets = np.flatnonzero(sample.varying_columns[: sample.min_length]).tolist()
    return sum(_measure_byte_randomness(offset, sample) < _MAX_PREDICTABLE_RANDOMNESS for offset in offsets)


def may_be_fragment(model: FrameChecksum, sample: Sample) -> bool:
    """Return whether the field adjoins bits that look random and are not its input, like more of a checksum."""
    field = model.layout.field
    if field.is_byte_aligned:
        # A half of a wider checksum can be a sum, a hash or an affine digest, but not a CRC.
        neighbours = [_list_random_neighbours(field, sample, step)[:1] for step in (-1, 1)]
        return model.checksum.kind != "CRC" and any(
            _is_independent(model, Field(offset, 1, 8), sample) for offsets in neighbours for offset in offsets
        )
    container = field.container
    values = sample.get_values(container)
    other_bits = [value & ~field.mask for value in values]
    varying_count = reduce(or_, (value ^ other_bits[0] for value in other_bits)).bit_count()
    if varying_count < 3 or compute_code_length(other_bits, container, True) < varying_count * len(sample):
        return False
    valid_values = list(compress(values, model.verify_frames(sample.frames)))
    return _is_independent(model, container, sample) or _are_linearly_related(valid_values, field.mask)


def find_random_runs(models: Sequence[FrameChecksum], sample: Sample) -> list[Field]:
    """Return each run of random bytes beside a checksum, in frames that also have counters or sensors.

    A MAC looks the same as random data, so such a run may be either.
    """
    fields = [model.layout.field for model in models if not model.layout.field.is_text]
    occupied_mask = reduce(or_, (field.container.make_frame_mask(sample.column_count) for field in fields), 0)

    def is_free(offset: int) -> bool:
        return not Field(offset, 1, 8).make_frame_mask(sample.column_count) & occupied_mask

    runs = [
        list(takewhile(is_free, _list_random_neighbours(field, sample, step))) for field in fields for step in (-1, 1)
    ]
    run_fields = [Field(min(run), len(run), 8 * len(run)) for run in runs if len(run) >= _MIN_RUN_SIZE]
    unique_runs = [run for run in run_fields if len(set(sample.get_values(run))) >= _MIN_UNIQUE_FRACTION * len(sample)]
    return list(dict.fromkeys(unique_runs)) if unique_runs and count_predictable_bytes(sample) else []


def _list_random_neighbours(field: Field, sample: Sample, step: int) -> list[int]:
    """Return the offsets of the consecutive random bytes before `field` if `step` is -1, or after it if it is 1."""
    if len(sample) < _MIN_FRAME_COUNT:
        return []
    valid_offsets = range(-sample.min_length, 0) if field.offset < 0 else range(sample.min_length)
    offset = field.offset - 1 if step < 0 else field.offset + field.size
    offsets = []
    while offset in valid_offsets and _measure_byte_randomness(offset, sample) > _MIN_NOISE_RANDOMNESS:
        offsets.append(offset)
        offset += step
    return offsets


def _measure_byte_randomness(offset: int, sample: Sample) -> float:
    field = Field(offset, 1, 8)
    return measure_randomness(sample.get_values(field), field)[0]


def _is_independent(model: FrameChecksum, field: Field, sample: Sample) -> bool:
    """Return whether the checksum ignores `field`. It may be in the covered range, but have a weight of 0."""
    cleared_frames = [Frame(field.write_value(data, 0), identifier) for data, identifier in sample.frames]
    return model.compute_values(cleared_frames) == model.compute_values(sample.frames)


def _are_linearly_related(values: Sequence[int], mask: int) -> bool:
    """Return whether an xor of bits of `values` inside `mask` always equals one of bits outside it."""
    inner_rank, outer_rank, joint_rank = (
        _compute_rank((value ^ values[0]) & part_mask for value in values) for part_mask in (mask, ~mask, -1)
    )
    return len(values) >= inner_rank + outer_rank + _MIN_FRAME_COUNT // 2 and joint_rank < inner_rank + outer_rank


def _compute_rank(vectors: Iterable[int]) -> int:
    span = Span()
    return sum(span.append_vector(vector) is None for vector in vectors)
