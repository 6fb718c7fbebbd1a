"""Rules of up to 4 states as explicit tables, with one row for each 3×3 neighbourhood.

In base `state_count`, digit i of a neighbourhood's index is the state of the cell at `OFFSETS[i]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.life._grid import Grid
from rulewright.life._neighbourhoods import CENTRE_BIT, NEIGHBOURHOOD_CELLS, OFFSETS, READING_ORDER
from rulewright.life._rule import Rule
from rulewright.life.rules import RuleTree

MAX_ENUMERATED_STATE_COUNT = 4  # 262,144 neighbourhoods


def enumerate_neighbourhoods(state_count: int) -> NDArray[np.uint8]:
    """Return the states in all neighbourhoods, shape (state_count ** 9, 9)."""
    return np.ascontiguousarray(np.indices((state_count,) * 9, np.uint8).reshape(9, -1)[::-1].T)


def enumerate_blocks(state_count: int) -> NDArray[np.uint8]:
    """Return all neighbourhoods as 3×3 blocks, shape (state_count ** 9, 3, 3)."""
    return enumerate_neighbourhoods(state_count)[:, READING_ORDER].reshape(-1, 3, 3)


def compute_count_classes(state_count: int) -> NDArray[np.intp]:
    """Number the neighbourhoods so that two are equal if they differ only in the order of the eight neighbours."""
    neighbourhoods = enumerate_neighbourhoods(state_count)
    codes = (9 ** np.arange(state_count))[neighbourhoods[:, :CENTRE_BIT]].sum(axis=1)
    return np.asarray(np.unique(codes * state_count + neighbourhoods[:, CENTRE_BIT], return_inverse=True)[1])


def compute_next_states(rule: Rule) -> NDArray[np.uint8]:
    """Return the outcome of every neighbourhood, shape (rule.states ** 9,)."""
    cell_indices = [OFFSETS.index(offset) for offset in rule.tree.offsets]
    return rule.tree.look_up_states(enumerate_neighbourhoods(rule.states).T[cell_indices])


def build_rule(next_states: NDArray[np.uint8], state_count: int, name: str) -> Rule:
    """Invert `compute_next_states`. The rule is called `name` unless it has a two-state or Generations rule string."""
    table = next_states[NEIGHBOURHOOD_CELLS @ state_count ** np.arange(9)] == 1
    rule = Rule.from_table(table, state_count)
    if state_count == 2 or (not table[0] and np.array_equal(compute_next_states(rule), next_states)):
        return rule
    return Rule.from_tree(RuleTree.from_table(next_states.reshape((state_count,) * 9), OFFSETS[::-1]), name)


def require_enumerable(rule: Rule | str) -> Rule:
    """Return `rule` on an unbounded grid, or raise `InputError` if it has too many neighbourhoods for a proof."""
    rule = Rule.parse(rule).with_grid(Grid())
    if rule.radius > 1 or rule.states > MAX_ENUMERATED_STATE_COUNT:
        raise InputError(
            f"rule must have radius 1 and at most {MAX_ENUMERATED_STATE_COUNT} states for a network to learn it, "
            f"got {rule} with radius {rule.radius} and {rule.states} states"
        )
    if rule.definition is None:
        return rule
    # A rule file may describe a rule that has a rule string.
    simplest_rule = build_rule(compute_next_states(rule), rule.states, str(rule))
    return simplest_rule if simplest_rule.definition is None else rule


def serialize_rule(rule: Rule) -> dict[str, Any]:
    """Return the settings that store `rule`. A table is stored whole, since its name may mean nothing elsewhere."""
    return {"rule": str(rule)} | ({} if rule.definition is None else {"rule_file": rule.to_rule_file(str(rule))})


def parse_stored_rule(settings: dict[str, Any]) -> Rule:
    """Invert `serialize_rule`."""
    if "rule_file" in settings:
        return require_enumerable(Rule.from_rule_file(str(settings["rule_file"])))
    return require_enumerable(str(settings["rule"]))
