"""Finding a counting rule from frames that are several generations apart.

The generations between two frames are hidden, so transitions can't be counted. Instead, all 2^18 rules are simulated on
small windows, each of which eliminates about half of them. A case is determined if all remaining rules agree on it.
The simulation is bit-sliced: each cell has one bit for each rule and state.
"""

from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import NEIGHBOUR_BITS, OFFSETS, get_outer_totalistic_family
from rulewright.life.inference._families import LifeLikeFamily
from rulewright.life.inference._fit import Fit, classify_outliers, find_inliers
from rulewright.life.inference._transitions import Batch, Transitions, dilate_mask
from rulewright.life.recordings import Cells

type _Rules = NDArray[np.uint32]  # Bit i is the outcome of group i: the births, then the survivals.
type _Plane = NDArray[np.uint8]  # One bit for each rule, packed along the last axis.

_CHUNK_BYTES = 1 << 16
_MAX_WINDOW_COUNT = 400
_MAX_ERROR_COUNT = 4
_MAX_SIMULATION_COUNT = 1 << 21  # of one rule on one window. Informative windows need a quarter of this.
# In cell updates. When refinement exceeds it, the remaining rules only leave more cases undetermined.
_REFINEMENT_BUDGET = 200_000_000
_MAX_REMAINING_FRACTION = 1 / 16  # If more rules explain a pair, it shows too little to tell the stride.


class _Search(NamedTuple):
    state_count: int
    suffix: str
    stride: int

    def count_errors(self, rules: _Rules, windows: Cells, expected: Cells, is_checked: Cells | None = None) -> _Rules:
        """Return each rule's errors on `windows` (n, height, width), whose inner cells must become `expected`."""
        chunk_size = 8 * max(1, _CHUNK_BYTES // windows.size)
        neighbour_counts = _count_neighbours(windows == 1, self.suffix)
        groups = neighbour_counts + (windows[:, 1:-1, 1:-1] == 1) * np.uint8(len(NEIGHBOUR_BITS[self.suffix]) + 1)
        initial_planes, expected_planes = (
            [(cells == state)[..., None] * np.uint8(255) for state in range(self.state_count)]
            for cells in (windows, expected)
        )
        error_counts = []
        for start in range(0, len(rules), chunk_size):
            chunk = rules[start : start + chunk_size]
            table = _pack_rules(chunk, 2 * len(NEIGHBOUR_BITS[self.suffix]) + 2)
            planes = _advance_planes(initial_planes, table[groups])  # The first groups are common to all rules.
            for _ in range(self.stride - 1):
                planes = _advance_planes(planes, _look_up_outcomes(table, planes[1], self.suffix))
            is_error = reduce(or_, (plane & ~mask for plane, mask in zip(planes, expected_planes, strict=True)))
            is_error = is_error.reshape(expected.size, -1) if is_checked is None else is_error[is_checked != 0]
            error_counts.append(np.unpackbits(is_error, axis=1, count=len(chunk)).sum(axis=0, dtype=np.uint32))
        return np.concatenate(error_counts)


def _pack_rules(rules: _Rules, group_count: int) -> _Plane:
    """Return the outcome of each group under each rule, of shape (group_count, rule bytes)."""
    rule_bytes = np.ascontiguousarray(rules.astype("<u4").view(np.uint8).reshape(-1, 4).T)
    groups = np.arange(group_count)
    return np.packbits(rule_bytes[groups // 8] & (1 << groups % 8).astype(np.uint8)[:, None], axis=1)


def _list_neighbours[Scalar: np.generic](cells: NDArray[Scalar], suffix: str) -> list[NDArray[Scalar]]:
    """Return a view of each neighbour of the inner cells of `cells` (n, height, width, ...)."""
    height, width = cells.shape[1:3]
    offsets = (OFFSETS[bit] for bit in NEIGHBOUR_BITS[suffix])
    return [cells[:, 1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx] for dy, dx in offsets]


def _count_neighbours(is_alive: NDArray[np.bool_], suffix: str) -> NDArray[np.uint8]:
    return np.asarray(np.sum(_list_neighbours(is_alive, suffix), axis=0, dtype=np.uint8))


def _look_up_outcomes(table: _Plane, is_alive: _Plane, suffix: str) -> _Plane:
    """Return the entry of `table` for each inner cell of `is_alive` (n, height, width, rule bytes)."""
    births, survivals = table.reshape(2, -1, 1, 1, 1, table.shape[-1])
    outcomes = births ^ (births ^ survivals) & is_alive[:, 1:-1, 1:-1]  # by the number of live neighbours
    for neighbour in _list_neighbours(is_alive, suffix):
        # A live neighbour shifts the table by one entry, so the last one leaves only the cell's own.
        outcomes = outcomes[:-1] ^ (outcomes[:-1] ^ outcomes[1:]) & neighbour
    return np.asarray(outcomes[0])


def _advance_planes(planes: list[_Plane], outcomes: _Plane) -> list[_Plane]:
    """Return the next plane of each state for the inner cells, given their `outcomes` in the rules' tables."""
    dead, alive, *dying = (plane[:, 1:-1, 1:-1] for plane in planes)
    decayed = [alive & ~outcomes, *dying]  # The last of these returns to state 0.
    return [dead & ~outcomes | decayed[-1], (dead | alive) & outcomes, *decayed[:-1]]


def fit_stride(transitions: Transitions, stride: int, suffix: str) -> Fit | None:
    """Find a two-state or Generations counting rule of which each frame shows every `stride`-th generation.

    Args:
        transitions: Pairs of frames that differ.
        stride: The number of generations between frames.
        suffix: The neighbourhood, as a key of `NEIGHBOUR_BITS`.

    Returns:
        The fit, or None if no rule explains a typical pair or the first one.
    """
    if min(transitions.cells.shape[1:]) < 2 * stride + 3:
        return None
    search = _Search(transitions.state_count, suffix, stride)
    family = LifeLikeFamily(get_outer_totalistic_family(suffix), transitions.state_count)
    all_rules = np.arange(0, 1 << family.binary_group_count, 1 if search.state_count == 2 else 2, dtype=np.uint32)
    ranked_indices = np.argsort(transitions.change_counts[transitions.pairs], stable=True).tolist()
    typical_index = ranked_indices[2 * len(ranked_indices) // 3]
    for index in dict.fromkeys([typical_index, 0] if stride <= 3 else [typical_index]):
        batch = transitions.get_batch(transitions.pairs[[index]])
        rules, error_count = _filter_by_windows(search, all_rules, batch)
        if error_count <= _MAX_ERROR_COUNT and len(rules) <= _MAX_REMAINING_FRACTION * len(all_rules):
            return _build_fit(transitions, family, _refine_rules(search, rules, transitions), stride)
    return None


def measure_stride_fit(fit: Fit) -> Fit:
    """Return `fit` with its contradictions and outliers among its own transitions."""
    transitions = fit.transitions
    error_counts = fit.count_errors(transitions, fit.generations_per_frame)
    inliers = find_inliers(transitions, error_counts)
    transition_count, change_count = _count_checked_cells(inliers, fit)
    fit = replace(
        fit,
        transitions=inliers,
        transition_count=transition_count,
        checked_change_count=change_count,
        contradiction_count=int(error_counts[np.isin(transitions.pairs, inliers.pairs)].sum()),
    )
    return classify_outliers(fit, transitions)


def _count_checked_cells(transitions: Transitions, fit: Fit) -> tuple[int, int]:
    """Return how many cells have outcomes that depend only on known cells, and how many of those change."""
    stride = fit.generations_per_frame
    cell_count = 0
    change_count = 0
    for batch in transitions.iterate_batches():
        is_usable = batch.find_usable_cells((stride, stride), fit.edges or "dead")
        is_changed = fit.family.crop_margins(batch.before != batch.after, 0 if fit.edges else stride)
        if is_usable is not None:
            is_changed = is_changed[fit.family.crop_margins(is_usable, 0 if fit.edges else stride)]
        cell_count += is_changed.size
        change_count += int(np.count_nonzero(is_changed))
    return cell_count, change_count


def _build_fit(transitions: Transitions, family: LifeLikeFamily, rules: _Rules, stride: int) -> Fit:
    bits = 1 << np.arange(family.binary_group_count)
    is_decided = np.ones(len(family.centres), np.bool_)
    is_decided[: len(bits)] = (np.bitwise_or.reduce(rules) ^ np.bitwise_and.reduce(rules)) & bits == 0
    # Prefer a rule without B0, and then the one with the fewest live outcomes.
    rule = rules[np.argmin(np.bitwise_count(rules) + len(bits) * (rules & 1))]
    outcomes = family.encode_liveness(rule & bits != 0)
    return measure_stride_fit(Fit(family, outcomes, is_decided, transitions, generations_per_frame=stride))


def _refine_rules(search: _Search, rules: _Rules, transitions: Transitions) -> _Rules:
    """Eliminate rules by every pair that some of them explain exactly."""
    inner = slice(None), slice(search.stride, -search.stride), slice(search.stride, -search.stride)
    frame_size = transitions.cells[0].size
    cost = 0
    for index in range(len(transitions.pairs)):
        if len(rules) == 1 or cost > _REFINEMENT_BUDGET:
            break
        batch = transitions.get_batch(transitions.pairs[[index]])
        window_size = _MAX_WINDOW_COUNT * (2 * search.stride + 1) ** 2 // 3
        cost += len(rules) * min(frame_size, window_size) * search.stride
        if len(rules) > 16 and frame_size > window_size:
            remaining_rules, error_count = _filter_by_windows(search, rules, batch)
        else:
            is_usable = batch.find_usable_cells((search.stride, search.stride), "dead")
            is_checked = None if is_usable is None else is_usable[inner].view(np.uint8)
            error_counts = search.count_errors(rules, batch.before, batch.after[inner], is_checked)
            error_count = int(error_counts.min())
            remaining_rules = rules[error_counts == error_count]
        if error_count == 0:
            rules = remaining_rules
    return rules


def _filter_by_windows(search: _Search, rules: _Rules, batch: Batch) -> tuple[_Rules, int]:
    """Return the rules with the fewest errors on a sample of windows of one pair, and the number of those errors."""
    windows, expected = _sample_windows(search, batch)
    error_count = 0
    start = 0
    simulation_count = 0
    while start < len(windows) and error_count <= _MAX_ERROR_COUNT and simulation_count < _MAX_SIMULATION_COUNT:
        stop = start + min(max(1, (1 << 14) // len(rules)), 32)
        error_counts = search.count_errors(rules, windows[start:stop], expected[start:stop, None, None])
        simulation_count += len(rules) * (stop - start)
        error_count += int(error_counts.min())
        rules = rules[error_counts == error_counts.min()]
        start = stop
    return rules, error_count if len(windows) else _MAX_ERROR_COUNT + 1


def _sample_windows(search: _Search, batch: Batch) -> tuple[Cells, Cells]:
    """Return distinct windows (n, side, side) near changes, and the outcome (n,) at the centre of each."""
    stride = search.stride
    inner = 0, slice(stride, -stride), slice(stride, -stride)
    # Beyond these states a cell only decays, whatever the rule.
    is_selected = dilate_mask(batch.before != batch.after, (2, 2)) & (batch.after <= stride + 1)
    is_selected[:, :: 4 * stride, :: 4 * stride] = True
    if (is_usable := batch.find_usable_cells((stride, stride), "dead")) is not None:
        is_selected &= is_usable
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(np.argwhere(is_selected[inner]))[:_MAX_WINDOW_COUNT].T
    windows = sliding_window_view(batch.before[0], (2 * stride + 1,) * 2)[rows, columns]
    expected = batch.after[inner][rows, columns]
    keys = np.column_stack([windows.reshape(len(rows), (2 * stride + 1) ** 2), expected])
    indices = np.sort(np.unique(keys, axis=0, return_index=True)[1])
    return windows[indices], expected[indices]
