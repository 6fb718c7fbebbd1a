"""`TileEngine`: the Python interface of the tile engine, which owns its memory and threads."""

from functools import lru_cache
from typing import final

import numpy as np

from rulewright import native
from rulewright.cache import hash_package_source
from rulewright.life._engine import MemoryLimitError
from rulewright.life._pattern import Box, Pattern, check_population
from rulewright.life._rule import Rule
from rulewright.life.engine import _layout as layout
lazy from rulewright.life.engine._codegen import generate_pass_ir

_MIN_TILE_CAPACITY = 256
_TILE_CAPACITY_MULTIPLE = 64  # so that each row of `flags` starts on a cache line
_GROWTH_FACTOR = 3
_MAX_INITIAL_LOAD_FACTOR = 0.6
_MAX_LOAD_FACTOR = 0.9
_OTHER_BYTES_PER_TILE = layout.TILE_DTYPE.itemsize + 24  # its record, hash slots, flags and queue entry

_run_coordinator = native.Kernel(f"{__package__}._driver", "run_coordinator")
_run_worker = native.Kernel(f"{__package__}._driver", "run_worker")
_insert_cells = native.Kernel(f"{__package__}._tiles", "insert_cells")
_extract_cells = native.Kernel(f"{__package__}._tiles", "extract_cells")
_compute_population_and_bounds = native.Kernel(f"{__package__}._tiles", "compute_population_and_bounds")


@final
class TileEngine:
    """An `Engine` for Life-like rules on the plane, on a torus, or inside a dead border."""

    def __init__(self, pattern: Pattern, thread_count: int, max_bytes: int) -> None:
        self.rule = pattern.rule
        self.generation = pattern.generation
        self._thread_count = thread_count
        self._max_bytes = max_bytes
        self._geometry = _select_geometry()
        self._contexts = np.zeros(1, layout.CONTEXT_DTYPE)
        self._context = self._contexts[0]
        self._initialise_context()
        counter_count = layout.FIRST_CHUNK_CLAIM + self._thread_count * layout.CHUNKS_PER_THREAD
        self._counters = native.allocate_aligned_zeros((counter_count, layout.CACHE_LINE_WORDS), np.int64)
        self._bounds = np.zeros(4, np.int64)
        self._allocate_tiles(_MIN_TILE_CAPACITY)
        self._insert_pattern(pattern)

    def run_slice(self, max_generations: int) -> None:
        """Run passes until `max_generations` are done or the driver pauses."""
        self._context["remaining_generations"] = max_generations
        status = self._run_coordinator_and_workers()
        self.generation += max_generations - int(self._context["remaining_generations"])
        if status == layout.STATUS_OUT_OF_TILES:
            self._compact_and_resize()

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box. This is faster than `to_pattern`, which lists every cell."""
        population = self._call_population_and_bounds()
        box = Box(*self._bounds.tolist()) if population else Box(0, 0, 0, 0)
        return population, box

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation as a `Pattern`."""
        population = self._call_population_and_bounds()
        check_population(population)
        tiles = self._tiles[1 : self._context["tile_count"]]
        tile_order = 1 + np.lexsort((tiles["x"], tiles["y"]))
        x = np.empty(population, np.int64)
        y = np.empty(population, np.int64)
        states = np.empty(population, np.uint8)
        _extract_cells(self._contexts, self._tiles, self._cells, tile_order, x, y, states)
        return Pattern(x, y, states, self.rule, self.generation)

    def _initialise_context(self) -> None:
        grid = self.rule.grid
        has_dead_border = grid.is_bounded and not grid.wraps
        context = self._context
        context["grid_width"] = grid.width
        context["grid_height"] = grid.height
        context["wraps"] = grid.wraps
        context["tile_side"] = self._geometry.tile_side
        context["halo_width"] = self._geometry.halo_width
        context["tiles_per_call"] = self._geometry.tiles_per_call
        context["state_count"] = self.rule.states
        context["has_two_phases"] = len(self.rule.phases) > 1
        context["parity"] = self.generation % 2
        context["kernel_address"] = _compile_pass_kernel(
            self.rule.phases, grid.is_bounded, has_dead_border, self._geometry, native.get_target_cpu()
        )
        # A torus that is narrower than the halo can't fill it, so its passes must be shorter.
        context["max_pass_length"] = min(side for side in (self._geometry.halo_width, grid.width, grid.height) if side)

    def _insert_pattern(self, pattern: Pattern) -> None:
        x = np.ascontiguousarray(pattern.x, np.int64)
        y = np.ascontiguousarray(pattern.y, np.int64)
        states = np.ascontiguousarray(pattern.states, np.uint8)
        while True:
            inserted_count = _insert_cells(self._contexts, self._tiles, self._hash_table, self._cells, x, y, states)
            if inserted_count == len(x):
                break
            x = x[inserted_count:]
            y = y[inserted_count:]
            states = states[inserted_count:]
            self._compact_and_resize()
        if self._context["tile_count"] > _MAX_INITIAL_LOAD_FACTOR * len(self._tiles):
            self._compact_and_resize()

    def _run_coordinator_and_workers(self) -> int:
        """Call the coordinator once, with worker threads if the last pass was large, and return its status."""
        is_parallel = self._thread_count > 1 and self._context["queue_length"] >= layout.MIN_PARALLEL_TILES
        self._context["thread_count"] = self._thread_count if is_parallel else 1
        if not is_parallel:
            return self._call_coordinator()
        self._counters[layout.STOP_REQUESTED] = 0
        arrays = self._contexts, self._tiles, self._cells, self._flags, self._queue, self._counters
        workers = []
        try:
            for thread_index in range(1, self._thread_count):
                workers.append(native.get_thread_pool().submit(_run_worker.bind(*arrays, thread_index)))
            return self._call_coordinator()
        finally:
            self._counters[layout.STOP_REQUESTED] = 1
            for worker in workers:
                if not worker.cancel():
                    worker.result()

    def _allocate_tiles(self, capacity: int) -> None:
        """Replace the tile storage with empty arrays for `capacity` tiles, and bind the kernels to them."""
        plane_count = layout.count_bit_planes(self.rule.states)
        slot_count = 1 << (2 * capacity - 1).bit_length()  # a power of two, at least twice the capacity
        self._tiles = np.zeros(capacity, layout.TILE_DTYPE)
        self._hash_table = np.zeros(slot_count, np.int32)
        cells_shape = 2, 1 + capacity, plane_count, self._geometry.tile_side
        self._cells = native.allocate_aligned_zeros(cells_shape, f"int{self._geometry.window_side}")
        self._flags = native.allocate_aligned_zeros((2, capacity), np.uint8)
        self._queue = np.zeros((2, capacity + layout.MAX_TILES_PER_CALL), np.int32)
        self._context["tile_count"] = 1  # the null tile
        self._call_coordinator = _run_coordinator.bind(
            self._contexts,
            self._tiles,
            self._hash_table,
            self._cells,
            self._flags,
            self._flags.view(np.int64),
            self._queue,
            self._counters,
        )
        self._call_population_and_bounds = _compute_population_and_bounds.bind(
            self._contexts, self._tiles, self._cells, self._bounds
        )

    def _compact_and_resize(self) -> None:
        """Drop the empty inactive tiles, sort the rest in row-major order, and allocate spare capacity."""
        old_cells = self._cells[self._context["current_buffer"], 1:]
        old_flags = self._flags
        is_retained = old_cells.reshape(len(old_cells), -1).any(axis=1) | old_flags.any(axis=0)
        is_retained[layout.NULL_TILE] = False
        old_indices = np.flatnonzero(is_retained)
        x = self._tiles["x"][old_indices] + self.rule.grid.left
        y = self._tiles["y"][old_indices] + self.rule.grid.top
        order = np.lexsort((x, y))
        old_indices = old_indices[order]
        retained_count = len(old_indices)

        max_capacity = self._max_bytes // (2 * old_cells[0].nbytes + _OTHER_BYTES_PER_TILE)
        max_capacity -= max_capacity % _TILE_CAPACITY_MULTIPLE
        if retained_count > _MAX_LOAD_FACTOR * max_capacity:
            raise MemoryLimitError(self._max_bytes)
        capacity = min(max(_GROWTH_FACTOR * retained_count, _MIN_TILE_CAPACITY), max_capacity)
        self._allocate_tiles(capacity - capacity % _TILE_CAPACITY_MULTIPLE)

        # Inserting one dead cell per tile recreates the tiles in order, with indices from 1.
        dead_states = np.zeros(retained_count, np.uint8)
        _insert_cells(self._contexts, self._tiles, self._hash_table, self._cells, x[order], y[order], dead_states)
        new_tiles = slice(1, 1 + retained_count)
        new_cells = self._cells[:, 1:][:, new_tiles]
        np.take(old_cells, old_indices, axis=0, out=new_cells[0], mode="clip")  # The default mode buffers `out`.
        new_cells[1] = new_cells[0]
        self._flags[:, new_tiles] = old_flags[:, old_indices]


def _select_geometry() -> layout.Geometry:
    return layout.AVX512_GEOMETRY if native.get_target_cpu().has("avx512f") else layout.NARROW_GEOMETRY


@lru_cache(maxsize=1024)
def _compile_pass_kernel(
    phases: tuple[Rule, ...], is_bounded: bool, has_dead_border: bool, geometry: layout.Geometry, cpu: native.TargetCpu
) -> int:
    """Return the address of the machine code for one pass, generating it unless it is in the disk cache."""
    tables = tuple((phase.bits, phase.states) for phase in phases)
    cache_key = hash_package_source(__name__), tables, is_bounded, has_dead_border, geometry
    return native.load_entry_point(
        cache_key,
        lambda: generate_pass_ir(phases, is_bounded, has_dead_border, geometry, use_avx512=cpu.has("avx512f")),
    )
