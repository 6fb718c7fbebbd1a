"""Special cases of a formula that no row reaches, so that its output there is a convention and not evidence."""

from collections import Counter
from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import MAX_WIDTH, Formula, Term, compute_constant_cost, evaluate_term, make_mask
from rulewright.bits.search._plausible_inputs import list_mixed_inputs
from rulewright.bits.tables import Table

type _Words = NDArray[np.uint64]
type _Mask = NDArray[np.bool_]

_DIVISOR_INDICES = {"div": 1, "rem": 1, "sdiv": 1, "srem": 1, "addmod": 2, "mulmod": 2, "muldiv": 2}
# These give the same result for a negative operand at every width.
_SIGN_PRESERVING_OPERATORS = (
    *("add", "sub", "neg", "mul", "and", "or", "xor", "not", "if", "eq", "ne"),
    *("sar", "sdiv", "srem", "slt", "sle", "smin", "smax", "abs"),
)
# The exact result of each operation that can overflow, as a float.
_EXACT_RESULTS: dict[str, Callable[..., NDArray[np.float64]]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "shl": lambda a, b: a * 2.0 ** np.minimum(b, 1000),
    "pow": lambda a, b: a**b,
    "lcm": lambda a, b: a * b,
    "clmul": lambda a, b: a * b,
    "mulshr": lambda a, b, c: a * b / 2.0**c,
    "muldiv": lambda a, b, c: a * b / c,
    "backwards": lambda a: a * 10,
}

_MIN_SPARSE_BITS = 10
_SMALL_VALUE_LIMIT = 8
_MAX_EXACT_THRESHOLD_BITS = 7  # A threshold this cheap, such as 0 or the sign bit, is taken to be exact.
_MIN_ARBITRARY_ADDEND = 1 << 16
_MAX_NATURAL_ADDEND_BITS = 10  # the cost of a power of two, or of a well-known generator's increment
_WRAPPING_PENALTY_BITS = 24
_MAX_UNWRAPPED_MAGNITUDE = 2**62
_MAX_PENALTY_ROWS = 1024

UNTESTED_REMAINDER = "a value is nearer to a multiple of its divisor than in any row"


def compute_wrapping_penalty(table: Table, term: Term) -> int:
    """Return the bits to add to the length of `term` if it wraps at 64 bits on rows that don't need so many."""
    if not table.is_width_inferred or table.width < MAX_WIDTH:
        return 0
    values = np.vstack([table.inputs, table.outputs])[:, :_MAX_PENALTY_ROWS]
    if np.minimum(values, ~values).max() >= _MAX_UNWRAPPED_MAGNITUDE:
        return 0
    inputs = values[:-1]
    _, *operands = _list_unsigned_subterms(term)
    misreads_sign = any((_evaluate_signed(operand, inputs, table.width) < 0).any() for operand in operands)
    overflows = _find_overflows(Formula(term, table.width, table.input_names), inputs).any()
    return _WRAPPING_PENALTY_BITS if misreads_sign or overflows else 0


def compute_penalized_length(table: Table, formula: Formula) -> int:
    """Return the description length of `formula` in bits, plus `compute_wrapping_penalty`."""
    return formula.description_length + compute_wrapping_penalty(table, formula.term)


def list_untested_cases(formula: Formula, table: Table, queries: _Words) -> list[tuple[_Mask, str]]:
    """Return a mask of shape (queries,) and a description for each kind of input that `table` lacks."""
    return [
        (_find_untested_zero_divisors(formula, table, queries), "a divisor is 0, unlike in any row"),
        (_find_untested_density(table, queries), "an input has more set bits than in any row"),
        (_find_untested_small_values(table, queries), f"an input is below {_SMALL_VALUE_LIMIT}, unlike in any row"),
        (_find_untested_zeros(formula, table, queries), "an input is 0, unlike in any row"),
        (_find_untested_digit_counts(formula, table, queries), "a value has over two digits, unlike in any row"),
        (_find_untested_thresholds(formula, table, queries), "a value is nearer to a threshold than in any row"),
    ]


def _find_untested_zero_divisors(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` (inputs, queries) divide by zero, in a division that never does for the rows."""
    is_untested = np.zeros(queries.shape[1], np.bool_)
    for subterm in formula.term.list_subterms():
        if subterm.operator in _DIVISOR_INDICES:
            divisor = subterm.operands[_DIVISOR_INDICES[subterm.operator]]
            if evaluate_term(divisor, table.inputs, formula.width).all():
                is_untested |= evaluate_term(divisor, queries, formula.width) == 0
    return is_untested


def _find_untested_density(table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` (inputs, queries) have more set bits than any row, in an input that is sparse.

    Sparse rows have almost no carries, and few values of any bit field, so formulas of any length agree on them.
    """
    is_untested = np.zeros(queries.shape[1], np.bool_)
    for row_values, query_values in zip(table.inputs, queries, strict=True):
        used_bit_count = int(np.bitwise_count(np.bitwise_or.reduce(row_values)))
        bit_counts = np.bitwise_count(row_values)
        if used_bit_count >= max(_MIN_SPARSE_BITS, 4 * bit_counts.mean(), 3 * int(bit_counts.max())):
            is_untested |= np.bitwise_count(query_values) > bit_counts.max()
    return is_untested


def _find_untested_small_values(table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` have a small value, in an input whose rows have other edge values but none of those.

    Shift amounts, divisors and bounds often affect the output only when they are small.
    """
    indices = [index for index in list_mixed_inputs(table) if table.inputs[index].min() >= _SMALL_VALUE_LIMIT]
    return np.asarray((queries[indices] < _SMALL_VALUE_LIMIT).any(axis=0))


def _find_untested_zeros(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` have a 0 that the rows lack, if the formula ignores an input, such as a default."""
    used_input_count = sum(subterm.is_input for subterm in formula.term.list_subterms())
    if used_input_count == len(queries):
        return np.zeros(queries.shape[1], np.bool_)
    indices = [index for index in list_mixed_inputs(table) if table.inputs[index].all()]
    return np.asarray((queries[indices] == 0).any(axis=0))


def _find_untested_digit_counts(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` repeat a loop over digits that the rows can't tell from one division by 10."""
    is_untested = np.zeros(queries.shape[1], np.bool_)
    for subterm in formula.term.list_subterms():
        if subterm.operator in ("digitsum", "digits", "backwards"):
            (operand,) = subterm.operands
            if evaluate_term(operand, table.inputs, formula.width).max() < 100:
                is_untested |= evaluate_term(operand, queries, formula.width) >= 100
    return is_untested


def _find_untested_thresholds(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` lie between the two rows that are nearest to a comparison's constant."""
    is_untested = np.zeros(queries.shape[1], np.bool_)
    for subterm in formula.term.list_subterms():
        if subterm.operator not in ("lt", "le", "slt", "sle"):
            continue
        operand, threshold = sorted(subterm.operands, key=lambda term: term.is_constant)
        if (
            not threshold.is_constant
            or compute_constant_cost(threshold.value, formula.width) <= _MAX_EXACT_THRESHOLD_BITS
        ):
            continue
        # Flipping the sign bit maps the signed order to the unsigned one.
        flipped_bits = 1 << (formula.width - 1) if subterm.operator.startswith("s") else 0
        row_values = evaluate_term(operand, table.inputs, formula.width) ^ flipped_bits
        query_values = evaluate_term(operand, queries, formula.width) ^ flipped_bits
        is_below = (evaluate_term(subterm, table.inputs, formula.width) != 0) == (subterm.operands[0] is operand)
        nearest_below = row_values[is_below].max(initial=0)
        nearest_above = row_values[~is_below].min(initial=make_mask(formula.width))
        is_untested |= (nearest_below < query_values) & (query_values < nearest_above)
    return is_untested


def find_untested_remainders(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` round `(x + K) / d` or `(x + K) >> s` differently for another K that fits the rows.

    This applies to an arbitrary K, of which the rows give only the high bits.
    """
    is_untested = np.zeros(queries.shape[1], np.bool_)
    subterms = formula.term.list_subterms()
    use_counts = Counter(operand for subterm in subterms for operand in subterm.operands)
    for subterm in subterms:
        # Another use of the sum, as in a xorshift, shows its low bits.
        if subterm.operator not in ("div", "shr") or use_counts[subterm.operands[0]] > 1:
            continue
        numerator, operand = subterm.operands
        if operand.is_constant and operand.value > 0 and _has_arbitrary_addend(numerator, formula.width):
            divisor = operand.value if subterm.operator == "div" else 1 << min(operand.value, formula.width - 1)
            row_remainders = evaluate_term(numerator, table.inputs, formula.width) % divisor
            remainders = evaluate_term(numerator, queries, formula.width) % divisor
            is_untested |= (remainders < row_remainders.min()) | (remainders > row_remainders.max())
    return is_untested


def _has_arbitrary_addend(term: Term, width: int) -> bool:
    constants = [operand.value for operand in term.operands if operand.is_constant and term.operator in ("add", "sub")]
    return any(
        _MIN_ARBITRARY_ADDEND <= value <= 2**width - _MIN_ARBITRARY_ADDEND
        and compute_constant_cost(value, width) > _MAX_NATURAL_ADDEND_BITS
        for value in constants
    )


def find_queries_between_branches(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` lie between the branches of a condition that, like `a & 512`, acts as a threshold."""
    is_between = np.zeros(queries.shape[1], np.bool_)
    conditions = [subterm.operands[0] for subterm in formula.term.list_subterms() if subterm.operator == "if"]
    for condition, input_index in product(conditions, range(len(queries))):
        is_true = evaluate_term(condition, table.inputs, formula.width) != 0
        if is_true.all() or not is_true.any():
            continue
        lower, upper = sorted((table.inputs[input_index, is_true], table.inputs[input_index, ~is_true]), key=np.min)
        is_sign_test = lower.max() < 1 << (formula.width - 1) <= upper.min()
        if lower.max() > 0 and not is_sign_test:
            is_between |= (lower.max() < queries[input_index]) & (queries[input_index] < upper.min())
    return is_between


def find_untested_wrapping(formula: Formula, table: Table, queries: _Words) -> _Mask:
    """Return which of `queries` (inputs, queries) depend on an inferred width in a way that no row does."""
    is_untested = np.zeros(queries.shape[1], np.bool_)
    if not table.is_width_inferred:
        return is_untested
    if not _find_overflows(formula, table.inputs).any():
        is_untested |= _find_overflows(formula, queries)
        for subterm in _list_unsigned_subterms(formula.term):
            if not (_evaluate_signed(subterm, table.inputs, formula.width) < 0).any():
                is_untested |= _evaluate_signed(subterm, queries, formula.width) < 0
    return is_untested


def _list_unsigned_subterms(term: Term) -> list[Term]:
    """Return `term`, and the operands that are read as unsigned."""
    operations = [subterm for subterm in term.list_subterms() if subterm.operator not in _SIGN_PRESERVING_OPERATORS]
    operands = [term]
    for operation in operations:
        operands += operation.operands[1:] if operation.operator == "shl" else operation.operands
    return operands


def _find_overflows(formula: Formula, inputs: _Words) -> _Mask:
    """Return for which of `inputs` the exact result of an operation is outside the signed range."""
    overflows = np.zeros(inputs.shape[1], np.bool_)
    for subterm in formula.term.list_subterms():
        if subterm.operator in _EXACT_RESULTS:
            operands = [_evaluate_signed(operand, inputs, formula.width) for operand in subterm.operands]
            with np.errstate(all="ignore"):
                overflows |= np.abs(_EXACT_RESULTS[subterm.operator](*operands)) >= 2.0 ** (formula.width - 1)
    return overflows


def _evaluate_signed(term: Term, inputs: _Words, width: int) -> NDArray[np.float64]:
    words = evaluate_term(term, inputs, width).astype(np.uint64)
    complements = np.uint64(make_mask(width)) - words
    return np.where(complements < words, -1.0 - complements, words.astype(float))
