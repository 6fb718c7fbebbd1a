"""The printer for the formula notation."""

from collections.abc import Sequence
from typing import final, override

from rulewright.bits.formulas._operations import OPERATIONS
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas.printers._infix import (
    Fragment,
    InfixPrinter,
    format_arguments,
    format_ternary,
    format_with_symbol,
)

_MAX_NEGATIVE_MAGNITUDE = 16  # Values this close below 2^width are printed as negative numbers.


@final
class NotationPrinter(InfixPrinter):
    """Prints terms in the notation that `parse_terms` reads."""

    def format_formula(self, term: Term, input_names: Sequence[str]) -> str:
        """Print `term` on one line, such as `t1 = a + b; t1 * t1`."""
        bindings, result = self._format_term(term, input_names)
        return "".join(f"{name} = {expression}; " for name, expression in bindings) + result

    @override
    def format_number(self, value: int) -> str:
        magnitude = (1 << self._width) - value
        if magnitude <= _MAX_NEGATIVE_MAGNITUDE < value:
            return f"-{magnitude}"
        return super().format_number(value)

    @override
    def _format_operation(self, term: Term, operands: list[Fragment]) -> Fragment:
        operator = term.operator
        if operator == "if":
            return Fragment(format_ternary(*operands), operator)
        symbol = OPERATIONS[operator].symbol
        if symbol is None:
            return Fragment(f"{operator}({format_arguments(operands)})")
        text = format_with_symbol(operator, symbol, operands)
        is_unary = len(operands) == 1
        return Fragment(text) if is_unary else Fragment(text, operator)
