"""Converting an ordered list of transitions, of which the first match applies, to a decision tree.

A node stands for the transitions that still match after some cells have been read. Transitions that agree in their
remaining cells and their priority are merged, so the orientations of a symmetric transition share their nodes.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.life.rules._tree import RuleTree, check_entry_count


class Transition(NamedTuple):
    """The states that each cell may have, as bit masks in the tree's order of cells, and the next state."""

    state_masks: tuple[int, ...]
    next_state: int


type _Candidate = tuple[int, tuple[int, ...], int]  # priority, the masks of the unread cells, next state
type _Node = tuple[int, ...]  # ascending indices of candidates


def compile_transitions(transitions: Sequence[Transition], state_count: int, cell_count: int) -> RuleTree:
    """Return the tree over `cell_count` cells. A cell that matches no transition keeps its state."""
    any_neighbours = ((1 << state_count) - 1,) * (cell_count - 1)
    defaults = [Transition((1 << state, *any_neighbours), state) for state in range(state_count)]
    # The order of consecutive transitions with one next state doesn't matter, so they share a priority.
    runs = groupby([*transitions, *defaults], key=lambda transition: transition.next_state)
    candidates = sorted({(priority, *transition) for priority, (_, run) in enumerate(runs) for transition in run})
    nodes: list[_Node] = [tuple(range(len(candidates)))]
    levels = []
    for _ in range(cell_count):
        level, nodes, candidates = _build_level(nodes, candidates, state_count)
        levels.append(level)
    next_states = np.array([candidates[node[0]][2] for node in nodes], np.int32)
    return RuleTree.from_unreduced_levels([*levels[:-1], next_states[levels[-1]]])


def _build_level(
    nodes: list[_Node], candidates: list[_Candidate], state_count: int
) -> tuple[NDArray[np.int32], list[_Node], list[_Candidate]]:
    """Read one cell. Return the children of `nodes`, and the nodes and candidates of the next level."""
    check_entry_count(len(nodes) * state_count)
    all_states = (1 << state_count) - 1
    tails = [(priority, masks[1:], next_state) for priority, masks, next_state in candidates]
    next_candidates = sorted(set(tails))
    tail_indices = {tail: index for index, tail in enumerate(next_candidates)}
    certain_indices = {index for tail, index in tail_indices.items() if set(tail[1]) <= {all_states}}
    # A candidate that allows every state is listed once, under None.
    states_by_mask: dict[int, Sequence[int | None]] = {
        mask: [None] if mask == all_states else [state for state in range(state_count) if mask >> state & 1]
        for mask in {masks[0] for _, masks, _ in candidates}
    }
    edges = [
        (states_by_mask[masks[0]], tail_indices[tail]) for (_, masks, _), tail in zip(candidates, tails, strict=True)
    ]

    level = np.empty((len(nodes), state_count), np.int32)
    child_indices: dict[_Node, int] = {}
    stored_count = 0
    for row, node in zip(level, nodes, strict=True):
        successors: defaultdict[int | None, set[int]] = defaultdict(set)
        for states, tail_index in map(edges.__getitem__, node):
            for state in states:
                successors[state].add(tail_index)
        common = successors.pop(None, set())
        if len(successors) < state_count:
            row[:] = child_indices.setdefault(_create_node(common, certain_indices), len(child_indices))
        for state, specific in successors.items():
            child = _create_node(common | specific, certain_indices)
            stored_count += 0 if child in child_indices else len(child)
            row[state] = child_indices.setdefault(child, len(child_indices))
        check_entry_count(max(stored_count, len(child_indices) * state_count))
    return level, list(child_indices), next_candidates


def _create_node(indices: set[int], certain_indices: set[int]) -> _Node:
    """Return `indices` in order, up to the first candidate that matches any remaining cells."""
    ordered = sorted(indices)
    if certain := indices & certain_indices:
        return tuple(ordered[: ordered.index(min(certain)) + 1])
    return tuple(ordered)
