"""The printer for Python."""

from collections.abc import Sequence
from typing import final, override

from rulewright.bits.formulas._definitions import OPERAND_NAMES
from rulewright.bits.formulas._operations import OPERATIONS, Operation, compute_max_iterations
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import make_mask
from rulewright.bits.formulas.printers._infix import Binding, Fragment, format_arguments
from rulewright.bits.formulas.printers._source import SourcePrinter, indent_lines


@final
class PythonPrinter(SourcePrinter):
    """Prints terms as Python.

    Args:
        width: The number of bits in a word.
        is_self_contained: Whether to inline loops and imports, so that an expression needs no other statement.
        is_flat: See `InfixPrinter`.
    """

    _division_symbol = "//"

    def __init__(self, width: int, is_self_contained: bool = False, is_flat: bool = False) -> None:
        super().__init__(width, is_flat)
        self._is_self_contained = is_self_contained
        self._template_fields = {
            "w": width,
            "ones": hex(make_mask(width)),
            "math": "__import__('math')" if is_self_contained else "math",
        }

    def format_expression(self, term: Term, input_names: Sequence[str]) -> str:
        """Print `term` as a single expression."""
        bindings, result = self._format_term(term, input_names)
        return _format_inline_bindings(bindings, result)

    def format_function(self, name: str, term: Term, input_names: Sequence[str]) -> str:
        """Print a function that computes `term`, to be passed to `format_program`."""
        bindings, result = self._format_term(term, input_names)
        return _format_definition(name, input_names, [*_format_assignments(bindings), f"return {result}"])

    def format_program(self, *functions: str) -> str:
        """Join `functions` into a module, after the imports and helper functions that they need."""
        imports = ["import math"] if any("math." in function for function in functions) else []
        helpers = [self._format_loop_function(operator) for operator in list(self._called_loops)]
        return "\n\n".join([*imports, *helpers, *functions]) + "\n"

    @override
    def _get_template(self, operation: Operation) -> str | None:
        return operation.python_template

    @override
    def _format_conditional(self, condition: Fragment, if_true: Fragment, if_false: Fragment) -> str:
        return f"{if_true.as_conditional_operand()} if {condition.as_conditional_operand()} else {if_false.text}"

    @override
    def _cast_to_integer(self, boolean_expression: str) -> str:
        return f"int({boolean_expression})"

    @override
    def _format_loop_call(self, operator: str, operands: list[Fragment]) -> str:
        if not self._is_self_contained:
            return super()._format_loop_call(operator, operands)
        # An expression can't contain `while`, so reduce a state tuple over the maximum number of iterations.
        loop = self._format_loop(operator)
        next_state = _format_inline_bindings(loop.temporaries, f"({', '.join(loop.next_values)})")
        reducer = f"lambda s, _: (lambda {', '.join(loop.state_names)}: {next_state} if {loop.condition} else s)(*s)"
        iterations = f"range({compute_max_iterations(self._width)})"
        initial_state = f"({', '.join(loop.initial_values)})"
        result = f"__import__('functools').reduce({reducer}, {iterations}, {initial_state})[0]"
        parameters = ", ".join(OPERAND_NAMES[: len(operands)])
        return f"(lambda {parameters}: {result})({format_arguments(operands)})"

    def _format_loop_function(self, operator: str) -> str:
        loop = self._format_loop(operator)
        state = ", ".join(loop.state_names)
        loop_body = [*_format_assignments(loop.temporaries), f"{state} = {', '.join(loop.next_values)}"]
        body = [
            f"{state} = {', '.join(loop.initial_values)}",
            f"while {loop.condition}:",
            *indent_lines(loop_body),
            "return x",
        ]
        return _format_definition(f"{operator}{self._width}", OPERAND_NAMES[: OPERATIONS[operator].arity], body)


def _format_definition(name: str, parameters: Sequence[str], body: list[str]) -> str:
    return "\n".join([f"def {name}({', '.join(parameters)}):", *indent_lines(body)])


def _format_assignments(bindings: list[Binding]) -> list[str]:
    return [f"{name} = {expression}" for name, expression in bindings]


def _format_inline_bindings(bindings: list[Binding], result: str) -> str:
    """Print `(t1 := …, t2 := …, result)[-1]`."""
    if not bindings:
        return result
    assignments = ", ".join(f"{name} := {expression}" for name, expression in bindings)
    return f"({assignments}, {result})[-1]"
