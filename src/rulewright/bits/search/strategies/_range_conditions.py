"""Conditions that are a conjunction or a disjunction of range tests, such as `a - 97 < 26`.

A range is an interval modulo 2^width, so the complement of a range and a signed interval are ranges too. The term
that is tested is called the key. To separate positive from negative rows, each step takes the gap between consecutive
positive values of any key that contains the most negative rows, and excludes it.
"""

from collections.abc import Mapping
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from rulewright.bits.formulas import (
    Term,
    WordArray,
    compute_description_length,
    find_cheapest_constant,
    make_constant,
    make_mask,
)
from rulewright.bits.search._row_set import RowMask

_MAX_RANGE_COUNT = 8


class _Gap(NamedTuple):
    """The values of `key` strictly between `lower` and `upper`, modulo 2^width."""

    key: Term
    lower: int
    upper: int
    row_mask: RowMask  # The negative rows in the gap.


def find_range_condition(
    key_values: Mapping[Term, WordArray], positive_mask: RowMask, negative_mask: RowMask, width: int
) -> Term | None:
    """Return a short condition that is 1 on the positive rows and 0 on the negative rows, or None.

    Args:
        key_values: The terms that may be tested, each with its values of shape (rows,). Earlier keys win ties.
        positive_mask: Shape (rows,), with at least one row set.
        negative_mask: The same. Rows in neither mask may have any value.
        width: The word size in bits.
    """
    conditions = []
    if ranges := _find_excluded_ranges(key_values, positive_mask, negative_mask, width):
        tests = [_make_range_test(key, stop, start, width) for key, start, stop in ranges]
        conditions.append(reduce(partial(Term, "and"), tests))
    if ranges := _find_excluded_ranges(key_values, negative_mask, positive_mask, width):
        tests = [_make_range_test(key, start, stop, width) for key, start, stop in ranges]
        conditions.append(reduce(partial(Term, "or"), tests))
    return min(conditions, key=partial(compute_description_length, width=width), default=None)


def _find_excluded_ranges(
    key_values: Mapping[Term, WordArray], positive_mask: RowMask, negative_mask: RowMask, width: int
) -> list[tuple[Term, int, int]]:
    """Return ranges (key, start, stop) that hold all negative rows and no positive row, or none if that fails."""
    gaps = _select_gaps(key_values, positive_mask, negative_mask)
    row_masks = [gap.row_mask for gap in gaps]
    ranges = []
    for index, (key, lower, upper, row_mask) in enumerate(gaps):
        # A range needs only the rows that no other range has, which leaves room to round its ends.
        row_masks[index] = np.zeros_like(row_mask)
        offsets = (key_values[key] - lower) & make_mask(width)
        required_offsets = offsets[row_mask & ~np.any(row_masks, axis=0)]
        if len(required_offsets) == 0:
            continue
        start = _select_bound(lower + 1, lower + int(required_offsets.min()), width)
        stop = _select_bound(lower + int(required_offsets.max()) + 1, upper, width)
        row_masks[index] = ((key_values[key] - start) & make_mask(width)) < (stop - start) & make_mask(width)
        ranges.append((key, start, stop))
    return ranges


def _select_gaps(key_values: Mapping[Term, WordArray], positive_mask: RowMask, negative_mask: RowMask) -> list[_Gap]:
    """Cover the negative rows with gaps, by greedy set cover. Return an empty list if that needs too many."""
    positive_values = {key: np.unique(values[positive_mask]) for key, values in key_values.items()}
    gap_indices = {key: _assign_gaps(values, positive_values[key]) for key, values in key_values.items()}
    gaps = []
    remaining_mask = negative_mask
    for _ in range(_MAX_RANGE_COUNT):
        row_counts = {key: np.bincount(gap_indices[key][remaining_mask] + 1, minlength=2)[1:] for key in key_values}
        key = max(row_counts, key=lambda key: row_counts[key].max())
        gap_index = row_counts[key].argmax()
        lower, upper = positive_values[key][[gap_index - 1, gap_index]].tolist()
        gaps.append(_Gap(key, lower, upper, negative_mask & (gap_indices[key] == gap_index)))
        remaining_mask = remaining_mask & ~gaps[-1].row_mask
        if not remaining_mask.any():
            return gaps
    return []


def _assign_gaps(values: WordArray, sorted_bounds: WordArray) -> WordArray:
    """Return for each value the index of the next bound, modulo their number, or -1 if it equals a bound."""
    indices = np.searchsorted(sorted_bounds, values) % len(sorted_bounds)
    return np.where(sorted_bounds[indices] == values, -1, indices)


def _select_bound(first: int, last: int, width: int) -> int:
    """Return the cheapest constant from `first` up to `last`, modulo 2^width."""
    first &= make_mask(width)
    last &= make_mask(width)
    return find_cheapest_constant(first, last, width) if 0 < first <= last else 0


def _make_range_test(key: Term, start: int, stop: int, width: int) -> Term:
    """Return a term that is 1 if `key` is in [`start`, `stop`), modulo 2^width."""
    constant = partial(make_constant, width=width)
    sign_bit = 1 << (width - 1)
    length = (stop - start) & make_mask(width)
    if length == 1:
        return Term("eq", key, constant(start))
    if length == make_mask(width):
        return Term("ne", key, constant(stop))
    if start in (0, sign_bit):
        return Term("slt" if start else "lt", key, constant(stop))
    if stop in (0, sign_bit):
        return Term("sle" if stop else "le", constant(start), key)
    if length > sign_bit:
        return Term("le", constant(-length), _subtract_constant(key, stop, width))
    return Term("lt", _subtract_constant(key, start, width), constant(length))


def _subtract_constant(term: Term, value: int, width: int) -> Term:
    is_small_negative = make_mask(width) - value < 1 << (width // 2)
    if is_small_negative:
        return Term("add", term, make_constant(-value, width))
    return Term("sub", term, make_constant(value, width))
