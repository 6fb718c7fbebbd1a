"""The counterexample-guided loop of a search with an oracle.

The log has hundreds of thousands of rows, most of them alike. The search sees only a working set: the initial rows,
and for each refuted formula some counterexamples and the boundaries of the regions around them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import (
    Term,
    compute_constant_cost,
    compute_description_length,
    evaluate_term,
    make_constant,
    make_mask,
)
from rulewright.bits.search._grammar_presets import make_general_grammar
from rulewright.bits.search._oracle_boundaries import find_boundaries
from rulewright.bits.search._oracle_coverage import OracleCoverage
from rulewright.bits.search._oracle_log import UNDEFINED_ROW, QueryLog
from rulewright.bits.search._oracle_parts import solve_parts
from rulewright.bits.search._oracle_probes import sample_probes, select_probe_settings
from rulewright.bits.search._oracle_survey import Survey
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search._search import SearchLimits
from rulewright.bits.search._solution import AlternativeFormula, Solution
from rulewright.bits.search._solve import search_table
from rulewright.bits.search.strategies._piecewise import synthesize_piecewise
from rulewright.bits.tables import Table

type _RowIndices = NDArray[np.intp]

_RANDOM_COUNTEREXAMPLE_COUNT = 16
_MAX_REUSED_SUBTERMS = 64  # of a refuted formula, as candidates for the next search
_MAX_VARIED_DEPTH = 5
_MAX_PIECEWISE_ATTEMPTS = 32
_MAX_PIECEWISE_ROWS = 4096
_MIN_BRANCH_ACCURACY = 0.25
_SECOND_BRANCH_ROW_COUNT = 64
_MAX_ROUND_CONSTANT_BITS = 16

# The first searches stop early, since a rare branch is easier to find from counterexamples than by more work.
_SHORT_SEARCH_ROUND = 3
_ROUND_LIMITS = (_SHORT_SEARCH_ROUND, _SHORT_SEARCH_ROUND, _SHORT_SEARCH_ROUND + 1)


@final
class OracleSearch:
    """Alternates between searching for a formula and trying to refute it.

    Args:
        log: The oracle and its known outputs.
        survey: The completed survey of `log`.
        input_names: The variable name of each input.
        operation_names: The operations that the formula may use.
        limits: The limits of all searches together.
        rng: Seeds the queries and the search.
    """

    def __init__(
        self,
        log: QueryLog,
        survey: Survey,
        input_names: tuple[str, ...],
        operation_names: frozenset[str],
        limits: SearchLimits,
        rng: np.random.Generator,
    ) -> None:
        self._log = log
        self._survey = survey
        self._input_names = input_names
        self._operation_names = operation_names
        self._rng = rng
        self._limits = limits
        self._working_rows = np.arange(survey.initial_row_count)
        self._probed_terms: set[Term] = set()
        self._is_interrupted = False
        self._settings = select_probe_settings(log.seconds_per_query)

    def find_solution(self) -> Solution:
        """Search until a formula passes its probes, the deadline passes, or the user presses Ctrl-C."""
        hints = solve_parts(self._log, self._operation_names, self._limits, self._rng)
        piecewise_term = None
        round_limits = iter(_ROUND_LIMITS)
        while True:
            if piecewise_term is None or len(self._log.find_mismatches(piecewise_term)) > 0:
                piecewise_term = self._fit_piecewise(hints)
            # With a verified term at hand, the search only looks for a shorter one.
            max_round = _SHORT_SEARCH_ROUND if piecewise_term else next(round_limits, math.inf)
            initial_terms = [*hints, *_vary_constants(hints, self._log.width), *filter(None, [piecewise_term])]
            solution = self._search_rows(self._working_rows, initial_terms, max_round)
            term = solution.formula.term
            if solution.interrupted or self._verify_term(term, solution.rivals):
                return self._extend_solution(solution)
            if self._limits.is_past_deadline():
                if piecewise_term:
                    solution = replace(solution, formula=replace(solution.formula, term=piecewise_term))
                return self._extend_solution(solution)
            self._add_counterexamples(term)
            hints = term.list_subterms()[-_MAX_REUSED_SUBTERMS:]
            if not piecewise_term:
                hints += self._search_second_branch(hints)
            if self._is_interrupted:
                return self._extend_solution(replace(solution, interrupted=True))

    def _search_rows(self, rows: _RowIndices, initial_terms: list[Term], max_round: float) -> Solution:
        limits = replace(self._limits, max_round=max_round)
        table = self._make_table(rows)
        solution = search_table(
            table, self._operation_names, limits, self._rng, exact=True, initial_terms=initial_terms
        )
        self._is_interrupted = solution.interrupted
        return solution

    def _search_second_branch(self, terms: list[Term]) -> list[Term]:
        """If one of `terms` is right on many rows, return the subterms of a formula for the rows that it misses."""
        rows = RowSet.from_table(self._make_table(self._working_rows))
        accuracies = {term: rows.compute_match_mask(term).mean() for term in terms if term.operator != "if"}
        branch = max(accuracies, key=accuracies.__getitem__)
        mismatches = self._log.find_mismatches(branch)
        if accuracies[branch] < _MIN_BRANCH_ACCURACY or len(mismatches) == 0:
            return []
        sample = self._rng.permutation(mismatches)[:_SECOND_BRANCH_ROW_COUNT]
        return self._search_rows(sample, [], _SHORT_SEARCH_ROUND).formula.term.list_subterms()[-_MAX_REUSED_SUBTERMS:]

    def _fit_piecewise(self, hints: list[Term]) -> Term | None:
        """Return a piecewise term that passes its probes, or None."""
        width = self._log.width
        allows_term = make_general_grammar(width, self._log.input_count, self._operation_names).allows_term
        initial_rows = self._working_rows
        for _ in range(_MAX_PIECEWISE_ATTEMPTS):
            rows = RowSet.from_table(self._make_table(self._working_rows[-_MAX_PIECEWISE_ROWS:]))
            terms = filter(allows_term, synthesize_piecewise(rows, hints))
            term = min(terms, key=partial(compute_description_length, width=width), default=None)
            if term is not None and self._verify_term(term, []):
                return term
            if term is None or self._limits.is_past_deadline():
                break
            self._add_counterexamples(term)
        self._working_rows = initial_rows  # Counterexamples to overfitted terms would only slow the search.
        return None

    def _verify_term(self, term: Term, alternatives: list[AlternativeFormula]) -> bool:
        """Return whether `term` matches the log, after probing it and separating it from its `alternatives`."""
        log = self._log
        if len(log.find_mismatches(term)) > 0:
            return False
        if term not in self._probed_terms:
            log.query_rows(sample_probes(term, log.inputs[:, self._working_rows], log.width, self._settings, self._rng))
            self._probed_terms.add(term)
        distinguishing_inputs = np.array([alternative.inputs for alternative in alternatives], np.uint64)
        log.query_rows(distinguishing_inputs.reshape(-1, log.input_count).T)
        return len(log.find_mismatches(term)) == 0

    def _add_counterexamples(self, term: Term) -> None:
        counterexamples = self._select_counterexamples(self._log.find_mismatches(term))
        # A term that the survey refutes is cheaper to correct from the log than by further queries.
        if term in self._probed_terms:
            counterexamples = np.union1d(counterexamples, self._locate_mismatch_boundaries(term, counterexamples))
        self._working_rows = np.union1d(self._working_rows, counterexamples)

    def _select_counterexamples(self, mismatches: _RowIndices) -> _RowIndices:
        """Return the mismatches with the smallest and the largest value of each input, and then random ones."""
        inputs = self._log.inputs[:, mismatches]
        random_indices = self._rng.integers(len(mismatches), size=_RANDOM_COUNTEREXAMPLE_COUNT)
        return mismatches.take(np.concatenate([inputs.argmin(axis=1), inputs.argmax(axis=1), random_indices]))

    def _locate_mismatch_boundaries(self, term: Term, counterexamples: _RowIndices) -> _RowIndices:
        """Return the rows on both sides of the boundaries of the regions in which `term` is wrong."""
        log = self._log

        def detect_mismatches(inputs: NDArray[np.uint64]) -> NDArray[np.bool_]:
            rows = log.query_rows(inputs)
            return np.asarray((rows != UNDEFINED_ROW) & (evaluate_term(term, inputs, log.width) != log.outputs[rows]))

        origins = log.inputs[:, counterexamples[: self._settings.max_mismatch_origins]]
        rows = log.query_rows(find_boundaries(detect_mismatches, origins, log.width))
        return np.setdiff1d(rows, np.array([UNDEFINED_ROW], np.intp))

    def _extend_solution(self, solution: Solution) -> Solution:
        """Return `solution` with its status on the whole log.

        The search's own status estimates whether the working set determines the formula. The probes replace that
        estimate: they include both sides of each condition, and an input for each alternative.
        """
        log = self._log
        term = solution.formula.term
        is_probed = term in self._probed_terms
        coverage = self._survey.describe_coverage(self._settings.run_radius if is_probed else 0)
        missed_rows = log.find_mismatches(term)
        may_miss_cases = coverage.is_inconclusive or self._has_arbitrary_special_case(term, coverage)
        is_confirmed = is_probed and not may_miss_cases
        alternatives = [other for other in solution.rivals if len(log.find_mismatches(other.formula.term)) == 0]
        table = self._make_table(np.arange(len(log.outputs)))
        new_match_count = len(table) - len(solution.table) - (len(missed_rows) - len(solution.missed_rows))
        return replace(
            solution,
            status="none" if len(missed_rows) > 0 else "found" if is_confirmed else "undecided",
            missed_rows=missed_rows.tolist(),
            validation_row_count=solution.validation_row_count + new_match_count,
            table=table,
            rivals=[] if len(missed_rows) > 0 else alternatives,
            coverage=coverage,
            is_supported=is_confirmed,
            equally_short_formulas=(),
        )

    def _has_arbitrary_special_case(self, term: Term, coverage: OracleCoverage) -> bool:
        """Return whether `term` has a special case for an arbitrary value that was queried only by chance.

        That suggests many more such values, as there are for `a % 30011 == 5`.
        """
        width = self._log.width
        comparisons = [subterm.operands for subterm in term.list_subterms() if subterm.operator in ("eq", "ne")]
        return any(
            coverage.sweep_limit <= right.value <= make_mask(width) - (1 << coverage.significant_bits)
            and compute_constant_cost(right.value, width) > _MAX_ROUND_CONSTANT_BITS
            and not self._survey.is_user_input(left.value, right.value)
            for left, right in comparisons
            if left.is_input and right.is_constant
        )

    def _make_table(self, rows: _RowIndices) -> Table:
        log = self._log
        return Table.of(np.vstack([log.inputs[:, rows], log.outputs[rows]]).T, log.width, self._input_names)


def _vary_constants(terms: list[Term], width: int) -> Iterator[Term]:
    """Yield each shallow term with one constant changed by 1.

    A constant that is off by one can be wrong on only a few inputs, which range tests would otherwise just list.
    """
    for term in terms:
        if term.operands and term.depth <= _MAX_VARIED_DEPTH:
            constants = [subterm for subterm in term.list_subterms() if subterm.is_constant]
            for constant, offset in product(constants, (-1, 1)):
                yield term.replace_subterms({constant: make_constant(constant.value + offset, width)})
