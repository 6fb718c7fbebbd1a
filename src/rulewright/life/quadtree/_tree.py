"""`Quadtree`, and the computation of its population and bounding box."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.life._pattern import Box

MAX_LEVEL = 1024

Children = NDArray[np.integer]  # (nodes, 4): the NW, NE, SW and SE children, as indices into the level below

_MAX_INT64_BITS = 62


@final
@dataclass(frozen=True, eq=False)
class Quadtree:
    """A square of 2^`level` cells a side. As in Golly, its south-east quadrant starts at (0, 1).

    In `leaves` and in each level, index 0 is the only empty square.

    Attributes:
        leaves: One state a byte, shape (count, side, side); or one cell a bit with column 0 in the lowest, shape
            (count, side, side / 8).
        levels: The nodes of each level above the leaves. There is at least one level, and its last node is the root.
    """

    leaves: NDArray[np.uint8]
    levels: tuple[Children, ...]

    @property
    def leaf_level(self) -> int:
        """The base-2 logarithm of the side of a leaf."""
        return int(self.leaves.shape[1]).bit_length() - 1

    @property
    def level(self) -> int:
        """The base-2 logarithm of the side of the root."""
        return self.leaf_level + len(self.levels)

    @property
    def is_packed(self) -> bool:
        """Whether the leaves hold one cell a bit."""
        return bool(self.leaves.shape[1] != self.leaves.shape[2])

    @property
    def top_left(self) -> tuple[int, int]:
        """The (x, y) of the root's first cell."""
        half_side = 1 << (self.level - 1)
        return -half_side, 1 - half_side

    @property
    def max_state(self) -> int:
        """The highest state of any cell."""
        max_byte = int(self.leaves.max())
        return min(max_byte, 1) if self.is_packed else max_byte

    @cached_property
    def population(self) -> int:
        """The number of cells whose state is not 0."""
        cell_counts = np.bitwise_count(self.leaves) if self.is_packed else self.leaves != 0
        populations = cell_counts.sum(axis=(1, 2), dtype=np.int64)
        for children in self.levels:
            populations = widen_if_needed(populations, 4 * int(populations.max()))[children].sum(axis=1)
        return int(populations[-1])

    @cached_property
    def box(self) -> Box:
        """The bounding box of the cells."""
        if len(self.levels[-1]) == 1:
            return Box(0, 0, 0, 0)
        occupied_rows = self.leaves.any(axis=2)
        occupied_columns = np.bitwise_or.reduce(self.leaves, axis=1)
        if self.is_packed:
            occupied_columns = np.unpackbits(occupied_columns, axis=1, bitorder="little")
        occupied_columns = occupied_columns != 0
        west_margin = self._measure_margin([0, 2], [1, 3], occupied_columns)
        east_margin = self._measure_margin([1, 3], [0, 2], occupied_columns[:, ::-1])
        north_margin = self._measure_margin([0, 1], [2, 3], occupied_rows)
        south_margin = self._measure_margin([2, 3], [0, 1], occupied_rows[:, ::-1])
        left, top = self.top_left
        side = 1 << self.level
        width = side - west_margin - east_margin
        return Box(left + west_margin, top + north_margin, width, side - north_margin - south_margin)

    def _measure_margin(self, near_quadrants: list[int], far_quadrants: list[int], leaf_lines: NDArray[Any]) -> int:
        """Return the distance from one edge of the root to the nearest cell.

        `leaf_lines` (leaves, side) states which rows or columns of each leaf are occupied, starting at that edge.
        """
        margin = 0
        nodes = np.array([len(self.levels[-1]) - 1])  # the nonempty nodes that are nearest to the edge
        for depth, children in enumerate(reversed(self.levels), 1):
            quadrants = children[nodes]
            nodes = quadrants[:, near_quadrants]
            if not nodes.any():
                margin += 1 << (self.level - depth)
                nodes = quadrants[:, far_quadrants]
            nodes = np.array(list(set(nodes[nodes != 0].tolist())))
        return margin + int(leaf_lines[nodes].any(axis=0).argmax())


def widen_if_needed(values: NDArray[Any], bound: int) -> NDArray[Any]:
    """Return `values` as Python integers if arithmetic up to `bound` could overflow 64 bits."""
    return values.astype(object) if bound.bit_length() > _MAX_INT64_BITS else values
