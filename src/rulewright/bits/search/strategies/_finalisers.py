"""Hash finalisers: two arbitrary odd factors with a right xorshift or a rotation between them.

The formula is `transform(mix(addend + multiplicand * K1, shift) * K2 + K3)`, where the last `+` may also be an xor.
The lowest bit before `transform` exposes bit `shift` of the first product, which depends only on bits 0 to `shift` of
K1. Those bits are found by exhaustive search. On rows whose multiplicand has z trailing zeros, the highest z of them
have no effect, which makes that search 2^z times shorter. Hensel lifting then finds the rest of K1, and K2 and K3.
"""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import LANE_COUNT, Term, make_constant, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._output_transforms import (
    OutputTransform,
    list_output_transforms,
    list_shift_amounts,
)
from rulewright.bits.search.strategies._sketch import ADD_OR_XOR, HOLE, SketchSolver
from rulewright.native import Kernel

_MIX_OPERATORS = ("xorshr", "rotr")
_PATTERN_ROW_COUNT = 32  # fixed by the kernel
_MIN_ROW_COUNT = _PATTERN_ROW_COUNT + 8
_FIRST_LARGE_SHIFT = 12  # From this shift on, the search uses rows with trailing zeros.
_MAX_SKIPPED_BITS = 8
_MAX_MATCHES = 8
_VERIFICATION_ROW_COUNT = 256
_MIN_CORRELATION = 0.45  # the distance of the agreement from 0.5
_LIFTING_WORK_UNITS = 1 << 20

_scan_factors = Kernel("rulewright.bits.search.strategies._finaliser_kernels", "scan_factors")


class _ProductOperands(NamedTuple):
    addend: Term
    multiplicand: Term


class _FirstStage(NamedTuple):
    """A hypothesis about everything in the formula except the high bits of K1, and K2 and K3."""

    factor_low_bits: int  # bits 0 to `shift` of K1
    mix_operator: str
    shift: int
    transform_index: int


def solve_finalisers(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield finalisers that match a sample of `rows`."""
    if len(rows) < _MIN_ROW_COUNT:
        return
    transforms = list_output_transforms(rows)
    lowest_bits = np.stack([transform.preimages for transform in transforms]).astype(np.int64) & 1
    weights = _weigh_product_operands(rows)
    total_weight = sum(weights.values())
    for operands, weight in weights.items():
        addends = rows.evaluate_term(operands.addend).astype(np.int64)
        multiplicands = rows.evaluate_term(operands.multiplicand).astype(np.int64)
        max_factor_count = budget.work_units * weight / total_weight
        for stage in _find_first_stages(addends, multiplicands, lowest_bits, max_factor_count, rows.width, budget):
            yield from _lift_remaining_constants(rows, operands, stage, transforms[stage.transform_index], budget)


def _weigh_product_operands(rows: RowSet) -> dict[_ProductOperands, float]:
    """Return the possible operands of the first product, each with its relative work budget."""
    zero = make_constant(0, rows.width)
    inputs = [make_variable(index) for index in range(rows.input_count)]
    multiplicands = inputs + [Term(operator, *pair) for pair in combinations(inputs, 2) for operator in ("xor", "add")]
    weights = {_ProductOperands(zero, multiplicand): 1.0 for multiplicand in multiplicands}
    weights |= {_ProductOperands(*pair): 1.0 for pair in permutations(inputs, 2)}
    for amount in list_shift_amounts(rows.width):
        for multiplicand in multiplicands[:4]:
            xorshifted = Term("xorshr", multiplicand, make_constant(amount, rows.width))
            weights[_ProductOperands(zero, xorshifted)] = 1 / (1 + abs(amount - rows.width // 2))
    return weights


def _find_first_stages(
    addends: NDArray[np.int64],
    multiplicands: NDArray[np.int64],
    lowest_bits: NDArray[np.int64],
    max_factor_count: float,
    width: int,
    budget: Budget,
) -> Iterator[_FirstStage]:
    """Search for the shift and the low bits of K1.

    Args:
        addends: Shape (rows,).
        multiplicands: Shape (rows,).
        lowest_bits: Shape (transforms, rows). The lowest bit of the outputs, before each output transform.
        max_factor_count: Shifts that need a search over more factors than this are skipped.
        width: The word size in bits.
        budget: Supplies the random generator and the cancellation flag.
    """
    # Bit `shift` of the product, up to a constant flip, for each mix operator and transform. A xorshift also xors in
    # the product's lowest bit, which is known because K1 is odd.
    exposed_bits = np.vstack([lowest_bits ^ ((addends + multiplicands) & 1), lowest_bits])
    zero_counts = np.bitwise_count((~multiplicands & (multiplicands - 1)).view(np.uint64))
    _, distinct_rows = np.unique(multiplicands & 0xFFFF, return_index=True)

    small_shifts = range(1, min(_FIRST_LARGE_SHIFT, width))
    large_shifts = range(_FIRST_LARGE_SHIFT, width)
    for shifts, max_skipped_bits in ((small_shifts, 0), (large_shifts, _MAX_SKIPPED_BITS)):
        # Prefer rows with many trailing zeros, but not so many that the product's tested bit is constant.
        eligible_rows = budget.rng.permutation(distinct_rows[zero_counts[distinct_rows] <= max_skipped_bits + 1])
        if len(eligible_rows) < _PATTERN_ROW_COUNT:
            continue
        ranking = np.argsort(-zero_counts[eligible_rows].astype(int), kind="stable")
        pattern_rows = eligible_rows[ranking[:_PATTERN_ROW_COUNT]]
        skipped_bit_count = min(max_skipped_bits, int(zero_counts[pattern_rows].min()))
        patterns, prefix_filter = _pack_patterns(exposed_bits[:, pattern_rows])
        pattern_addends = addends[pattern_rows]
        pattern_multiplicands = multiplicands[pattern_rows]
        matches = np.zeros((_MAX_MATCHES, 2), np.int64)

        for shift in shifts:
            factor_limit = 2 << (shift - skipped_bit_count)
            if factor_limit > max_factor_count or budget.is_cancelled:
                break
            match_count = _scan_factors(
                pattern_addends,
                pattern_multiplicands,
                shift,
                factor_limit,
                patterns,
                prefix_filter,
                matches,
                budget.cancel_flag_address,
            )
            for partial_factor, pattern_index in matches[:match_count].tolist():
                # Other rows determine the skipped bits, and reject accidental matches.
                factors = partial_factor + factor_limit * np.arange(1 << skipped_bit_count)
                factor = _select_factor(factors, addends, multiplicands, shift, exposed_bits[pattern_index])
                if factor is not None:
                    mix_index, transform_index = divmod(pattern_index, len(lowest_bits))
                    yield _FirstStage(factor, _MIX_OPERATORS[mix_index], shift, transform_index)


def _pack_patterns(bits: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return the kernel's `patterns` and `prefix_filter` for `bits` of shape (patterns, 32)."""
    patterns = (bits ^ bits[:, :1]) @ (1 << np.arange(_PATTERN_ROW_COUNT))
    prefix_filter = np.zeros(1 << 16, np.uint8)
    prefix_filter[patterns >> 16] = patterns != 0
    return patterns, prefix_filter


def _select_factor(
    factors: NDArray[np.int64],
    addends: NDArray[np.int64],
    multiplicands: NDArray[np.int64],
    shift: int,
    exposed_bits: NDArray[np.int64],
) -> int | None:
    """Return the factor whose product best predicts `exposed_bits` or their complement, if any predicts them well."""
    products = addends[:_VERIFICATION_ROW_COUNT] + factors[:, None] * multiplicands[:_VERIFICATION_ROW_COUNT]
    agreements = (((products >> shift) & 1) == exposed_bits[:_VERIFICATION_ROW_COUNT]).mean(axis=1)
    correlations = abs(agreements - 0.5)
    return int(factors[correlations.argmax()]) if correlations.max() > _MIN_CORRELATION else None


def _lift_remaining_constants(
    rows: RowSet, operands: _ProductOperands, stage: _FirstStage, transform: OutputTransform, budget: Budget
) -> Iterator[Term]:
    addend, multiplicand, shift = map(make_variable, range(3))
    first_product = Term("add", addend, Term("mul", multiplicand, HOLE))
    second_product = Term("mul", Term(stage.mix_operator, first_product, shift), HOLE)
    sketch = Term(ADD_OR_XOR, second_product, HOLE)
    solver = SketchSolver(sketch, [operands.addend, operands.multiplicand, make_constant(stage.shift, rows.width)])

    sample_indices = rows.sample_informative_indices(budget.rng, 2 * LANE_COUNT)
    solutions = solver.generate_solutions(
        rows[sample_indices],
        transform.preimages[sample_indices],
        work_left=np.array([_LIFTING_WORK_UNITS], np.int64),
        known_low_bits=stage.factor_low_bits,
        known_bit_count=stage.shift,
    )
    yield from map(transform.apply_to, solutions)
