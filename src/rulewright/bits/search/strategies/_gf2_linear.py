"""Functions that are affine over GF(2), such as CRC steps, shift registers and bit permutations.

Each output bit is an xor of input bits, so Gaussian elimination recovers the whole bit matrix. The matrix is then
written as a formula: as a carry-less product or a CRC loop if it is one, and otherwise as an xor of masked shifts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._gf2 import solve_linear_map
from rulewright.bits.formulas import Term, evaluate_term, make_constant, make_mask, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet

_EXTRA_EQUATION_COUNT = 32  # sampled beyond the number of unknowns
_ARGUMENT = make_variable(0)  # the argument of a term that represents a function of one word


def solve_gf2_linear(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield at most one term that is affine in the inputs, or in the inputs and their pairwise conjunctions."""
    inputs = [make_variable(index) for index in range(rows.input_count)]
    conjunctions = [Term("and", *pair) for pair in combinations(inputs, 2)]
    term = _fit_affine_map(inputs, rows, budget)
    if term is None and conjunctions:
        term = _fit_affine_map(conjunctions + inputs, rows, budget)
    if term is not None:
        yield term


def _fit_affine_map(features: Sequence[Term], rows: RowSet, budget: Budget) -> Term | None:
    width = rows.width
    unknown_count = len(features) * width + 1
    sample = rows.sample_informative_rows(budget.rng, unknown_count + _EXTRA_EQUATION_COUNT)
    if len(rows) <= unknown_count:
        return None

    # Concatenate each row's features into one bit vector, with a final 1 for the constant.
    feature_rows = zip(*(sample.evaluate_term(feature).tolist() for feature in features), strict=True)
    vectors = [sum(value << (index * width) for index, value in enumerate([*row, 1])) for row in feature_rows]
    columns = solve_linear_map(zip(vectors, sample.outputs.tolist(), strict=True), unknown_count)
    if columns is None:
        return None

    # Features that go through the same outer function are xored first, so that it is applied only once.
    arguments_by_function: dict[Term, list[Term]] = defaultdict(list)
    for index, feature in enumerate(features):
        feature_columns = columns[index * width : (index + 1) * width]
        if not any(feature_columns):
            continue
        if loop := _match_loop_operation(feature_columns, width):
            outer_function, inner_function = loop
        else:
            outer_function = _ARGUMENT
            inner_function = _decompose_matrix(feature_columns, width)
        arguments_by_function[outer_function].append(_apply_function(inner_function, feature))
    terms = [_apply_function(function, _xor_terms(arguments)) for function, arguments in arguments_by_function.items()]
    return _xor_terms([*terms, make_constant(columns[-1], width)])


def _match_loop_operation(columns: list[int], width: int) -> tuple[Term, Term] | None:
    """Express a matrix as `outer(inner(x))`, where `outer` is `clmul`, `crcr` or `crcl`, and `inner` selects bits.

    `columns[i]` is the image of input bit i. Returns (outer, inner), or None.
    """
    used_bits = sum(1 << bit for bit, column in enumerate(columns) if column)
    masked_argument = Term("and", _ARGUMENT, make_constant(used_bits, width))
    candidates = []
    if columns[0].bit_count() > 3:
        candidates.append((Term("clmul", _ARGUMENT, make_constant(columns[0], width)), masked_argument))
    for step_count in range(2, width + 1):
        left_aligned_argument = Term("shl", masked_argument, make_constant(width - step_count, width))
        # The input bit that is shifted out in the last step maps to the polynomial.
        variants = (
            ("crcr", columns[step_count - 1], masked_argument),
            ("crcl", columns[width - step_count], masked_argument),
            ("crcl", columns[0], left_aligned_argument),
        )
        for operator, polynomial, inner_function in variants:
            if polynomial.bit_count() > 1:
                crc = Term(operator, _ARGUMENT, make_constant(polynomial, width), make_constant(step_count, width))
                candidates.append((crc, inner_function))

    unit_vectors = np.array([[1 << bit for bit in range(width)]], np.uint64)
    for outer_function, inner_function in candidates:
        if evaluate_term(_apply_function(outer_function, inner_function), unit_vectors, width).tolist() == columns:
            return outer_function, inner_function
    return None


def _decompose_matrix(columns: list[int], width: int) -> Term:
    """Express a matrix as an xor of terms, by greedily removing the diagonal, column or row with the most ones."""
    remaining = np.array([[(column >> bit) & 1 for column in columns] for bit in range(width)], np.bool_)
    output_bits, input_bits = np.mgrid[:width, :width]
    diagonals = output_bits - input_bits + width
    terms = []
    while remaining.any():
        diagonal, diagonal_count = _find_mode(diagonals[remaining])
        input_bit, column_count = _find_mode(input_bits[remaining])
        output_bit, row_count = _find_mode(output_bits[remaining])
        # A diagonal has the cheapest term, so it is preferred even with one entry fewer.
        if diagonal_count + 1 >= max(column_count, row_count):
            entries = remaining & (diagonals == diagonal)
            terms.append(_make_masked_shift(diagonal - width, _pack_bits(entries.any(axis=1), width), width))
        elif column_count >= row_count:
            # One input bit flips several output bits.
            entries = remaining & (input_bits == input_bit)
            shifted = Term("shr", _ARGUMENT, make_constant(input_bit, width))
            selected_bit = Term("and", shifted, make_constant(1, width))
            terms.append(Term("mul", selected_bit, _pack_bits(entries.any(axis=1), width)))
        else:
            # One output bit is the parity of several input bits.
            entries = remaining & (output_bits == output_bit)
            parity = Term("parity", Term("and", _ARGUMENT, _pack_bits(entries.any(axis=0), width)))
            terms.append(Term("shl", parity, make_constant(output_bit, width)))
        remaining &= ~entries
    return _xor_terms(terms)


def _make_masked_shift(left_shift: int, output_mask: Term, width: int) -> Term:
    """Return `(x << left_shift) & output_mask`, omitting a redundant mask. A negative amount shifts right."""
    shifted = Term("shl" if left_shift > 0 else "shr", _ARGUMENT, make_constant(abs(left_shift), width))
    all_ones = make_mask(width)
    surviving_bits = (all_ones << left_shift) & all_ones if left_shift > 0 else all_ones >> -left_shift
    return shifted if output_mask.value == surviving_bits else Term("and", shifted, output_mask)


def _find_mode(values: NDArray[np.integer]) -> tuple[int, int]:
    """Return the most frequent value and its count."""
    counts = np.bincount(values)
    return int(counts.argmax()), int(counts.max())


def _pack_bits(bits: NDArray[np.bool_], width: int) -> Term:
    return make_constant(sum(1 << int(index) for index in np.flatnonzero(bits)), width)


def _apply_function(function: Term, argument: Term) -> Term:
    return function.replace_subterms({_ARGUMENT: argument})


def _xor_terms(terms: list[Term]) -> Term:
    return reduce(lambda left, right: Term("xor", left, right), terms)
