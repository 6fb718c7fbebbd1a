"""Short bitwise formulas for truth tables.

A truth table of n variables is an integer of 2^n bits. In row r, variable i has the value of bit i of r.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import Term

MAX_TABULATED_VARIABLES = 4

_MAX_TABULATED_LENGTH = 7  # This reaches most functions of four variables, and each further level is six times slower.
_UNKNOWN_LENGTH = _MAX_TABULATED_LENGTH + 2
_OPERATORS = ("and", "or", "xor", "not")
_BINARY_FUNCTIONS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)


class _Step(NamedTuple):
    """The length of a formula, its outermost operator, and the truth tables of its operands."""

    length: int
    operator: str
    operands: tuple[int, ...]


@cache
def get_variable_tables(variable_count: int) -> tuple[int, ...]:
    rows = range(1 << variable_count)
    return tuple(sum(1 << row for row in rows if row >> index & 1) for index in range(variable_count))


def get_full_table(variable_count: int) -> int:
    return (1 << (1 << variable_count)) - 1


def compute_formula_length(table: int, variable_count: int) -> int:
    """Return the number of operators in `build_bitwise_term`'s result, which is minimal for up to three variables."""
    return _find_step(table, variable_count).length


def get_tabulated_lengths(variable_count: int) -> NDArray[np.int32]:
    """Return the length of each function, indexed by its table. For the longest functions it is an estimate."""
    return _tabulate_steps(variable_count)[:, 0]


def build_bitwise_term(table: int, variables: Sequence[Term]) -> Term:
    """Return a formula for `table`, which must not be constant."""
    variable_count = len(variables)
    length, operator, operands = _find_step(table, variable_count)
    if length == 0:
        return variables[get_variable_tables(variable_count).index(table)]
    return Term(operator, *(build_bitwise_term(operand, variables) for operand in operands))


@cache
def list_short_tables(variable_count: int, max_length: int) -> tuple[int, ...]:
    """Return the functions that have, or whose complement has, at most `max_length` operators, if they are 0 in row 0.

    For more than `MAX_TABULATED_VARIABLES`, only those of two variables are listed.
    """
    full_table = get_full_table(variable_count)
    if variable_count <= MAX_TABULATED_VARIABLES:
        lengths = get_tabulated_lengths(variable_count)
        tables = sorted(np.flatnonzero(lengths <= max_length).tolist(), key=lengths.__getitem__)
    else:
        variables = get_variable_tables(variable_count)
        pairs = [(left, right) for left in variables for right in variables]
        tables = [table for left, right in pairs for table in (left & right, left | right, left ^ right, left & ~right)]
    normalized_tables = (table ^ full_table if table & 1 else table for table in tables)
    return tuple(dict.fromkeys(filter(None, normalized_tables)))


@lru_cache(1 << 17)
def _find_step(table: int, variable_count: int) -> _Step:
    if variable_count <= MAX_TABULATED_VARIABLES:
        length, operator_index, *operands = _tabulate_steps(variable_count)[table].tolist()
        operator = _OPERATORS[operator_index]
        if length != _UNKNOWN_LENGTH:
            return _Step(length, operator, tuple(operands[:1] if operator == "not" else operands))
    variables = get_variable_tables(variable_count)
    if table in variables:
        return _Step(0, "", ())
    support = [index for index in range(variable_count) if len(set(_get_cofactors(table, index, variable_count))) > 1]
    if len(support) <= MAX_TABULATED_VARIABLES < variable_count:
        return _find_step_on_support(table, support, variable_count)
    splits = _list_disjoint_splits(table, support, variable_count) or _list_expansions(table, support, variable_count)
    return min(_make_step(operator, operands, variable_count) for operator, operands in splits)


def _make_step(operator: str, operands: tuple[int, ...], variable_count: int) -> _Step:
    return _Step(1 + sum(compute_formula_length(operand, variable_count) for operand in operands), operator, operands)


def _find_step_on_support(table: int, support: list[int], variable_count: int) -> _Step:
    """Look up a function that depends only on the variables `support`."""
    rows = [sum(1 << index for bit, index in enumerate(support) if row >> bit & 1) for row in range(1 << len(support))]
    step = _find_step(sum((table >> row & 1) << index for index, row in enumerate(rows)), len(support))
    operands = []
    for small_table in step.operands:
        operand = sum(1 << row for index, row in enumerate(rows) if small_table >> index & 1)
        for index in set(range(variable_count)).difference(support):
            operand |= operand << (1 << index)
        operands.append(operand)
    return step._replace(operands=tuple(operands))


def _list_disjoint_splits(table: int, support: list[int], variable_count: int) -> list[tuple[str, tuple[int, ...]]]:
    """Return ways to write `table` as one operation on functions of disjoint variables, for one partition."""
    full_table = get_full_table(variable_count)
    for selection in range(1, 1 << (len(support) - 1)):
        groups = [[index for bit, index in enumerate(support) if selection >> bit & 1 == side] for side in (0, 1)]
        for operator, target in (("and", table), ("or", table ^ full_table)):
            left, right = (_quantify_variables(target, group, variable_count) for group in groups)
            if left & right == target:
                operands = (left, right) if operator == "and" else (left ^ full_table, right ^ full_table)
                return [(operator, operands)]
        left = table
        for index in groups[0]:
            left, _ = _get_cofactors(left, index, variable_count)
        right = table ^ left
        if _quantify_variables(right, groups[1], variable_count) == right:
            return [("xor", (left, right)), ("xor", (left ^ full_table, right ^ full_table))]
    return []


def _list_expansions(table: int, support: list[int], variable_count: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield the Davio expansions in each variable, or for many variables only in the first."""
    for index in support if len(support) <= MAX_TABULATED_VARIABLES + 1 else support[:1]:
        negative_cofactor, positive_cofactor = _get_cofactors(table, index, variable_count)
        yield "xor", (negative_cofactor, table ^ negative_cofactor)
        yield "xor", (positive_cofactor, table ^ positive_cofactor)


def _get_cofactors(table: int, index: int, variable_count: int) -> tuple[int, int]:
    """Return `table` with variable `index` fixed to 0, and to 1."""
    variable = get_variable_tables(variable_count)[index]
    negative_cofactor = table & ~variable
    positive_cofactor = table & variable
    return negative_cofactor | negative_cofactor << (1 << index), positive_cofactor | positive_cofactor >> (1 << index)


def _quantify_variables(table: int, indices: list[int], variable_count: int) -> int:
    """Return the function that is 1 wherever `table` is 1 for some values of the variables `indices`."""
    for index in indices:
        negative_cofactor, positive_cofactor = _get_cofactors(table, index, variable_count)
        table = negative_cofactor | positive_cofactor
    return table


@cache
def _tabulate_steps(variable_count: int) -> NDArray[np.int32]:
    """Enumerate formulas by length. Row t of the result has table t's length, operator index and two operands."""
    full_table = get_full_table(variable_count)
    steps = np.zeros((full_table + 1, 4), np.int32)
    lengths = np.full(full_table + 1, _UNKNOWN_LENGTH, np.int8)
    levels = [np.array(get_variable_tables(variable_count), np.intp)]
    lengths[levels[0]] = 0
    for length in range(1, _MAX_TABULATED_LENGTH + 1):
        batches = [(_OPERATORS.index("not"), levels[-1], levels[-1], levels[-1] ^ full_table)]
        for left_length in range((length + 1) // 2):
            left, right = np.broadcast_arrays(levels[left_length][:, None], levels[length - 1 - left_length])
            batches += [(index, left, right, function(left, right)) for index, function in enumerate(_BINARY_FUNCTIONS)]
        for operator_index, left, right, tables in batches:
            is_new = lengths[tables] == _UNKNOWN_LENGTH
            new_tables, first = np.unique(tables[is_new], return_index=True)
            lengths[new_tables] = length
            steps[new_tables, 1] = operator_index
            steps[new_tables, 2] = left[is_new][first]
            steps[new_tables, 3] = right[is_new][first]
        levels.append(np.flatnonzero(lengths == length))
    steps[:, 0] = lengths
    return steps
