"""General rule tables, in which each state responds to its own feature of the eight neighbours."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import CENTRE_BIT, NEIGHBOUR_BITS, OFFSETS
from rulewright.life._rule import Rule
from rulewright.life.inference._families import TABLE_RULE_NAME, Family, GroupMask, Groups, Outcomes, get_neighbours
from rulewright.life.recordings import Cells
from rulewright.life.rules import MOORE_OFFSETS, RuleTree

_MAX_ORDERED_NEIGHBOURHOOD_COUNT = 4**8
_COUNT_BASE = 9  # A state occurs up to 8 times among the neighbours.


@final
class Feature:
    """A sum over the eight neighbours, of a weight that depends on the neighbour's position and state.

    Args:
        kind: "constant"; "count" of `counted_state`; "sum" of the states; "counts" of all states; or "ordered".
        state_count: The number of states.
        suffix: The neighbourhood, as a key of `NEIGHBOUR_BITS`.
        counted_state: The state that the kind "count" counts.
    """

    def __init__(self, kind: str, state_count: int, suffix: str = "", counted_state: int = 0) -> None:
        self.kind = kind
        self.suffix = suffix
        self.counted_state = counted_state
        self.weights = np.zeros((CENTRE_BIT, state_count), np.int32)  # (neighbour, state)
        states = np.arange(state_count)
        for position, bit in enumerate(reversed(NEIGHBOUR_BITS[suffix])):
            self.weights[bit] = {
                "constant": 0 * states,
                "count": states == counted_state,
                "sum": states,
                "counts": _COUNT_BASE**states // _COUNT_BASE,
                "ordered": states * state_count**position,
            }[kind]

    @cached_property
    def values(self) -> NDArray[np.int32]:
        """The possible sums, in ascending order."""
        values = np.zeros(1, np.int32)
        for weights in self.weights:
            values = np.unique(values[:, None] + weights)
        return values

    def index_values(self, sums: NDArray[np.int32]) -> NDArray[np.integer]:
        """Return the index of each of `sums` in `values`."""
        return sums if self.values[-1] == len(self.values) - 1 else np.searchsorted(self.values, sums)

    def compute_indices(self, neighbours: Sequence[Cells]) -> NDArray[np.integer]:
        """Return the index in `values` for the states at each of the eight `OFFSETS`."""
        sums = np.zeros(neighbours[0].shape, np.int32)
        for bit in NEIGHBOUR_BITS[self.suffix]:
            sums += self.weights[bit].take(neighbours[bit])
        return self.index_values(sums)

    def format_value(self, index: int) -> str:
        """Describe the neighbours: `3x1` is three in state 1, and digits list them in reading order."""
        value = int(self.values[index])
        state_count = self.weights.shape[1]
        match self.kind:
            case "count":
                return f"{value}x{self.counted_state}"
            case "sum":
                return f"sum={value}"
            case "counts":
                counts = {
                    state: value * _COUNT_BASE // _COUNT_BASE**state % _COUNT_BASE for state in range(state_count)
                }
                return "+".join(f"{count}x{state}" for state, count in counts.items() if count) or "all-0"
            case "ordered":
                return np.base_repr(value, state_count).zfill(len(NEIGHBOUR_BITS[self.suffix]))
            case _:
                return "any"


@cache
def list_features(state_count: int) -> tuple[Feature, ...]:
    """Return the features that inference considers, the simplest first."""
    features = [Feature("constant", state_count)]
    for suffix in NEIGHBOUR_BITS:
        features += [Feature("count", state_count, suffix, state) for state in range(state_count)]
    features += [Feature(kind, state_count, suffix) for kind in ("sum", "counts") for suffix in NEIGHBOUR_BITS]
    for suffix in ("V", "H", ""):
        if state_count ** len(NEIGHBOUR_BITS[suffix]) <= _MAX_ORDERED_NEIGHBOURHOOD_COUNT:
            features.append(Feature("ordered", state_count, suffix))
    return tuple(features)


@final
class TableFamily(Family):
    """The rules under which a cell in state i depends only on `features[i]`."""

    name = "table"

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = tuple(features)
        self.state_count = len(features)
        sizes = [len(feature.values) for feature in features]
        self.centres = np.arange(self.state_count, dtype=np.uint8).repeat(sizes)
        self._first_groups = np.cumsum([0, *sizes])
        self._weights = np.stack([feature.weights for feature in features], axis=1)  # (neighbour, centre, state)

    def compute_groups(self, padded: Cells) -> Groups:
        *neighbours, centres = get_neighbours(padded)
        row_starts = centres * np.uint8(self.state_count)
        sums = np.zeros(centres.shape, np.int32)
        for weights, states in zip(self._weights, neighbours, strict=True):
            sums += weights.take(row_starts + states)
        for state, feature in enumerate(self.features):
            if feature.kind == "counts":  # The values of the other kinds are consecutive.
                sums[centres == state] = feature.index_values(sums[centres == state])
        return np.asarray(sums + self._first_groups.take(centres))

    def format_group(self, group: int) -> str:
        centre = self.centres[group]
        return f"{centre}:{self.features[centre].format_value(group - self._first_groups[centre])}"

    def complete_outcomes(self, outcomes: Outcomes, is_decided: GroupMask) -> tuple[Outcomes, GroupMask]:
        """An undetermined case leaves the cell unchanged."""
        return np.where(is_decided, outcomes, self.centres), is_decided

    def build_rule(self, outcomes: Outcomes, name: str = TABLE_RULE_NAME) -> Rule:
        # A node of the tree holds the partial sum of every state's feature.
        nodes = np.zeros((1, self.state_count), np.int32)
        levels = []
        for offset in MOORE_OFFSETS[:-1]:
            children = nodes[:, None] + self._weights[OFFSETS.index(offset)].T  # (nodes, neighbour state, centre)
            rows = children.reshape(-1, self.state_count)
            keys = np.ascontiguousarray(rows).view(f"S{rows[0].nbytes}").ravel()
            _, first_indices, child_indices = np.unique(keys, return_index=True, return_inverse=True)
            levels.append(child_indices.reshape(-1, self.state_count))
            nodes = rows[first_indices]
        indices = [feature.index_values(sums) for feature, sums in zip(self.features, nodes.T, strict=True)]
        last_level = outcomes[np.stack(indices, axis=1) + self._first_groups[:-1]]
        return Rule.from_tree(RuleTree.from_levels([*levels, last_level]), name)
