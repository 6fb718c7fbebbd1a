"""Chains with one unknown multiplier next to a run of xorshifts and rotations that is too long to enumerate.

The run is linear over GF(2), so each bit of `u * c + k` is an xor of bits from the run's other end, whatever the steps
are. That determines c and k from the lowest bit upward. The run's inputs and outputs are then both known, and it is
factored into steps by meeting in the middle.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import (
    Chain,
    ChainSet,
    Words,
    apply_chain,
    get_width,
    hash_columns,
    invert_chain,
    list_shift_steps,
    match_keys,
    to_words,
)
from rulewright.bits.search.mixers._affine import make_affine_steps

_CHECK_COUNT = 24  # rows beyond the dimension of the span; each halves the probability that a wrong bit passes
_MAX_STATES = 2048
_MAX_SOLUTIONS = 32
_KEY_ROW_COUNT = 10  # A xorshift by width - 1 changes only half of the rows.
_MAX_FACTORISATIONS = 256


def match_linear_runs(inputs: Words, outputs: Words) -> Iterator[Chain]:
    """Yield chains with up to four steps on one side of `x * c + k`, and up to one on the other."""
    width = get_width(inputs)
    if len(inputs) <= width + _CHECK_COUNT:
        return
    steps = list_shift_steps(width, "xorshr", "rotl", "xorshl")
    outer_chains = _find_outer_chains(inputs, outputs, steps)
    # The top bits of c and k can be traded for further steps, so every solution is tried with short runs first.
    for head_count, tail_count in ((1, 1), (2, 1), (2, 2)):
        chain_sets = (ChainSet([steps] * head_count), ChainSet([steps] * tail_count, is_inverse=True))
        chains = [
            prefix + run + suffix
            for prefix, suffix in outer_chains
            for run in _factor_linear_map(apply_chain(prefix, inputs), invert_chain(suffix, outputs), *chain_sets)
        ]
        if chains:
            yield from chains
            return


def _find_outer_chains(inputs: Words, outputs: Words, steps: Sequence[Chain]) -> list[tuple[Chain, Chain]]:
    """Return pairs of a prefix and a suffix between which the rows are affine over GF(2). One of the two is empty."""
    width = get_width(inputs)
    pairs: list[tuple[Chain, Chain]] = []
    for prefix, multiplier, addend in _lift_affine_maps(inputs, ChainSet([steps]), outputs):
        pairs.append((prefix + make_affine_steps(multiplier, addend, width), ()))
    for suffix, inverse, offset in _lift_affine_maps(outputs, ChainSet([steps], is_inverse=True), inputs):
        multiplier = pow(inverse, -1, 1 << width)
        pairs.append(((), make_affine_steps(multiplier, -offset * multiplier, width) + suffix))
    return pairs


def _lift_affine_maps(words: Words, outer_chains: ChainSet, span_words: Words) -> list[tuple[Chain, int, int]]:
    """Return each (outer chain, c, k) for which `outer(words) * c + k` is affine over GF(2) in `span_words`."""
    width = get_width(words)
    row_count = width + 1 + _CHECK_COUNT
    syndromes = _compute_syndromes(span_words[:row_count])
    candidates = np.ascontiguousarray(outer_chains.evaluate_chains(words[:row_count]).T)  # (chains, rows)
    # Complementing the sum is affine too, so k is even here, and the complements are added at the end.
    states = to_words([(index, 1, 0) for index in range(len(candidates))], width)  # (states, 3): chain index, c, k
    for bit in range(width):
        indices, multipliers, addends = states.T
        sums = candidates[indices] * multipliers[:, None] + addends[:, None]
        states = states[np.bitwise_xor.reduce((sums >> bit & 1) * syndromes, axis=1) == 0][:_MAX_STATES]
        if len(states) == 0:
            return []
        if bit > 0:  # These bits of c and k change `bit` by a vector in the span, so only higher bits can test them.
            moves = to_words([(0, first << bit, second << bit) for first in (0, 1) for second in (0, 1)], width)
            states = (states[:, None] + moves).reshape(-1, 3)
    complements = np.stack([states[:, 0], -states[:, 1], ~states[:, 2]], axis=1)
    solutions = sorted(np.vstack([states, complements]).tolist(), key=lambda state: (state[2] != 0, state[0]))
    return [
        (outer_chains.get_chain(index), multiplier, addend) for index, multiplier, addend in solutions[:_MAX_SOLUTIONS]
    ]


def _compute_syndromes(words: Words) -> NDArray[np.uint32]:
    """Return shape (rows,). A bit vector is affine in `words` if the syndromes of its set rows xor to 0."""
    basis: dict[int, tuple[int, int]] = {}  # by bit length: a vector, and the mask of the rows that xor to it
    checks = []
    for row, word in enumerate(words.tolist()):
        vector = word << 1 | 1
        row_mask = 1 << row
        while pivot := basis.get(vector.bit_length()):
            vector ^= pivot[0]
            row_mask ^= pivot[1]
        if vector:
            basis[vector.bit_length()] = (vector, row_mask)
        else:
            checks.append(row_mask)
    indexed_checks = list(enumerate(checks[-_CHECK_COUNT:]))
    syndromes = [sum((check >> row & 1) << bit for bit, check in indexed_checks) for row in range(len(words))]
    return np.array(syndromes, np.uint32)


def _factor_linear_map(inputs: Words, outputs: Words, heads: ChainSet, tails: ChainSet) -> list[Chain]:
    """Return the shortest chain of a head and a tail that maps all `inputs` to their `outputs`, if there is one."""
    head_keys = hash_columns(heads.evaluate_chains(inputs[:_KEY_ROW_COUNT]))
    tail_keys = hash_columns(tails.evaluate_chains(outputs[:_KEY_ROW_COUNT]))
    matches = islice(match_keys(head_keys, tail_keys), _MAX_FACTORISATIONS)
    runs = sorted((heads.get_chain(head) + tails.get_chain(tail) for head, tail in matches), key=len)
    return [run for run in runs if (apply_chain(run, inputs) == outputs).all()][:1]
