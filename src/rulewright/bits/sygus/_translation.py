"""Translating Z3's expressions into terms on words of one width."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations
from typing import final

import z3

from rulewright.bits.formulas import OPERATIONS, Term, extend_sign, make_constant, make_mask, rotate_field
from rulewright.bits.sygus._script import Z3Expression, get_sort, get_value
from rulewright.errors import InputError, quote_truncated

_OPERATORS = {
    **{operation.smt_template: name for name, operation in OPERATIONS.items() if operation.smt_template},
    **{name: name for name in ("and", "or", "xor", "if")},
    "bvcomp": "eq",
}
_SWAPPED_COMPARISONS = {"bvugt": "bvult", "bvuge": "bvule", "bvsgt": "bvslt", "bvsge": "bvsle"}
_COMPLEMENTED_FUNCTIONS = {"bvnand": "bvand", "bvnor": "bvor", "bvxnor": "bvxor"}
_ROTATIONS = {"rotate_left": "rotl", "rotate_right": "rotr"}
_SIGNED_OPERATORS = ("sdiv", "srem", "sar", "slt", "sle")
_OVERFLOWING_OPERATORS = ("add", "sub", "neg", "mul", "not", "shl", "div", "sdiv", "srem", "sar")


class WordTooNarrowError(InputError):
    """An expression has a value with more bits than the word."""


@final
class Translator:
    """Translates expressions on Booleans and on bit vectors of at most `width` bits.

    Args:
        width: The number of bits in a word.
        translate_symbol: Returns the term for a use of a declared constant or function, or None if it is not allowed.
    """

    def __init__(self, width: int, translate_symbol: Callable[[Z3Expression], Term | None]) -> None:
        self._width = width
        self._translate_symbol = translate_symbol

    def translate_expression(self, root: Z3Expression) -> Term:
        """Return the term for `root`, or raise `InputError` if it uses something unsupported."""
        terms: dict[int, Term] = {}
        stack = [root]
        while stack:
            expression = stack.pop()
            if expression.get_id() in terms:
                continue
            if leaf := self._translate_leaf(expression):
                terms[expression.get_id()] = leaf
                continue
            children = expression.children()
            if pending := [child for child in children if child.get_id() not in terms]:
                stack += [expression, *pending]
            else:
                operands = [terms[child.get_id()] for child in children]
                sizes = [get_sort(child) for child in children]
                declaration = expression.decl()
                terms[expression.get_id()] = self._apply_function(
                    declaration.name(), declaration.params(), operands, sizes
                )
        return terms[root.get_id()]

    def _translate_leaf(self, expression: Z3Expression) -> Term | None:
        if not z3.is_app(expression) or not (z3.is_bv(expression) or z3.is_bool(expression)):
            raise InputError("a grammar must use only Booleans and bit vectors, and no quantifiers")
        if get_sort(expression) > self._width:
            raise WordTooNarrowError(
                f"a grammar's values must have at most {self._width} bits, got {get_sort(expression)}"
            )
        if (value := get_value(expression)) is not None:
            return self._make_constant(value)
        if expression.decl().kind() != z3.Z3_OP_UNINTERPRETED:
            return None
        if term := self._translate_symbol(expression):
            return term
        raise InputError(
            f"a grammar must use only the function's parameters, got {quote_truncated(expression.decl().name())}"
        )

    def _apply_function(self, name: str, indices: Sequence[int], operands: list[Term], sizes: list[int]) -> Term:
        """`indices` are those of an indexed function such as `(_ extract 7 0)`, and `sizes` are the operands' sorts."""
        first = operands[0]
        bits = sizes[0]
        name = name.removesuffix("_i")  # Z3's simplifier marks divisions whose divisor is nonzero.
        match name:
            case _ if name in _SWAPPED_COMPARISONS:
                return self._apply_function(_SWAPPED_COMPARISONS[name], indices, operands[::-1], sizes)
            case _ if name in _COMPLEMENTED_FUNCTIONS:
                positive = self._apply_function(_COMPLEMENTED_FUNCTIONS[name], indices, operands, sizes)
                return self._apply_operator("not", [positive], bits)
            case _ if name in _ROTATIONS:
                amount = self._make_constant(indices[0] % bits)
                return self._truncate_term(rotate_field(_ROTATIONS[name], first, amount, bits, self._width), bits)
            case "not" | "bvredor":
                return Term("eq" if name == "not" else "ne", first, self._make_constant(0))
            case "bvredand":
                return Term("eq", first, self._make_constant(make_mask(bits)))
            case "=>":
                return Term("le", *operands)
            case "distinct":
                return self._apply_operator("and", [Term("ne", *pair) for pair in combinations(operands, 2)], bits)
            case "bvsmod":
                return self._build_signed_modulo(first, operands[1], bits)
            case "zero_extend":
                return first
            case "sign_extend":
                return self._truncate_term(extend_sign(first, bits, self._width), bits + indices[0])
            case "extract":
                high, low = indices
                return self._truncate_term(
                    Term("shr", first, self._make_constant(low)) if low else first, high - low + 1
                )
            case "repeat":
                return self._apply_function("concat", (), operands * indices[0], sizes * indices[0])
            case "concat":
                for operand, size in zip(operands[1:], sizes[1:], strict=True):
                    first = Term("or", Term("shl", first, self._make_constant(size)), operand)
                return first
            case _ if name in _OPERATORS:
                return self._apply_operator(_OPERATORS[name], operands, bits)
        raise InputError(f"the function {quote_truncated(name)} is not supported in a grammar")

    def _apply_operator(self, operator: str, operands: list[Term], bits: int) -> Term:
        if operator in _SIGNED_OPERATORS:
            operands = [extend_sign(operand, bits, self._width) for operand in operands]
        if OPERATIONS[operator].arity == 2:
            term = reduce(lambda left, right: Term(operator, left, right), operands)
        else:
            term = Term(operator, *operands)
        return self._truncate_term(term, bits) if operator in _OVERFLOWING_OPERATORS else term

    def _build_signed_modulo(self, dividend: Term, divisor: Term, bits: int) -> Term:
        """The result has the sign of `divisor`, whereas a remainder has that of `dividend`."""
        remainder = self._apply_operator("srem", [dividend, divisor], bits)
        signs_differ = Term("shr", Term("xor", remainder, divisor), self._make_constant(bits - 1))
        adjusted = Term("if", signs_differ, self._apply_operator("add", [remainder, divisor], bits), remainder)
        return Term("if", remainder, adjusted, remainder)

    def _truncate_term(self, term: Term, bits: int) -> Term:
        return term if bits == self._width else Term("and", term, self._make_constant(make_mask(bits)))

    def _make_constant(self, value: int) -> Term:
        return make_constant(value, self._width)


def translate_body(body: Z3Expression, parameters: Sequence[Z3Expression], inputs: Sequence[Term], width: int) -> Term:
    """Translate a result of `Script.parse_body`, with the term in `inputs` for each of `parameters`."""
    terms = {parameter.get_id(): term for parameter, term in zip(parameters, inputs, strict=True)}
    return Translator(width, lambda symbol: terms.get(symbol.get_id())).translate_expression(body)
