"""Proposing shorter terms for classes, by matching the sampled values of one operation on two other classes.

An obfuscator rewrites each operation in terms of its operands. So every subterm of the original expression survives as
a class, and this search reassembles them.
"""

from collections.abc import Iterator
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import HASH_MULTIPLIER, Term, evaluate_terms, hash_rows, make_constant, make_mask
from rulewright.bits.simplifier._graph import EquivalenceGraph
from rulewright.bits.simplifier._length import get_root_length

type _Words = NDArray[np.uint64]

# The indices of special rows in the sample.
_ZERO_ROW = 1
_ALL_ONES_ROW = 2

_MAX_OPERAND_CLASSES = 150
_MAX_CONSTANT_SOURCES = 24
_MAX_LENGTH = 10_000  # Greater lengths are clipped, so that sums of them fit 16 bits.
_MAX_PROPOSALS_PER_CLASS = 2
_FILTER_BITS = 16
_FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def add_special_rows(inputs: _Words, width: int) -> _Words:
    """Return a copy of `inputs` (inputs, rows) that has the rows from which `Recombiner` reads constants."""
    inputs = inputs.copy()
    inputs[:, _ZERO_ROW] = 0
    inputs[:, _ALL_ONES_ROW] = make_mask(width)
    return inputs


@final
class Recombiner:
    """The values of all classes of `graph` on `inputs` (inputs, rows), whose first row must be uniformly random."""

    def __init__(self, graph: EquivalenceGraph, inputs: _Words) -> None:
        self._graph = graph
        self._width = graph.width
        self._mask = np.uint64(make_mask(graph.width))
        self._terms = list(graph.shortest_terms)
        self._values = evaluate_terms(self._terms, inputs, graph.width).astype(np.uint64)  # (classes, rows)
        self._lengths = np.array([min(length, _MAX_LENGTH) for length in graph.lengths], np.int16)
        self._keys: list[int] = hash_rows(self._values).tolist()
        self._classes_by_key: dict[int, list[int]] = {}
        for index in np.argsort(self._lengths, kind="stable").tolist():
            self._classes_by_key.setdefault(self._keys[index], []).append(index)

    def find_shorter_match(self, index: int) -> Term | None:
        """Return the shortest term that has the sampled values of class `index`, if it is shorter than the class."""
        values = self._values[index]
        if (values == values[0]).all() and not self._terms[index].is_constant:
            return make_constant(int(values[0]), self._width)
        match = self._classes_by_key[self._keys[index]][0]
        return self._terms[match] if self._lengths[match] < self._lengths[index] else None

    def propose_terms(self, max_length: int, constant_sources: list[int]) -> list[Term]:
        """Return terms, shorter than `max_length`, that match a longer class on the sample.

        Args:
            max_length: The length of the term that is being simplified.
            constant_sources: Classes whose values for inputs of all zeros and all ones are tried as constants.
        """
        max_length = min(max_length, _MAX_LENGTH)
        operands, values, lengths = self._select_operands(max_length, constant_sources[-_MAX_CONSTANT_SOURCES:])
        # A match must be shorter than this, by the hash of its first value. That rejects most pairs cheaply.
        bounds = np.zeros(1 << _FILTER_BITS, np.int16)
        np.maximum.at(bounds, _hash_words(self._values[:, 0]), np.minimum(self._lengths, max_length))
        np.maximum.at(bounds, _hash_words(self._values[:, 0] ^ self._mask), np.minimum(self._lengths, max_length) - 1)

        matches: list[tuple[int, int, str, int, int]] = []
        for index in np.flatnonzero(lengths < bounds[_hash_words(values[:, 0])]).tolist():
            matches.append((int(lengths[index]), int(hash_rows(values[index])), "", index, index))
        for operator, left, right, pair_lengths in _list_operand_pairs(lengths, max_length):
            function = _FUNCTIONS[operator]
            first_values = function(values[left, 0], values[right, 0]) & self._mask
            hits = np.flatnonzero(pair_lengths < bounds[_hash_words(first_values)])
            keys = hash_rows(function(values[left[hits]], values[right[hits]]) & self._mask)
            columns = (pair_lengths[hits], keys, np.full(len(hits), operator), left[hits], right[hits])
            matches += zip(*(column.tolist() for column in columns), strict=True)
        return self._build_proposals(matches, operands)

    def _select_operands(
        self, max_length: int, constant_sources: list[int]
    ) -> tuple[list[tuple[str, Term]], _Words, NDArray[np.int16]]:
        """Return terms with a unary operator or "" to apply, their values (operands, rows) and ascending lengths."""
        indices = np.argsort(self._lengths, kind="stable")[:_MAX_OPERAND_CLASSES]
        indices = indices[self._lengths[indices] < max_length]
        constant_values = np.unique(self._values[constant_sources][:, [_ZERO_ROW, _ALL_ONES_ROW]])
        constants = [make_constant(value, self._width) for value in constant_values.tolist()]
        terms = [*map(self._terms.__getitem__, indices.tolist()), *constants]
        values = np.vstack([self._values[indices], constant_values[:, None].repeat(self._values.shape[1], axis=1)])
        constant_lengths = np.array([get_root_length(constant, self._width) for constant in constants], np.int16)
        lengths = np.concatenate([self._lengths[indices], constant_lengths])

        operands = [(operator, term) for operator in ("", "not", "neg") for term in terms]
        values = np.vstack([values, ~values, -values]) & self._mask
        lengths = np.concatenate([lengths, lengths + 1, lengths + 1])
        order = np.argsort(lengths, kind="stable")
        _, first = np.unique(hash_rows(values[order]), return_index=True)
        # Classes with equal values are all kept, since a proposal is proved with only one of them.
        is_selected = order < len(indices)
        is_selected[first] = True
        order = order[is_selected]
        return [operands[index] for index in order.tolist()], values[order], lengths[order]

    def _build_proposals(
        self, matches: list[tuple[int, int, str, int, int]], operands: list[tuple[str, Term]]
    ) -> list[Term]:
        """`matches` have a length, the hash of the values, a binary operator or "", and two indices of `operands`."""
        complements_by_key = dict(zip(hash_rows(self._values ^ self._mask).tolist(), self._keys, strict=True))
        proposals: dict[int, list[Term]] = {}
        for length, key, operator, left, right in sorted(matches):
            for target_key, is_complemented in ((key, False), (complements_by_key.get(key, -1), True)):
                classes = self._classes_by_key.get(target_key)
                if not classes or length + is_complemented >= self._lengths[classes[-1]]:
                    continue
                terms = proposals.setdefault(target_key, [])
                if len(terms) < _MAX_PROPOSALS_PER_CLASS:
                    term = _apply_unary(*operands[left])
                    if operator:
                        term = Term(operator, term, _apply_unary(*operands[right]))
                    term = Term("not", term) if is_complemented else term
                    if term not in self._graph:
                        terms.append(term)
        return [term for terms in proposals.values() for term in terms]


def _list_operand_pairs(
    lengths: NDArray[np.int16], max_length: int
) -> Iterator[tuple[str, NDArray[np.intp], NDArray[np.intp], NDArray[np.int16]]]:
    """Yield each operator with the indices of its left and right operands, and the lengths of the results."""
    pair_lengths = lengths[:, None] + lengths + np.int16(1)
    left, right = np.nonzero(np.triu(pair_lengths < max_length))
    for operator in _FUNCTIONS:
        yield operator, left, right, pair_lengths[left, right]
    yield "sub", right, left, pair_lengths[left, right]


def _apply_unary(operator: str, term: Term) -> Term:
    return Term(operator, term) if operator else term


def _hash_words(words: _Words) -> NDArray[np.int64]:
    return (words * HASH_MULTIPLIER >> np.uint64(64 - _FILTER_BITS)).view(np.int64)
