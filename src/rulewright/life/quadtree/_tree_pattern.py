"""`TreePattern`, and the conversions between patterns and quadtrees."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, final, override

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.life._pattern import MAX_ARRAY_CELLS, MAX_COORDINATE, MAX_POPULATION, Box, Pattern, check_population
from rulewright.life._rule import Rule
from rulewright.life.quadtree._building import build_tree, convert_leaves
from rulewright.life.quadtree._listing import list_cells
from rulewright.life.quadtree._tree import Quadtree

_MAX_EAGER_POPULATION = 100_000  # Listing this many cells takes about 10 ms.


@final
@dataclass(frozen=True, eq=False)
class TreePattern(Pattern):
    """A pattern that is stored as a quadtree, so that its population and coordinates may be of any size.

    The first use of `x`, `y` or `states` lists the cells, and raises `InputError` if they exceed `Pattern`'s limits.
    """

    x: NDArray[np.int64] = field(init=False, repr=False)
    y: NDArray[np.int64] = field(init=False, repr=False)
    states: NDArray[np.uint8] = field(init=False, repr=False)
    tree: Quadtree = field(kw_only=True, repr=False)

    def __getattr__(self, name: str) -> Any:
        if name not in ("x", "y", "states"):
            raise AttributeError(name)
        return getattr(self._listed_pattern, name)

    @property
    @override
    def population(self) -> int:
        return self.tree.population

    @cached_property
    @override
    def box(self) -> Box:
        return self.tree.box

    @override
    def to_array(self, box: Box | None = None) -> NDArray[np.uint8]:
        left, top, width, height = box or self.get_viewport()
        if width * height > MAX_ARRAY_CELLS:
            return super().to_array(box)  # raises the error
        columns, rows, states = list_cells(self.tree, Box(left, top, width, height))
        array = np.zeros((height, width), np.uint8)
        array[rows, columns] = states
        return array

    @override
    def translate(self, dx: int, dy: int) -> Pattern:
        return self.to_cell_list().translate(dx, dy)

    @override
    def with_rule(self, rule: Rule | str) -> Pattern:
        rule = Rule.parse(rule)
        if rule.grid.is_bounded:
            return self.to_cell_list().with_rule(rule)
        Pattern.from_cells([0], [0], self.tree.max_state, rule)  # validates the state
        return replace(self, rule=rule)

    def to_cell_list(self) -> Pattern:
        """Return the same pattern as a list of cells."""
        return replace(self._listed_pattern, rule=self.rule, generation=self.generation)

    @cached_property
    def _listed_pattern(self) -> Pattern:
        check_population(self.population)
        if not _has_listable_coordinates(self.box):
            raise InputError(
                f"the pattern extends beyond ±2^60 (to about 2^{self.tree.level - 1}), so only HashLife can run it "
                "and only a macrocell file can store it"
            )
        columns, rows, states = list_cells(self.tree, self.box)
        order = np.lexsort((columns, rows))
        return Pattern(columns[order] + self.box.left, rows[order] + self.box.top, states[order])


def is_listable(population: int, box: Box) -> bool:
    """Return whether a list of cells can hold a pattern of this size."""
    return population <= MAX_POPULATION and _has_listable_coordinates(box)


def _has_listable_coordinates(box: Box) -> bool:
    """Return whether all cells of `box` are within the coordinate range of a `Pattern`."""
    return max(-box.left, -box.top, box.left + box.width - 1, box.top + box.height - 1) <= MAX_COORDINATE


def convert_to_pattern(tree: Quadtree, rule: Rule, generation: int) -> Pattern:
    """Return the cells of `tree` as a list if that is cheap, and otherwise as a `TreePattern`."""
    pattern = TreePattern(rule, generation, tree=tree)
    if tree.population <= _MAX_EAGER_POPULATION and _has_listable_coordinates(tree.box):
        return pattern.to_cell_list().with_rule(rule)
    return pattern.with_rule(rule)


def convert_to_tree(pattern: Pattern, leaf_level: int, is_packed: bool) -> Quadtree:
    """Return the cells of any pattern as a tree with the given type of leaves. It may have duplicate nodes."""
    if isinstance(pattern, TreePattern):
        return convert_leaves(pattern.tree, leaf_level, is_packed)
    return build_tree(pattern, leaf_level, is_packed)
