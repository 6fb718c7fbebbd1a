"""Generations rules, in which a cell that dies passes through states 2, 3, ... before it returns to 0."""

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import OFFSETS
from rulewright.life.rules._tree import RuleTree


def apply_decay(states: NDArray[np.uint8], is_alive_next: NDArray[np.bool_], state_count: int) -> NDArray[np.uint8]:
    """Return the next states, given where the birth or survival condition holds. A dying cell can't be born."""
    decayed_states = np.where((states == 0) | (states == state_count - 1), 0, states + 1)
    return np.where(is_alive_next & (states <= 1), 1, decayed_states).astype(np.uint8)


def build_generations_tree(table: NDArray[np.bool_], state_count: int) -> RuleTree:
    """Return the tree of the rule with the two-state `table`, shape (512,), and `state_count` states."""
    states = np.arange(state_count).astype(np.uint8)
    is_alive = (states == 1).astype(np.intp)
    outcomes = apply_decay(states[:, None], table.reshape(2, 256)[is_alive], state_count)
    # The last axis of the reshaped table is bit 0 of the neighbourhood's index.
    return RuleTree.from_table(outcomes.reshape(state_count, *[2] * 8), OFFSETS[::-1], is_alive)
