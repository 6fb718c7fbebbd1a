"""Sketches: expression trees with unknown constants and undecided operators.

A sketch is a `Term` that may contain `HOLE`, for an unknown constant, and the wildcard operators below. Its variables
stand for arbitrary terms, which are supplied when it is solved.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import (
    Term,
    WordArray,
    get_routine_addresses,
    make_constant,
    make_variable,
    view_as_signed,
)
from rulewright.bits.search._row_set import RowSet
from rulewright.native import Kernel

HOLE = Term("hole")

# Wildcard operators
ANY_OPERATOR = "any_operator"
ANY_CONSTANT_OPERATOR = "any_constant_operator"  # for a right operand that is a hole
ADD_OR_XOR = "add_or_xor"


class _OperatorChoice(NamedTuple):
    name: str
    is_swapped: bool = False


# x - constant is omitted, since it equals x + (-constant).
_CONSTANT_OPERATOR_CHOICES = (
    _OperatorChoice("mul"),
    _OperatorChoice("add"),
    _OperatorChoice("xor"),
    _OperatorChoice("and"),
    _OperatorChoice("or"),
    _OperatorChoice("sub", is_swapped=True),
)
_WILDCARD_CHOICES = {
    ANY_OPERATOR: (*_CONSTANT_OPERATOR_CHOICES, _OperatorChoice("sub")),
    ANY_CONSTANT_OPERATOR: _CONSTANT_OPERATOR_CHOICES,
    ADD_OR_XOR: (_OperatorChoice("add"), _OperatorChoice("xor")),
}
_MAX_CHOICE_COUNT = max(map(len, _WILDCARD_CHOICES.values()))
_WORK_UNITS_PER_KERNEL_CALL = 8000

_solve_sketch = Kernel("rulewright.bits.search.strategies._lifting_kernels", "solve_sketch")


class _Instruction(NamedTuple):
    choices: tuple[_OperatorChoice, ...]
    left_register: int
    right_register: int


@cache
def list_sketches(operation_count: int, variable_count: int) -> list[Term]:
    """Return the sketches of this size that use every variable and have at least two holes, fewest holes first."""
    variables = set(map(make_variable, range(variable_count)))
    sketches = [
        tree
        for tree in _list_trees(operation_count, variable_count)
        if _count_holes(tree) >= 2 and variables.issubset(tree.list_subterms())
    ]
    return sorted(sketches, key=_count_holes)


@cache
def _list_trees(operation_count: int, variable_count: int) -> list[Term]:
    """Return all trees of wildcard operators. `ANY_OPERATOR` covers both operand orders, so only one is listed."""
    if operation_count == 0:
        return [make_variable(index) for index in range(variable_count)]
    trees = [Term(ANY_CONSTANT_OPERATOR, tree, HOLE) for tree in _list_trees(operation_count - 1, variable_count)]
    for right_size in range((operation_count + 1) // 2):
        left_size = operation_count - 1 - right_size
        left_trees = _list_trees(left_size, variable_count)
        right_trees = _list_trees(right_size, variable_count)
        if left_size == right_size:
            trees += [Term(ANY_OPERATOR, *pair) for pair in combinations_with_replacement(left_trees, 2)]
        else:
            trees += [Term(ANY_OPERATOR, *pair) for pair in product(left_trees, right_trees)]
    return trees


def _count_holes(tree: Term) -> int:
    return 1 if tree is HOLE else sum(map(_count_holes, tree.operands))


def _count_operations(tree: Term) -> int:
    return 1 + sum(map(_count_operations, tree.operands)) if tree.operands else 0


@final
class SketchSolver:
    """A sketch, translated to instructions for the `solve_sketch` kernel.

    The registers hold the results of the instructions, then the holes, then the variables.

    Args:
        sketch: A tree of binary operations.
        variable_terms: The term that each variable of `sketch` stands for.
    """

    def __init__(self, sketch: Term, variable_terms: Sequence[Term]) -> None:
        self._variable_terms = variable_terms
        self._first_hole_register = _count_operations(sketch)
        self._first_variable_register = self._first_hole_register + _count_holes(sketch)
        self._hole_count = 0
        self._instructions: list[_Instruction] = []
        self._emit_instructions(sketch)

    def generate_solutions(
        self,
        sample: RowSet,
        targets: WordArray,
        work_left: NDArray[np.int64],
        known_low_bits: int = 0,
        known_bit_count: int = 0,
    ) -> Iterator[Term]:
        """Yield one completed term for each combination of operators that can compute `targets`.

        Args:
            sample: The rows on which to evaluate the variables. Their number must be a multiple of 16.
            targets: Shape (rows,). The values that the sketch must produce.
            work_left: Shape (1,). The work budget, which is decreased in place.
            known_low_bits: The low `known_bit_count` bits of the first hole.
            known_bit_count: Result bit b may depend on the first hole's bits up to b + `known_bit_count`, as it does
                after a right shift by that amount.
        """
        width = sample.width
        register_count = self._first_variable_register + len(self._variable_terms)
        registers = np.zeros((register_count, len(sample)), targets.dtype)
        registers[self._first_variable_register :] = [sample.evaluate_term(term) for term in self._variable_terms]

        operand_registers = np.array([(left, right) for _, left, right in self._instructions])
        operator_choices = self._encode_operator_choices(width)
        choice_counts = np.array([len(instruction.choices) for instruction in self._instructions])

        initial_constants = np.zeros(self._hole_count, np.int64)
        initial_constants[0] = known_low_bits
        bit_offsets = np.zeros(self._hole_count, np.int64)
        bit_offsets[0] = known_bit_count
        constants = np.zeros(self._hole_count, np.int64)
        assignments = np.zeros(width + 1, np.int64)

        first_combination = 0
        work_left[0] -= _WORK_UNITS_PER_KERNEL_CALL
        while True:
            combination = _solve_sketch(
                operand_registers,
                operator_choices,
                choice_counts,
                view_as_signed(registers),
                view_as_signed(targets),
                initial_constants,
                bit_offsets,
                constants,
                assignments,
                work_left,
                first_combination,
                width,
            )
            if combination < 0:
                return
            yield self._build_term(combination, [make_constant(value, width) for value in constants.tolist()])
            first_combination = combination + 1
            work_left[0] -= _WORK_UNITS_PER_KERNEL_CALL
            if work_left[0] < 0:
                return

    def _emit_instructions(self, tree: Term) -> int:
        """Append the instructions of `tree` in post-order, and return the register that holds its value."""
        if tree is HOLE:
            self._hole_count += 1
            return self._first_hole_register + self._hole_count - 1
        if not tree.operands:
            return self._first_variable_register + tree.value
        left_register, right_register = map(self._emit_instructions, tree.operands)
        choices = _WILDCARD_CHOICES.get(tree.operator) or (_OperatorChoice(tree.operator),)
        self._instructions.append(_Instruction(choices, left_register, right_register))
        return len(self._instructions) - 1

    def _encode_operator_choices(self, width: int) -> NDArray[np.int64]:
        routine_addresses = get_routine_addresses(width)
        encoded = np.zeros((len(self._instructions), _MAX_CHOICE_COUNT, 2), np.int64)
        for index, instruction in enumerate(self._instructions):
            choices = [(routine_addresses[name], is_swapped) for name, is_swapped in instruction.choices]
            encoded[index, : len(choices)] = choices
        return encoded

    def _build_term(self, combination: int, constants: Sequence[Term]) -> Term:
        """Run the instructions symbolically, with the operators that `combination` selects."""
        registers = dict(enumerate([*constants, *self._variable_terms], start=self._first_hole_register))
        for index, instruction in enumerate(self._instructions):
            combination, choice_index = divmod(combination, len(instruction.choices))
            choice = instruction.choices[choice_index]
            left = registers[instruction.left_register]
            right = registers[instruction.right_register]
            registers[index] = Term(choice.name, right, left) if choice.is_swapped else Term(choice.name, left, right)
        return registers[len(self._instructions) - 1]
