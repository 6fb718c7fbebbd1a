"""Solving a SyGuS task by counterexample-guided inductive synthesis."""

from collections.abc import Generator, Iterator
from itertools import count
from typing import Literal, final

import numpy as np
import z3

from rulewright import native
from rulewright.bits._result import DEFAULT_TIMEOUT_SECONDS
from rulewright.bits.formulas import DEFAULT_INPUT_NAMES, Formula, Term, evaluate_term, make_variable
from rulewright.bits.search import DEFAULT_MEGABYTES, RowSet, SearchLimits, Solution, make_search_limits
from rulewright.bits.sygus._enumeration import Enumerator
from rulewright.bits.sygus._grammar import is_covered_by_search
from rulewright.bits.sygus._result import SygusSolution
from rulewright.bits.sygus._sample import InfeasibleError, Sample
from rulewright.bits.sygus._script import Script, evaluate_in_model, make_definition
from rulewright.bits.sygus._search import SearchStrategy
from rulewright.bits.sygus._sexpressions import SExpression, format_sexpression
from rulewright.bits.sygus._task import SygusTask
from rulewright.bits.sygus._templates import TemplateSolver
from rulewright.bits.sygus._translation import translate_body
from rulewright.bits.tables import Table
from rulewright.progress import Progress

# A strategy yields bodies, and None after each step of its work.
type _Strategy = Iterator[SExpression | None]

# Steps are counted rather than timed, so that results are reproducible. A round of the search is one step.
_STEP_GROWTH_FACTOR = 4
_INITIAL_BATCH_COUNT = 1.0
_INITIAL_TEMPLATE_COUNT = 0.1
_VERIFICATION_TIME_FRACTION = 0.25  # of the time limit, for each candidate


def solve_sygus(
    task: SygusTask, *, seconds: float = DEFAULT_TIMEOUT_SECONDS, megabytes: int = DEFAULT_MEGABYTES, seed: int = 0
) -> SygusSolution:
    """Search for a term of the task's grammar that satisfies all its constraints.

    Args:
        task: The result of `read_sygus`.
        seconds: The time limit, excluding compilation.
        megabytes: The memory limit.
        seed: The seed of the search.

    Returns:
        The result, which has a `definition` only if that was verified against every constraint.
    """
    return _Synthesis(task, make_search_limits(seconds, megabytes), seconds, seed).find_solution()


@final
class _Synthesis:
    def __init__(self, task: SygusTask, limits: SearchLimits, seconds: float, seed: int) -> None:
        self._task = task
        self._limits = limits
        self._seconds = seconds
        self._rng = np.random.default_rng(seed)
        self._script = Script(task.definitions)
        self._sample = Sample(task, self._script, np.random.default_rng(seed), limits.deadline)
        self._search_strategy = SearchStrategy(task, limits, self._rng)
        template_solver = TemplateSolver(task, self._script, self._sample, limits.deadline)
        self._templates = template_solver.propose_bodies() if task.allows_any_constant else iter(())
        self._table = task.table
        self._undecided_bodies: set[str] = set()

    def find_solution(self) -> SygusSolution:
        body = None
        is_infeasible = False
        is_interrupted = False
        try:
            with Progress("searching", max(1, round(self._seconds)), " s") as progress:
                body = self._find_body(progress)
        except InfeasibleError:
            is_infeasible = True
        except KeyboardInterrupt:
            is_interrupted = True
        return SygusSolution(
            definition=None if body is None else f"{self._task.definition_prefix} {format_sexpression(body)})",
            solution=self._build_solution(body, is_interrupted),
            is_logical=self._task.table is None,
            is_infeasible=is_infeasible,
        )

    def _find_body(self, progress: Progress) -> SExpression | None:
        """Restart the strategies whenever a counterexample has extended the sample."""
        while not self._limits.is_past_deadline():
            self._table = self._sample.build_table()
            for body in self._interleave_strategies():
                if body is not None:
                    result = self._verify_body(body)
                    if result == "valid":
                        return body
                    if result == "refuted":
                        break
                if self._limits.is_past_deadline():
                    return None
                progress.update(int(self._seconds + native.read_compile_free_clock() - self._limits.deadline))
            else:
                return None
        return None

    def _interleave_strategies(self) -> _Strategy:
        search = self._search_strategy.propose_bodies(self._table)
        step_counts: dict[_Strategy, float] = {search: 0, self._templates: _INITIAL_TEMPLATE_COUNT}
        is_searchable = self._search_strategy.grammar is not None and self._table is not None
        if not (is_searchable and is_covered_by_search(self._task) and self._sample.is_functional()):
            step_counts[self._start_enumeration()] = _INITIAL_BATCH_COUNT
        for round_index in count():
            for strategy, step_count in list(step_counts.items()):
                if (yield from _advance_strategy(strategy, max(1, step_count * _STEP_GROWTH_FACTOR**round_index))):
                    del step_counts[strategy]
            if not step_counts:
                return

    def _start_enumeration(self) -> _Strategy:
        calls, filter_term = self._sample.build_filter()
        return Enumerator(self._task, calls, filter_term, self._limits.memory_bytes // 2, self._rng).propose_bodies()

    def _verify_body(self, body: SExpression) -> Literal["valid", "refuted", "rejected"]:
        """Check the text of `body`. It is `refuted` if the sample now excludes it, and otherwise `rejected`."""
        task = self._task
        if task.table is not None:
            outputs = evaluate_term(self._translate_body(body), task.table.inputs, task.width)
            missed_rows = np.flatnonzero(outputs != task.table.outputs)
            if len(missed_rows) == 0:
                return "valid"
            self._sample.add_example(task.table, int(missed_rows[0]))
            return "refuted"
        text = format_sexpression(body)
        if text in self._undecided_bodies:
            return "rejected"
        (specification,) = self._script.parse_assertions([make_definition(task.signature, body), *task.specification])
        result, model = self._script.solve_formulas(
            [z3.Not(specification)], self._seconds * _VERIFICATION_TIME_FRACTION
        )
        if result == z3.unsat:
            return "valid"
        if result == z3.unknown:
            self._undecided_bodies.add(text)
            return "rejected"
        point = [evaluate_in_model(model, variable) for variable in self._sample.variables]
        return "refuted" if self._sample.add_counterexample(point, self._translate_body(body)) else "rejected"

    def _translate_body(self, body: SExpression) -> Term:
        expression, parameters = self._script.parse_body(self._task.signature, body)
        return translate_body(
            expression, parameters, list(map(make_variable, range(len(parameters)))), self._task.width
        )

    def _build_solution(self, body: SExpression | None, is_interrupted: bool) -> Solution:
        search = self._search_strategy.search
        closest_term = search.best_term if search else make_variable(0)
        input_count = len(self._task.signature.parameters)
        term = closest_term if body is None else self._translate_body(body)
        formula = Formula(term, self._task.width, DEFAULT_INPUT_NAMES[:input_count])
        # A specification that determines no output has no rows, so the formula's own value at 0 stands in.
        zeros = [0] * input_count
        table = self._table or Table.of([[*zeros, int(formula(*zeros))]], formula.width)
        rows = RowSet.from_table(table)
        match_mask = rows.compute_match_mask(term)
        is_validated = search is not None and len(search.training_mask) == len(rows)
        return Solution(
            status="none" if body is None else "found",
            missed_rows=np.flatnonzero(formula(*table.inputs) != table.outputs).tolist(),
            evidence_bits=rows.output_cost_bits[match_mask].sum() - formula.description_length,
            validation_row_count=int((match_mask & ~search.training_mask).sum()) if search and is_validated else 0,
            table=table,
            formula=formula,
            rivals=[],
            interrupted=is_interrupted,
        )


def _advance_strategy(strategy: _Strategy, step_count: float) -> Generator[SExpression | None, None, bool]:
    """Yield the items of `strategy` for `step_count` steps. Return whether it is exhausted."""
    for item in strategy:
        yield item
        step_count -= item is None
        if step_count <= 0:
            return False
    return True
