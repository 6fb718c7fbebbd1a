"""Linear combinations with arbitrary coefficients, such as polynomials and mixed Boolean-arithmetic expressions.

For a fixed basis of terms, each row of the table is a linear equation in the coefficients, modulo 2^width. Even numbers
have no inverse in that ring, so the system is reduced to Howell form rather than by ordinary Gaussian elimination.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations, combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._lattice import wrap_signed
from rulewright.bits.formulas import Term, make_constant, make_mask, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet

MAX_PART_INPUTS = 3  # With more inputs, the bases have only terms of two.

_EXTRA_EQUATION_COUNT = 24  # sampled beyond the number of unknowns
_MIN_EXTRA_ROWS = 3  # The basis is truncated to leave this many more distinct rows than unknowns.


def solve_linear_sums(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield linear combinations of bitwise terms, of their products, and of right-shifted inputs."""
    width = rows.width
    inputs = [make_variable(index) for index in range(rows.input_count)]
    input_subsets = (
        [*combinations(inputs, 2), *combinations(inputs, 3)]
        if len(inputs) <= MAX_PART_INPUTS
        else list(combinations(inputs, 2))
    )
    affine_terms = [make_constant(1, width), *inputs]
    conjunctions = _fold_each("and", input_subsets)
    quadratic_terms = _fold_each("mul", combinations_with_replacement(inputs, 2))
    polynomial_terms = quadratic_terms
    if len(inputs) <= MAX_PART_INPUTS:
        polynomial_terms = [
            *quadratic_terms,
            *_fold_each("mul", combinations_with_replacement(inputs, 3)),
            *_fold_each("mul", combinations_with_replacement(inputs + conjunctions, 2)),
            *_fold_each("mul", [[inputs[0]] * degree for degree in (4, 5)]),
        ]
    shifted_inputs = [
        Term("shr", variable, make_constant(amount, width)) for amount in range(1, width) for variable in inputs
    ]

    for nonlinear_terms in (polynomial_terms, shifted_inputs):
        basis = list(dict.fromkeys(affine_terms + conjunctions + nonlinear_terms))
        if term := fit_linear_combination(basis, rows, budget):
            yield term
            break
    else:
        return

    # Conjunctions span every bitwise function, but the same sum may be shorter with another operator.
    if input_subsets:
        for operator in ("or", "xor"):
            basis = affine_terms + _fold_each(operator, input_subsets) + quadratic_terms
            if term := fit_linear_combination(basis, rows, budget):
                yield term


def _fold_each(operator: str, operand_lists: Iterable[Sequence[Term]]) -> list[Term]:
    """Combine each sequence of operands into one term with the binary `operator`."""
    return [reduce(lambda left, right: Term(operator, left, right), operands) for operands in operand_lists]


def fit_linear_combination(basis: list[Term], rows: RowSet, budget: Budget) -> Term | None:
    width = rows.width
    basis = basis[: max(1, len(rows) - _MIN_EXTRA_ROWS)]
    sample = rows.sample_informative_rows(budget.rng, len(basis) + _EXTRA_EQUATION_COUNT)
    system = np.stack([*map(sample.evaluate_term, basis), sample.outputs], axis=1).astype(np.uint64)
    coefficients = _solve_modular_system(system, width)
    if coefficients is None:
        return None
    return build_sum(coefficients, basis, width)


def build_sum(coefficients: Sequence[int], basis: Sequence[Term], width: int) -> Term:
    """Return the sum as it is usually written: additions, subtractions, and the constant last."""
    if max(coefficients) <= 0:  # A large factor needs no negation.
        coefficients = [value % 2**width if -value >> width // 2 else value for value in coefficients]
    summands = sorted(zip(coefficients, basis, strict=True), key=lambda pair: (pair[1].is_constant, pair[0] < 0))
    total = make_constant(0, width)
    for coefficient, term in summands:
        if coefficient != 0:
            scaled_term = Term("mul", term, make_constant(abs(coefficient), width))
            total = Term("sub" if coefficient < 0 else "add", total, scaled_term)
    return total


def _solve_modular_system(system: NDArray[np.uint64], width: int) -> list[int] | None:
    """Solve an augmented matrix of shape (equations, unknowns + 1) modulo 2^width.

    Returns:
        Signed values of the unknowns, or None if the system is inconsistent. Among several solutions, the one whose
        last unknowns have the smallest magnitudes is returned.
    """
    pivots, remainder = eliminate_columns(system, system.shape[1] - 1, width)
    if remainder.any():
        return None

    # Back substitution. Each unknown is determined modulo 2^(width - exponent).
    solution: list[int] = []
    for exponent, (_, *coefficients, right_hand_side) in reversed(pivots):
        known_sum = sum(coefficient * value for coefficient, value in zip(coefficients, solution, strict=True))
        solution.insert(0, wrap_signed((right_hand_side - known_sum) >> exponent, 1 << (width - exponent)))
    return solution


def eliminate_columns(
    system: NDArray[np.uint64], column_count: int, width: int
) -> tuple[list[tuple[int, list[int]]], NDArray[np.uint64]]:
    """Eliminate the first `column_count` columns of `system` (equations, columns), modulo 2^width.

    Returns:
        For each column, an exponent and the pivot row, which starts with 2^exponent. Then the remaining columns of the
        equations that are free of the eliminated ones.
    """
    width_mask = np.uint64(make_mask(width))
    pivots: list[tuple[int, list[int]]] = []
    for _ in range(column_count):
        # The entry with the fewest trailing zeros divides all the others. Subtracting 1 makes zero entries sort last.
        lowest_set_bits = system[:, 0] & -system[:, 0]
        pivot_index = int(np.argmin(lowest_set_bits - np.uint64(1)))
        if lowest_set_bits[pivot_index] == 0:  # The unknown is free.
            pivots.append((width, [0] * system.shape[1]))
            system = system[:, 1:]
            continue
        exponent = int(lowest_set_bits[pivot_index]).bit_length() - 1
        odd_part_inverse = pow(int(system[pivot_index, 0]) >> exponent, -1, 1 << width)
        pivot_row = (system[pivot_index] * np.uint64(odd_part_inverse)) & width_mask
        pivots.append((exponent, pivot_row.tolist()))
        system = system - (system[:, :1] >> np.uint64(exponent)) * pivot_row
        # Multiplying by 2^(width - exponent) zeroes the pivot, which gives a further equation in the other unknowns.
        annihilator = (1 << (width - exponent)) & make_mask(width)
        system[pivot_index] = pivot_row * np.uint64(annihilator)
        system = system[:, 1:] & width_mask
    return pivots, system
