"""The strategy that enumerates bodies with unknown constants, and has Z3 solve for those."""

from collections.abc import Iterator, Sequence
from typing import final

import z3

from rulewright import native
from rulewright.bits.sygus._sample import Sample
from rulewright.bits.sygus._script import Script, evaluate_in_model
from rulewright.bits.sygus._sexpressions import SExpression, substitute_atoms
from rulewright.bits.sygus._task import CONSTANT_SYMBOL, Rule, Sort, SygusTask, format_value, get_hole_symbol

_MAX_TEMPLATE_SIZE = 12  # rules
_MAX_ATTEMPTS_PER_TEMPLATE = 70  # A counterexample may fix only one bit of a constant.
_SOLVER_WORK_LIMIT = 2_000_000  # Unlike a timeout, it skips the same templates on a busy machine.

type _Template = tuple[SExpression, tuple[Sort, ...]]  # The syntax, and the sort of each unknown in it.


@final
class TemplateSolver:
    """Fits templates to the active constraints of `sample`, which may grow between proposals."""

    def __init__(self, task: SygusTask, script: Script, sample: Sample, deadline: float) -> None:
        self._task = task
        self._script = script
        self._sample = sample
        self._deadline = deadline

    def propose_bodies(self) -> Iterator[SExpression | None]:
        """Yield bodies that satisfy the active constraints, and None after each template."""
        for size in range(1, _MAX_TEMPLATE_SIZE + 1):
            for template in self._list_templates(self._task.start_symbol, size, ()):
                for _ in range(_MAX_ATTEMPTS_PER_TEMPLATE if template[1] else 0):
                    constraint_count = len(self._sample.active_constraints)
                    if body := self._solve_template(*template):
                        yield body
                    if len(self._sample.active_constraints) == constraint_count:
                        break
                yield None

    def _list_templates(self, symbol: str, size: int, unknowns: tuple[Sort, ...]) -> Iterator[_Template]:
        """Yield the templates of `size` rules, with their unknowns appended to `unknowns`."""
        sort, rules = self._task.grammar[symbol]
        # An unknown subsumes the listed constants.
        has_unknown = any(rule.pattern is None for rule in rules)
        for rule in rules:
            if rule.pattern is None:
                if size == 1:
                    yield (
                        substitute_atoms(rule.syntax, {CONSTANT_SYMBOL: _get_unknown_symbol(len(unknowns))}),
                        (*unknowns, sort),
                    )
            elif not (has_unknown and rule.pattern.is_constant):
                for operands, all_unknowns in self._list_operands(list(rule.holes.values()), size - 1, unknowns):
                    if not (has_unknown and _is_constant(rule, operands)):
                        replacements = dict(zip(map(get_hole_symbol, rule.holes), operands, strict=True))
                        yield substitute_atoms(rule.syntax, replacements), all_unknowns

    def _list_operands(
        self, symbols: Sequence[str], size: int, unknowns: tuple[Sort, ...]
    ) -> Iterator[tuple[list[SExpression], tuple[Sort, ...]]]:
        if not symbols:
            if size == 0:
                yield [], unknowns
            return
        for first_size in range(size if len(symbols) == 1 else 1, size - len(symbols) + 2) if size else ():
            for first, next_unknowns in self._list_templates(symbols[0], first_size, unknowns):
                for others, all_unknowns in self._list_operands(symbols[1:], size - first_size, next_unknowns):
                    yield [first, *others], all_unknowns

    def _solve_template(self, syntax: SExpression, unknown_sorts: tuple[Sort, ...]) -> SExpression | None:
        signature = self._task.signature
        unknowns = {_get_unknown_symbol(index): sort for index, sort in enumerate(unknown_sorts)}
        body, constants = self._script.parse_body(
            signature._replace(parameters=signature.parameters | unknowns), syntax
        )
        parameters = constants[: len(signature.parameters)]
        body = z3.substitute(
            body, *((parameter, z3.Var(index, parameter.sort())) for index, parameter in enumerate(parameters))
        )
        formulas = [constraint.formula for constraint in self._sample.active_constraints]
        formula = z3.substitute_funs(z3.And(*formulas, self._script.context), (self._sample.function, body))
        _, model = self._script.solve_formulas(
            [formula], self._deadline - native.read_compile_free_clock(), _SOLVER_WORK_LIMIT
        )
        if model is None:
            return None
        values = (evaluate_in_model(model, constant) for constant in constants[len(parameters) :])
        return substitute_atoms(
            syntax, dict(zip(unknowns, map(format_value, values, unknown_sorts, strict=True), strict=True))
        )


def _get_unknown_symbol(index: int) -> str:
    return f"|unknown {index}|"


def _is_constant(rule: Rule, operands: list[SExpression]) -> bool:
    """Return whether `rule` is one operation whose operands are all unknowns."""
    is_simple = rule.pattern is not None and rule.pattern.depth == 2 and len(rule.pattern.operands) == len(operands)
    return is_simple and all(isinstance(operand, str) and operand.startswith("|unknown ") for operand in operands)
