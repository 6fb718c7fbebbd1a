"""Pairs of consecutive frames, and counts of the transitions in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import Edges
from rulewright.life.inference._families import Family, Groups
from rulewright.life.recordings import UNKNOWN_STATE, Cells

type Counts = NDArray[np.int64]  # (groups, states) how often a cell in each group was followed by each state

_CELLS_PER_BATCH = 1 << 18
_DUPLICATE_WINDOW = 15  # pairs
_DUPLICATE_CHANGE_FRACTION = 0.02


class RegionCounts(NamedTuple):
    interior: Counts
    wrapped_border: Counts  # the outermost cells, assuming that the edges wrap
    dead_border: Counts  # the outermost cells, assuming that the cells beyond them are in state 0

    def sum_regions(self, edges: Edges | None) -> Counts:
        """Return the interior counts, plus the border's if `edges` is known."""
        if edges is None:
            return self.interior
        return self.interior + (self.wrapped_border if edges == "wrap" else self.dead_border)


class Batch(NamedTuple):
    """Pairs of frames, in which unknown cells are replaced by 0. The masks are None if no cell is unknown."""

    before: Cells
    after: Cells
    is_unknown_before: NDArray[np.bool_] | None
    is_unknown_after: NDArray[np.bool_] | None

    def find_usable_cells(self, margins: tuple[int, int], edges: Edges = "wrap") -> NDArray[np.bool_] | None:
        """Return whether each cell's outcome and all cells within `margins` of it are known, or None if all are."""
        if self.is_unknown_before is None or self.is_unknown_after is None:
            return None
        return ~(dilate_mask(self.is_unknown_before, margins, edges) | self.is_unknown_after)


@final
@dataclass(frozen=True, eq=False)
class Transitions:
    """A selection of the pairs of consecutive frames.

    Attributes:
        cells: All frames.
        state_count: The number of states.
        pairs: The index of the first frame of each selected pair, in ascending order.
        change_counts: (time − 1,) the number of cells that change in every pair, whether selected or not.
        has_unknown_cells: Whether any cell is `UNKNOWN_STATE`.
    """

    cells: Cells
    state_count: int
    pairs: NDArray[np.intp]
    change_counts: NDArray[np.int64]
    has_unknown_cells: bool

    @staticmethod
    def from_cells(cells: Cells, state_count: int) -> Transitions:
        """Select the pairs that differ, and the last one. Equal frames before a change can't both be generations."""
        pairs = np.arange(len(cells) - 1)
        transitions = Transitions(cells, state_count, pairs, pairs, bool(cells.max() == UNKNOWN_STATE))
        change_counts = np.concatenate([_count_changes(batch) for batch in transitions.iterate_batches()])
        # Duplicates in a lossy recording differ in a few misread cells, between pairs that differ in many.
        maxima = sliding_window_view(np.pad(change_counts, _DUPLICATE_WINDOW), _DUPLICATE_WINDOW).max(axis=1)
        surrounding_counts = np.minimum(maxima[: len(pairs)], maxima[-len(pairs) :])
        is_selected = change_counts > _DUPLICATE_CHANGE_FRACTION * surrounding_counts
        return replace(transitions, pairs=pairs[is_selected | (pairs == pairs[-1])], change_counts=change_counts)

    @property
    def change_count(self) -> int:
        """The number of changes in the selected pairs."""
        return int(self.change_counts[self.pairs].sum())

    def select_pairs(self, selection: NDArray[np.bool_] | slice) -> Transitions:
        return replace(self, pairs=self.pairs[selection])

    def drop_duplicates(self) -> Transitions:
        return self.select_pairs(self.change_counts[self.pairs] > 0)

    def sample_pairs(self, max_cell_count: int) -> Transitions:
        """Select evenly spaced pairs with about `max_cell_count` cells, and at least one pair."""
        return self.select_pairs(slice(None, None, 1 + len(self.pairs) * self.cells[0].size // max_cell_count))

    def iterate_batches(self) -> Iterator[Batch]:
        """Yield the selected pairs in batches of bounded size."""
        batch_size = max(1, _CELLS_PER_BATCH // self.cells[0].size)
        for start in range(0, len(self.pairs), batch_size):
            yield self.get_batch(self.pairs[start : start + batch_size])

    def get_batch(self, pairs: NDArray[np.intp]) -> Batch:
        before = self.cells[pairs]
        after = self.cells[pairs + 1]
        if not self.has_unknown_cells:
            return Batch(before, after, None, None)
        is_unknown_before = before == UNKNOWN_STATE
        is_unknown_after = after == UNKNOWN_STATE
        return Batch(before * ~is_unknown_before, after * ~is_unknown_after, is_unknown_before, is_unknown_after)


def dilate_mask(mask: NDArray[np.bool_], margins: tuple[int, int], edges: Edges = "dead") -> NDArray[np.bool_]:
    """Return whether any cell within `margins` rows and columns is true in `mask` (time, height, width)."""
    height, width = mask.shape[1:]
    padded = np.pad(
        mask, [(0, 0), *((margin, margin) for margin in margins)], "wrap" if edges == "wrap" else "constant"
    )
    rows = padded[:, :height].copy()
    for offset in range(1, 2 * margins[0] + 1):
        rows |= padded[:, offset : offset + height]
    dilated = rows[..., :width].copy()
    for offset in range(1, 2 * margins[1] + 1):
        dilated |= rows[..., offset : offset + width]
    return dilated


def count_outcomes(family: Family, groups: Groups, outcomes: Cells, mask: NDArray[np.bool_] | None = None) -> Counts:
    """Count the transitions from `groups` to `outcomes` where `mask` is true."""
    code_count = len(family.centres) * family.state_count
    codes = groups.astype(np.min_scalar_type(code_count), copy=False) * family.state_count + outcomes
    counts = np.bincount((codes if mask is None else codes[mask]).ravel(), minlength=code_count)
    return counts.reshape(-1, family.state_count)


def count_transitions(transitions: Transitions, family: Family) -> RegionCounts:
    """Count the transitions of each group of `family`."""
    is_border = np.ones(transitions.cells.shape[1:], np.bool_)
    family.crop_margins(is_border)[:] = False
    border_rows, border_columns = np.nonzero(is_border)
    border = slice(None), border_rows, border_columns
    interior, wrapped_border, dead_border = np.zeros((3, len(family.centres), family.state_count), np.int64)
    edge_counts: dict[Edges, Counts] = {"wrap": wrapped_border, "dead": dead_border}
    for batch in transitions.iterate_batches():
        for edges, border_counts in edge_counts.items():
            groups = family.compute_groups(family.pad_cells(batch.before, edges))
            is_usable = batch.find_usable_cells(family.margins, edges)
            border_mask = None if is_usable is None else is_usable[border]
            border_counts += count_outcomes(family, groups[border], batch.after[border], border_mask)
        interior_mask = None if is_usable is None else family.crop_margins(is_usable)
        interior += count_outcomes(family, family.crop_margins(groups), family.crop_margins(batch.after), interior_mask)
    return RegionCounts(interior, wrapped_border, dead_border)


def count_per_frame(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Count the true elements in each frame of `mask` (time, height, width)."""
    packed = np.packbits(mask.reshape(len(mask), -1), axis=1)  # Summing booleans directly is several times slower.
    return np.asarray(np.bitwise_count(packed).sum(axis=1), np.int64)


def _count_changes(batch: Batch) -> NDArray[np.int64]:
    is_usable = batch.find_usable_cells((0, 0))
    is_changed = batch.before != batch.after
    return count_per_frame(is_changed if is_usable is None else is_changed & is_usable)
