"""Solving a table: the schedule of strategies, and the post-processing of the best term."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import final

import numpy as np

from rulewright.bits._result import DEFAULT_TIMEOUT_SECONDS
from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import MAX_WIDTH, Formula, Term
from rulewright.bits.search import _grammar_presets as presets
from rulewright.bits.search._alternatives import extend_masks, find_matching_terms, hoist_modulus, minimize_term
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar, select_operations
from rulewright.bits.search._plausible_inputs import has_word_sized_input
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search._search import (
    DEFAULT_MEGABYTES,
    Search,
    SearchLimits,
    Strategy,
    make_search_limits,
    run_searches,
)
from rulewright.bits.search._solution import Solution
from rulewright.bits.search._special_cases import compute_penalized_length, compute_wrapping_penalty
from rulewright.bits.search._status import classify_solution
from rulewright.bits.search._widths import WidthCandidate, list_search_widths, shows_wrapping, widen_term
from rulewright.bits.search.enumeration._enumerate import enumerate_terms
from rulewright.bits.search.mixers._known import propose_known_mixers
from rulewright.bits.search.mixers._lattice_scan import scan_candidates
from rulewright.bits.search.mixers._strategy import MixerStrategy
from rulewright.bits.search.strategies._congruences import solve_congruences
from rulewright.bits.search.strategies._finalisers import solve_finalisers
from rulewright.bits.search.strategies._gf2_linear import solve_gf2_linear
from rulewright.bits.search.strategies._high_bits import solve_high_bits
from rulewright.bits.search.strategies._inner_constants import solve_inner_constants
from rulewright.bits.search.strategies._lifting import lift_constants
from rulewright.bits.search.strategies._linear import solve_linear_sums
from rulewright.bits.search.strategies._quotients import solve_quotients
from rulewright.bits.search.strategies._scaled_sums import solve_scaled_sums
from rulewright.bits.search.strategies._separable import solve_separable
from rulewright.bits.tables import STANDARD_WIDTHS, Table

_MAX_POSTPROCESSING_ROWS = 4096
_MAX_SMALL_TABLE_ROWS = 128
_MIN_THOROUGH_ROUND = 3
_MAX_ENUMERATED_BITS = 20

# Solving these calls every kernel of the search, except that for mixers.
_WARMUP_FORMULAS = ("a < b ? a * b : a ^ b", "h = a * {0}; (h ^ h >> 5) * {1}")
_WARMUP_FACTORS = (0x9E3779B1, 0x85EBCA6B)


def solve(
    table: Table,
    *,
    seconds: float = DEFAULT_TIMEOUT_SECONDS,
    megabytes: int = DEFAULT_MEGABYTES,
    operations: Iterable[str] | None = None,
    without: Iterable[str] = (),
    seed: int = 0,
) -> Solution:
    """Find a short formula that computes a table's outputs from its inputs.

    Args:
        table: The examples. If its width was inferred, the formula has 64 bits, unless the rows show wrapping or the
            inputs are machine words.
        seconds: The timeout, excluding compilation.
        megabytes: The memory limit, at least 300.
        operations: The operations that the formula may use: names or symbols of operations, names of families, or
            `branch-free`. By default, all.
        without: Operations to exclude, in the same form.
        seed: A search that finishes before the timeout always returns the same formula for the same seed.

    Returns:
        The best formula, with its status. Check `found` before relying on it.
    """
    operation_names = select_operations(operations, without)
    limits = make_search_limits(seconds, megabytes)
    rng = np.random.default_rng(seed)
    searches = [_TableSearch(table.widen(width), operation_names, False, rng) for width in list_search_widths(table)]
    run_searches([table_search.search for table_search in searches], limits)
    return _select_width(searches, rng).build_solution()


def search_table(
    table: Table,
    operation_names: frozenset[str],
    limits: SearchLimits,
    rng: np.random.Generator,
    exact: bool = False,
    initial_terms: Iterable[Term] = (),
) -> Solution:
    """Search at `table.width`, starting from `initial_terms`. With `exact`, no row may be treated as corrupt."""
    table_search = _TableSearch(table, operation_names, exact, rng)
    table_search.search.add_candidates(initial_terms)
    table_search.search.run(limits)
    return table_search.build_solution()


@final
class _TableSearch:
    """The search of a table at its width, and the post-processing of the result."""

    def __init__(self, table: Table, operation_names: frozenset[str], exact: bool, rng: np.random.Generator) -> None:
        self.table = table
        self._exact = exact
        self._rng = rng
        self._rows = RowSet.from_table(table)
        self._grammar = presets.make_general_grammar(table.width, self._rows.input_count, operation_names)
        # Many formulas fit few or small inputs, so the search goes on to find the shortest, and its alternatives.
        self._is_thorough = not exact and (len(self._rows) <= _MAX_SMALL_TABLE_ROWS or not has_word_sized_input(table))
        strategies = _create_strategies(self._rows, operation_names)
        min_round = _MIN_THOROUGH_ROUND if self._is_thorough else 0
        compute_penalty = partial(compute_wrapping_penalty, table)
        # On small inputs, the strategies find short alternatives such as quotients, which the enumeration misses.
        enumerated_bits = _MAX_ENUMERATED_BITS if has_word_sized_input(table) else 0
        self.search = Search(
            self._grammar, strategies, self._rows, exact, rng, min_round, compute_penalty, enumerated_bits
        )

    def minimize_best_term(self) -> Formula:
        """Return the search's best term, shortened and with natural constants, if that misses no further rows."""
        best_term = self.search.best_term
        term = minimize_term(best_term, self._select_subset(), self._grammar.allows_term)
        misses_more = self._rows.compute_match_mask(term).sum() < self._rows.compute_match_mask(best_term).sum()
        if misses_more or compute_wrapping_penalty(self.table, term) > compute_wrapping_penalty(self.table, best_term):
            term = best_term
        return self._make_formula(hoist_modulus(extend_masks(term, self._rows), self._rows))

    def build_solution(self) -> Solution:
        formula = self.minimize_best_term()
        candidates = [term for term, match_mask in self.search.match_masks.items() if match_mask.all()]
        terms = find_matching_terms(
            formula.term, candidates, self._select_subset(), self._grammar.allows_term, self._is_thorough
        )
        alternatives = [self._make_formula(term) for term in terms if self._rows.compute_match_mask(term).all()]
        # An edit can shorten the formula, which then becomes an alternative itself.
        compute_length = partial(compute_penalized_length, self.table)
        shortest_length = min(map(compute_length, [formula, self._make_formula(self.search.best_term)]))
        if min(map(compute_length, alternatives), default=shortest_length) < shortest_length:
            formula, *alternatives = sorted([formula, *alternatives], key=compute_length)
        return classify_solution(formula, alternatives, self.search, self._rows, self.table, self._exact, self._rng)

    def _select_subset(self) -> RowSet:
        """Return the rows, training rows first, on which to evaluate the many variants of a term."""
        return self._rows[np.argsort(~self.search.training_mask, kind="stable")[:_MAX_POSTPROCESSING_ROWS]]

    def _make_formula(self, term: Term) -> Formula:
        return Formula(term, self.table.width, self.table.input_names)


def _select_width(searches: list[_TableSearch], rng: np.random.Generator) -> _TableSearch:
    if len(searches) == 1:
        return searches[0]
    wide_search, narrow_search = searches
    narrow = WidthCandidate(narrow_search.minimize_best_term(), narrow_search.table)
    wide_search.search.add_candidates(widen_term(narrow.formula.term, narrow.table.width))
    wide = WidthCandidate(wide_search.minimize_best_term(), wide_search.table)
    return narrow_search if shows_wrapping(narrow, wide, rng) else wide_search


def _create_strategies(rows: RowSet, operation_names: frozenset[str]) -> list[Strategy]:
    def make_enumerator(make_grammar: Callable[..., Grammar]) -> Callable[[RowSet, Budget], Iterable[Term]]:
        return partial(enumerate_terms, make_grammar(rows.width, rows.input_count, operation_names))

    return [
        Strategy(solve_congruences, first_round=1),
        Strategy(make_enumerator(presets.make_hash_grammar), first_round=1, work_divisor=3),
        Strategy(solve_quotients, first_round=2),
        Strategy(solve_linear_sums, first_round=2),
        Strategy(solve_gf2_linear, first_round=2),
        Strategy(make_enumerator(presets.make_bit_trick_grammar), first_round=2, work_divisor=4),
        Strategy(lift_constants, first_round=2, work_divisor=2),
        Strategy(propose_known_mixers, first_round=2, is_fallback=True, is_conclusive=True),
        Strategy(partial(solve_separable, operation_names), first_round=2),
        Strategy(solve_high_bits, first_round=3),
        Strategy(solve_scaled_sums, first_round=3, is_fallback=True),
        Strategy(make_enumerator(presets.make_basic_grammar), first_round=3, work_divisor=3),
        Strategy(make_enumerator(presets.make_xorshift_grammar), first_round=4, work_divisor=4),
        Strategy(solve_finalisers, first_round=4, work_divisor=2),
        Strategy(solve_inner_constants, first_round=4, is_fallback=True),
        Strategy(MixerStrategy(), first_round=2, is_fallback=True, is_conclusive=True),
    ]


def precompile_search() -> None:
    """Compile the search's kernels into the disk cache, which otherwise adds several seconds to the first search."""
    scan_candidates(np.eye(2, dtype=np.int64), np.ones((1, 2), np.int64), MAX_WIDTH)
    for width, text in product(STANDARD_WIDTHS, _WARMUP_FORMULAS):
        formula = Formula.parse(text.format(*(factor % 2**width for factor in _WARMUP_FACTORS)), width)
        inputs = sample_uniform_inputs(np.random.default_rng(0), len(formula.input_names), 200, width)
        solve(Table.of(np.vstack([inputs, formula(*inputs)]).T, width), seconds=2)
