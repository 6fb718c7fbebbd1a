"""The constraints of a task at concrete values of its variables."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, final

import numpy as np
import z3
from numpy.typing import NDArray

from rulewright import native
from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import MAX_WIDTH, MIN_WIDTH, Term, evaluate_term, make_constant, make_variable
from rulewright.bits.sygus._script import Script, Z3Expression, evaluate_in_model, get_value, make_declaration
from rulewright.bits.sygus._task import SygusTask
from rulewright.bits.sygus._translation import Translator
from rulewright.bits.tables import Table
from rulewright.errors import InputError

type Call = tuple[int, ...]  # The arguments of the function.

_INITIAL_POINT_COUNT = 64
_INITIAL_ACTIVE_COUNT = 14
_MAX_FURTHER_MODELS = 4  # If there are more, the specification is a relation, and rows are of little use.


class InfeasibleError(Exception):
    """No function satisfies the constraints."""


class GroundConstraint(NamedTuple):
    """A constraint without variables.

    Attributes:
        formula: The constraint, in which the function is uninterpreted.
        calls: The calls in it whose arguments are literals.
        term: The constraint on 64-bit words, whose input i is the result of call i. It is None if `formula` can't be
            translated, as when it has nested calls.
    """

    formula: Z3Expression
    calls: tuple[Call, ...]
    term: Term | None


@final
class Sample:
    """Ground constraints, starting with those at random points.

    Attributes:
        function: The declaration of the function.
        active_constraints: A few constraints, including each that has refuted a candidate.
    """

    def __init__(self, task: SygusTask, script: Script, rng: np.random.Generator, deadline: float) -> None:
        self._task = task
        self._script = script
        self._deadline = deadline
        signature = task.signature
        sorts = map(script.make_sort, [*signature.parameters.values(), signature.sort])
        self.function = z3.Function(signature.name.strip("|"), *sorts)
        self.variables = [script.make_variable(name, sort) for name, sort in task.variables.items()]
        self._constraints: dict[int, GroundConstraint] = {}  # By the formula's identifier.
        self._forced_outputs: dict[Call, int] = {}
        if task.table is None:
            (self._specification,) = script.parse_assertions([make_declaration(signature), *task.specification])
            width = max(MIN_WIDTH, *task.variables.values(), 0)
            points = (
                sample_mixed_inputs(rng, len(self.variables), _INITIAL_POINT_COUNT, width).T.tolist()
                if self.variables
                else [[]]
            )
            constraints = [constraint for point in points for constraint in self._instantiate_specification(point)]
        else:
            constraints = [
                self._make_example(task.table, row) for row in rng.permutation(len(task.table))[:_INITIAL_ACTIVE_COUNT]
            ]
        self.active_constraints = [constraint for constraint in constraints if constraint.calls][:_INITIAL_ACTIVE_COUNT]

    def add_example(self, table: Table, row: int) -> None:
        self.active_constraints.append(self._make_example(table, row))

    def add_counterexample(self, point: Sequence[int], term: Term) -> bool:
        """Activate a constraint at `point` that `term` violates. Return whether it is one that terms can express."""
        constraints = self._instantiate_specification(point)
        for constraint in constraints:
            if constraint.term is not None:
                inputs = np.array(constraint.calls, np.uint64).reshape(-1, len(self._task.signature.parameters)).T
                outputs = evaluate_term(term, inputs, self._task.width)
                if not evaluate_term(constraint.term, outputs[:, None], MAX_WIDTH)[0]:
                    self.active_constraints.append(constraint)
                    return True
        self.active_constraints += [constraint for constraint in constraints if constraint.term is None]
        return False

    def build_filter(self) -> tuple[NDArray[np.uint64], Term]:
        """Return the active calls, of shape (parameters, calls), and a term on their results that checks them."""
        lanes: dict[Call, int] = {}
        terms = [make_constant(1, MAX_WIDTH)]
        for _, calls, term in self.active_constraints:
            renaming = {
                make_variable(index): make_variable(lanes.setdefault(call, len(lanes)))
                for index, call in enumerate(calls)
            }
            if term is not None:
                terms.append(term.replace_subterms(renaming))
        inputs = np.array(list(lanes), np.uint64).reshape(-1, len(self._task.signature.parameters)).T
        return inputs, reduce(lambda left, right: Term("and", left, right), terms)

    def build_table(self) -> Table | None:
        """Return the calls whose results the constraints determine, or None if there are none.

        Raises:
            InfeasibleError: The constraints contradict each other.
        """
        if self._task.table is not None:
            return self._task.table
        constraints = self._constraints.values()
        formulas = [constraint.formula for constraint in constraints]
        calls = {
            call: self._make_call(call)
            for constraint in constraints
            for call in constraint.calls
            if call not in self._forced_outputs
        }
        result, model = self._script.solve_formulas(formulas, self._deadline - native.read_compile_free_clock())
        if result == z3.unsat:
            raise InfeasibleError
        outputs = (
            {call: evaluate_in_model(model, expression) for call, expression in calls.items()}
            if model is not None
            else {}
        )
        # Each further model differs in some results, which therefore are not determined.
        for _ in range(_MAX_FURTHER_MODELS):
            if not outputs or result != z3.sat:
                break
            sort = self._task.signature.sort
            differs = z3.Or([calls[call] != self._script.make_value(value, sort) for call, value in outputs.items()])
            result, model = self._script.solve_formulas(
                [*formulas, differs], self._deadline - native.read_compile_free_clock()
            )
            if result == z3.sat:
                outputs = {
                    call: value for call, value in outputs.items() if evaluate_in_model(model, calls[call]) == value
                }
        if result == z3.unsat:
            self._forced_outputs |= outputs
        rows = [[*call, output] for call, output in self._forced_outputs.items()]
        return Table.of(rows, self._task.width) if rows else None

    def is_functional(self) -> bool:
        """Return whether the rows of `build_table` express all active constraints."""
        return self._task.table is not None or all(
            constraint.term is not None and all(call in self._forced_outputs for call in constraint.calls)
            for constraint in self.active_constraints
        )

    def _instantiate_specification(self, point: Sequence[int]) -> list[GroundConstraint]:
        values = map(self._script.make_value, point, self._task.variables.values(), strict=True)
        formula = z3.simplify(z3.substitute(self._specification, *zip(self.variables, values, strict=True)))
        conjuncts = formula.children() if z3.is_and(formula) else [formula]
        for conjunct in conjuncts:
            if conjunct.get_id() not in self._constraints:
                self._constraints[conjunct.get_id()] = self._translate_constraint(conjunct)
        return [self._constraints[conjunct.get_id()] for conjunct in conjuncts]

    def _make_example(self, table: Table, row: int) -> GroundConstraint:
        output = self._script.make_value(int(table.outputs[row]), self._task.signature.sort)
        return self._translate_constraint(self._make_call(table.inputs[:, row].tolist()) == output)

    def _make_call(self, arguments: Sequence[int]) -> Z3Expression:
        return self.function(
            *map(self._script.make_value, arguments, self._task.signature.parameters.values(), strict=True)
        )

    def _translate_constraint(self, formula: Z3Expression) -> GroundConstraint:
        calls: dict[Call, int] = {}

        def translate_call(call: Z3Expression) -> Term | None:
            arguments = tuple(value for value in map(get_value, call.children()) if value is not None)
            if len(arguments) == len(self._task.signature.parameters):
                return make_variable(calls.setdefault(arguments, len(calls)))
            return None

        try:
            term = Translator(MAX_WIDTH, translate_call).translate_expression(formula)
        except InputError:
            term = None
        return GroundConstraint(formula, tuple(calls), term)
