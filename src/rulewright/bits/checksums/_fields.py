"""Enumerating the fields that may hold a checksum. A field's cost in bits is lower the more common it is."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from rulewright.bits.checksums._constraints import MAX_FIELD_WIDTH, MIN_FIELD_WIDTH, ChecksumConstraints
from rulewright.bits.checksums._layout import INVALID_VALUE, Encoding, Field
from rulewright.bits.checksums._sample import Sample

type Tier = Literal["edge", "inner", "unusual"]

_SIZE_COSTS = {1: 0.0, 2: 0.5, 4: 1.5, 3: 4.0, 8: 4.0}
_NIBBLE_COST = 2.0
_UNUSUAL_WIDTH_COST = 6.0
_FIRST_POSITION_COST = 4.0
_INNER_POSITION_COST = 6.0
_MAX_EDGE_COST = 7.0
_MAX_EDGE_DISTANCE = 24  # Bytes further than this from both ends of a frame are not tried.
_MAX_TRAILER_BITS = 8  # How far before the last varying bit an unaligned field may end.
_MAX_SELECTOR_COUNT = 5
# By width. The high bits of a sum are often constant, as are many bits of a sparse CRC-64 over a short message.
_MIN_VARYING_BIT_COUNTS = {4: 2, 7: 2, 8: 2, 12: 2, 16: 2, 32: 2, 64: 24}


class FieldChoice(NamedTuple):
    """A field, its description length in bits, and the tier that determines when and how thoroughly it is searched."""

    field: Field
    cost: float
    tier: Tier


def list_fields(sample: Sample, constraints: ChecksumConstraints) -> list[FieldChoice]:
    """Return the fields that vary as a checksum would, cheapest first, with costs that form a prefix code."""
    positions = _list_positions(sample, constraints)
    choices: dict[Field, FieldChoice] = {}
    for choice in (
        *_generate_text_fields(sample),
        *_generate_aligned_fields(sample, positions),
        *_generate_unaligned_fields(sample, constraints),
    ):
        field = _anchor_field(choice.field, sample)
        if field is None or not _satisfies_constraints(field, sample, constraints):
            continue
        if field not in choices or choice.cost < choices[field].cost:
            choices[field] = choice._replace(field=field)
    is_fixed = constraints.position is not None and constraints.width is not None
    normalizer = math.log2(sum(2**-choice.cost for choice in choices.values()) or 1)
    active_choices = [choice for choice in choices.values() if _is_active(choice.field, sample)]
    digit_mask = _find_digit_bytes([choice.field for choice in active_choices], sample)
    return [
        FieldChoice(field, cost + normalizer, "edge" if is_fixed else tier)
        for field, cost, tier in sorted(active_choices, key=lambda choice: choice.cost)
        if field.is_text or not field.make_frame_mask(sample.column_count) & digit_mask
    ]


def list_selectors(sample: Sample, field: Field) -> list[Field]:
    """Return the fields that may select an unsent byte: alive counters, and bytes that look like a message type."""
    field_mask = field.make_frame_mask(sample.column_count)
    following_offset = field.locate_bytes(sample.min_length).stop
    counters = []
    types = []
    for offset in range(min(sample.min_length, 8)):
        for width, shift in ((4, 0), (4, 4), (8, 0)):
            selector = Field(offset, 1, width, shift)
            values = sample.get_values(selector)
            if selector.make_frame_mask(sample.column_count) & field_mask or not 1 < len(set(values)) <= 16:
                continue
            increment_count = sum((right - left) % 16 == 1 for left, right in pairwise(values))
            # AUTOSAR E2E puts the counter in the low nibble of the byte after the CRC.
            if width == 4 and (2 * increment_count > len(values) or (offset, shift) == (following_offset, 0)):
                counters += [selector, selector._replace(width=1)]
            elif width == 8 and 3 * len(set(values)) <= len(values):
                types.append(selector)
    return (counters + types)[:_MAX_SELECTOR_COUNT]


def _find_digit_bytes(fields: list[Field], sample: Sample) -> int:
    """Return the mask of the bytes that hold ASCII digits in nearly every frame, and so are not a binary field."""
    mask = 0
    for field in fields:
        if field.is_text and 10 * field.read_values(sample.data).count(INVALID_VALUE) <= len(sample) - 8:
            mask |= field.make_frame_mask(sample.column_count)
    return mask


def _list_positions(sample: Sample, constraints: ChecksumConstraints) -> list[int]:
    """Return the columns of `sample.matrix` at which a field may start."""
    if constraints.position is not None:
        return [constraints.position % sample.column_count]
    distance = _MAX_EDGE_DISTANCE if sample.has_fixed_length else 12
    count = sample.column_count
    return [column for column in range(count) if column < distance or column >= count - distance]


def _compute_position_cost(first: int, stop: int, sample: Sample) -> float:
    """Constant bytes between a field and the end of a frame are a trailer or a header, and cost little."""
    varying_after = int(sample.varying_columns[stop:].sum())
    if varying_after == 0:
        return 0.0 if stop == sample.column_count else 1.0
    if not sample.varying_columns[:first].any():
        return _FIRST_POSITION_COST + (first > 0)
    return _INNER_POSITION_COST + math.log2(min(varying_after, first + 1))


def _generate_aligned_fields(sample: Sample, positions: list[int]) -> Iterator[FieldChoice]:
    for first in positions:
        for size, size_cost in _SIZE_COSTS.items():
            position_cost = _compute_position_cost(first, first + size, sample)
            fields = {Field(first, size, 8 * size): size_cost}
            if size > 1:
                fields[Field(first, size, 8 * size, encoding="little")] = size_cost + 0.5
            else:
                # The low nibble of the first byte is not first if the high nibble holds data.
                is_preceded = Field(first, 1, 4, shift=4).make_frame_mask(sample.column_count) & sample.varying_mask
                fields[Field(first, 1, 4)] = _NIBBLE_COST + 2 * bool(is_preceded and position_cost > 1)
                fields[Field(first, 1, 4, shift=4)] = _NIBBLE_COST + 0.5
                if position_cost <= 1:
                    fields[Field(first, 1, 8, encoding="swapped-nibbles")] = 6.0
            for field, cost in fields.items():
                total_cost = cost + position_cost
                is_edge = total_cost <= _MAX_EDGE_COST and position_cost < _INNER_POSITION_COST
                yield FieldChoice(field, total_cost, "edge" if is_edge else "inner")


def _generate_unaligned_fields(sample: Sample, constraints: ChecksumConstraints) -> Iterator[FieldChoice]:
    """Yield fields of any width at the first and the last varying bits. Bit indices count from the frame's start."""
    bit_count = 8 * sample.column_count
    varying_mask = sample.varying_mask or 1
    first_bit = bit_count - varying_mask.bit_length()
    stop_bit = bit_count - (varying_mask & -varying_mask).bit_length() + 1
    byte_stop = (stop_bit + 7) // 8
    for width in range(MIN_FIELD_WIDTH, MAX_FIELD_WIDTH + 1):
        size = (width + 7) // 8
        cost = {4: 3.0, 8: 2.0, 16: 3.0}.get(width, _UNUSUAL_WIDTH_COST + (width > 16))
        tier: Tier = "edge" if width in (4, 8, 16) else "unusual"
        yield FieldChoice(_make_bit_field(stop_bit - width, width), cost, tier)
        yield FieldChoice(_make_bit_field(8 * byte_stop - width, width), cost + 1, "unusual")
        yield FieldChoice(_make_bit_field(first_bit, width), cost + _FIRST_POSITION_COST, "unusual")
        if size > 1:
            yield FieldChoice(Field(byte_stop - size, size, width, encoding="little"), cost + 1, "unusual")
            yield FieldChoice(Field(first_bit // 8, size, width, encoding="little"), cost + 5, "unusual")
        if width in (4, 8, 16):
            for gap in range(1, _MAX_TRAILER_BITS + 1):
                yield FieldChoice(_make_bit_field(stop_bit - gap - width, width), cost + 6, "unusual")
        if constraints.position is not None:
            first = constraints.position % sample.column_count
            for shift in range(8) if constraints.width else (0, -width % 8):
                field = Field(first, (shift + width + 7) // 8, width, shift)
                yield FieldChoice(field, cost + 2, "unusual")
                if field.size > 1:
                    yield FieldChoice(field._replace(encoding="little"), cost + 3, "unusual")


def _make_bit_field(first_bit: int, width: int) -> Field:
    stop_bit = first_bit + width
    return Field(first_bit // 8, (stop_bit + 7) // 8 - first_bit // 8, width, -stop_bit % 8)


def _generate_text_fields(sample: Sample) -> Iterator[FieldChoice]:
    """Yield runs of ASCII digits at the end of the frames, before any constant trailer, or near their start."""
    varying_indices = np.flatnonzero(sample.varying_columns).tolist() or [0]
    for size in (1, 2, 3, 4, 5, 8):
        firsts = dict.fromkeys(range(3 if size <= 2 else 0), _INNER_POSITION_COST)
        firsts[varying_indices[-1] + 1 - size] = 0.0
        for first, position_cost in firsts.items():
            digits = sample.matrix[:, max(first, 0) : first + size].tobytes()
            has_lower_case = 2 * sum(map(digits.count, b"abcdef")) > sum(map(digits.upper().count, b"ABCDEF"))
            hex_encoding: Encoding = "lower-hex" if has_lower_case else "upper-hex"
            cost = position_cost + size.bit_length() / 2
            yield FieldChoice(Field(first, size, 4 * size, encoding=hex_encoding), cost + (size % 2), "edge")
            yield FieldChoice(Field(first, size, (10**size - 1).bit_length(), encoding="decimal"), cost, "edge")


def _anchor_field(field: Field, sample: Sample) -> Field | None:
    """Convert a column of `sample.matrix` to an index from the nearer end, or return None if it is out of range."""
    stop = field.offset + field.size
    if field.offset < 0 or stop > sample.column_count or field.width + 1 > 8 * sample.min_length:
        return None
    if field.offset < sample.min_length < stop:
        return None
    is_near_end = field.offset >= (sample.column_count - stop if sample.has_fixed_length else sample.min_length)
    return field._replace(offset=field.offset - sample.column_count) if is_near_end else field


def _satisfies_constraints(field: Field, sample: Sample, constraints: ChecksumConstraints) -> bool:
    position = constraints.position
    has_position = position is None or (position - field.offset) % sample.column_count == 0
    return has_position and constraints.allows_field(field)


def _is_active(field: Field, sample: Sample) -> bool:
    """Return whether `field` is readable, and changes as a checksum would."""
    if field.is_text:
        values = field.read_values(sample.data)
        if values.count(INVALID_VALUE) > sample.max_miss_count:
            return False
    elif len(sample) >= 12:
        varying_count = (field.make_frame_mask(sample.column_count) & sample.varying_mask).bit_count()
        if varying_count < _MIN_VARYING_BIT_COUNTS.get(field.width, field.width - 1):
            return False
    return len(sample) < 3 or 3 * max(Counter(sample.get_values(field)).values()) <= 2 * len(sample)
