"""Patterns: sparse lists of cells, with a rule and a generation number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError
from rulewright.life._rule import LIFE, Rule

MAX_POPULATION = 50_000_000
MAX_COORDINATE = 2**60
MAX_ARRAY_CELLS = 2**30


class Box(NamedTuple):
    """A rectangle of cells. A box of width 0 is empty."""

    left: int
    top: int
    width: int
    height: int

    def union(self, other: Box) -> Box:
        """Return the smallest box that contains both this box and `other`."""
        if not self.width:
            return other
        if not other.width:
            return self
        left = min(self.left, other.left)
        top = min(self.top, other.top)
        right = max(self.left + self.width, other.left + other.width)
        bottom = max(self.top + self.height, other.top + other.height)
        return Box(left, top, right - left, bottom - top)

    def expand(self, margin: int) -> Box:
        """Return this box with `margin` cells added on every side."""
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)


def check_population(population: int) -> None:
    """Raise `InputError` if `population` exceeds `MAX_POPULATION`."""
    if population > MAX_POPULATION:
        count = f"{population:,}" if population < 10**18 else "over 10^18"
        raise InputError(
            f"the pattern has {count} cells, too many to hold in memory (the limit is {MAX_POPULATION:,}); "
            "HashLife can run it on the unbounded plane, and a macrocell file (.mc) can store it"
        )


@dataclass(frozen=True, eq=False)
class Pattern:
    """The cells whose state is not 0, in row-major order and without duplicates.

    Attributes:
        x: The column of each cell, shape (population,). It grows rightward.
        y: The row of each cell, shape (population,). It grows downward.
        states: The state of each cell, shape (population,), in [1, rule.states - 1].
        rule: The rule, including the grid.
        generation: The generation number.
    """

    x: NDArray[np.int64]
    y: NDArray[np.int64]
    states: NDArray[np.uint8]
    rule: Rule = LIFE
    generation: int = 0

    @staticmethod
    def from_cells(x: ArrayLike, y: ArrayLike, states: ArrayLike = 1, rule: Rule | str = LIFE) -> Pattern:
        """Create a pattern from coordinates in any order.

        Args:
            x: The column of each cell, shape (count,).
            y: The row of each cell, shape (count,).
            states: One state for all cells, or shape (count,). If a cell is listed twice, its first state is used.
            rule: A rule or rule string.

        Returns:
            The pattern at generation 0.
        """
        columns = np.asarray(x, np.int64)
        rows = np.asarray(y, np.int64)
        order = np.lexsort((columns, rows))
        columns = columns[order]
        rows = rows[order]
        sorted_states = np.broadcast_to(np.asarray(states, np.uint8), order.shape)[order]
        # Drop duplicates and dead cells.
        mask = sorted_states != 0
        mask[1:] &= (np.diff(columns) != 0) | (np.diff(rows) != 0)
        return Pattern(columns[mask], rows[mask], sorted_states[mask]).with_rule(rule)

    @staticmethod
    def from_array(cells: ArrayLike, rule: Rule | str = LIFE) -> Pattern:
        """Create a pattern from a dense array.

        Args:
            cells: Integer states in [0, 255], shape (height, width).
            rule: A rule or rule string.

        Returns:
            The pattern at generation 0. The array is centred on a bounded grid; otherwise its top left is (0, 0).
        """
        array = np.asarray(cells)
        rule = Rule.parse(rule)
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise InputError(
                f"cells must be a numeric array of shape (height, width), got {array.dtype} with shape {array.shape}"
            )
        height, width = array.shape
        is_occupied = array != 0
        check_population(int(np.count_nonzero(is_occupied)))
        flat_indices = np.flatnonzero(is_occupied)
        states = array.ravel()[flat_indices]
        is_valid = (states > 0) & (states <= 255) & (states == np.floor(states))
        if not is_valid.all():
            raise InputError(f"cell states must be integers in [0, 255], got {states[is_valid.argmin()]}")
        rows = np.repeat(np.arange(height), np.count_nonzero(is_occupied, axis=1))
        pattern = Pattern(flat_indices - rows * width, rows, states.astype(np.uint8))
        if rule.grid.is_bounded:
            pattern = pattern.translate(-(width // 2), -(height // 2))
        return pattern.with_rule(rule)

    @property
    def population(self) -> int:
        """The number of cells whose state is not 0."""
        return len(self.states)

    @cached_property
    def box(self) -> Box:
        """The bounding box of the cells."""
        if not self.population:
            return Box(0, 0, 0, 0)
        left = int(self.x.min())
        top = int(self.y[0])
        return Box(left, top, int(self.x.max()) - left + 1, int(self.y[-1]) - top + 1)

    def get_viewport(self, box: Box | None = None) -> Box:
        """Return the region that an image or array of this pattern covers.

        Args:
            box: The extent along unbounded axes; by default the bounding box.

        Returns:
            `box`, with each bounded axis replaced by the grid's full extent.
        """
        left, top, width, height = box or self.box
        grid = self.rule.grid
        if grid.width:
            left = grid.left
            width = grid.width
        if grid.height:
            top = grid.top
            height = grid.height
        return Box(left, top, width, height)

    def to_array(self, box: Box | None = None) -> NDArray[np.uint8]:
        """Convert the pattern to a dense array.

        Args:
            box: The region to convert; by default `get_viewport()`. Cells outside it are omitted.

        Returns:
            The states, shape (height, width).
        """
        left, top, width, height = box or self.get_viewport()
        if width * height > MAX_ARRAY_CELLS:
            raise InputError(
                f"{width:,} × {height:,} cells is too large for an array (the limit is {MAX_ARRAY_CELLS:,} cells); "
                "write .rle or .mc instead"
            )
        array = np.zeros((height, width), np.uint8)
        columns = self.x - left
        rows = self.y - top
        states = self.states
        if box is not None:
            is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
            columns = columns[is_inside]
            rows = rows[is_inside]
            states = states[is_inside]
        array.ravel()[rows * width + columns] = states
        return array

    def translate(self, dx: int, dy: int) -> Pattern:
        """Return this pattern moved right by `dx` cells and down by `dy` cells."""
        return replace(self, x=self.x + dx, y=self.y + dy) if dx or dy else self

    def with_rule(self, rule: Rule | str) -> Pattern:
        """Return the same cells under another rule.

        Args:
            rule: A rule or rule string.

        Returns:
            The pattern, centred if any of its cells would lie outside the rule's grid.

        Raises:
            InputError: If the pattern is larger than the grid, or has a state that the rule lacks.
        """
        rule = Rule.parse(rule)
        max_state = int(self.states.max(initial=0))
        if max_state >= rule.states:
            raise InputError(f"cell states must be in [0, {rule.states - 1}] under {rule}, got state {max_state}")
        pattern = replace(self, rule=rule)
        if not rule.grid.is_bounded or not self.population:
            return pattern
        box = pattern.box
        viewport = pattern.get_viewport()
        if box.width > viewport.width or box.height > viewport.height:
            raise InputError(f"the pattern is {box.width:,} × {box.height:,} cells, larger than the grid of {rule}")
        if viewport.union(box) == viewport:
            return pattern
        return pattern.translate(-(box.width // 2) - box.left, -(box.height // 2) - box.top)

    def has_same_cells(self, other: Pattern) -> bool:
        """Return whether `other` has the same coordinates and states. Rule and generation are ignored."""
        return (
            np.array_equal(self.x, other.x)
            and np.array_equal(self.y, other.y)
            and np.array_equal(self.states, other.states)
        )
