"""The base class of the Python and C printers.

The integers of both languages may be wider than the formula's, so values must be masked. A mask is inserted only where
the high bits would affect the result.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, override

from rulewright.bits.formulas._definitions import (
    LOOP_INPUT_NAMES,
    OPERAND_NAMES,
    STATE_NAMES,
    expand_definitions,
    parse_loop,
)
from rulewright.bits.formulas._operations import OPERATIONS, Loop, Operation
from rulewright.bits.formulas._simplify import fold_constants
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas.printers._infix import (
    Binding,
    Fragment,
    InfixPrinter,
    format_arguments,
    format_with_symbol,
)

# The indices of the operands whose high bits can't affect the result's low bits, so that they need no mask.
_UNMASKED_OPERANDS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("add", "sub", "neg", "mul", "and", "or", "xor", "not"), (0, 1)),
    "shl": (0,),
    "if": (1, 2),
}
_OVERFLOWING_OPERATORS = ("add", "sub", "neg", "mul", "not", "shl")
_BOOLEAN = "boolean"  # The `Fragment.operator` of a comparison that has not been converted to an integer.
_CALL_TEMPLATE = re.compile(r"[\w.{}]+\(.*\)")


class LoopSource(NamedTuple):
    """The printed parts of a `Loop`. `temporaries` are assigned in each iteration, before `next_values`."""

    state_names: list[str]
    initial_values: list[str]
    condition: str
    temporaries: list[Binding]
    next_values: list[str]


class SourcePrinter(InfixPrinter):
    """Prints terms in a programming language, with a helper function for each loop."""

    _division_symbol: str
    _template_fields: dict[str, object]  # The values of the placeholders in `Operation`'s templates.

    def __init__(self, width: int, is_flat: bool = False) -> None:
        super().__init__(width, is_flat)
        self._called_loops: dict[str, None] = {}  # An ordered set of the operators that need a helper function.

    @abstractmethod
    def _get_template(self, operation: Operation) -> str | None: ...

    @abstractmethod
    def _format_conditional(self, condition: Fragment, if_true: Fragment, if_false: Fragment) -> str: ...

    @abstractmethod
    def _cast_to_integer(self, boolean_expression: str) -> str: ...

    @override
    def _lower_term(self, term: Term) -> Term:
        def is_supported(operation: Operation) -> bool:
            return bool(operation.symbol or self._get_template(operation))

        return fold_constants(expand_definitions(term, self._width, is_supported), self._width)

    @override
    def _count_operand_uses(self, term: Term, operand_index: int) -> int:
        template = self._select_template(term) or ""
        placeholder = "{" + OPERAND_NAMES[operand_index] + "}"
        return max(template.count(placeholder), 1)

    @override
    def _normalize_value(self, fragment: Fragment) -> Fragment:
        if fragment.operator == _BOOLEAN:
            return Fragment(self._cast_to_integer(fragment.text))
        if fragment.may_overflow:
            return Fragment(f"{fragment.as_operand()} & {self._template_fields['ones']}", "and")
        return fragment

    @override
    def _format_operation(self, term: Term, operands: list[Fragment]) -> Fragment:
        operator = term.operator
        operation = OPERATIONS[operator]
        operands = [self._prepare_operand(operator, index, operand) for index, operand in enumerate(operands)]
        may_overflow = _may_overflow(operation, operands)
        if operator == "if":
            return Fragment(self._format_conditional(*operands), operator, may_overflow)
        if template := self._select_template(term):
            return self._fill_template(template, operator, operands)._replace(may_overflow=may_overflow)
        if isinstance(operation.definition, Loop):
            return Fragment(self._format_loop_call(operator, operands))
        assert operation.symbol
        symbol = self._division_symbol if operator == "div" else operation.symbol
        text = format_with_symbol(operator, symbol, operands)
        return Fragment(text, _BOOLEAN if operation.family == "comparisons" else operator, may_overflow)

    def _prepare_operand(self, operator: str, index: int, operand: Fragment) -> Fragment:
        """Mask or cast `operand`, unless `operator` can use it as it is."""
        if operand.operator == _BOOLEAN:
            is_usable = operator == "if" and index == 0
        else:
            is_usable = index in _UNMASKED_OPERANDS.get(operator, ())
        return operand if is_usable else self._normalize_value(operand)

    def _select_template(self, term: Term) -> str | None:
        """Return the operation's template, or None if a constant shift or divisor makes the bare operator safe."""
        operation = OPERATIONS[term.operator]
        right = term.operands[-1]
        if operation.symbol and right.is_constant:
            is_safe = right.value < self._width if operation.family == "shifts" else right.value != 0
            if is_safe:
                return None
        return self._get_template(operation)

    def _fill_template(self, template: str, operator: str, operands: list[Fragment]) -> Fragment:
        is_call = _CALL_TEMPLATE.fullmatch(template) is not None
        # Arguments need no parentheses, except in `abs({a} - {b})`, where they are operands of the subtraction.
        if is_call and operator != "distance":
            operand_texts = [operand.text for operand in operands]
        else:
            operand_texts = [operand.as_operand() for operand in operands]
        text = template.format_map(self._template_fields | dict(zip(OPERAND_NAMES, operand_texts, strict=False)))
        # Any other template is parenthesized like a conditional, which has the lowest precedence.
        return Fragment(text) if is_call else Fragment(text, "if")

    def _format_loop_call(self, operator: str, operands: list[Fragment]) -> str:
        self._called_loops[operator] = None
        return f"{operator}{self._width}({format_arguments(operands)})"

    def _format_loop(self, operator: str) -> LoopSource:
        loop = parse_loop(operator, self._width)
        state_names = list(STATE_NAMES[: len(loop.initial)])
        temporaries = []
        next_values = []
        for state_name, term in zip(state_names, loop.update, strict=True):
            bindings, next_value = self._format_term(term, LOOP_INPUT_NAMES, prefix=f"t{state_name}")
            temporaries += bindings
            next_values.append(next_value)
        # No loop's initial values or condition need temporaries.
        initial_values = [self._format_term(term, LOOP_INPUT_NAMES)[1] for term in loop.initial]
        _, condition = self._format_term(loop.condition, LOOP_INPUT_NAMES)
        return LoopSource(state_names, initial_values, condition, temporaries, next_values)


def _may_overflow(operation: Operation, operands: list[Fragment]) -> bool:
    if operation.name in _OVERFLOWING_OPERATORS or operation.family == "wide":
        return True
    if operation.name == "and":
        return all(operand.may_overflow for operand in operands)
    return any(operand.may_overflow for operand in operands)


def indent_lines(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
