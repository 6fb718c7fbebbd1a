"""Scoring a candidate by description length: the bits that it saves on its field, less the bits that describe it.

Costs approximate a prefix code over everything that the search tries. So the chance that any candidate saves k bits on
unrelated data is about 2^-k, however wide the search is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import compress, pairwise
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._layout import Field
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.checksums._sample import Sample

_CONCENTRATIONS = (0.25, 4.0, 64.0)  # Of the adaptive codes: the lower, the more a value is expected to repeat.
_MIN_COUNTER_VALUE_COUNT = 12


class Score(NamedTuple):
    """How well a checksum explains a sample.

    Attributes:
        model: The checksum.
        is_match: Whether each frame of the sample holds it.
        evidence_bits: The bits that it saves on the distinct messages that it fits. This decides if it is accepted.
        merit: The bits that it saves on a field that is also predicted from the previous frame. This ranks candidates,
            and so prefers a checksum to a counter or a sensor that satisfies the same equation.
    """

    model: FrameChecksum
    is_match: NDArray[np.bool_]
    evidence_bits: float
    merit: float

    @property
    def miss_count(self) -> int:
        return len(self.is_match) - int(self.is_match.sum())


def score_model(model: FrameChecksum, sample: Sample, other_fields: Sequence[Field] = ()) -> Score:
    """Evaluate `model` on `sample`. `other_fields` hold the frame's other checksums, and so are not uncovered data."""
    field = model.layout.field
    is_match = model.verify_frames(sample.frames)
    values = sample.get_values(field)
    miss_count = len(sample) - int(is_match.sum())
    cost = model.cost + _compute_miss_cost(miss_count, len(sample))

    messages = sample.extract_messages(model.layout)
    fitted_values = [value for _, value in dict.fromkeys(compress(zip(messages, values, strict=True), is_match))]
    # The signals of a frame are often related, so a flexible or partial model must beat a stronger baseline.
    uncovered_mask = find_uncovered_bits([model], sample)
    checksum_mask = sum(other.make_frame_mask(sample.column_count) for other in other_fields)
    is_sequential = uncovered_mask != 0 or model.table is not None or model.span is not None
    evidence_bits = compute_code_length(fitted_values, field, is_sequential) - cost
    if uncovered_mask & ~checksum_mask and _is_related_signal(model, sample, fitted_values):
        evidence_bits = min(evidence_bits, 0)
    merit = _compute_saving(field, sample, is_match) - cost - field.width * _count_outliers(model, sample, is_match)
    return Score(_add_fill(model, sample, is_match), is_match, evidence_bits, merit)


def estimate_cost(model: FrameChecksum, miss_count: int, frame_count: int) -> float:
    """Return the part of the merit that differs among the candidates of one field, with the sign reversed."""
    return model.cost + _compute_miss_cost(miss_count, frame_count) + miss_count * model.layout.field.width


def find_uncovered_bits(models: Sequence[FrameChecksum], sample: Sample) -> int:
    """Return the bits of `sample.varying_mask` that none of `models` covers or occupies."""
    mask = sample.varying_mask
    for model in models:
        mask &= ~model.layout.make_frame_mask(sample.column_count)
        mask &= ~model.layout.field.make_frame_mask(sample.column_count)
    return mask


def covers_minority(model: FrameChecksum, sample: Sample) -> bool:
    """Return whether `model` covers fewer varying bytes than it leaves uncovered."""
    covered_mask = model.layout.make_frame_mask(sample.column_count) & sample.varying_mask
    return _count_bytes(covered_mask, sample) < _count_bytes(find_uncovered_bits([model], sample), sample)


def compute_code_length(values: Sequence[int], field: Field, is_sequential: bool) -> float:
    """Return the bits needed for `values` without a checksum, optionally as differences from the previous value."""
    return sum(length for length, _ in _compute_lane_code_lengths(values, field, is_sequential)) if values else 0.0


def measure_randomness(values: Sequence[int], field: Field) -> list[float]:
    """Return, for each byte or digit of `values`, its code length as a fraction of that of uniform noise."""
    lanes = _compute_lane_code_lengths(values, field, is_sequential=True)
    return [length / (len(values) * math.log2(alphabet_size)) for length, alphabet_size in lanes]


def _compute_lane_code_lengths(values: Sequence[int], field: Field, is_sequential: bool) -> list[tuple[float, int]]:
    """Return the code length and the alphabet size of each byte or digit."""
    if field.encoding == "decimal":
        lanes = [([value // 10**index % 10 for value in values], 10) for index in range(field.size)]
    else:
        shifts = range(0, field.width, 8)
        lanes = [([value >> shift & 255 for value in values], 1 << min(field.width - shift, 8)) for shift in shifts]
    results = []
    for symbols, alphabet_size in lanes:
        lengths = [_compute_masked_code_length(symbols, alphabet_size)]
        if is_sequential:
            steps = [(right - left) % alphabet_size for left, right in pairwise(symbols)]
            lengths.append(math.log2(alphabet_size) + _compute_symbol_code_length(steps, alphabet_size))
        results.append((min(lengths), alphabet_size))
    return results


def _compute_saving(field: Field, sample: Sample, is_match: NDArray[np.bool_]) -> float:
    """Return the bits that the matching frames need for `field`, given their other bits and the previous frame."""
    saving = compute_code_length(list(compress(sample.get_values(field), is_match)), field, is_sequential=True)
    if field.is_byte_aligned:
        return saving
    # A field that splits a counter looks random, but the bytes that it touches don't.
    container = field.container
    values = list(compress(sample.get_values(container), is_match))
    other_bits = [value & ~field.mask for value in values]
    lengths = [compute_code_length(items, container, is_sequential=True) for items in (values, other_bits)]
    return min(saving, lengths[0] - lengths[1])


def _count_outliers(model: FrameChecksum, sample: Sample, is_match: NDArray[np.bool_]) -> int:
    """Count the matching frames that differ from nearly all others in an uncovered byte.

    Such a frame is probably corrupt, so a range earns nothing by avoiding that byte.
    """
    count = sample.column_count
    used_mask = model.layout.make_frame_mask(count) | model.layout.field.make_frame_mask(count)
    is_unused = np.frombuffer(used_mask.to_bytes(count), np.uint8) == 0
    columns = sample.matrix[:, is_unused & ~sample.varying_columns]
    return int(((columns != np.sort(columns, axis=0)[len(sample) // 2]).any(axis=1) & is_match).sum())


def _compute_masked_code_length(symbols: list[int], alphabet_size: int) -> float:
    """Code constant bits once, so that a field gains little by including padding."""
    if alphabet_size.bit_count() > 1:
        return _compute_symbol_code_length(symbols, alphabet_size)
    varying_mask = reduce(or_, (symbol ^ symbols[0] for symbol in symbols))
    constant_count = (alphabet_size - 1 & ~varying_mask).bit_count()
    constant_length = constant_count if symbols[0] & ~varying_mask else constant_count / 8
    return constant_length + _compute_symbol_code_length(symbols, 1 << varying_mask.bit_count())


def _compute_symbol_code_length(symbols: list[int], alphabet_size: int) -> float:
    """Return the length of the best of the uniform code and some adaptive codes, which have Dirichlet priors."""
    counts = Counter(Counter(symbols).values())
    lengths = [len(symbols) * math.log(alphabet_size)]
    for concentration in _CONCENTRATIONS:
        prior = concentration / alphabet_size
        gains = (repeats * (math.lgamma(count + prior) - math.lgamma(prior)) for count, repeats in counts.items())
        lengths.append(2 + math.lgamma(len(symbols) + concentration) - math.lgamma(concentration) - sum(gains))
    return min(lengths) / math.log(2)


def _compute_miss_cost(miss_count: int, frame_count: int) -> float:
    """Return the bits that say how many frames are corrupt, and which."""
    return math.log2(math.comb(frame_count, miss_count)) + 2 * math.log2(miss_count + 1)


def _is_related_signal(model: FrameChecksum, sample: Sample, fitted_values: list[int]) -> bool:
    """Return whether a field that leaves data uncovered is more like a copy, or a counter that follows another."""
    layout, checksum, _, _ = model
    field = layout.field
    if checksum.start == (1 << field.width) - 1 and checksum.kind in ("xor", "negated sum"):
        return False  # NEC remotes follow each byte with its complement.
    covered_mask = layout.make_frame_mask(sample.column_count)
    # A hash doesn't qualify, since its factor is fitted even if its initial state is standard.
    is_unfitted = checksum.is_standard and checksum.kind != "hash"
    if is_unfitted and field.is_byte_aligned and _count_bytes(covered_mask, sample) >= field.size + 3:
        return False
    if _count_bytes(covered_mask & sample.varying_mask, sample) <= field.size and checksum.kind != "CRC":
        return True
    if is_counter(fitted_values, field):
        return True
    randomness = max(measure_randomness(fitted_values, field)) if fitted_values else 0
    return randomness < (0.8 if covers_minority(model, sample) else 0.4)


def is_counter(values: Sequence[int], field: Field) -> bool:
    """Return whether most successive `values` differ by one step. A few skips make a narrow counter look random."""
    step_counts = Counter((right - left) % (1 << field.width) for left, right in pairwise(values))
    return len(values) >= _MIN_COUNTER_VALUE_COUNT and 2 * max(step_counts.values()) > len(values)


def _count_bytes(mask: int, sample: Sample) -> int:
    return sample.column_count - mask.to_bytes(sample.column_count).count(0)


def _add_fill(model: FrameChecksum, sample: Sample, is_match: NDArray[np.bool_]) -> FrameChecksum:
    """Make constant, uncovered bits in the field's bytes a part of the field, like the stop bit after a CRC-7."""
    layout = model.layout
    field = layout.field
    container = field.container
    length = sample.column_count
    if field.is_byte_aligned or container.make_frame_mask(length) & layout.make_frame_mask(length):
        return model
    fills = {value & ~field.mask for value in compress(sample.get_values(container), is_match)}
    if len(fills) != 1 or len(sample) < 8:
        return model
    return model._replace(layout=layout._replace(field=field._replace(fill=fills.pop())))
