"""A quick test of recovered cells, before any rule is fitted: do the neighbour counts predict the next state?"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._types import MAX_STATE_COUNT, UNKNOWN_STATE, Cells

CONTEXT_COUNT = 1 << 16
UNKNOWN_CONTEXT = CONTEXT_COUNT

# A context hashes a cell's state and the number of its neighbours in each state. Up to 4 states, none collide.
_NEIGHBOUR_WEIGHTS = np.zeros(256, np.uint16)
_NEIGHBOUR_WEIGHTS[:MAX_STATE_COUNT] = 8 * np.array([0, 1, 10, 100, 1013, 2971, 5087, 7411])
_MAX_MERGE_SAMPLE_COUNT = 20_000
_MAX_MERGE_ERROR_RATE = 0.01


def sum_blocks[Scalar: np.integer](values: NDArray[Scalar]) -> NDArray[Scalar]:
    """Sum each 3×3 block of `values` (..., height, width), giving shape (..., height − 2, width − 2)."""
    rows = values[..., :-2] + values[..., 1:-1] + values[..., 2:]
    sums: NDArray[Scalar] = rows[..., :-2, :] + rows[..., 1:-1, :] + rows[..., 2:, :]
    return sums


def compute_contexts(before: Cells, after: Cells) -> NDArray[np.int32]:
    """Return the context of each cell of `before`, or `UNKNOWN_CONTEXT` if an input or the outcome is unknown."""
    padded = np.pad(before, [(0, 0), (1, 1), (1, 1)], constant_values=UNKNOWN_STATE)
    contexts = (sum_blocks(_NEIGHBOUR_WEIGHTS.take(padded)) + before).astype(np.int32)
    is_unknown = sum_blocks((padded == UNKNOWN_STATE).view(np.uint8)) > 0
    contexts[is_unknown | (after == UNKNOWN_STATE)] = UNKNOWN_CONTEXT
    return contexts


def count_outcomes(contexts: NDArray[np.int32], after: Cells, state_count: int) -> NDArray[np.int64]:
    """Return how often each context has each outcome, shape (`CONTEXT_COUNT`, state_count)."""
    codes = contexts * state_count + after  # Unknown contexts give codes beyond the table.
    size = CONTEXT_COUNT * state_count
    return np.bincount(codes.ravel(), minlength=size)[:size].reshape(-1, state_count)


def measure_error_ratio(before: Cells, after: Cells, state_count: int) -> float:
    """Return the errors of the best table on pairs of frames, relative to those of the best constant prediction.

    The result is near 0 for a rule that counts neighbours and near 1 for a wrong grid. Each context counts as half an
    error, and an unreadable change as a whole one.
    """
    contexts = compute_contexts(before, after)
    counts = count_outcomes(contexts, after, state_count)
    occupied = np.flatnonzero(counts.any(axis=1))
    counts = counts[occupied]
    centres = occupied % MAX_STATE_COUNT
    change_count = counts.sum() - counts[np.arange(len(counts)), centres].sum()
    error_count = counts.sum() - counts.max(axis=1, initial=0).sum() + len(counts) / 2
    baseline_count = min(change_count, counts.sum() - counts.sum(axis=0).max())
    unreadable_count = ((contexts == UNKNOWN_CONTEXT) & (before != after))[:, 1:-1, 1:-1].sum() / 10
    return float((error_count + unreadable_count + 1) / (baseline_count + unreadable_count + 1))


def find_two_state_merge(before: Cells, after: Cells, state_count: int) -> NDArray[np.uint8] | None:
    """Return a class, 0 or 1, for each state, if the classes follow a two-state counting rule.

    Viewers colour cells by age, or leave a trail where cells died. The colours are then not states of the rule.
    """
    if state_count == 2:
        return None
    is_usable = (compute_contexts(before, after) != UNKNOWN_CONTEXT)[:, 1:-1, 1:-1]
    is_usable &= sum_blocks((before != after).view(np.uint8)) > 0
    indices = np.flatnonzero(is_usable)
    indices = indices[:: 1 + len(indices) // _MAX_MERGE_SAMPLE_COUNT]
    block_counts = np.stack(
        [sum_blocks((before == state).view(np.uint8)).take(indices) for state in range(state_count)]
    )
    centres = before[:, 1:-1, 1:-1].take(indices)
    outcomes = after[:, 1:-1, 1:-1].take(indices)
    has_transition = np.zeros((state_count, state_count), np.bool_)
    has_transition[centres, outcomes] = True

    scored_merges = []
    for classes in _iterate_merges(has_transition):
        codes = (block_counts[classes == 1].sum(axis=0, dtype=np.uint8) * 2 + classes[centres]) * 2 + classes[outcomes]
        counts = np.bincount(codes, minlength=40).reshape(10, 2, 2)  # (block count, centre, outcome)
        # Each centre state must have both outcomes: otherwise the classes may merely alternate.
        baseline_count = counts.sum(axis=0).min(axis=1).sum()
        scored_merges.append(((counts.min(axis=2).sum() + 0.1) / (baseline_count + 0.1), classes))
    error_rate, classes = min(scored_merges, key=lambda item: item[0], default=(1.0, np.zeros(0, np.uint8)))
    return classes if error_rate <= _MAX_MERGE_ERROR_RATE else None


def _iterate_merges(has_transition: NDArray[np.bool_]) -> Iterator[NDArray[np.uint8]]:
    """Yield the partitions of the states in two, except that of a Generations rule into its live state and the rest."""
    state_count = len(has_transition)
    for assignment in product((0, 1), repeat=state_count - 1):
        classes = np.array([0, *assignment], np.uint8)
        single_states = [np.flatnonzero(classes == label)[0] for label in (0, 1) if (classes == label).sum() == 1]
        # Under a Generations rule, only one other state is ever followed by the live state.
        source_counts = [has_transition[:, state].sum() - has_transition[state, state] for state in single_states]
        if classes.any() and all(count > 1 for count in source_counts):
            yield classes
