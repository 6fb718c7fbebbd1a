"""Named rules that need no file."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from rulewright.life.rules._named_rule import NamedRule
from rulewright.life.rules._tree import MOORE_OFFSETS, RuleTree
from rulewright.life.rules._von_neumann import build_von_neumann_rule

_EMPTY, _HEAD, _TAIL, _WIRE = range(4)
_WIREWORLD_COLOURS = ((48, 48, 48), (0, 128, 255), (255, 255, 255), (255, 128, 0))


def get_built_in_rule(name: str) -> NamedRule | None:
    """Return the rule called `name`, in any letter case, or None if there is none."""
    build_rule = _BUILDERS.get(name.lower())
    return build_rule() if build_rule else None


@cache
def _build_wireworld() -> NamedRule:
    """Brian Silverman's WireWorld: a wire becomes an electron head if one or two of its neighbours are heads."""
    head_counts = np.indices((2,) * 8).sum(axis=0)
    next_wire_states = np.where((head_counts == 1) | (head_counts == 2), _HEAD, _WIRE)
    table = np.stack(np.broadcast_arrays(_EMPTY, _TAIL, _WIRE, next_wire_states), axis=-1)
    tree = RuleTree.from_table(table, MOORE_OFFSETS, [int(state == _HEAD) for state in range(4)])
    return NamedRule("WireWorld", tree, _WIREWORLD_COLOURS)


_BUILDERS: dict[str, Callable[[], NamedRule]] = {
    "wireworld": _build_wireworld,
    **dict.fromkeys(("jvn29", "jvn-29"), partial(build_von_neumann_rule, has_crossings=False)),
    **dict.fromkeys(("nobili32", "jvn-32"), partial(build_von_neumann_rule, has_crossings=True)),
}
