"""History rules, such as LifeHistory: a two-state rule with five more states that annotate it.

Odd states are alive. State 2 was once alive, 3 and 4 are a marked live and dead cell, 5 is a live cell that becomes 4
when it dies, and 6 is a boundary that kills its live neighbours.
"""

import re

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import NEIGHBOUR_BITS, OFFSETS
from rulewright.life.rules._named_rule import NamedRule
from rulewright.life.rules._tree import RuleTree

# Super rules extend History rules with states 7 to 25, of which the odd are alive too.
ANNOTATION_SUFFIX = re.compile(r"(?<=\S)(?:History|(?P<super>Super))(?=\s*(?::|$))", re.IGNORECASE)
BOUNDARY_STATE = 6

_DEAD_CLASS, _LIVE_CLASS, _BOUNDARY_CLASS = range(3)
_STATE_CLASSES = np.array([_DEAD_CLASS, _LIVE_CLASS] * 3 + [_BOUNDARY_CLASS])
_NEXT_STATES_IF_ALIVE = np.array([1, 1, 1, 3, 3, 5, 6])
_NEXT_STATES_IF_DEAD = np.array([0, 2, 2, 4, 4, 4, 6])
_COLOURS = ((48, 48, 48), (0, 255, 0), (0, 0, 128), (216, 255, 216), (255, 0, 0), (255, 255, 0), (96, 96, 96))


def build_history_rule(base_name: str, table: NDArray[np.bool_]) -> NamedRule:
    """Return the History rule of the two-state rule string `base_name`, whose `table` has shape (512,)."""
    bits = NEIGHBOUR_BITS.get(base_name[-1] if base_name.startswith("B") else "", NEIGHBOUR_BITS[""])
    classes = np.indices((3,) * len(bits))
    neighbour_masks = np.tensordot(1 << np.array(bits), classes == _LIVE_CLASS, axes=1)[..., None]
    touches_boundary = (classes == _BOUNDARY_CLASS).any(axis=0)[..., None]
    is_alive = _STATE_CLASSES == _LIVE_CLASS
    is_alive_next = table[neighbour_masks + 256 * is_alive] & ~(is_alive & touches_boundary)
    next_states = np.where(is_alive_next, _NEXT_STATES_IF_ALIVE, _NEXT_STATES_IF_DEAD)
    tree = RuleTree.from_table(next_states, [*(OFFSETS[bit] for bit in bits), (0, 0)], _STATE_CLASSES)
    return NamedRule(f"{'Life' if base_name == 'B3/S23' else base_name}History", tree, _COLOURS)
