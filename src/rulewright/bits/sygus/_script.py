"""Parsing parts of a task with Z3, which checks sorts and expands `define-fun`, `define-sort` and `let`."""

import re
from collections.abc import Sequence
from typing import Any, final

import z3

from rulewright.bits.formulas import MAX_WIDTH
from rulewright.bits.sygus._sexpressions import Command, SExpression, format_sexpression
from rulewright.bits.sygus._task import BOOLEAN, Signature, Sort, format_sort
from rulewright.errors import InputError, quote_truncated

type Z3Expression = Any  # A `z3.ExprRef`; Z3 has no type annotations.

_PARSER_ERROR = re.compile(r'line (\d+) column \d+: (.*?)(?:"\)|\n)')
_MAX_MESSAGE_LENGTH = 200


@final
class Script:
    """A Z3 context, and the commands `definitions` that precede everything that is parsed in it."""

    def __init__(self, definitions: Sequence[Command]) -> None:
        self.context = z3.Context()  # A context must not be shared between threads.
        self._definitions = _format_commands(definitions)

    def parse_assertions(self, commands: Sequence[Command]) -> list[Z3Expression]:
        """Return the formulas that `commands` assert. An error names the line of the command that causes it."""
        lines = [*self._definitions, *_format_commands(commands)]
        try:
            return list(z3.parse_smt2_string("\n".join(text for _, text in lines), ctx=self.context))
        except z3.Z3Exception as error:
            message = error.value.decode(errors="replace") if isinstance(error.value, bytes) else str(error.value)
            match = _PARSER_ERROR.search(message)
            if match is None:
                raise InputError(message[:_MAX_MESSAGE_LENGTH]) from None
            line, _ = lines[min(int(match[1]), len(lines)) - 1]
            raise InputError(match[2][:_MAX_MESSAGE_LENGTH], line=line) from None

    def resolve_sort(self, sort: SExpression) -> Sort:
        (equation,) = self.parse_assertions(
            [Command(0, ["declare-const", "|a value|", sort]), Command(0, ["assert", ["=", "|a value|", "|a value|"]])]
        )
        value = equation.arg(0)
        if z3.is_bool(value) or (z3.is_bv(value) and value.size() <= MAX_WIDTH):
            return get_sort(value)
        sort_text = quote_truncated(format_sexpression(sort))
        raise InputError(f"sorts must be Bool or bit vectors of at most {MAX_WIDTH} bits, got {sort_text}")

    def parse_body(self, signature: Signature, body: SExpression) -> tuple[Z3Expression, list[Z3Expression]]:
        """Return the value of a function with `body`, and the constant that stands for each parameter in it."""
        arguments = [f"|argument {index}|" for index in range(len(signature.parameters))]
        sorts = list(signature.parameters.values())
        call: SExpression = ["|a function|", *arguments] if arguments else "|a function|"
        commands = [
            Command(0, ["declare-const", name, format_sort(sort)]) for name, sort in zip(arguments, sorts, strict=True)
        ]
        commands.append(make_definition(signature._replace(name="|a function|"), body))
        (equation,) = self.parse_assertions([*commands, Command(0, ["assert", ["=", call, call]])])
        return equation.arg(0), [self.make_variable(name, sort) for name, sort in zip(arguments, sorts, strict=True)]

    def make_sort(self, sort: Sort) -> Any:
        return z3.BoolSort(self.context) if sort == BOOLEAN else z3.BitVecSort(sort, self.context)

    def make_variable(self, symbol: str, sort: Sort) -> Z3Expression:
        return z3.Const(symbol.strip("|"), self.make_sort(sort))

    def make_value(self, value: int, sort: Sort) -> Z3Expression:
        return z3.BoolVal(bool(value & 1), self.context) if sort == BOOLEAN else z3.BitVecVal(value, sort, self.context)

    def solve_formulas(
        self, formulas: Sequence[Z3Expression], timeout_seconds: float, work_limit: int = 0
    ) -> tuple[Any, Any]:
        """Return `z3.sat` and a model, or `z3.unsat` or `z3.unknown` and None. `work_limit` is Z3's `rlimit`, or 0."""
        solver = z3.Solver(ctx=self.context)
        solver.set(timeout=int(min(max(timeout_seconds * 1000, 1), 2**31)), rlimit=work_limit)
        solver.add(formulas)
        result = solver.check()
        if result == z3.unknown and solver.reason_unknown() == "interrupted from keyboard":
            raise KeyboardInterrupt
        return result, solver.model() if result == z3.sat else None


def make_definition(signature: Signature, body: SExpression) -> Command:
    parameters: SExpression = [[name, format_sort(sort)] for name, sort in signature.parameters.items()]
    return Command(0, ["define-fun", signature.name, parameters, format_sort(signature.sort), body])


def make_declaration(signature: Signature, line: int = 0) -> Command:
    sorts: SExpression = [format_sort(sort) for sort in signature.parameters.values()]
    return Command(line, ["declare-fun", signature.name, sorts, format_sort(signature.sort)])


def get_sort(expression: Z3Expression) -> Sort:
    return int(expression.size()) if z3.is_bv(expression) else BOOLEAN


def get_value(expression: Z3Expression) -> int | None:
    """Return the value of a literal, or None for another expression."""
    if z3.is_bv_value(expression):
        return int(expression.as_long())
    return 1 if z3.is_true(expression) else 0 if z3.is_false(expression) else None


def evaluate_in_model(model: Any, expression: Z3Expression) -> int:
    return get_value(model.eval(expression, model_completion=True)) or 0


def _format_commands(commands: Sequence[Command]) -> list[tuple[int, str]]:
    """Print each command on one line, so that Z3's line numbers identify commands."""
    return [(line, format_sexpression(elements).replace("\n", " ")) for line, elements in commands]
