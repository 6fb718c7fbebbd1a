"""The printer for C."""

from collections.abc import Iterable, Sequence
from typing import final, override

from rulewright.bits.formulas._definitions import OPERAND_NAMES
from rulewright.bits.formulas._operations import OPERATIONS, Operation
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import make_mask
from rulewright.bits.formulas.printers._infix import Binding, Fragment, format_ternary
from rulewright.bits.formulas.printers._source import SourcePrinter, indent_lines


@final
class CPrinter(SourcePrinter):
    """Prints terms as C that has no undefined behaviour.

    Attributes:
        word_type: `uint32_t` or `uint64_t`. C would promote a narrower type to a signed `int`, which can overflow.
    """

    _division_symbol = "/"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.word_type = "uint32_t" if width <= 32 else "uint64_t"
        self._template_fields = {
            "w": width,
            "ones": self.format_number(make_mask(width)),
            "T": self.word_type,
            "WIDE": "uint64_t" if width <= 32 else "unsigned __int128",
        }

    def format_function(self, name: str, term: Term, input_names: Sequence[str]) -> str:
        """Print a function that computes `term`, to be passed to `format_program`."""
        bindings, result = self._format_term(term, input_names)
        return self._format_definition(name, input_names, [*self._format_declarations(bindings), f"return {result};"])

    def format_program(self, *functions: str) -> str:
        """Join `functions` into a source file, after the header and the helper functions that they need."""
        helpers = [self._format_loop_function(operator) for operator in list(self._called_loops)]
        return "\n\n".join(["#include <stdint.h>", *helpers, *functions]) + "\n"

    @override
    def format_number(self, value: int) -> str:
        suffix = "u" if self._width <= 32 else "ull"
        return super().format_number(value) + suffix

    @override
    def _normalize_value(self, fragment: Fragment) -> Fragment:
        if self._width in (32, 64):  # The word type itself wraps at the width.
            fragment = fragment._replace(may_overflow=False)
        return super()._normalize_value(fragment)

    @override
    def _get_template(self, operation: Operation) -> str | None:
        return operation.c_template

    @override
    def _format_conditional(self, condition: Fragment, if_true: Fragment, if_false: Fragment) -> str:
        return format_ternary(condition, if_true, if_false)

    @override
    def _cast_to_integer(self, boolean_expression: str) -> str:
        return f"({self.word_type})({boolean_expression})"

    def _format_loop_function(self, operator: str) -> str:
        loop = self._format_loop(operator)
        # Every next value is computed before any state variable is assigned.
        next_names = [f"next_{name}" for name in loop.state_names]
        loop_body = [
            *self._format_declarations(loop.temporaries),
            *self._format_declarations(zip(next_names, loop.next_values, strict=True)),
            " ".join(f"{name} = next_{name};" for name in loop.state_names),
        ]
        body = [
            *self._format_declarations(zip(loop.state_names, loop.initial_values, strict=True)),
            f"while ({loop.condition}) {{",
            *indent_lines(loop_body),
            "}",
            "return x;",
        ]
        parameters = OPERAND_NAMES[: OPERATIONS[operator].arity]
        return "static " + self._format_definition(f"{operator}{self._width}", parameters, body)

    def _format_declarations(self, bindings: Iterable[Binding]) -> list[str]:
        return [f"{self.word_type} {name} = {expression};" for name, expression in bindings]

    def _format_definition(self, name: str, parameters: Sequence[str], body: list[str]) -> str:
        typed_parameters = ", ".join(f"{self.word_type} {parameter}" for parameter in parameters)
        return "\n".join([f"{self.word_type} {name}({typed_parameters}) {{", *indent_lines(body), "}"])
