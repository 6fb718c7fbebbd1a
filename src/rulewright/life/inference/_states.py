"""Numbering the colours of a recording, so that the states have their conventional meanings."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from rulewright.life.inference._transitions import Transitions
from rulewright.life.recordings import UNKNOWN_STATE, Cells

type Order = tuple[int, ...]  # New state i is the old state order[i].

_MAX_SAMPLE_CELLS = 1 << 20
_MIN_BACKGROUND_FRACTION = 0.85
_MAX_FORBIDDEN_FRACTION = 0.05
_MAX_ORDER_COUNT = 24


def count_state_transitions(transitions: Transitions) -> NDArray[np.int64]:
    """Return (states, states): how often each state is followed by each, in a sample of the pairs."""
    state_count = transitions.state_count
    counts = np.zeros(state_count**2, np.int64)
    for batch in transitions.sample_pairs(_MAX_SAMPLE_CELLS).iterate_batches():
        codes = batch.before * np.uint8(state_count) + batch.after
        is_usable = batch.find_usable_cells((0, 0))
        counts += np.bincount((codes if is_usable is None else codes[is_usable]).ravel(), minlength=len(counts))
    return counts.reshape(state_count, state_count)


def order_many_states(counts: NDArray[np.int64]) -> Order:
    """Order the states as a Generations rule or WireWorld does if they form a cycle, and otherwise by frequency."""
    totals = counts.sum(axis=1)
    stay_rates = counts.diagonal() / np.maximum(totals, 1)
    change_counts = counts - np.diag(counts.diagonal())
    is_static = change_counts.sum(axis=1) < 0.02 * change_counts.sum() / len(counts)
    successors = change_counts.argmax(axis=1)
    if is_static.any():
        first_state = successors[np.argmax(np.where(is_static, -1, stay_rates))]  # WireWorld's head follows its wire.
    else:
        # Only the dead state and its successor, the live state, can last.
        first_state = np.argmax(1.05 * stay_rates + stay_rates[successors])
    order = [*np.flatnonzero(is_static).tolist(), int(first_state)]
    while len(order) < len(counts):
        order.append(int(successors[order[-1]]))
    return tuple(order if len(set(order)) == len(order) == len(counts) else np.argsort(-totals, stable=True).tolist())


def iterate_cycle_orders(counts: NDArray[np.int64], stride: int, has_decay: bool) -> Iterator[Order]:
    """Yield the orders in which states advance by at most `stride`. With `has_decay`, only states 0 and 1 can last."""
    state_count = len(counts)
    steps = np.roll(np.eye(state_count, dtype=np.int64), 1, axis=1)
    steps += np.diag(np.arange(state_count) < (2 if has_decay else state_count))
    is_forbidden = np.linalg.matrix_power(steps, stride) == 0
    orders = np.array([order for order in permutations(range(state_count)) if has_decay or order[0] == 0])
    rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    rows, columns = np.nonzero(is_forbidden)
    violations = rates[orders[:, rows], orders[:, columns]].sum(axis=1) / state_count
    for index in np.argsort(violations, stable=True)[:_MAX_ORDER_COUNT]:
        if violations[index] <= min(_MAX_FORBIDDEN_FRACTION, 2 * violations.min() + 0.002):
            yield tuple(orders[index].tolist())


def find_background_state(cells: Cells) -> int | None:
    """Return the state, 0 or 1, that surrounds the pattern in the first frame, or None if there is none."""
    frame = cells[0]
    border = frame[0] if len(frame) == 1 else np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    counts = np.bincount(border[border != UNKNOWN_STATE], minlength=2)
    return int(counts.argmax()) if counts.max() > _MIN_BACKGROUND_FRACTION * counts.sum() else None


def guess_dead_state(cells: Cells) -> int:
    """Return the background, or the clear majority of the first or last frame, or else the conventional colour."""
    background = find_background_state(cells)
    if background is not None:
        return background
    for frame in (cells[0], cells[-1]):
        dark_count, light_count = (np.count_nonzero(frame == state) for state in (0, 1))
        if abs(dark_count - light_count) > 3 * (dark_count + light_count) ** 0.5:
            return int(light_count > dark_count)
    return int(cells.shape[1] == 1)  # Space-time diagrams are drawn black on white.
