"""The constant that is added to a numerator before a division or a right shift."""

from collections.abc import Iterable
from itertools import chain

from rulewright.bits._lattice import wrap_signed
from rulewright.bits.formulas import find_cheapest_constant


def fit_offset(samples: Iterable[tuple[int, int]], divisor: int, modulus: int, width: int) -> int | None:
    """Return the cheapest B with `(x + B) % modulus // divisor == y` for all `samples` (x, y), or None."""
    # Each sample confines B to an interval of `divisor` values. Measuring from the first interval avoids wraparound.
    interval_starts = (y * divisor - x for x, y in samples)
    origin = next(interval_starts)
    lower_bound = -modulus
    upper_bound = modulus
    for start in chain([origin], interval_starts):
        relative_start = wrap_signed(start - origin, modulus)
        lower_bound = max(lower_bound, relative_start)
        upper_bound = min(upper_bound, relative_start + divisor - 1)
        if lower_bound > upper_bound:
            return None
    min_offset = (origin + lower_bound) % modulus
    max_offset = min_offset + upper_bound - lower_bound
    contains_zero = min_offset == 0 or max_offset >= modulus
    return 0 if contains_zero else find_cheapest_constant(min_offset, max_offset, width)
