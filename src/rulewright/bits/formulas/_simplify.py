"""Constant folding and algebraic simplification. Every rewrite preserves a term's value on all inputs."""

import numpy as np

from rulewright.bits.formulas._definitions import expand_definitions
from rulewright.bits.formulas._evaluate import evaluate_term
from rulewright.bits.formulas._operations import ASSOCIATIVE_OPERATORS, OPERATIONS
from rulewright.bits.formulas._term import Term, make_constant
from rulewright.bits.formulas._words import make_mask

_OPERATORS_WITH_IDENTITY_ZERO = ("add", "sub", "or", "xor", "shl", "shr", "sar", "rotl", "rotr")
# The negation of each comparison, once its operands are swapped: not (a < b) is b <= a.
_NEGATED_COMPARISONS = {"eq": "ne", "ne": "eq", "lt": "le", "le": "lt", "slt": "sle", "sle": "slt"}
# The minimum and maximum that correspond to each ordering.
_EXTREMA = {"lt": ("min", "max"), "le": ("min", "max"), "slt": ("smin", "smax"), "sle": ("smin", "smax")}


def simplify_term(term: Term, width: int) -> Term:
    """Expand macros, fold constants and apply algebraic identities, in one bottom-up pass."""

    def simplify_subterm(subterm: Term, operands: tuple[Term, ...]) -> Term:
        return _simplify_root(subterm.with_operands(operands), width) if operands else subterm

    expanded = expand_definitions(term, width, lambda operation: not operation.is_macro)
    return expanded.rewrite_bottom_up(simplify_subterm)


def fold_constants(term: Term, width: int) -> Term:
    """Evaluate every operation whose operands are all constants, and change nothing else."""
    return term.rewrite_bottom_up(lambda subterm, operands: _fold_root(subterm.with_operands(operands), width))


def _fold_root(term: Term, width: int) -> Term:
    if term.operands and all(operand.is_constant for operand in term.operands):
        no_inputs = np.zeros((0, 1))
        return make_constant(evaluate_term(term, no_inputs, width)[0], width)
    return term


def _simplify_root(term: Term, width: int) -> Term:
    """Simplify the outermost operation of a term whose operands are already simplified."""
    term = _fold_root(term, width)
    operator = term.operator
    if operator == "if":
        return _simplify_conditional(term, width)
    if len(term.operands) != 2:
        return term

    left, right = term.operands
    if OPERATIONS[operator].is_commutative and _is_out_of_order(left, right):
        left, right = right, left

    if operator == "add":
        left_factor, left_coefficient = _split_coefficient(left)
        right_factor, right_coefficient = _split_coefficient(right)
        if left_factor is right_factor:  # x * m + x * n = x * (m + n)
            coefficient = make_constant(left_coefficient + right_coefficient, width)
            return _simplify_with_constant("mul", left_factor, coefficient, width)
        if right.operator == "neg":  # x + -y = x - y
            return Term("sub", left, *right.operands)
        if left.operator == "neg":  # -x + y = y - x
            return Term("sub", right, *left.operands)
    if operator == "sub":
        if left is make_constant(0, width):  # 0 - x = -x
            return Term("neg", right)
        if right.operator == "not":  # x - ~y = x + y + 1
            return Term("add", Term("add", left, *right.operands), make_constant(1, width))

    if right.is_constant:
        return _simplify_with_constant(operator, left, right, width)
    return Term(operator, left, right)


def _is_out_of_order(left: Term, right: Term) -> bool:
    """In the canonical order of commutative operands, a constant is last and two inputs are sorted by index."""
    return left.is_constant or (left.is_input and right.is_input and right.value < left.value)


def _split_coefficient(term: Term) -> tuple[Term, int]:
    """Return `(x, n)` such that `term` is `x * n`."""
    if term.operator == "mul" and term.operands[1].is_constant:
        return term.operands[0], term.operands[1].value
    return term, 1


def _simplify_with_constant(operator: str, left: Term, constant: Term, width: int) -> Term:
    """Simplify `left operator constant`."""
    value = constant.value
    mask = make_mask(width)
    # Identity elements.
    if value == 0 and operator in _OPERATORS_WITH_IDENTITY_ZERO:
        return left
    if (operator, value) in (("mul", 1), ("div", 1), ("and", mask)):
        return left
    # Absorbing elements.
    if (operator, value) in (("mul", 0), ("and", 0), ("or", mask)):
        return constant
    # Negative constants.
    if operator == "mul" and value == mask:
        return Term("neg", left)
    if operator == "xor" and value == mask:
        return Term("not", left)
    if operator == "add" and mask - value < 1 << (width // 2):
        return Term("sub", left, make_constant(-value, width))
    # Consecutive constants: (x + m) + n = x + (m + n).
    if operator in ASSOCIATIVE_OPERATORS and left.operator == operator and left.operands[1].is_constant:
        inner_operand, inner_constant = left.operands
        merged_constant = _fold_root(Term(operator, inner_constant, constant), width)
        return _simplify_with_constant(operator, inner_operand, merged_constant, width)
    return Term(operator, left, constant)


def _simplify_conditional(term: Term, width: int) -> Term:
    condition, if_true, if_false = term.operands
    if if_true is if_false:
        return if_true
    if condition.is_constant:
        return if_true if condition.value else if_false

    # A comparison already yields 1 or 0.
    if condition.operator in _NEGATED_COMPARISONS:
        false_value = make_constant(0, width)
        true_value = make_constant(1, width)
        if if_true is true_value and if_false is false_value:
            return condition
        if if_true is false_value and if_false is true_value:
            negation = Term(_NEGATED_COMPARISONS[condition.operator], *reversed(condition.operands))
            return _simplify_root(negation, width)

    # x < y ? x : y = min(x, y)
    if condition.operator in _EXTREMA and {if_true, if_false} == set(condition.operands):
        minimum, maximum = _EXTREMA[condition.operator]
        operator = minimum if if_true is condition.operands[0] else maximum
        return _simplify_root(Term(operator, if_true, if_false), width)
    return term
