"""`MultistateEngine`, which owns the memory that the kernels work on."""

from itertools import product
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.life._engine import MemoryLimitError
from rulewright.life._pattern import Box, Pattern, check_population
from rulewright.life._rule import Rule
from rulewright.life.multistate import _layout as layout
from rulewright.life.rules import MOORE_OFFSETS

_MIN_TILE_CAPACITY = 256
_GROWTH_FACTOR = 3
_MAX_LOAD_FACTOR = 0.9

_run_generations = native.Kernel(f"{__package__}._stepping", "run_generations")
_insert_cells = native.Kernel(f"{__package__}._tiles", "insert_cells")
_extract_cells = native.Kernel(f"{__package__}._tiles", "extract_cells")
_measure_tiles = native.Kernel(f"{__package__}._tiles", "measure_tiles")


@final
class MultistateEngine:
    """An `Engine` that runs the decision tree of `pattern.rule` on one thread, in at most `max_bytes` of tiles."""

    def __init__(self, pattern: Pattern, max_bytes: int) -> None:
        self.generation = int(pattern.generation)
        self._rule = pattern.rule
        self._max_bytes = max_bytes
        self._trees = _stack_trees(pattern.rule)
        self._load_pattern(pattern, _MIN_TILE_CAPACITY)

    def run_slice(self, max_generations: int) -> None:
        """Advance by up to `max_generations` generations."""
        if self._contexts[0]["is_out_of_tiles"]:
            # Reloading drops the tiles that have become empty.
            self._load_pattern(self.to_pattern(), _GROWTH_FACTOR * len(self._measure_occupied_tiles()))
        self.generation += _run_generations(self._contexts, *self._storage, self._trees, max_generations)

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box."""
        measurements = self._measure_occupied_tiles()
        if not len(measurements):
            return 0, Box(0, 0, 0, 0)
        left, top = measurements[:, 1:3].min(axis=0).tolist()
        right, bottom = measurements[:, 3:].max(axis=0).tolist()
        grid = self._rule.grid
        return int(measurements[:, 0].sum()), Box(left + grid.left, top + grid.top, right - left, bottom - top)

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation."""
        population, _ = self.compute_population_and_bounds()
        check_population(population)
        x = np.empty(population, np.int64)
        y = np.empty(population, np.int64)
        states = np.empty(population, np.uint8)
        _extract_cells(self._tiles, np.lexsort((self._tiles["x"], self._tiles["y"])), x, y, states)
        pattern = Pattern(x, y, states, self._rule, self.generation)
        return pattern.translate(self._rule.grid.left, self._rule.grid.top)

    @property
    def _tiles(self) -> NDArray[np.void]:
        return self._storage[0][: self._contexts[0]["tile_count"]]

    def _measure_occupied_tiles(self) -> NDArray[np.int64]:
        """Return the population, left, top, right and bottom of each tile that has cells, shape (count, 5)."""
        measurements = np.empty((len(self._tiles), 5), np.int64)
        _measure_tiles(self._tiles, measurements)
        return measurements[measurements[:, 0] > 0]

    def _load_pattern(self, pattern: Pattern, capacity: int) -> None:
        """Replace the storage with at least `capacity` tiles, unless that exceeds the memory limit."""
        max_capacity = self._max_bytes // layout.TILE_DTYPE.itemsize
        grid = self._rule.grid
        if not self._rule.has_stable_background and grid.width * grid.height > max_capacity * layout.TILE_SIDE**2:
            raise MemoryLimitError(self._max_bytes)
        cells = _list_active_cells(pattern)
        while True:
            capacity = min(max(capacity, _MIN_TILE_CAPACITY), max_capacity)
            contexts = _create_contexts(self._rule, self.generation)
            tiles = native.allocate_aligned_zeros((capacity,), layout.TILE_DTYPE)
            hash_table = np.zeros(1 << (2 * capacity).bit_length(), np.int32)
            storage = tiles, hash_table, np.empty((2, capacity), np.int32)
            _insert_cells(contexts, *storage, *cells)
            if contexts[0]["tile_count"] < _MAX_LOAD_FACTOR * capacity:
                break
            if capacity == max_capacity:
                raise MemoryLimitError(self._max_bytes)
            capacity *= _GROWTH_FACTOR
        self._contexts = contexts
        self._storage = storage


def _list_active_cells(pattern: Pattern) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]:
    """Return the x, y and state of the cells around which the next generation can differ."""
    grid = pattern.rule.grid
    if pattern.rule.has_stable_background:
        x = np.asarray(pattern.x - grid.left, np.int64)
        y = np.asarray(pattern.y - grid.top, np.int64)
        return x, y, np.ascontiguousarray(pattern.states, np.uint8)
    y, x = np.indices((grid.height, grid.width), np.int64).reshape(2, -1)
    return x, y, pattern.to_array().ravel()


def _stack_trees(rule: Rule) -> NDArray[np.uint32]:
    """Return the entries of each phase's tree, shape (phase count, entry count)."""
    entry_arrays = [phase.tree.entries for phase in rule.phases]
    entry_count = max(map(len, entry_arrays))
    return np.array([np.pad(entries, (0, entry_count - len(entries))) for entries in entry_arrays], np.uint32)


def _create_contexts(rule: Rule, generation: int) -> NDArray[np.void]:
    grid = rule.grid
    contexts = np.zeros(1, layout.CONTEXT_DTYPE)
    context = contexts[0]
    context["grid_width"] = grid.width
    context["grid_height"] = grid.height
    context["wraps"] = grid.wraps
    context["twists"] = grid.twists
    context["shifts"] = grid.shifts
    context["is_sphere"] = grid.is_sphere
    if grid.width and grid.height:
        corners = product((-1, grid.width), (-1, grid.height))
        context["corners"] = [(*grid.find_joined_cell(*corner), *corner) for corner in corners]
    context["has_corner_neighbours"] = len(rule.phases[0].tree.offsets) == len(MOORE_OFFSETS)
    context["phase_count"] = len(rule.phases)
    context["phase"] = generation % len(rule.phases)
    return contexts
