"""Enumerating the ranges that a checksum may cover. A range's cost in bits is lower the more common it is."""

import math
from collections.abc import Iterator, Sequence

from rulewright.bits.checksums._constraints import ChecksumConstraints
from rulewright.bits.checksums._fields import FieldChoice
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._sample import Sample

_MAX_HEADER_BYTES = 16
_MAX_GAP_BYTES = 4  # The most bytes that are tried between the covered range and the field or the end of the frame.
_MAX_LAYOUT_COUNT = 32

type _Bound = tuple[int, float]  # A column of `Sample.matrix`, and its cost.


def list_layouts(
    choice: FieldChoice, sample: Sample, constraints: ChecksumConstraints, other_layouts: Sequence[Layout] = ()
) -> list[Layout]:
    """Return the layouts of a field, cheapest first. `other_layouts` are those of the frame's other checksums."""
    count = sample.column_count
    field_mask = choice.field.make_frame_mask(count)
    # A checksum can't cover one that covers it.
    outer_layouts = [other for other in other_layouts if other.make_frame_mask(count) & field_mask]
    outer_mask = sum(other.field.make_frame_mask(count) for other in outer_layouts)
    other_fields = [other.field for other in other_layouts]
    layouts: dict[Layout, float] = {}
    for layout, cost in _generate_ranges(choice.field, sample, constraints, other_fields):
        covered_mask = layout.make_frame_mask(count)
        if not covered_mask or covered_mask & outer_mask:
            continue
        layout = layout._replace(prefix=constraints.prefix, suffix=constraints.suffix)
        layouts.setdefault(layout, cost)
        if None not in sample.identifiers and layout.start <= choice.field.size and cost < 3:
            size = 2 if all((identifier or 0) < 1 << 16 for identifier in sample.identifiers) else 4
            layouts.setdefault(layout._replace(identifier_size=size), cost + 1)
    ranked = sorted(layouts.items(), key=lambda item: item[1])
    # Every start is kept with the most likely stop, since the checksum may cover only the last section of a frame.
    cheapest = [
        item for rank, item in enumerate(ranked) if rank < _MAX_LAYOUT_COUNT or item[0].stop == ranked[0][0].stop
    ]
    normalizer = math.log2(sum(2**-cost for _, cost in cheapest) or 1)
    return [layout._replace(cost=choice.cost + cost + normalizer) for layout, cost in cheapest]


def _generate_ranges(
    field: Field, sample: Sample, constraints: ChecksumConstraints, other_fields: Sequence[Field]
) -> Iterator[tuple[Layout, float]]:
    count = sample.column_count
    indices = field.locate_bytes(count)
    starts = _list_starts(field, sample, other_fields) if constraints.start is None else [(constraints.start, 0.0)]
    if constraints.stop is None:
        stops = _list_stops(field, sample, other_fields)
    else:
        stops = [(constraints.stop if constraints.stop > 0 else count + constraints.stop, 0.0)]

    for start, start_cost in starts:
        for stop, stop_cost in stops:
            is_from_end = stop > sample.min_length or (sample.has_fixed_length and (field.offset < 0 or stop == count))
            layout = Layout(field, start, stop - count if is_from_end else stop)
            cost = start_cost + stop_cost
            if start >= stop:
                continue
            if not field.is_byte_aligned or stop <= indices.start or start >= indices.stop:
                yield layout, cost
            elif start < indices.start and stop > indices.stop:
                yield layout._replace(skips_field=True), cost
                yield layout, cost + 1
            elif start <= indices.start and stop >= indices.stop:
                yield layout, cost + 5
        # The bits before an unaligned field are a message of their own, whose last byte ends where the field starts.
        padding = (field.shift + field.width) % 8
        if padding and field.encoding == "big" and constraints.stop is None and start <= indices.start:
            stop = indices.start + 1
            yield Layout(field, start, stop - count if field.offset < 0 else stop, padding=padding), start_cost


def _list_starts(field: Field, sample: Sample, other_fields: Sequence[Field]) -> list[_Bound]:
    field_indices = field.locate_bytes(sample.column_count)
    field_stop = field_indices.stop
    starts = []
    for start in range(min(sample.min_length, _MAX_HEADER_BYTES + 1)):
        if field_stop <= start <= field_stop + _MAX_GAP_BYTES:
            cost = _compute_gap_cost(field_stop, start, sample) + _compute_gap_cost(0, field_indices.start, sample) / 2
        else:
            cost = _compute_gap_cost(0, start, sample)
        starts.append((start, cost))
    section_starts = [other.locate_bytes(sample.column_count).stop for other in other_fields]
    if sample.has_fixed_length:
        # Each byte of an NEC remote's frame is followed by its complement.
        starts.append((max(field_indices.start - field.size, 0), 6.0))
        starts += [(start, 5 + _compute_gap_cost(0, start, sample)) for start in range(len(starts), field_stop)[:32]]
    starts += [(start, 1.0) for start in section_starts if start < sample.min_length]
    return sorted(starts, key=lambda bound: bound[1])


def _list_stops(field: Field, sample: Sample, other_fields: Sequence[Field]) -> list[_Bound]:
    count = sample.column_count
    indices = field.locate_bytes(count)
    stops = []
    if not field.is_byte_aligned:
        # Constant bits beside the field are more likely to be padding than data.
        neighbour_mask = field.container.make_frame_mask(count)
        has_data = neighbour_mask & ~field.make_frame_mask(count) & sample.varying_mask
        stops.append((indices.stop, 0.0 if has_data else 0.5))
    for gap in range(_MAX_GAP_BYTES + 1):
        if indices.start - gap > 0:
            stops.append((indices.start - gap, _compute_gap_cost(indices.start - gap, indices.start, sample)))
        if count - gap >= indices.stop:
            # A constant trailer is rarely covered, but data after the field usually is.
            covers_data = sample.varying_columns[indices.stop : count - gap].any()
            is_expected = covers_data or count - gap == indices.stop or indices.start == 0
            stops.append((count - gap, _compute_gap_cost(count - gap, count, sample) + (0 if is_expected else 3)))
    stops += [(other.locate_bytes(count).start, 1.0) for other in other_fields]
    return sorted((bound for bound in stops if bound[0] > 0), key=lambda bound: bound[1])


def _compute_gap_cost(start: int, stop: int, sample: Sample) -> float:
    """Return the cost of leaving the columns from `start` to `stop` uncovered."""
    if start >= stop:
        return 0.0
    return 1.5 + 1.5 * math.log2(stop - start) + min(int(sample.varying_columns[start:stop].sum()), 3)
