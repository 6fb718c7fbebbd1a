"""Candidate conditions for the nodes of a decision tree.

A grammar's predicates are applied to the terms of a bank, cheapest first, and one condition is kept for each distinct
partition of the rows. At a node, conditions are ranked by information gain minus cost. If none separates the branches
cleanly, comparisons of small terms with arbitrary thresholds are tried as well.
"""

from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import (
    Term,
    WordArray,
    find_cheapest_constant,
    get_routine_addresses,
    make_constant,
    make_mask,
    make_variable,
    view_as_signed,
)
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar
from rulewright.bits.search._row_set import RowMask, RowSet
from rulewright.bits.search.enumeration._bank import (
    TermBank,
    allocate_hash_table,
    evaluate_leaves,
    get_hash_multipliers,
)
from rulewright.native import Kernel

_IntArray = NDArray[np.int64]
_FloatArray = NDArray[np.float64]

_MIN_CONDITION_COUNT = 2000
_CONDITIONS_PER_TERM = 16
_IMPURITY_WEIGHT = 4.0  # A condition that splits a branch forces both subtrees to repeat that branch.
_EPSILON_BITS = 1e-6

_MAX_THRESHOLD_TERMS = 200
_MAX_THRESHOLD_BRANCHES = 4
_THRESHOLD_COST_BITS = 22
_EXAMPLE_COMPARISON = Term("lt", make_variable(0), make_variable(0))

_KERNEL_MODULE = "rulewright.bits.search.strategies._condition_kernels"
_evaluate_conditions = Kernel(_KERNEL_MODULE, "evaluate_conditions")
_score_splits = Kernel(_KERNEL_MODULE, "score_splits")


class _ConditionList(NamedTuple):
    """Parallel arrays of shape (conditions,)."""

    predicate_indices: _IntArray
    left_term_indices: _IntArray
    right_term_indices: _IntArray  # unused if the predicate has a fixed right operand
    costs: _IntArray


@final
class ConditionPool:
    """The cheapest conditions of `grammar`, evaluated on `rows`."""

    def __init__(self, grammar: Grammar, rows: RowSet, budget: Budget) -> None:
        self._grammar = grammar
        self._rows = rows
        self._budget = budget
        # Bit sets have 64 rows per word, so the rows are repeated up to a multiple of 64.
        self._lane_count = len(rows) + -len(rows) % 64
        inputs = np.ascontiguousarray(rows.inputs[:, np.arange(self._lane_count) % len(rows)])
        row_counts = np.arange(self._lane_count + 1)
        self._n_log_n = row_counts * np.log2(np.maximum(row_counts, 1))

        max_conditions = _compute_max_conditions(budget, self._lane_count, inputs.itemsize)
        max_terms = max_conditions // _CONDITIONS_PER_TERM
        self._bank = TermBank(grammar, inputs, max_terms, budget.divide_work(2), drop_constants=False)
        conditions = self._list_cheapest_conditions(max_conditions)
        self._row_bitsets, distinct_indices = self._evaluate_predicates(conditions, inputs)
        self._conditions = _ConditionList(*(column[distinct_indices] for column in conditions))

    def select_conditions(self, branch_masks: RowMask) -> list[Term]:
        """Return up to four conditions that separate the branches, most promising first.

        Args:
            branch_masks: Shape (branches, rows). The rows that each branch, and no other, matches.
        """
        padded_masks = np.pad(branch_masks, [(0, 0), (0, self._lane_count - len(self._rows))])
        branch_bitsets = np.packbits(padded_masks, axis=1, bitorder="little").view(np.int64)
        gains, impurities = self._score_partitions(self._row_bitsets, branch_bitsets)
        net_gains = np.where(gains > _EPSILON_BITS, gains - self._conditions.costs, -np.inf)
        scores = net_gains - _IMPURITY_WEIGHT * impurities

        conditions = []
        is_pure = False
        if len(scores) > 0:
            indices = [int(scores.argmax()), int(net_gains.argmax())]
            is_pure = impurities[indices[0]] <= _EPSILON_BITS
            if not is_pure:
                # Discounting the gain favours a cheap condition, which may be one part of a compound condition.
                indices.append(int(np.argmax(net_gains - gains * 0.9)))
            conditions = [
                self._build_condition(index) for index in dict.fromkeys(indices) if gains[index] > _EPSILON_BITS
            ]

        allows_thresholds = self._grammar.allows_any_constant and self._grammar.allows_term(_EXAMPLE_COMPARISON)
        if allows_thresholds and not (conditions and is_pure):
            threshold_score, threshold_condition = self._find_best_threshold(branch_masks, branch_bitsets)
            rank = 1 if conditions and threshold_score < scores.max() else 0
            conditions.insert(rank, threshold_condition)
        return conditions

    def _list_cheapest_conditions(self, max_conditions: int) -> _ConditionList:
        cost_offsets = self._bank.cost_offsets
        term_counts = np.diff(cost_offsets)
        term_costs = np.flatnonzero(term_counts).tolist()
        # A block is a predicate applied to all left terms of one cost and all right terms of one cost.
        blocks = sorted(
            (predicate.cost + left_cost + right_cost, predicate_index, left_cost, right_cost)
            for predicate_index, predicate in enumerate(self._grammar.predicates)
            for left_cost in term_costs
            for right_cost in (term_costs if predicate.right_operand is None else [0])
        )
        block_conditions = []
        remaining_count = max_conditions
        for cost, predicate_index, left_cost, right_cost in blocks:
            right_count = term_counts[right_cost] if right_cost > 0 else 1
            pair_indices = np.arange(min(term_counts[left_cost] * right_count, remaining_count))
            block_conditions.append(
                _ConditionList(
                    predicate_indices=np.full_like(pair_indices, predicate_index),
                    left_term_indices=cost_offsets[left_cost] + pair_indices // right_count,
                    right_term_indices=cost_offsets[right_cost] + pair_indices % right_count,
                    costs=np.full_like(pair_indices, cost),
                )
            )
            remaining_count -= len(pair_indices)
            if remaining_count == 0:
                break
        return _ConditionList(*map(np.concatenate, zip(*block_conditions, strict=True)))

    def _evaluate_predicates(self, conditions: _ConditionList, inputs: WordArray) -> tuple[_IntArray, _IntArray]:
        predicates = self._grammar.predicates
        routine_addresses = get_routine_addresses(self._rows.width)
        routines = np.array([routine_addresses[predicate.name] for predicate in predicates])
        has_fixed_operand = np.array([predicate.right_operand is not None for predicate in predicates])
        fixed_operand_values = evaluate_leaves(tuple(predicate.right_operand for predicate in predicates), inputs)
        right_addresses = np.where(
            has_fixed_operand[conditions.predicate_indices],
            _get_row_addresses(fixed_operand_values, conditions.predicate_indices),
            _get_row_addresses(self._bank.values, conditions.right_term_indices),
        )
        left_addresses = _get_row_addresses(self._bank.values, conditions.left_term_indices)
        return self._compute_partitions(routines[conditions.predicate_indices], left_addresses, right_addresses)

    def _compute_partitions(
        self, routines: _IntArray, left_addresses: _IntArray, right_addresses: _IntArray
    ) -> tuple[_IntArray, _IntArray]:
        """Return the distinct partitions as bit sets (partitions, words), and the index of the first call for each."""
        call_count = len(routines)
        row_bitsets = np.empty((call_count, self._lane_count // 64), np.int64)
        call_indices = np.empty(call_count, np.int64)
        distinct_count = _evaluate_conditions(
            np.stack([routines, left_addresses, right_addresses], axis=1),
            view_as_signed(np.zeros(self._lane_count, self._bank.values.dtype)),
            row_bitsets,
            call_indices,
            allocate_hash_table(call_count),
            get_hash_multipliers(self._lane_count),
            self._budget.cancel_flag_address,
        )
        return row_bitsets[:distinct_count], call_indices[:distinct_count]

    def _score_partitions(self, row_bitsets: _IntArray, branch_bitsets: _IntArray) -> tuple[_FloatArray, _FloatArray]:
        """Return the information gain and the impurity of each partition, in bits."""
        gains = np.empty(len(row_bitsets))
        impurities = np.empty(len(row_bitsets))
        _score_splits(row_bitsets, branch_bitsets, self._n_log_n, gains, impurities)
        return gains, impurities

    def _build_condition(self, index: int) -> Term:
        predicate = self._grammar.predicates[int(self._conditions.predicate_indices[index])]
        left = self._bank.get_term(int(self._conditions.left_term_indices[index]))
        if predicate.build_condition is not None:
            return predicate.build_condition(left)
        right = predicate.right_operand or self._bank.get_term(int(self._conditions.right_term_indices[index]))
        return Term(predicate.name, left, right)

    def _find_best_threshold(self, branch_masks: RowMask, branch_bitsets: _IntArray) -> tuple[float, Term]:
        """Return the score of the best comparison of a small term with an arbitrary constant, and that comparison."""
        width = self._rows.width
        values = self._bank.values[: len(self._bank), : len(self._rows)]
        term_indices = np.flatnonzero(values.min(axis=1) < values.max(axis=1))[:_MAX_THRESHOLD_TERMS]

        # Only a term's extremes within a branch can separate that branch from the others.
        branch_values = [values[term_indices][:, mask] for mask in branch_masks[:_MAX_THRESHOLD_BRANCHES]]
        comparisons = [("lt", term_values.min(axis=1)) for term_values in branch_values]
        comparisons += [("le", term_values.max(axis=1)) for term_values in branch_values]
        comparisons += [("eq", term_values[:, 0]) for term_values in branch_values]
        operators, thresholds_by_comparison = zip(*comparisons, strict=True)

        # Evaluate each comparison for each term.
        thresholds = np.concatenate(thresholds_by_comparison)
        threshold_values = thresholds[:, None].repeat(self._lane_count, axis=1)
        left_indices = np.tile(term_indices, len(operators))
        routine_addresses = get_routine_addresses(width)
        row_bitsets, call_indices = self._compute_partitions(
            np.repeat([routine_addresses[operator] for operator in operators], len(term_indices)),
            _get_row_addresses(self._bank.values, left_indices),
            _get_row_addresses(threshold_values, np.arange(len(thresholds))),
        )
        gains, impurities = self._score_partitions(row_bitsets, branch_bitsets)
        term_costs = self._bank.costs[left_indices[call_indices]]
        scores = gains - _IMPURITY_WEIGHT * impurities - term_costs - _THRESHOLD_COST_BITS
        if len(scores) == 0:
            return -np.inf, make_constant(0, width)

        best_call = call_indices[scores.argmax()]
        operator = operators[best_call // len(term_indices)]
        threshold = int(thresholds[best_call])
        term_index = left_indices[best_call]
        if operator != "eq":
            observed_values = values[term_index, branch_masks.any(axis=0)]
            is_below = observed_values < threshold if operator == "lt" else observed_values <= threshold
            operator = "lt"
            threshold = _find_cheapest_threshold(observed_values[is_below], observed_values[~is_below], width)
        return scores.max(), Term(operator, self._bank.get_term(term_index), make_constant(threshold, width))


def _compute_max_conditions(budget: Budget, lane_count: int, bytes_per_lane: int) -> int:
    work_per_condition = 8 + lane_count // 32
    # A condition has a fixed overhead, a bit set, and its fraction of a term's values.
    bytes_per_condition = 200 + lane_count // 8 + lane_count * bytes_per_lane // _CONDITIONS_PER_TERM
    affordable_count = min(budget.work_units // work_per_condition, budget.memory_bytes // bytes_per_condition)
    return max(_MIN_CONDITION_COUNT, affordable_count)


def _find_cheapest_threshold(lower_values: WordArray, upper_values: WordArray, width: int) -> int:
    """Return the cheapest constant that is above all `lower_values` and at most the minimum of `upper_values`."""
    max_threshold = int(upper_values.min(initial=make_mask(width)))
    min_threshold = min(int(lower_values.max(initial=0)) + 1, max_threshold)
    return find_cheapest_constant(min_threshold, max_threshold, width)


def _get_row_addresses(values: WordArray, row_indices: NDArray[np.integer]) -> _IntArray:
    """Return raw addresses, which are valid only while the caller keeps a reference to `values`."""
    return np.asarray(values.ctypes.data + row_indices.astype(np.int64) * values.strides[0])
