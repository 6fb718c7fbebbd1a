"""An arbitrary constant K under a right shift or a division: `(±(x op K) + z) / d`, where `op` is `+ ^ | &`.

The output times the divisor approximates the numerator. Subtracting each candidate z leaves an approximation of
`x op K`, whose top bits must each be a function of the same bit of x. That test is cheap and selects x, z and d. A
descent over the bits of K then minimizes the distance from the outputs.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import Term, evaluate_terms, make_constant, make_mask, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._linear import MAX_PART_INPUTS

type _Words = NDArray[np.uint64]  # aligned with the top of 64 bits, so that they wrap at any width

_SAMPLE_SIZE = 24
_MAX_DESCENT_ROWS = 256
_MIN_OUTPUT_BITS = 8
_TESTED_BIT_COUNT = 4
_MAX_FAILED_ROWS = 2
_NEAREST_DIVISOR_COUNT = 6
_MAX_HYPOTHESES = 12
_DESCENT_PASS_COUNT = 2
_OPERATORS = {"add": np.add, "xor": np.bitwise_xor, "or": np.bitwise_or, "and": np.bitwise_and}
_TOP_BITS = np.uint64(make_mask(_TESTED_BIT_COUNT) << (64 - _TESTED_BIT_COUNT))


class _Hypothesis(NamedTuple):
    divisor: Term
    operand: Term  # x
    addend: Term  # z
    is_subtracted: bool


def solve_inner_constants(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield the best term for each of the few hypotheses that pass the test."""
    if (
        rows.input_count > MAX_PART_INPUTS
        or len(rows) < _SAMPLE_SIZE
        or not int(rows.outputs.max()) >> _MIN_OUTPUT_BITS
    ):
        return
    hypotheses = (
        hypothesis
        for divisor in _list_divisors(rows)
        if not budget.is_cancelled
        for hypothesis in _screen_hypotheses(divisor, rows, budget.rng)
    )
    for hypothesis in islice(hypotheses, _MAX_HYPOTHESES):
        yield _fit_constant(hypothesis, rows[:_MAX_DESCENT_ROWS])


def _list_divisors(rows: RowSet) -> list[Term]:
    """Return the constants that let the numerator fill the word, and the inputs as divisors and as shift amounts."""
    width = rows.width
    max_divisor = make_mask(width) // int(rows.outputs.max())
    power_of_two = 1 << (max_divisor.bit_length() - 1)
    power_of_ten = 10 ** (len(str(max_divisor)) - 1)
    values = [power_of_two, power_of_two // 2, max_divisor // power_of_ten * power_of_ten]
    values += range(max_divisor, 1, -1)[:_NEAREST_DIVISOR_COUNT]
    divisors = [make_constant(value, width) for value in dict.fromkeys(values) if value > 1]
    for variable in map(make_variable, range(rows.input_count)):
        amount = Term("and", variable, make_constant(width - 1, width))
        divisors += [variable, *(Term("shl", make_constant(1, width), term) for term in (variable, amount))]
    return divisors


@cache
def _list_operands(input_count: int, width: int) -> tuple[list[Term], list[Term]]:
    """Return the candidates for x and for z."""
    inputs = list(map(make_variable, range(input_count)))
    pairs = [
        Term(name, *pair) for pair in combinations(inputs, 2) for name in ("add", "sub", "mul", "xor", "and", "or")
    ]
    operands = inputs + pairs + [Term("mul", variable, variable) for variable in inputs]
    amounts = [make_constant(amount, width) for amount in range(1, width)]
    shifts = [Term(name, *pair) for pair in product(inputs, amounts) for name in ("shr", "shl", "sar")]
    return operands, [make_constant(0, width), *operands, *(Term("neg", term) for term in operands), *shifts]


def _estimate_numerators(divisor: Term, rows: RowSet) -> tuple[_Words, _Words]:
    """Return the centre of each row's range of numerators, and the range's radius, each of shape (rows,)."""
    divisors = _align_words(rows.evaluate_term(divisor), rows.width)
    radii = (divisors - _align_words(np.ones(1), rows.width)) >> np.uint64(1)  # A divisor of 0 allows anything.
    return rows.outputs * divisors + radii, radii


def _screen_hypotheses(divisor: Term, rows: RowSet, rng: np.random.Generator) -> Iterator[_Hypothesis]:
    _, radii = _estimate_numerators(divisor, rows)
    precise_rows = rows[radii >> np.uint64(64 - _MIN_OUTPUT_BITS) == 0]
    if len(precise_rows) < _SAMPLE_SIZE:
        return
    sample = precise_rows.sample_informative_rows(rng, 2 * _SAMPLE_SIZE)[:_SAMPLE_SIZE]
    centres, _ = _estimate_numerators(divisor, sample)
    operands, addends = _list_operands(rows.input_count, rows.width)
    operand_values = _align_words(evaluate_terms(operands, sample.inputs, rows.width), rows.width)
    addend_values = _align_words(evaluate_terms(addends, sample.inputs, rows.width), rows.width)
    # The shape is (addends, signs, 1, rows), against (operands, rows).
    remainders = np.stack([centres - addend_values, addend_values - centres], axis=1)[:, :, None]
    differences = remainders - operand_values
    distances = differences - differences[..., :1] + (np.uint64(1) << np.uint64(63 - _TESTED_BIT_COUNT))
    sum_failures = np.count_nonzero(distances & _TOP_BITS, axis=-1)
    failures = np.minimum(sum_failures, _count_bitwise_failures(operand_values, remainders))
    for addend_index, sign_index, operand_index in np.argwhere(failures <= _MAX_FAILED_ROWS)[:2]:
        yield _Hypothesis(divisor, operands[operand_index], addends[addend_index], bool(sign_index))


def _count_bitwise_failures(operands: _Words, results: _Words) -> NDArray[np.intp]:
    """Count the rows, on the last axis, whose top bits contradict `results = operands op K` for the first row's K."""
    first_results = results[..., :1]
    xor_errors = results ^ operands ^ first_results ^ operands[..., :1]
    or_errors = results ^ (operands | np.bitwise_and.reduce(results, axis=-1, keepdims=True))
    and_errors = results ^ (operands & np.bitwise_or.reduce(results, axis=-1, keepdims=True))
    counts = [np.count_nonzero(errors & _TOP_BITS, axis=-1) for errors in (xor_errors, or_errors, and_errors)]
    return np.asarray(np.minimum.reduce(counts))


def _fit_constant(hypothesis: _Hypothesis, rows: RowSet) -> Term:
    divisor, operand, addend, is_subtracted = hypothesis
    width = rows.width
    centres, radii = _estimate_numerators(divisor, rows)
    targets = centres - _align_words(rows.evaluate_term(addend), width)
    operand_values = _align_words(rows.evaluate_term(operand), width)
    fits = {
        name: _descend_bits(name, operand_values, -targets if is_subtracted else targets, radii, width)
        for name in _OPERATORS
    }
    name = min(fits, key=fits.__getitem__)
    inner = Term(name, operand, make_constant(fits[name][1] >> (64 - width), width))
    numerator = Term("sub" if is_subtracted else "add", addend, inner)
    if divisor.operator == "shl":
        return Term("shr", numerator, divisor.operands[1])
    if divisor.is_constant and divisor.value.bit_count() == 1:
        return Term("shr", numerator, make_constant(divisor.value.bit_length() - 1, width))
    return Term("div", numerator, divisor)


def _descend_bits(name: str, operands: _Words, targets: _Words, radii: _Words, width: int) -> tuple[float, int]:
    """Return the total distance of `operands op K` from the ranges around `targets`, and the best K that was found."""

    def compute_distance(constant: int) -> tuple[float, int]:
        errors = _OPERATORS[name](operands, np.uint64(constant)) - targets
        distances = np.minimum(errors, -errors)
        return float((distances - np.minimum(distances, radii)).sum(dtype=float)), constant

    best = compute_distance(_estimate_constant(name, operands, targets, radii) >> (64 - width) << (64 - width))
    for _, bit in product(range(_DESCENT_PASS_COUNT), reversed(range(64 - width, 64))):
        constant = best[1]
        neighbours = [constant + (1 << bit), constant - (1 << bit)] if name == "add" else [constant ^ 1 << bit]
        best = min(best, *(compute_distance(neighbour % 2**64) for neighbour in neighbours))
    return best


def _estimate_constant(name: str, operands: _Words, targets: _Words, radii: _Words) -> int:
    """Return K from the most precise row for a sum, and otherwise from a vote of the rows on each bit."""
    if name == "add":
        return int((targets - operands)[radii.argmin()])
    errors = np.stack([_OPERATORS[name](operands, np.uint64(constant)) ^ targets for constant in (0, make_mask(64))])
    error_counts = np.unpackbits(errors[..., None].view(np.uint8), axis=-1, bitorder="little").sum(axis=1)
    return int.from_bytes(np.packbits(error_counts[1] < error_counts[0], bitorder="little").tobytes(), "little")


def _align_words(words: NDArray[np.generic], width: int) -> _Words:
    return words.astype(np.uint64) << np.uint64(64 - width)
