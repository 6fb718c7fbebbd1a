"""The strategy that enumerates any grammar bottom-up, with one term for each vector of values of each nonterminal."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import prod
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import (
    MAX_INPUT_COUNT,
    MAX_WIDTH,
    Term,
    WordArray,
    evaluate_term,
    get_lane_dtype,
    hash_rows,
    make_constant,
    make_mask,
)
from rulewright.bits.sygus._sexpressions import SExpression, substitute_atoms
from rulewright.bits.sygus._task import CONSTANT_SYMBOL, Rule, SygusTask, format_value, get_hole_symbol

BATCH_SIZE = 1024  # candidates

_MIN_LANE_COUNT = 16
_OVERHEAD_BYTES_PER_TERM = 120  # its hash key in a set, and its operands' indices


class _Block(NamedTuple):
    """Terms that apply `rule` to terms of the sizes `operand_sizes`, whose indices have shape (holes, terms)."""

    rule: Rule
    operand_sizes: tuple[int, ...]
    operand_indices: NDArray[np.int32]


class _Level(NamedTuple):
    """The terms of one nonterminal and size. `values` has shape (terms, lanes), in the order of `blocks`."""

    values: WordArray
    blocks: list[_Block]


@final
class Enumerator:
    """Enumerates terms by their number of rules.

    Args:
        task: Has the grammar.
        calls: The arguments on which terms are evaluated, of shape (parameters, calls).
        filter_term: A 64-bit term whose input i is the result of call i. It is nonzero for an acceptable term.
        memory_bytes: Once the stored terms take this much, larger ones are checked but not stored.
        rng: Draws further arguments, if `calls` are too few to distinguish terms.
    """

    def __init__(
        self, task: SygusTask, calls: NDArray[np.uint64], filter_term: Term, memory_bytes: int, rng: np.random.Generator
    ) -> None:
        self._task = task
        self._filter_term = filter_term
        masks = np.array([make_mask(max(sort, 1)) for sort in task.signature.parameters.values()], np.uint64)
        padding = sample_mixed_inputs(rng, len(calls), max(_MIN_LANE_COUNT - calls.shape[1], 0), task.width)
        self._inputs = np.hstack([calls, padding & masks[:, None]]).astype(get_lane_dtype(task.width))
        self._remaining_capacity = memory_bytes // (2 * self._inputs[0].nbytes + _OVERHEAD_BYTES_PER_TERM)
        self._levels: dict[str, dict[int, _Level]] = {symbol: {} for symbol in task.grammar}
        self._keys: dict[str, set[int]] = {symbol: set() for symbol in task.grammar}

    def propose_bodies(self) -> Iterator[SExpression | None]:
        """Yield each body that passes the filter, and None after each batch of candidates."""
        grammar = self._task.grammar
        max_hole_count = max(len(rule.holes) for nonterminal in grammar.values() for rule in nonterminal.rules)
        for size in count(1):
            if size > 1 + max_hole_count * max(max(levels, default=0) for levels in self._levels.values()):
                return
            for symbol in grammar:
                yield from self._build_level(symbol, size)

    def _build_level(self, symbol: str, size: int) -> Iterator[SExpression | None]:
        blocks = []
        value_arrays = []
        candidate_count = 0
        for block, values in self._generate_blocks(symbol, size):
            keys = self._keys[symbol]
            rows_by_key = {key: row for row, key in enumerate(hash_rows(values).tolist()) if key not in keys}
            new_rows = np.fromiter(rows_by_key.values(), np.intp)
            candidate_count += len(values)
            block = block._replace(operand_indices=block.operand_indices[:, new_rows])
            values = values[new_rows]
            if symbol == self._task.start_symbol and len(values):
                for row in np.flatnonzero(evaluate_term(self._filter_term, values.T, MAX_WIDTH)).tolist():
                    yield self._build_syntax(block, row)
            if 0 < len(values) <= self._remaining_capacity:
                self._remaining_capacity -= len(values)
                keys.update(rows_by_key)
                blocks.append(block)
                value_arrays.append(values)
            if candidate_count >= BATCH_SIZE:
                candidate_count = 0
                yield None
        if blocks:
            self._levels[symbol][size] = _Level(np.concatenate(value_arrays), blocks)
        yield None

    def _generate_blocks(self, symbol: str, size: int) -> Iterator[tuple[_Block, WordArray]]:
        """Yield batches of candidates, and their values of shape (candidates, lanes)."""
        for rule, pattern in self._list_rules(symbol):
            for operand_sizes in self._distribute_size(size - 1, list(rule.holes.values())):
                banks = [
                    self._levels[other][own_size].values
                    for other, own_size in zip(rule.holes.values(), operand_sizes, strict=True)
                ]
                total_count = prod(map(len, banks))
                for start in range(0, total_count, BATCH_SIZE):
                    quotients = np.arange(start, min(start + BATCH_SIZE, total_count))
                    shape = (len(quotients), self._inputs.shape[1])
                    indices = np.empty((len(banks), len(quotients)), np.int32)
                    inputs = np.empty((MAX_INPUT_COUNT + max(rule.holes, default=0) + 1, *shape), self._inputs.dtype)
                    inputs[: len(self._inputs)] = self._inputs[:, None]
                    for position, (hole_index, bank) in enumerate(zip(rule.holes, banks, strict=True)):
                        quotients, indices[position] = np.divmod(quotients, len(bank))
                        inputs[MAX_INPUT_COUNT + hole_index] = bank[indices[position]]
                    values = evaluate_term(pattern, inputs.reshape(len(inputs), -1), self._task.width)
                    yield _Block(rule, operand_sizes, indices), values.reshape(shape)

    def _list_rules(self, symbol: str) -> Iterator[tuple[Rule, Term]]:
        """Yield each rule with its pattern. `(Constant …)` stands for a few common values."""
        sort, rules = self._task.grammar[symbol]
        bits = max(sort, 1)
        for rule in rules:
            if rule.pattern is not None:
                yield rule, rule.pattern
                continue
            for value in (0, 1, 2 & make_mask(bits), bits - 1, 1 << (bits - 1), make_mask(bits)):
                syntax = substitute_atoms(rule.syntax, {CONSTANT_SYMBOL: format_value(value, sort)})
                yield rule._replace(syntax=syntax), make_constant(value, self._task.width)

    def _distribute_size(self, size: int, symbols: Sequence[str]) -> Iterator[tuple[int, ...]]:
        """Yield each way to give the nonterminals `symbols` sizes that have terms and sum to `size`."""
        if not symbols:
            if size == 0:
                yield ()
            return
        for first_size in list(self._levels[symbols[0]]):
            if first_size + len(symbols) - 1 <= size:
                for other_sizes in self._distribute_size(size - first_size, symbols[1:]):
                    yield (first_size, *other_sizes)

    def _build_syntax(self, block: _Block, row: int) -> SExpression:
        replacements = {}
        operands = zip(
            block.rule.holes.items(), block.operand_sizes, block.operand_indices[:, row].tolist(), strict=True
        )
        for (hole_index, symbol), size, index in operands:
            for operand_block in self._levels[symbol][size].blocks:
                if index < operand_block.operand_indices.shape[1]:
                    replacements[get_hole_symbol(hole_index)] = self._build_syntax(operand_block, index)
                    break
                index -= operand_block.operand_indices.shape[1]
        return substitute_atoms(block.rule.syntax, replacements)
