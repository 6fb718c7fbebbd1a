"""Conditionals, by divide and conquer.

1. Find branch terms, each of which matches a part of the rows. The rows of a branch are not known in advance, so the
   search runs on subsets of the uncovered rows that are likely to lie in one branch.
2. Select a few of these terms that together cover the rows, by greedy set cover.
3. Learn a decision tree whose conditions send each row to a term that matches it.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations, cycle
from typing import Literal, final

import numpy as np

from rulewright.bits.formulas import Term, compute_description_length
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar
from rulewright.bits.search._row_set import RowMask, RowSet
from rulewright.bits.search.enumeration._enumerate import enumerate_terms
from rulewright.bits.search.strategies._conditions import ConditionPool
from rulewright.bits.search.strategies._gf2_linear import solve_gf2_linear
from rulewright.bits.search.strategies._linear import solve_linear_sums

_SubsetSize = Literal["all", "cluster", "small", "single"]

# Finding branch terms
_MAX_FAILED_ATTEMPTS = 4
_FAILURES_BEFORE_FALLBACK_LEAVES = 2
_ATTEMPT_WORK_DIVISOR = 6
_MAX_UNCOVERED_FRACTION_FOR_ALL = 0.97
_MIN_ROWS_FOR_LINEAR_SOLVERS = 40
_MIN_WORK_UNITS_FOR_LINEAR_SOLVERS = 1 << 20

# Set cover
_MAX_BRANCH_COUNT = 64
_MIN_CONDITION_COST_BITS = 16
_COST_TOLERANCE_BITS = 10
_MIN_MATCHED_ROWS = 3
_MAX_TRIVIAL_TERM_BITS = 8  # Terms this short are exempt from `_MIN_MATCHED_ROWS`.
_MIN_EXCLUSIVE_ROWS = 4  # for a branch to count as confirmed

# Decision trees
_MIN_COVERED_FRACTION = 0.9
_MAX_TREE_NODES = 300
_MIN_WORK_UNITS_FOR_LARGE_TREES = 1 << 22
_FIRST_GREEDY_DEPTH = 3  # From this depth on, only the best condition is tried.


def synthesize_branches(
    grammar: Grammar, rows: RowSet, match_masks: Mapping[Term, RowMask], exact: bool, budget: Budget
) -> Iterator[Term]:
    """Yield new branch terms, and then conditionals that combine branch terms.

    Args:
        grammar: The allowed terms and conditions.
        rows: The training rows.
        match_masks: Earlier candidates, each with the rows that it matches.
        exact: Whether every row must be covered, even if listing it as an exception would be cheaper.
        budget: Limits each stage.
    """
    pool = _BranchPool(rows, match_masks, exact)
    pool.add_terms([leaf for leaf, _ in grammar.leaves if not leaf.is_constant])
    yield from _find_branch_terms(pool, grammar, rows, budget)
    yield from _build_decision_trees(pool, grammar, rows, budget)


def _find_branch_terms(pool: _BranchPool, grammar: Grammar, rows: RowSet, budget: Budget) -> Iterator[Term]:
    # With arbitrary constants, any single row is matched by a constant, so larger subsets are needed.
    default_size: _SubsetSize = "cluster" if grammar.allows_any_constant else "single"
    schedule: tuple[_SubsetSize, ...] = ("all", default_size, "small", default_size)
    failure_count = 0
    uncovered_rows = rows[~pool.compute_confirmed_mask()]
    for subset_size in cycle(schedule):
        if failure_count >= _MAX_FAILED_ATTEMPTS or budget.is_cancelled or len(uncovered_rows) == 0:
            return
        if subset_size == "all" and len(uncovered_rows) > _MAX_UNCOVERED_FRACTION_FOR_ALL * len(rows):
            subset_size = "cluster"  # Another job already searches the whole table.
        subset = _sample_subset(uncovered_rows, subset_size, grammar, budget.rng)

        use_fallback_leaves = failure_count >= _FAILURES_BEFORE_FALLBACK_LEAVES
        attempt_grammar = grammar.with_fallback_leaves() if use_fallback_leaves else grammar
        attempt_budget = budget.divide_work(_ATTEMPT_WORK_DIVISOR)
        terms = list(enumerate_terms(attempt_grammar, subset, attempt_budget, include_partial_matches=True))
        if (
            grammar.allows_any_constant
            and subset_size == "all"
            and len(subset) > _MIN_ROWS_FOR_LINEAR_SOLVERS
            and budget.work_units > _MIN_WORK_UNITS_FOR_LINEAR_SOLVERS
        ):
            linear_terms = [*solve_linear_sums(subset, budget), *solve_gf2_linear(subset, budget)]
            terms += filter(grammar.allows_term, linear_terms)
        pool.add_terms(terms)
        yield from terms

        # An attempt fails if it covers less than a tenth of the remaining rows.
        previous_count = len(uncovered_rows)
        uncovered_rows = rows[~pool.compute_confirmed_mask()]
        if len(uncovered_rows) > 0.9 * previous_count:
            failure_count += 1


def _sample_subset(rows: RowSet, size: _SubsetSize, grammar: Grammar, rng: np.random.Generator) -> RowSet:
    match size:
        case "all":
            return rows
        case "cluster":
            row_count = max(6, min(24, len(rows) // 8))
        case "small":
            row_count = 4 if grammar.allows_any_constant else 2
        case "single":
            row_count = 1
    return _sample_similar_rows(rows, row_count, rng)


def _sample_similar_rows(rows: RowSet, row_count: int, rng: np.random.Generator) -> RowSet:
    """Return the nearest neighbours of a random row, by Hamming distance over properties that conditions often test."""
    inputs = rows.inputs
    feature_blocks = [((inputs >> bit) & 1) == 1 for bit in (0, 1, rows.width - 2, rows.width - 1)]
    feature_blocks += [inputs == 0, inputs < 2 * rows.width]
    feature_blocks += [np.stack([left < right, left == right]) for left, right in combinations(inputs, 2)]
    features = np.vstack(feature_blocks)  # (features, rows)

    centre_row = rng.choice(rows.sample_informative_indices(rng)[:8])
    distances = (features != features[:, centre_row, None]).sum(axis=0)
    tie_breakers = rng.random(len(rows))
    return rows[np.argsort(distances + tie_breakers)[:row_count]]


def _build_decision_trees(pool: _BranchPool, grammar: Grammar, rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield up to two trees: one from the terms that match the most rows, and one from the cheapest terms.

    The former can straddle the true branches, as max(a, b) matches rows of both a and b.
    """
    conditions = None
    previous_terms: set[Term] = set()
    for prefer_cheap_terms in (False, True):
        terms = pool.select_cover(np.ones(len(rows), np.bool_), prefer_cheap_terms=prefer_cheap_terms)
        if len(terms) < 2 or set(terms) == previous_terms or budget.is_cancelled:
            continue
        covered_mask = np.any([pool.match_masks[term] for term in terms], axis=0)
        if covered_mask.mean() <= _MIN_COVERED_FRACTION:
            continue
        previous_terms = set(terms)
        if conditions is None:
            conditions = ConditionPool(grammar, rows, budget.divide_work(2))
        builder = _TreeBuilder(pool, conditions, rows, prefer_cheap_terms, budget)
        if tree := builder.build_tree(covered_mask, depth=0):
            yield tree


@final
class _BranchPool:
    """Candidate terms for the leaves of a decision tree, each with the rows that it matches."""

    def __init__(self, rows: RowSet, match_masks: Mapping[Term, RowMask], exact: bool) -> None:
        self._rows = rows
        self._exact = exact
        self.match_masks = {term: mask for term, mask in match_masks.items() if term.operator != "if"}
        self._lengths = {term: compute_description_length(term, rows.width) for term in self.match_masks}

    def add_terms(self, terms: list[Term]) -> None:
        for term in terms:
            self.match_masks[term] = self._rows.compute_match_mask(term)
            self._lengths[term] = compute_description_length(term, self._rows.width)

    def select_cover(self, row_mask: RowMask, cover_all: bool = False, prefer_cheap_terms: bool = False) -> list[Term]:
        """Select a few terms that together match the rows in `row_mask`, by greedy weighted set cover.

        Args:
            row_mask: Shape (rows,). The rows to cover.
            cover_all: Whether to cover even the rows that are cheaper to list as exceptions.
            prefer_cheap_terms: Whether to rank terms by the ratio of explained bits to cost, not the difference.
        """
        terms = list(self.match_masks)
        if not terms:
            return []
        rows = self._rows
        matches = np.array(list(self.match_masks.values()))  # (terms, rows)
        costs = np.array(list(self._lengths.values()))
        uncovered_bits = (rows.output_cost_bits + rows.row_index_cost_bits) * row_mask

        selected_indices: list[int] = []
        while uncovered_bits.any() and len(selected_indices) < _MAX_BRANCH_COUNT:
            explained_bits = matches @ uncovered_bits
            is_eligible = explained_bits > 0
            if not (cover_all or self._exact):
                # A term must roughly pay for itself and for its condition, and must not match by accident.
                condition_cost = _MIN_CONDITION_COST_BITS if selected_indices else 0
                matched_row_counts = matches @ (rows.duplicate_counts * (uncovered_bits > 0))
                is_eligible &= explained_bits > costs + condition_cost - _COST_TOLERANCE_BITS
                is_eligible &= (matched_row_counts >= _MIN_MATCHED_ROWS) | (costs <= _MAX_TRIVIAL_TERM_BITS)
            if not is_eligible.any():
                break
            gains = explained_bits / (costs + 4) if prefer_cheap_terms else explained_bits - costs
            best_index = int(np.where(is_eligible, gains, -np.inf).argmax())
            selected_indices.append(best_index)
            uncovered_bits = uncovered_bits * ~matches[best_index]

        # Drop the terms that other selections made redundant.
        for index in selected_indices[::-1]:
            is_matched_once = matches[selected_indices].sum(axis=0) == 1
            if not (matches[index] & row_mask & is_matched_once).any():
                selected_indices.remove(index)
        return [terms[index] for index in selected_indices]

    def compute_exclusive_masks(self, terms: list[Term], row_mask: RowMask) -> RowMask:
        """Return, with shape (terms, rows), the rows in `row_mask` that each term matches and no other term does."""
        matches = np.array([self.match_masks[term] for term in terms], np.bool_).reshape(len(terms), len(row_mask))
        return np.asarray(matches & row_mask & (matches.sum(axis=0) == 1), np.bool_)

    def compute_confirmed_mask(self) -> RowMask:
        """Return the rows matched by a term of the cover that has enough exclusive rows to be a real branch."""
        row_count = len(self._rows)
        all_rows = np.ones(row_count, np.bool_)
        terms = self.select_cover(all_rows)
        min_exclusive_rows = max(min(_MIN_EXCLUSIVE_ROWS, row_count // 5), row_count // 50)
        confirmed_mask = np.zeros(row_count, np.bool_)
        for term, exclusive_mask in zip(terms, self.compute_exclusive_masks(terms, all_rows), strict=True):
            if exclusive_mask.sum() >= min_exclusive_rows:
                confirmed_mask |= self.match_masks[term]
        return confirmed_mask


@final
class _TreeBuilder:
    """A memoized search for the shortest decision tree, which tries a few conditions at each node."""

    def __init__(
        self, pool: _BranchPool, conditions: ConditionPool, rows: RowSet, prefer_cheap_terms: bool, budget: Budget
    ) -> None:
        self._pool = pool
        self._conditions = conditions
        self._rows = rows
        self._prefer_cheap_terms = prefer_cheap_terms
        self._budget = budget
        allows_large_trees = budget.work_units > _MIN_WORK_UNITS_FOR_LARGE_TREES
        self._nodes_left = _MAX_TREE_NODES if allows_large_trees else _MAX_TREE_NODES // 8
        self._tree_cache: dict[bytes, Term | None] = {}

    def build_tree(self, row_mask: RowMask, depth: int) -> Term | None:
        """Return a tree that matches every row in `row_mask`, or None if none is found within the budget."""
        key = row_mask.tobytes()
        if key not in self._tree_cache:
            self._tree_cache[key] = self._find_shortest_tree(row_mask, depth)
        return self._tree_cache[key]

    def _find_shortest_tree(self, row_mask: RowMask, depth: int) -> Term | None:
        self._nodes_left -= 1
        terms = self._pool.select_cover(row_mask, cover_all=True, prefer_cheap_terms=self._prefer_cheap_terms)
        if len(terms) == 1:
            return terms[0]
        if self._nodes_left < 0 or self._budget.is_cancelled:
            return None

        trees = []
        for condition in self._conditions.select_conditions(self._pool.compute_exclusive_masks(terms, row_mask)):
            is_true = self._rows.evaluate_term(condition) != 0
            true_mask = row_mask & is_true
            false_mask = row_mask & ~is_true
            if not true_mask.any() or not false_mask.any():
                continue
            true_tree = self.build_tree(true_mask, depth + 1)
            if true_tree and (false_tree := self.build_tree(false_mask, depth + 1)):
                trees.append(Term("if", condition, true_tree, false_tree))
            if depth >= _FIRST_GREEDY_DEPTH:
                break
        return min(trees, key=lambda tree: compute_description_length(tree, self._rows.width), default=None)
