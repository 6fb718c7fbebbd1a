"""Meet-in-the-middle enumeration.

A bank holds the cheapest terms of a grammar, evaluated on a sample of 16 rows. A top-down search then inverts
operations starting from the outputs, tracking which bits of the unknown operand are determined, and looks that operand
up in the bank. Hash keys that are invariant to a scale, an offset or an xor mask let the lookup also solve for
arbitrary constants. If the resulting terms miss rows outside the sample, some of those rows join the sample and the
search is repeated.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import LANE_COUNT, OPERATIONS, Term, make_constant, make_mask, view_as_signed
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar, Production
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.enumeration import _layout as layout
from rulewright.bits.search.enumeration._bank import TermBank, allocate_hash_table
from rulewright.bits.search.enumeration._inverses import get_inverse_addresses
from rulewright.native import Kernel, TargetCpu, get_target_cpu

_MAX_ATTEMPTS = 4
_COUNTEREXAMPLES_PER_TERM = 3
_WORK_UNITS_PER_TERM = 64
_MIN_ROWS_FOR_CONSTANTS = 3  # With a free scale and offset, almost any term matches two rows.

_MAX_MATCHES = 16
_MAX_PATH_DEPTH = 8
_MAX_PATH_COST = 80
_PATH_COST_STEP = 2
_INITIAL_PATH_COST_MARGIN = 8  # below the bank's `max_complete_cost`

_MAX_PARTIAL_MATCHES = 8
_MIN_PARTIAL_GAIN_BITS = -8

_index_bank = Kernel("rulewright.bits.search.enumeration._bank_kernels", "index_bank")
_search_top_down = Kernel("rulewright.bits.search.enumeration._top_down_kernels", "search_top_down")


def enumerate_terms(
    grammar: Grammar, rows: RowSet, budget: Budget, include_partial_matches: bool = False
) -> Iterator[Term]:
    """Yield terms of `grammar` that match a sample of `rows`.

    If none does and `include_partial_matches` is set, yield terms that match a part of the sample instead.
    """
    grammar = grammar.with_table_constants(rows)
    sample_indices = rows.sample_informative_indices(budget.rng)
    for _ in range(_MAX_ATTEMPTS):
        matches, partial_matches = _search_sample(grammar, rows[sample_indices], budget, include_partial_matches)
        yield from matches
        yield from partial_matches
        missed_rows_by_term = [np.flatnonzero(~rows.compute_match_mask(term)) for term in matches]
        is_solved = any(len(missed_rows) == 0 for missed_rows in missed_rows_by_term)
        if not matches or is_solved or budget.is_cancelled:
            return
        counterexamples = _sample_counterexamples(missed_rows_by_term, len(rows), budget.rng)
        sample_indices = np.concatenate([sample_indices, counterexamples])


def _search_sample(
    grammar: Grammar, sample: RowSet, budget: Budget, include_partial_matches: bool
) -> tuple[list[Term], list[Term]]:
    """Return the full and the partial matches. The bank is freed on return, before the next one is allocated."""
    enumerator = _Enumerator(grammar, sample, budget)
    matches = enumerator.find_matches()
    if matches or not include_partial_matches:
        return matches, []
    return [], enumerator.find_partial_matches()


def _sample_counterexamples(
    missed_rows_by_term: list[NDArray[np.intp]], row_count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return `LANE_COUNT` row indices: a few that each term misses, padded with random ones."""
    counterexamples = np.unique([rng.choice(missed, _COUNTEREXAMPLES_PER_TERM) for missed in missed_rows_by_term])
    counterexamples = rng.permutation(counterexamples)
    padding = rng.integers(row_count, size=LANE_COUNT)
    return np.concatenate([counterexamples, padding])[:LANE_COUNT]


@final
class _Enumerator:
    """A term bank for one sample of rows, with the indexes that the top-down search needs."""

    def __init__(self, grammar: Grammar, sample: RowSet, budget: Budget) -> None:
        self._sample = sample
        self._budget = budget
        self._moves = _encode_moves(grammar.productions, sample.width, get_target_cpu())

        distinct_row_count = len(set(zip(*sample.inputs, strict=True)))
        solves_constants = grammar.allows_any_constant and distinct_row_count >= _MIN_ROWS_FOR_CONSTANTS
        self._bank = TermBank(
            grammar,
            np.ascontiguousarray(sample.inputs),
            max_terms=budget.work_units // _WORK_UNITS_PER_TERM,
            budget=budget.divide_work(3),
            drop_constants=solves_constants,
        )

        term_count = len(self._bank)
        keyed_term_count = term_count if solves_constants else 0
        self._scan_values = np.zeros((layout.SCAN_LANE_COUNT, term_count + LANE_COUNT), sample.inputs.dtype)
        self._affine_table = allocate_hash_table(keyed_term_count)
        self._xor_table = allocate_hash_table(keyed_term_count)
        self._term_by_lane_mask = np.full(1 << LANE_COUNT, -1, np.int32)
        _index_bank(
            view_as_signed(self._bank.values),
            term_count,
            view_as_signed(sample.outputs),
            view_as_signed(self._scan_values),
            self._affine_table,
            self._xor_table,
            self._term_by_lane_mask,
            sample.width,
            budget.cancel_flag_address,
        )

    def find_matches(self) -> list[Term]:
        """Return terms that match the whole sample, by iterative deepening on the cost of the path."""
        bank = self._bank
        sample = self._sample
        dtype = sample.outputs.dtype
        targets = np.tile(sample.outputs, (_MAX_PATH_DEPTH + 1, 1))
        known_masks = np.full_like(targets, make_mask(sample.width))
        candidate_values = np.zeros(len(sample), dtype)
        scan_buffers = np.zeros((2 * _MAX_PATH_DEPTH + 1, layout.SCAN_CHUNK_SIZE), dtype)
        path = np.zeros((_MAX_PATH_DEPTH + 1, layout.PATH_COLUMN_COUNT), np.int64)
        matches = np.zeros((_MAX_MATCHES + 1, layout.MATCH_PATH + 2 * _MAX_PATH_DEPTH), np.int64)

        match_count = 0
        work_left = self._budget.work_units
        initial_cost_limit = max(0, bank.max_complete_cost - _INITIAL_PATH_COST_MARGIN)
        for cost_limit in range(initial_cost_limit, _MAX_PATH_COST, _PATH_COST_STEP):
            work_left = _search_top_down(
                view_as_signed(bank.values),
                bank.nodes,
                bank.cost_offsets,
                bank.max_complete_cost,
                bank.value_table,
                bank.hash_multipliers,
                bank.productions,
                view_as_signed(bank.fixed_operand_values),
                view_as_signed(self._scan_values),
                self._affine_table,
                self._xor_table,
                self._moves,
                view_as_signed(targets),
                targets.view(np.int64),
                view_as_signed(known_masks),
                view_as_signed(candidate_values),
                view_as_signed(scan_buffers),
                path,
                matches,
                sample.width,
                cost_limit,
                work_left,
                self._budget.cancel_flag_address,
            )
            match_count = matches[-1, 0]
            if match_count > 0 or work_left <= 0 or self._budget.is_cancelled:
                break
        return list(dict.fromkeys(map(self._decode_match, matches[:match_count].tolist())))

    def find_partial_matches(self) -> list[Term]:
        """Return terms of the bank that together cover many lanes, by greedy weighted set cover."""
        lane_masks = np.flatnonzero(self._term_by_lane_mask[1:] >= 0) + 1
        term_indices = self._term_by_lane_mask[lane_masks]
        lane_matches = (lane_masks[:, None] >> np.arange(LANE_COUNT)) & 1  # (terms, lanes)
        uncovered_bits = self._sample.output_cost_bits[:LANE_COUNT].copy()
        terms: list[Term] = []
        while len(lane_masks) > 0 and len(terms) < _MAX_PARTIAL_MATCHES:
            gains = lane_matches @ uncovered_bits - self._bank.costs[term_indices]
            best_two = np.argsort(-gains, kind="stable")[:2]
            if gains[best_two[0]] <= _MIN_PARTIAL_GAIN_BITS:
                break
            terms += [self._bank.get_term(index) for index in term_indices[best_two]]
            uncovered_bits[lane_matches[best_two[0]] == 1] = 0
        return list(dict.fromkeys(terms))

    def _decode_match(self, match: list[int]) -> Term:
        """Build the term that a row of the `matches` array describes."""
        width = self._sample.width
        xor_mask = match[layout.MATCH_XOR_MASK]
        scale = match[layout.MATCH_SCALE]
        offset = match[layout.MATCH_OFFSET]
        term = self._bank.get_term(match[layout.MATCH_TERM]) if scale != 0 else make_constant(0, width)
        if xor_mask != 0:
            term = Term("xor", term, make_constant(xor_mask, width))
        if scale != 1:
            term = Term("mul", term, make_constant(scale, width))
        if offset != 0:
            term = Term("add", term, make_constant(offset, width))

        for level in reversed(range(match[layout.MATCH_DEPTH])):
            move = self._moves[match[layout.MATCH_PATH + 2 * level]]
            sibling = self._bank.get_term(match[layout.MATCH_PATH + 2 * level + 1])
            production = self._bank.grammar.productions[move[layout.MOVE_PRODUCTION]]
            operands = (term, sibling) if move[layout.MOVE_OPERAND_INDEX] == 0 else (sibling, term)
            term = production.build_term(*operands)
        return term


@lru_cache(32)
def _encode_moves(productions: tuple[Production, ...], width: int, _cpu: TargetCpu) -> NDArray[np.int64]:
    """Return the `moves` array. `_cpu` is part of the cache key, since routine addresses depend on it."""
    inverse_addresses = get_inverse_addresses(width)
    moves = []
    for production_index in sorted(range(len(productions)), key=lambda index: productions[index].cost):
        production = productions[production_index]
        operand_count = 1 if OPERATIONS[production.name].is_commutative else production.arity
        for operand_index in range(operand_count):
            inverse_address = inverse_addresses.get((production.name, operand_index), 0)
            is_modulus = production.name == "rem" and operand_index == 1
            moves.append((production_index, operand_index, inverse_address, is_modulus))
    return np.array(moves, np.int64).reshape(-1, layout.MOVE_COLUMN_COUNT)
