"""Fletcher and Adler sums: one half is the sum of the units, and the other is the sum of that half's values."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import BYTES, NIBBLES, Units
from rulewright.bits.formulas import make_mask

_ADLER_MODULI = {8: 13, 16: 251, 32: 65521, 64: 2**32 - 5}  # The largest prime that fits in half of each width.
_UNITS = {
    8: (BYTES, NIBBLES),
    16: (BYTES,),
    32: (BYTES, Units(16, "little"), Units(16)),
    64: (BYTES, Units(32, "little"), Units(32)),
}


class _Variant(NamedTuple):
    width: int
    units: Units
    modulus: int
    is_swapped: bool  # The sum of the units is the high half.


def find_fletcher_sums(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the Fletcher and Adler sums that fit `sample` with any of `layouts`."""
    width = layouts[0].field.width
    if width not in _UNITS:
        return
    half_width = width // 2
    values = np.array(sample.get_values(layouts[0].field), np.uint64)
    halves = np.array([values & make_mask(half_width), values >> half_width], np.int64)
    moduli = (make_mask(half_width), _ADLER_MODULI[width], 1 << half_width)
    # An unsent suffix adds the first sum to the second once for each byte, and otherwise only changes the constants.
    suffixed_layouts = [
        layout._replace(suffix=bytes(size), cost=layout.cost + 4)
        for layout, size in product(layouts[:1], (1, 2))
        if sample.has_fixed_length and not layout.suffix
    ]
    for layout, units in sample.iterate_until_deadline(list(product([*layouts, *suffixed_layouts], _UNITS[width]))):
        messages = sample.extract_messages(layout)
        reversed_units = units._replace(is_reversed=True).split_aligned(messages)
        totals = reversed_units.sum(axis=1)
        # At 16 bits, swapping the halves is a change of the field's byte order.
        for modulus, is_swapped in product(moduli, (False,) if width == 16 else (False, True)):
            low, high = halves[::-1] if is_swapped else halves
            if (low_mode := sample.find_mode(((low - totals) % modulus).tolist())) is None:
                continue
            unit_counts = units.split_messages(messages)[1]
            prefix_totals = reversed_units @ np.arange(1, reversed_units.shape[1] + 1) + low_mode[0] * unit_counts
            starts = ((high - prefix_totals) % modulus).astype(np.uint64) << half_width
            if mode := sample.find_mode((starts | ((low - totals) % modulus).astype(np.uint64)).tolist()):
                yield from _build_candidates(layout, _Variant(width, units, modulus, is_swapped), *mode, halves)


def _build_candidates(
    layout: Layout, variant: _Variant, start: int, miss_count: int, halves: NDArray[np.int64]
) -> Iterator[Candidate]:
    """`halves` has shape (2, frames). Implementations that add carries back in store all ones in place of 0."""
    all_ones_count = int((halves == variant.modulus).any(axis=0).sum())
    yield Candidate(FrameChecksum(layout, _build_fletcher(variant, start, False)), miss_count + all_ones_count)
    if all_ones_count and variant.modulus == make_mask(variant.width // 2):
        yield Candidate(FrameChecksum(layout, _build_fletcher(variant, start, True)), miss_count)


def _build_fletcher(variant: _Variant, start: int, has_carries: bool) -> Checksum:
    width, units, modulus, is_swapped = variant
    half_width = width // 2
    half_mask = make_mask(half_width)
    family = "Adler" if modulus == _ADLER_MODULI[width] else "Fletcher"
    is_standard = start == (family == "Adler")
    finish = []
    if has_carries:
        finish += [f"h & {mask} ? h : h | {mask}" for mask in (half_mask, half_mask << half_width)]
    if is_swapped:
        finish.append(f"h << {half_width} | h >> {half_width}")
    name = f"{family}-{width}"
    if modulus > half_mask or has_carries:
        name += " with carries" if has_carries else f" modulo {modulus}"
    constant_cost = 1 if is_standard else 1 + compute_constant_cost(start, 1 << width)
    return Checksum(
        kind=f"{family} sum {'with carries' if has_carries else f'modulo {modulus}'}",
        name=name,
        parameters={"width": width, "start": start, "units": str(units), **({"swapped": True} if is_swapped else {})},
        description_length=6 + constant_cost + 2 * is_swapped + 2 * has_carries + (units != BYTES),
        is_standard=is_standard,
        width=width,
        state_width=width,
        start=start,
        step_text=f"low = addmod(h & {half_mask}, unit, {modulus}); "
        f"((h >> {half_width}) + low) % {modulus} << {half_width} | low",
        finish_texts=tuple(finish),
        units=units,
    )
