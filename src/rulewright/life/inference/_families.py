"""Families of rules. A family partitions the neighbourhoods into groups, and a rule gives each group one outcome."""

from abc import ABC, abstractmethod
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import CENTRE_BIT, NEIGHBOURHOOD_COUNT, OFFSETS, Edges, RuleFamily
from rulewright.life._rule import Rule
from rulewright.life.inference._line_rule import LineRule
from rulewright.life.recordings import Cells
from rulewright.life.rules import LargerThanLife

type Groups = NDArray[np.integer]  # the group index of each cell
type Outcomes = NDArray[np.uint8]  # (groups,) the next state
type GroupMask = NDArray[np.bool_]  # (groups,)

TABLE_RULE_NAME = "Inferred"


class Family(ABC):
    """A class of rules.

    Attributes:
        name: The name that results report.
        state_count: The number of states.
        centres: (groups,) the current state of the cells in each group.
        margins: The number of rows and of columns that a neighbourhood extends on each side.
    """

    name: str
    state_count: int
    centres: NDArray[np.uint8]
    margins = (1, 1)

    @abstractmethod
    def compute_groups(self, padded: Cells) -> Groups:
        """Return the group of each cell of `padded` (..., height, width) that is not within `margins` of its edge."""

    @abstractmethod
    def format_group(self, group: int) -> str:
        """Return the name of a group, such as "B3"."""

    @abstractmethod
    def build_rule(self, outcomes: Outcomes) -> Rule | LineRule:
        """Return the rule with `outcomes`."""

    def complete_outcomes(self, outcomes: Outcomes, is_decided: GroupMask) -> tuple[Outcomes, GroupMask]:
        """Give the groups without evidence a default outcome, and mark those that the family itself determines."""
        return outcomes * is_decided, is_decided

    def build_complement_rule(self, outcomes: Outcomes, is_decided: GroupMask) -> Rule | LineRule:
        """Return the two-state rule with the states exchanged. By default, that reverses the order of the groups."""
        return self.build_rule(((1 - outcomes) * is_decided)[::-1])

    def pad_cells(self, cells: Cells, edges: Edges) -> Cells:
        """Extend `cells` (time, height, width) by `margins`."""
        padding = [(0, 0), *((margin, margin) for margin in self.margins)]
        return np.pad(cells, padding, "wrap" if edges == "wrap" else "constant")

    def crop_margins[Scalar: np.generic](self, cells: NDArray[Scalar], count: int = 1) -> NDArray[Scalar]:
        """Remove `count` times the `margins` from `cells` (..., height, width)."""
        row_margin, column_margin = (count * margin for margin in self.margins)
        return cells[..., row_margin : -row_margin or None, column_margin : -column_margin or None]

    def advance_cells(self, cells: Cells, outcomes: Outcomes, edges: Edges) -> Cells:
        """Return the generation that follows each frame of `cells`."""
        return outcomes.take(self.compute_groups(self.pad_cells(cells, edges)))


def get_neighbours(padded: Cells) -> list[Cells]:
    """Return views of the cells at each of `OFFSETS` from the inner cells of `padded` (..., height, width)."""
    height, width = padded.shape[-2:]
    return [padded[..., 1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx] for dy, dx in OFFSETS]


class _DecayFamily(Family, ABC):
    """Two-state and Generations rules. The groups of dead and live cells precede one group for each dying state."""

    def __init__(self, name: str, state_count: int, binary_centres: NDArray[np.integer]) -> None:
        self.name = name
        self.state_count = state_count
        self.centres = np.concatenate([binary_centres, np.arange(2, state_count)]).astype(np.uint8)
        self.binary_group_count = len(binary_centres)

    def encode_liveness(self, is_alive_next: NDArray[np.bool_]) -> Outcomes:
        """Return the outcomes of the rule under which the groups of dead and live cells have `is_alive_next`."""
        outcomes = np.where(self.centres == 0, 0, (self.centres + 1) % self.state_count).astype(np.uint8)
        outcomes[: self.binary_group_count][is_alive_next] = 1
        return outcomes

    def complete_outcomes(self, outcomes: Outcomes, is_decided: GroupMask) -> tuple[Outcomes, GroupMask]:
        is_alive_next = ((outcomes == 1) & is_decided)[: self.binary_group_count]
        return self.encode_liveness(is_alive_next), is_decided | (self.centres > 1)

    def _assign_dying_groups(self, groups: Groups, states: Cells) -> Groups:
        if self.state_count == 2:
            return groups
        return np.where(states > 1, np.uint16(self.binary_group_count - 2) + states, groups)


@final
class LifeLikeFamily(_DecayFamily):
    """The rules that depend on which of the nine cells are alive, grouped as in `partition`."""

    def __init__(self, partition: RuleFamily, state_count: int = 2) -> None:
        centres = np.zeros(len(partition.labels), np.intp)
        centres[partition.groups] = np.arange(NEIGHBOURHOOD_COUNT) >> CENTRE_BIT
        super().__init__(partition.name + " Generations" * (state_count > 2), state_count, centres)
        self.partition = partition

    def compute_groups(self, padded: Cells) -> Groups:
        # Each row of three cells is packed once, and shared by the neighbourhoods above and below it.
        live = padded if self.state_count == 2 else (padded == 1).view(np.uint8)
        triples = live[..., :-2] + 2 * live[..., 1:-1] + 4 * live[..., 2:]
        sides = 8 * live[..., 1:-1, :-2] + 16 * live[..., 1:-1, 2:]
        indices: Groups = np.uint16(1 << CENTRE_BIT) * live[..., 1:-1, 1:-1]
        indices += triples[..., :-2, :] + sides + 32 * triples[..., 2:, :]
        if len(self.partition.labels) < NEIGHBOURHOOD_COUNT:
            indices = self.partition.groups.astype(np.uint16).take(indices)
        return self._assign_dying_groups(indices, self.crop_margins(padded))

    def merge_counts(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Sum the rows of `counts`, which has those of the family of all 512 neighbourhoods, over this one's groups."""
        group_counts = np.zeros((self.binary_group_count, self.state_count), np.int64)
        np.add.at(group_counts, self.partition.groups, counts[:NEIGHBOURHOOD_COUNT])
        return np.concatenate([group_counts, counts[NEIGHBOURHOOD_COUNT:]])

    def format_group(self, group: int) -> str:
        return self.partition.labels[group]

    def build_rule(self, outcomes: Outcomes) -> Rule:
        rule = Rule.from_table(outcomes[self.partition.groups] == 1, self.state_count)
        # Generations notation does not allow B0.
        return Rule.from_tree(rule.tree, TABLE_RULE_NAME) if self.state_count > 2 and rule.table[0] else rule

    def build_complement_rule(self, outcomes: Outcomes, is_decided: GroupMask) -> Rule:
        return Rule.from_table(((outcomes == 0) & is_decided)[self.partition.groups][::-1])


@final
class RangeFamily(_DecayFamily):
    """The rules that count the live cells within `radius`, in the Larger than Life neighbourhood named `shape`."""

    def __init__(self, radius: int, shape: str, state_count: int) -> None:
        mask = LargerThanLife(radius, state_count, 1, (), (), shape).mask
        self.shape = shape
        self.margins = (radius, radius)
        self._half_widths = (mask.sum(axis=1) // 2).tolist()
        self._cell_count = int(mask.sum())
        super().__init__("Larger than Life", state_count, np.arange(2).repeat(self._cell_count))

    def compute_groups(self, padded: Cells) -> Groups:
        radius = self.margins[0]
        states = self.crop_margins(padded)
        height, width = states.shape[-2:]
        # The sums wrap around, but their differences are exact.
        sums = np.cumulative_sum(padded == 1, axis=-1, dtype=np.uint8, include_initial=True)
        groups = np.uint8(self._cell_count - 1) * (states == 1)
        for row, half_width in enumerate(self._half_widths):
            groups += sums[..., row : row + height, radius + half_width + 1 :][..., :width]
            groups -= sums[..., row : row + height, radius - half_width :][..., :width]
        return self._assign_dying_groups(groups, states)

    def format_group(self, group: int) -> str:
        centre, neighbour_count = divmod(group, self._cell_count)
        return f"{'BS'[centre]}{neighbour_count + centre}"

    def complete_outcomes(self, outcomes: Outcomes, is_decided: GroupMask) -> tuple[Outcomes, GroupMask]:
        """If the live outcomes form one interval, it determines the counts inside it and beyond its known ends."""
        is_alive_next = ((outcomes == 1) & is_decided)[: self.binary_group_count].reshape(2, -1)
        is_decided = is_decided.copy()
        for is_live, is_known in zip(is_alive_next, is_decided[: self.binary_group_count].reshape(2, -1), strict=True):
            is_inside = _is_preceded(is_live) & _is_preceded(is_live[::-1])[::-1]
            is_dead = is_known & ~is_live
            if is_live.any() and not (is_dead & is_inside).any():
                is_above = _is_preceded(is_dead & _is_preceded(is_live))
                is_below = _is_preceded((is_dead & ~_is_preceded(is_live))[::-1])[::-1]
                is_live |= is_inside
                is_known |= is_inside | is_above | is_below
        return self.encode_liveness(is_alive_next.ravel()), is_decided | (self.centres > 1)

    def build_rule(self, outcomes: Outcomes) -> Rule:
        is_born, survives = (outcomes[: self.binary_group_count] == 1).reshape(2, -1)
        intervals = _list_intervals(survives, first_count=1), _list_intervals(is_born, first_count=0)
        definition = LargerThanLife(self.margins[0], self.state_count, 1, *intervals, self.shape)
        return Rule(0, self.state_count, definition=definition)


def _is_preceded(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return whether each element or an earlier one is true."""
    return np.logical_or.accumulate(mask)


def _list_intervals(mask: NDArray[np.bool_], first_count: int) -> tuple[tuple[int, int], ...]:
    boundaries = first_count + np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return tuple((start, stop - 1) for start, stop in boundaries.reshape(-1, 2).tolist())


@final
class LineFamily(Family):
    """One-dimensional rules, which depend on the ordered cells within `radius` or only on the sum of their states."""

    def __init__(self, radius: int, state_count: int, is_totalistic: bool) -> None:
        self.name = "totalistic one-dimensional" if is_totalistic else "one-dimensional"
        self.state_count = state_count
        self.margins = (0, radius)
        self._is_totalistic = is_totalistic
        width = 2 * radius + 1
        self._weights = [1 if is_totalistic else state_count**power for power in reversed(range(width))]
        groups = np.arange((state_count - 1) * sum(self._weights) + 1)
        # A totalistic group has several centre states. Only probabilistic updates would depend on them.
        self.centres = (groups // self._weights[radius] % state_count).astype(np.uint8)

    def compute_groups(self, padded: Cells) -> Groups:
        windows = np.lib.stride_tricks.sliding_window_view(padded, len(self._weights), axis=-1)
        return np.asarray(windows @ np.array(self._weights), np.intp)

    def format_group(self, group: int) -> str:
        if self._is_totalistic:
            return f"sum={group}"
        return np.base_repr(group, self.state_count).zfill(len(self._weights))

    def build_rule(self, outcomes: Outcomes) -> Rule | LineRule:
        number = sum(outcome * self.state_count**group for group, outcome in enumerate(outcomes.tolist()))
        rule = LineRule(number, self.state_count, self.margins[1], self._is_totalistic)
        return Rule.parse(str(rule)) if rule.is_elementary and number % 2 == 0 else rule
