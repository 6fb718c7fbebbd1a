"""Polynomials that are divided by a constant and rounded down, as in unit conversions: `a * 9 / 5 + 32`.

The outputs are within 1 of a polynomial with rational coefficients. Least squares estimates those, and each small
divisor is tried as their common denominator.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement, islice

import numpy as np

from rulewright.bits.formulas import Term, find_cheapest_constant, make_constant, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._linear import build_sum

# Round divisors are first, so that a percentage is proposed even if many smaller fractions fit.
_ROUND_DIVISORS = (10, 20, 25, 50, 100, 200, 256, 500, 1000, 1024, 3600, 4096, 10_000, 65_536, 100_000)
_DIVISORS = np.array([*_ROUND_DIVISORS, *(divisor for divisor in range(2, 1025) if divisor not in _ROUND_DIVISORS)])
_MAX_DEGREE = 3
_MAX_MAGNITUDE = 2**40  # Floats hold these values exactly, and their products with a divisor fit 64 bits.
_MIN_ROWS_PER_MONOMIAL = 3
_MAX_TERM_COUNT = len(_ROUND_DIVISORS) + 6  # Several nearby fractions may fit, and the search compares them.


def solve_quotients(rows: RowSet, _budget: Budget) -> Iterator[Term]:
    """Yield quotients of the lowest degree that fits, those with round or small divisors first."""
    inputs = [make_variable(index) for index in range(rows.input_count)]
    monomials: list[Term] = []
    for degree in range(1, _MAX_DEGREE + 1):
        factor_lists = combinations_with_replacement(inputs, degree)
        monomials += [reduce(lambda left, right: Term("mul", left, right), factors) for factors in factor_lists]
        magnitude = max(int(rows.inputs.max()) ** degree, int(rows.outputs.max()))
        if magnitude >= min(_MAX_MAGNITUDE, 2**rows.width) or len(rows) < _MIN_ROWS_PER_MONOMIAL * len(monomials):
            return
        if terms := list(islice(_generate_quotients(monomials, rows), _MAX_TERM_COUNT)):
            yield from terms
            return


def _generate_quotients(monomials: Sequence[Term], rows: RowSet) -> Iterator[Term]:
    values = np.array([rows.evaluate_term(monomial) for monomial in monomials], np.int64)  # (monomials, rows)
    outputs = rows.outputs.astype(np.int64)
    design = np.vstack([values, np.ones(len(rows))]).T
    estimates = np.linalg.lstsq(design, outputs)[0]
    if np.abs(design @ estimates - outputs).max() > 1:
        return

    coefficients = np.rint(_DIVISORS[:, None] * estimates[:-1]).astype(np.int64)  # (divisors, monomials)
    # Each row confines the numerator's constant to an interval as long as the divisor.
    interval_starts = _DIVISORS[:, None] * outputs - coefficients @ values
    min_offsets = interval_starts.max(axis=1)
    max_offsets = interval_starts.min(axis=1) + _DIVISORS - 1
    is_in_lowest_terms = np.gcd(np.gcd.reduce(coefficients, axis=1), _DIVISORS) == 1
    for index in np.flatnonzero((min_offsets <= max_offsets) & is_in_lowest_terms):
        numerator = build_sum(coefficients[index].tolist(), monomials, rows.width)
        offsets = range(min_offsets[index], max_offsets[index] + 1)
        yield _build_quotient(numerator, offsets, int(_DIVISORS[index]), rows.width)


def _build_quotient(numerator: Term, offsets: range, divisor: int, width: int) -> Term:
    """Return `(numerator + offset) / divisor` for one of `offsets`, with the offset outside if it can be."""
    divisor_term = make_constant(divisor, width)
    outer_offset = offsets[-1] // divisor
    if outer_offset * divisor in offsets and outer_offset >= 0 and numerator.operator == "add":
        return Term("add", Term("div", numerator, divisor_term), make_constant(outer_offset, width))
    sign = 1 if offsets[-1] >= 0 else -1
    lowest, highest = sorted((sign * offsets[0], sign * offsets[-1]))
    offset = sign * find_cheapest_constant(max(lowest, 0), highest, width)
    return Term("div", Term("add", numerator, make_constant(offset, width)), divisor_term)
