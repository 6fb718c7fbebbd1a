"""The search loop: rounds with growing work budgets, in which several strategies propose candidate terms."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, final

import numpy as np

from rulewright import native
from rulewright.bits._result import compute_deadline
from rulewright.bits.formulas import Term, compute_description_length, simplify_term
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar
from rulewright.bits.search._row_set import RowMask, RowSet
from rulewright.bits.search.enumeration._enumerate import enumerate_terms
from rulewright.bits.search.strategies._branches import synthesize_branches
from rulewright.errors import InputError
from rulewright.progress import Progress

DEFAULT_MEGABYTES = 1500
_MIN_MEGABYTES = 300
_RESERVED_MEGABYTES = 200  # for the interpreter and libraries

# Rounds
_INITIAL_WORK_UNITS = 1 << 15
_WORK_GROWTH_FACTOR = 4
_LAST_GROWING_ROUND = 16
_FIRST_THREADED_ROUND = 2  # Earlier rounds are too short to benefit from threads.
_MAX_THREADS = 4
_POLL_INTERVAL_SECONDS = 0.05

# Candidates
_MAX_RETAINED_CANDIDATES = 150  # from one round to the next
_EXACT_MISMATCH_PENALTY_BITS = 1000
_MAX_DUPLICATE_WEIGHT = 3

# Validation
_MAX_TRAINING_ROWS = 800
_VALIDATION_FRACTION = 0.2
_MIN_ROWS_FOR_VALIDATION = 10
_MIN_ACCURACY_FOR_VALIDATION = 0.9
_MAX_COUNTEREXAMPLES = 8  # moved to the training rows at a time

# Convergence
_MAX_REFINEMENT_ROUND = 6
_LAST_ENUMERATION_ROUND = 1  # This round reaches the alternatives of a very short term.
_MIN_ACCURACY_WITH_EXCEPTIONS = 0.98
_IMMEDIATE_ACCEPT_BITS = 44
_BITS_PER_REFINEMENT_ROUND = 14
_MAX_CONSTANT_COST_BITS = 10
_MAX_SOLVED_BITS = 100  # A longer term that fits may only list the rows, so the fallback strategies still run.


@final
@dataclass(frozen=True)
class Strategy:
    """A source of candidate terms, and its schedule.

    Attributes:
        generate_terms: Returns candidates for the given training rows.
        first_round: The index of the first round in which it runs.
        work_divisor: It receives the round's work budget divided by this.
        is_fallback: Whether it runs only until a short term matches every training row.
        is_conclusive: Whether its terms are long but minimal, so that one which fits needs no further rounds.
    """

    generate_terms: Callable[[RowSet, Budget], Iterable[Term]]
    first_round: int
    work_divisor: int = 1
    is_fallback: bool = False
    is_conclusive: bool = False


@final
@dataclass(frozen=True)
class SearchLimits:
    """Limits on a whole search.

    Attributes:
        deadline: The time at which to stop, in seconds on `native.read_compile_free_clock`.
        memory_bytes: The memory that all threads together may use for large arrays.
        max_round: The index of the last round to run.
    """

    deadline: float
    memory_bytes: int
    max_round: float = math.inf

    def is_past_deadline(self) -> bool:
        return native.read_compile_free_clock() > self.deadline


def make_search_limits(seconds: float, megabytes: int) -> SearchLimits:
    """Validate a timeout and a memory limit.

    Args:
        seconds: The timeout, counted from now and excluding compilation.
        megabytes: The memory limit of the whole process, at least 300.

    Returns:
        The limits to pass to `Search.run`.
    """
    if megabytes < _MIN_MEGABYTES:
        raise InputError(f"the memory limit (megabytes) must be >= {_MIN_MEGABYTES}, got {megabytes}")
    return SearchLimits(deadline=compute_deadline(seconds), memory_bytes=(megabytes - _RESERVED_MEGABYTES) << 20)


class _Job(NamedTuple):
    generate_terms: Callable[[Budget], Iterable[Term]]
    budget: Budget
    is_conclusive: bool = False

    def collect_terms(self) -> list[Term]:
        return list(self.generate_terms(self.budget))


@final
class Search:
    """A counterexample-guided search for the term with the shortest description.

    Strategies see only the training rows. The other rows validate the best term, and become training rows if it
    misses them.

    Args:
        grammar: The allowed terms. It is enumerated in every round, and conditionals are built from its predicates.
        strategies: Further sources of candidates.
        rows: All rows of the table.
        exact: Whether a term must match every row. Otherwise a few rows may be treated as corrupt.
        rng: Splits the rows and seeds each job.
        min_round: The index of the first round after which a term may be accepted.
        compute_penalty: Returns the bits to add to the length of a term that matches every training row.
        max_enumerated_bits: Once a term of at most this length fits, only `grammar` is searched for alternatives.

    Attributes:
        best_term: The candidate with the lowest score so far.
        match_masks: For each retained candidate, the training rows that it matches.
        training_mask: Shape (rows,). The rows that strategies have seen.
        interrupted: Whether Ctrl-C ended the search.
        round_index: The index of the next round.
        is_finished: Whether `best_term` has been accepted.
    """

    def __init__(
        self,
        grammar: Grammar,
        strategies: Sequence[Strategy],
        rows: RowSet,
        exact: bool,
        rng: np.random.Generator,
        min_round: int = 0,
        compute_penalty: Callable[[Term], float] = lambda _: 0,
        max_enumerated_bits: float = 0,
    ) -> None:
        self._grammar = grammar
        self._strategies = strategies
        self._all_rows = rows
        self._exact = exact
        self._rng = rng
        self._min_round = min_round
        self._compute_penalty = compute_penalty
        self._max_enumerated_bits = max_enumerated_bits
        self.training_mask = _sample_training_mask(len(rows), rng)
        self._training_rows = rows[self.training_mask]
        self.match_masks: dict[Term, RowMask] = {}
        self._scores: dict[Term, float] = {}
        self._conclusive_term: Term | None = None
        self.interrupted = False
        self.round_index = 0
        self.is_finished = False
        self.best_term = grammar.leaves[0][0]
        self.add_candidates([self.best_term])

    def add_candidates(self, terms: Iterable[Term]) -> None:
        """Score each of `terms` that the grammar allows, and update `best_term`.

        The score is the term's description length, plus the bits needed to list the rows that it misses.
        """
        rows = self._training_rows
        penalty_bits = _EXACT_MISMATCH_PENALTY_BITS if self._exact else 0
        row_weights = rows.duplicate_counts.clip(max=_MAX_DUPLICATE_WEIGHT)
        mismatch_costs = (rows.output_cost_bits + rows.row_index_cost_bits + penalty_bits) * row_weights
        for term in terms:
            if self._grammar.simplify_terms:
                term = simplify_term(term, rows.width)
            if term in self.match_masks or not self._grammar.allows_term(term):
                continue
            match_mask = rows.compute_match_mask(term)
            self.match_masks[term] = match_mask
            self._scores[term] = compute_description_length(term, rows.width) + mismatch_costs[~match_mask].sum()
            if match_mask.all():
                self._scores[term] += self._compute_penalty(term)
            if self._scores[term] < self._scores.get(self.best_term, np.inf):
                self.best_term = term

    def run(self, limits: SearchLimits) -> None:
        """Run rounds until the search converges, `limits.deadline` passes, or the user presses Ctrl-C."""
        run_searches([self], limits)

    def advance_round(self, limits: SearchLimits, update_progress: Callable[[], None]) -> None:
        """Run one round, and update `round_index` and `is_finished`."""
        self._run_round(self.round_index, limits, update_progress)
        if self._add_counterexamples():
            self.round_index = max(self.round_index, 1)  # The round is repeated on the larger training set.
        else:
            self.is_finished = self._has_converged(self.round_index)
            self.round_index += 1

    def _run_round(self, round_index: int, limits: SearchLimits, update_progress: Callable[[], None]) -> None:
        retained_terms = sorted(self.match_masks, key=self._scores.__getitem__)[:_MAX_RETAINED_CANDIDATES]
        self.match_masks = {term: self.match_masks[term] for term in retained_terms}

        thread_count = min(native.get_cpu_count(), _MAX_THREADS)
        work_units = _INITIAL_WORK_UNITS * _WORK_GROWTH_FACTOR ** min(round_index, _LAST_GROWING_ROUND)
        budget = Budget(work_units, limits.memory_bytes // thread_count, self._rng)
        jobs = self._create_jobs(round_index, budget)

        if round_index < _FIRST_THREADED_ROUND:
            for job in jobs:
                self.add_candidates(job.generate_terms(job.budget))
                if self._has_converged(round_index) or self._is_enumeration_sufficient():
                    break
            return

        # Results are collected in submission order, so thread timing does not affect the answer.
        futures: list[Future[list[Term]]] = []
        try:
            futures.extend(native.get_thread_pool().submit(job.collect_terms) for job in jobs)
            for job, future in zip(jobs, futures, strict=True):
                while not wait([future], _POLL_INTERVAL_SECONDS).done:
                    update_progress()
                    if limits.is_past_deadline():
                        budget.cancel_jobs()
                previous_term = self.best_term
                self.add_candidates(future.result())
                if job.is_conclusive and self.best_term is not previous_term:
                    self._conclusive_term = self.best_term
                if self._has_converged(round_index):
                    break
        finally:
            budget.cancel_jobs()
            wait([future for future in futures if not future.cancel()])

    def _create_jobs(self, round_index: int, budget: Budget) -> list[_Job]:
        """Return the jobs of one round, each with its own random generator."""
        rows = self._training_rows
        jobs = [_Job(partial(enumerate_terms, self._grammar, rows, include_partial_matches=True), budget)]
        if not self._is_enumeration_sufficient():
            jobs += self._create_strategy_jobs(round_index, budget)
        return [job._replace(budget=replace(job.budget, rng=self._rng.spawn(1)[0])) for job in jobs]

    def _create_strategy_jobs(self, round_index: int, budget: Budget) -> list[_Job]:
        rows = self._training_rows
        is_solved = self._scores[self.best_term] < _MAX_SOLVED_BITS and self.compute_best_accuracy() == 1
        jobs = [
            _Job(
                partial(strategy.generate_terms, rows),
                budget.divide_work(strategy.work_divisor),
                strategy.is_conclusive,
            )
            for strategy in self._strategies
            if round_index >= strategy.first_round and not (strategy.is_fallback and is_solved)
        ]
        if self._grammar.predicates:
            synthesize = partial(synthesize_branches, self._grammar, rows)
            if round_index < _FIRST_THREADED_ROUND:
                # Running last, it can use the candidates that this round adds to `match_masks`.
                jobs.append(_Job(partial(synthesize, self.match_masks, self._exact), budget))
            else:
                # It needs a copy, since the main thread updates `match_masks` while it runs.
                jobs.insert(0, _Job(partial(synthesize, dict(self.match_masks), self._exact), budget))
        return jobs

    def _is_enumeration_sufficient(self) -> bool:
        """Return whether `best_term` fits and is so short that the strategies could only add much longer terms."""
        return self.compute_best_accuracy() == 1 and self._scores[self.best_term] <= self._max_enumerated_bits

    def compute_best_accuracy(self) -> float:
        """Return the fraction of the training rows that `best_term` matches."""
        return float(self.match_masks[self.best_term].mean())

    def _has_converged(self, round_index: int) -> bool:
        """Return whether to accept `best_term`. Long or inexact terms must survive more rounds."""
        accuracy = self.compute_best_accuracy()
        if accuracy < 1:
            allows_exceptions = not self._exact and accuracy > _MIN_ACCURACY_WITH_EXCEPTIONS
            return allows_exceptions and round_index >= _MAX_REFINEMENT_ROUND

        if self.best_term is self._conclusive_term:
            return round_index >= self._min_round

        # The cost of constants is capped, because a large constant does not suggest that a shorter formula exists.
        length_bits = compute_description_length(self.best_term, self._training_rows.width, _MAX_CONSTANT_COST_BITS)
        required_round = (length_bits - _IMMEDIATE_ACCEPT_BITS) / _BITS_PER_REFINEMENT_ROUND
        has_conditional = any(subterm.operator == "if" for subterm in self.best_term.list_subterms())
        last_round = _MAX_REFINEMENT_ROUND if has_conditional else _MAX_REFINEMENT_ROUND - 2
        if self._exact:
            last_round -= 1
        min_round = (
            min(self._min_round, _LAST_ENUMERATION_ROUND) if self._is_enumeration_sufficient() else self._min_round
        )
        return round_index >= max(min(required_round, last_round), min_round)

    def _add_counterexamples(self) -> bool:
        """Move validation rows that a nearly correct `best_term` misses to the training set. Return whether any did."""
        min_accuracy = 1 if self._exact else _MIN_ACCURACY_FOR_VALIDATION
        if self.compute_best_accuracy() < min_accuracy:
            return False
        counterexamples = np.flatnonzero(~self._all_rows.compute_match_mask(self.best_term) & ~self.training_mask)
        training_error_count = (~self.match_masks[self.best_term]).sum()
        if len(counterexamples) == 0 or training_error_count > 2 * _MAX_COUNTEREXAMPLES:
            return False

        self.training_mask[self._rng.permutation(counterexamples)[:_MAX_COUNTEREXAMPLES]] = True
        self._training_rows = self._all_rows[self.training_mask]
        # Scores depend on the training rows, so every candidate is scored again.
        candidates = [self.best_term, *self.match_masks]
        self.match_masks = {}
        self._scores = {}
        self.add_candidates(candidates)
        return True


def run_searches(searches: Sequence[Search], limits: SearchLimits) -> None:
    """Interleave the rounds of `searches`, until one converges and the others have had as many.

    The first search is the preferred one, and gets one more round.
    """
    start_time = native.read_compile_free_clock()
    total_seconds = max(1, round(limits.deadline - start_time))
    try:
        with Progress("searching", total_seconds, " s") as progress:

            def update_progress() -> None:
                elapsed_seconds = int(native.read_compile_free_clock() - start_time)
                accuracy = max(search.compute_best_accuracy() for search in searches)
                progress.update(elapsed_seconds, f"best fits {accuracy:.0%}")

            while search := _select_next_search(searches):
                search.advance_round(limits, update_progress)
                update_progress()
                if limits.is_past_deadline() or search.round_index > limits.max_round:
                    return
    except KeyboardInterrupt:
        for search in searches:
            search.interrupted = True


def _select_next_search(searches: Sequence[Search]) -> Search | None:
    round_limit = min((search.round_index for search in searches if search.is_finished), default=math.inf)
    pending = [
        search
        for search in searches
        if not search.is_finished and search.round_index < round_limit + (search is searches[0])
    ]
    return min(pending, key=lambda search: search.round_index, default=None)


def _sample_training_mask(row_count: int, rng: np.random.Generator) -> RowMask:
    validation_count = int(_VALIDATION_FRACTION * row_count) if row_count >= _MIN_ROWS_FOR_VALIDATION else 0
    training_count = min(_MAX_TRAINING_ROWS, row_count - validation_count)
    training_mask = np.zeros(row_count, np.bool_)
    training_mask[rng.permutation(row_count)[:training_count]] = True
    return training_mask
