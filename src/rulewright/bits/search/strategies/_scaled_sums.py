"""Weighted sums under a right shift or a division, such as `(a * 77 + b * 150 + c * 29) >> 8`, that wrap around.

The output times the divisor differs from the sum by less than the divisor. So the divisor and the weights are the
coefficients of a small combination of the columns, modulo 2^width, which lattice reduction finds.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from rulewright.bits._lattice import find_small_combinations, wrap_signed
from rulewright.bits.formulas import Term, evaluate_terms, find_cheapest_constant, make_constant, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._linear import MAX_PART_INPUTS, build_sum
from rulewright.bits.search.strategies._offsets import fit_offset

_EQUATION_FACTOR = 1.4  # The rows have this many times the bits of the weights.
_EXTRA_ROW_COUNT = 4
_MAX_ROW_COUNT = 48
_MAX_COMBINATIONS = 2
_MIN_WORK_UNITS_FOR_PRODUCTS = 1 << 23


def solve_scaled_sums(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield quotients of a weighted sum of the inputs, or of the inputs, their products and their conjunctions."""
    inputs = [make_variable(index) for index in range(rows.input_count)]
    terms = list(_fit_scaled_sum(inputs, rows, budget))
    if not terms and len(inputs) <= MAX_PART_INPUTS and budget.work_units >= _MIN_WORK_UNITS_FOR_PRODUCTS:
        products = [Term("mul", *pair) for pair in combinations_with_replacement(inputs, 2)]
        conjunctions = [Term("and", *pair) for pair in combinations(inputs, 2)]
        terms += _fit_scaled_sum(inputs + products + conjunctions, rows, budget)
    yield from terms


def _fit_scaled_sum(features: Sequence[Term], rows: RowSet, budget: Budget) -> Iterator[Term]:
    width = rows.width
    output_bit_count = int(rows.outputs.max()).bit_length()
    row_count = math.ceil(_EQUATION_FACTOR * len(features) * width / max(1, output_bit_count - 1)) + _EXTRA_ROW_COUNT
    if output_bit_count == width or row_count > min(len(rows), _MAX_ROW_COUNT):
        return
    sample = rows.sample_informative_rows(budget.rng, 2 * row_count)[:row_count]
    columns = np.vstack([sample.outputs, evaluate_terms(features, sample.inputs, width)])
    small_combinations = find_small_combinations(np.diff(columns).tolist(), 1 << width)
    # The outputs or a small input alone are small too.
    useful_combinations = [row for row in small_combinations if row[0] and any(row[1:])]
    for divisor, *weights in useful_combinations[:_MAX_COMBINATIONS]:
        for sign in (1, -1):
            yield from _divide_sum([sign * weight for weight in weights], features, abs(divisor), rows)


def _divide_sum(weights: list[int], features: Sequence[Term], divisor_estimate: int, rows: RowSet) -> Iterator[Term]:
    """The estimate is exact only if the divisor is smaller than the outputs."""
    width = rows.width
    numerator = build_sum(weights, features, width)
    samples = list(zip(rows.evaluate_term(numerator).tolist(), rows.outputs.tolist(), strict=True))
    field_width = int(rows.outputs.max()).bit_length()
    offset = fit_offset(samples, 1 << (width - field_width), 1 << width, width)
    if offset is not None:
        yield from _build_bit_fields(weights, features, offset, field_width, width)
        return
    divisors = [divisor_estimate]
    min_divisor = max(total // (output + 1) + 1 for total, output in samples)
    max_divisor = min(total // output for total, output in samples if output)
    if min_divisor <= max_divisor:
        divisors.insert(0, find_cheapest_constant(min_divisor, max_divisor, width))
    for divisor in divisors:
        if (offset := fit_offset(samples, divisor, 1 << width, width)) is not None:
            yield Term("div", Term("add", numerator, make_constant(offset, width)), make_constant(divisor, width))


def _build_bit_fields(
    weights: list[int], features: Sequence[Term], offset: int, field_width: int, width: int
) -> Iterator[Term]:
    """Yield the top bits of the sum, and the same as a masked field if the weights have a common power of two."""
    shift = width - field_width
    common_factor = math.gcd(*weights, 1 << shift)
    for exponent in {0, common_factor.bit_length() - 1}:
        reduced_weights = [wrap_signed(weight >> exponent, 1 << (width - exponent)) for weight in weights]
        total = Term("add", build_sum(reduced_weights, features, width), make_constant(offset >> exponent, width))
        field = Term("shr", total, make_constant(shift - exponent, width))
        yield Term("and", field, make_constant((1 << field_width) - 1, width)) if exponent else field
