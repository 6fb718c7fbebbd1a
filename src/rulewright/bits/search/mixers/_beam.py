"""A beam search that decides the bits of several constants, from the lowest upward."""

from collections.abc import Callable, Iterable

import numpy as np

from rulewright.bits._chains import Words
from rulewright.bits.formulas import make_mask


def search_beam(
    beam: Words,
    levels: Iterable[tuple[int, Words]],
    compute_mismatches: Callable[..., Words],
    beam_width: int,
    max_mismatches: int = 0,
) -> Words:
    """Extend the states in `beam` (states, constants) one level at a time, keeping those with the fewest mismatches.

    Args:
        beam: The initial states.
        levels: For each level, the highest bit that it checks, and its increments in shape (moves, constants).
        compute_mismatches: Maps the constants, each of shape (states, 1), to the wrong bits in shape (states, rows).
        beam_width: The number of states that are kept.
        max_mismatches: The search fails once every state has more wrong bits than this.

    Returns:
        The final states that have no mismatch, of which there may be none.
    """
    is_exact = np.zeros(len(beam), np.bool_)
    for bit, moves in levels:
        states = (beam[:, None] + moves).reshape(-1, beam.shape[1])
        mismatches = compute_mismatches(*states.T[:, :, None]) & make_mask(bit + 1)
        scores = np.bitwise_count(mismatches).sum(axis=1, dtype=np.int32)
        best_indices = np.argsort(scores, kind="stable")[:beam_width]
        if scores[best_indices[0]] > max_mismatches:
            return beam[:0]
        beam = states[best_indices]
        is_exact = scores[best_indices] == 0
    return beam[is_exact]
