"""Generates the LLVM IR of a rule's kernel, which runs one pass over one or several tiles.

While generations run, the rows are transposed, so that a row's vertical neighbours are in the same lane of the adjacent
vectors. With one tile a call, lane c of vector i has row 8c + i. With eight, lane t of vector i has row i of tile t.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import batched, chain
from typing import final

from llvmlite import ir

from rulewright.life._neighbourhoods import OFFSETS
from rulewright.life._rule import Rule
from rulewright.life.engine._circuit import Circuit
from rulewright.life.engine._generation_ir import emit_generation, emit_generation_loop
from rulewright.life.engine._layout import DIRECTION_COUNT, TILE_CHANGED, Geometry, count_bit_planes
from rulewright.life.engine._synthesis import synthesise_circuit
from rulewright.life.engine._vector_ir import (
    INT32,
    INT64,
    LANE_COUNT,
    Value,
    broadcast_word,
    build_vector,
    combine_lanes,
    make_low_bit_mask,
    shift_right,
    transpose_vectors,
)
from rulewright.life.engine._window_ir import TileAccess

_Window = list[Value]  # the transposed vectors of one bit plane
_GetField = Callable[[TileAccess], Value]


def generate_pass_ir(
    phases: Sequence[Rule], is_bounded: bool, has_dead_border: bool, geometry: Geometry, use_avx512: bool
) -> str:
    """Return the IR of `entry(source, destination, tiles, indices, changes, generation_count, parity)`.

    `source` and `destination` are the addresses of tile 0 in the two cell buffers, and `tiles` is that of its record.
    `indices` and `changes` point to a 32-bit integer for each tile of the call. The function sets `changes` to the
    flags described at `TILE_CHANGED`.
    """
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(INT64, [INT64] * 7), "entry")
    circuits = [synthesise_circuit(phase.bits, use_ternary_gates=use_avx512) for phase in phases]
    _PassEmitter(function, phases[0].states, is_bounded, geometry).emit_body(circuits, has_dead_border)
    return str(module)


@final
class _PassEmitter:
    """Emits the kernel's instructions. Each method appends to the current basic block and returns IR values."""

    def __init__(self, function: Value, state_count: int, is_bounded: bool, geometry: Geometry) -> None:
        builder = ir.IRBuilder(function.append_basic_block())
        self.builder = builder
        self.source, self.destination, tiles, indices, self.changes, self.generation_count, self.parity = function.args
        self.state_count = state_count
        self.plane_count = count_bit_planes(state_count)
        self.geometry = geometry
        self.tiles = []
        for offset in range(geometry.tiles_per_call):
            pointer = builder.gep(builder.inttoptr(indices, INT32.as_pointer()), [INT64(offset)])
            index = builder.sext(builder.load(pointer), INT64)
            self.tiles.append(TileAccess(builder, tiles, index, self.plane_count, is_bounded, geometry))
        self.vector_type = self.tiles[0].vector_type
        self.zero = self.vector_type(None)
        self.has_lane_per_tile = geometry.tiles_per_call == LANE_COUNT

        # The window's row in each lane of each transposed vector.
        if self.has_lane_per_tile:
            self.rows = [[row] * LANE_COUNT for row in range(geometry.window_side)]
        else:
            self.rows = [list(range(row, geometry.window_side, LANE_COUNT)) for row in range(LANE_COUNT)]

    def emit_body(self, circuits: list[Circuit], has_dead_border: bool) -> None:
        builder = self.builder
        old_windows = [self._load_window(plane) for plane in range(self.plane_count)]
        grid_mask = self._compute_grid_mask() if has_dead_border else None
        new_windows = self._run_generations(old_windows, circuits, grid_mask)

        # A pass of 0 generations compares with an empty tile, so it reports every occupied cell as changed.
        is_scan = builder.icmp_signed("==", self.generation_count, INT64(0))
        reference_mask = broadcast_word(builder, builder.select(is_scan, INT64(0), INT64(-1)), self.vector_type)
        changes = [self.zero] * len(self.rows)
        for plane, (old_window, new_window) in enumerate(zip(old_windows, new_windows, strict=True)):
            self._store_window(plane, new_window)
            for index, (old_rows, new_rows) in enumerate(zip(old_window, new_window, strict=True)):
                difference = builder.xor(builder.and_(old_rows, reference_mask), new_rows)
                changes[index] = builder.or_(changes[index], difference)
        self._store_change_flags(changes)
        builder.ret(INT64(0))

    def _load_window(self, plane: int) -> _Window:
        vectors_by_tile = [tile.load_window(self.source, plane) for tile in self.tiles]
        blocks = zip(*vectors_by_tile, strict=True) if self.has_lane_per_tile else vectors_by_tile
        return [vector for block in blocks for vector in transpose_vectors(self.builder, block)]

    def _store_window(self, plane: int, window: _Window) -> None:
        """Store the cells of the tiles, without their halos."""
        builder = self.builder
        halo_width = self.geometry.halo_width
        columns = self._gather_lanes(lambda tile: make_low_bit_mask(builder, tile.width))
        shifted_window = [builder.and_(shift_right(builder, rows, halo_width), columns) for rows in window]
        window = self._mask_rows(shifted_window, halo_width, self._gather_bottom_edges())
        if self.has_lane_per_tile:
            blocks = batched(window[halo_width:-halo_width], LANE_COUNT, strict=True)
            vectors_by_tile = list(zip(*(transpose_vectors(builder, block) for block in blocks), strict=True))
        else:
            vectors_by_tile = [tuple(transpose_vectors(builder, window)[1:-1])]
        for tile, vectors in zip(self.tiles, vectors_by_tile, strict=True):
            tile.store_rows(self.destination, plane, vectors)

    def _gather_lanes(self, get_field: _GetField) -> Value:
        """Return a vector that has in each lane a value of the tile in that lane."""
        words = [get_field(tile) for tile in self.tiles]
        return build_vector(self.builder, words * (LANE_COUNT // len(words)), self.vector_type)

    def _gather_bottom_edges(self) -> Value:
        """Return the window's first row below the tile, in each lane."""
        return self._gather_lanes(lambda tile: self.builder.add(tile.height, INT64(self.geometry.halo_width)))

    def _mask_rows(self, window: _Window, top: Value | int, bottom: Value) -> _Window:
        """Clear the rows outside [`top`, `bottom`), which are vectors or constants."""
        builder = self.builder
        top = self.vector_type(top) if isinstance(top, int) else top
        masked_window = []
        for rows, vector in zip(map(self.vector_type, self.rows), window, strict=True):
            is_inside = builder.and_(builder.icmp_signed(">=", rows, top), builder.icmp_signed("<", rows, bottom))
            masked_window.append(builder.select(is_inside, vector, self.zero))
        return masked_window

    def _compute_grid_mask(self) -> _Window:
        """Return a window whose set bits are the cells inside the dead border."""
        builder = self.builder
        before_right = self._gather_lanes(lambda tile: make_low_bit_mask(builder, tile.load_field("grid_right")))
        before_left = self._gather_lanes(lambda tile: make_low_bit_mask(builder, tile.load_field("grid_left")))
        top = self._gather_lanes(lambda tile: tile.load_field("grid_top"))
        bottom = self._gather_lanes(lambda tile: tile.load_field("grid_bottom"))
        return self._mask_rows([builder.xor(before_right, before_left)] * len(self.rows), top, bottom)

    def _run_generations(
        self, windows: list[_Window], circuits: list[Circuit], grid_mask: _Window | None
    ) -> list[_Window]:
        """Emit the loop over generations, and return the windows after it."""

        def split_planes(vectors: list[Value]) -> list[_Window]:
            return [list(window) for window in batched(vectors, len(self.rows), strict=True)]

        def compute_next_vectors(vectors: list[Value], circuit: Circuit) -> list[Value]:
            return list(chain(*self._compute_next_generation(split_planes(vectors), circuit, grid_mask)))

        phases = [partial(compute_next_vectors, circuit=circuit) for circuit in circuits]
        return split_planes(
            emit_generation_loop(self.builder, list(chain(*windows)), self.generation_count, self.parity, phases)
        )

    def _compute_next_generation(
        self, windows: list[_Window], circuit: Circuit, grid_mask: _Window | None
    ) -> list[_Window]:
        planes_by_vector = []
        for index, rule_output in enumerate(emit_generation(self.builder, windows[0], circuit)):
            planes = [window[index] for window in windows]
            # A vector of outermost rows has no valid next generation.
            if not self.has_lane_per_tile or 0 < index < len(self.rows) - 1:
                masked_output = self.builder.and_(rule_output, grid_mask[index]) if grid_mask else rule_output
                planes = self._update_planes(masked_output, planes)
            planes_by_vector.append(planes)
        return [list(window) for window in zip(*planes_by_vector, strict=True)]

    def _update_planes(self, rule_output: Value, planes: list[Value]) -> list[Value]:
        """Return the next bit planes of one vector of cells. With two states, LLVM reduces this to `rule_output`."""
        builder = self.builder
        was_alive, *countdown_bits = planes

        # Under a Generations rule, a dying cell can't be born.
        is_dying = reduce(builder.or_, countdown_bits, self.zero)
        starts_dying = builder.and_(was_alive, builder.not_(rule_output))
        next_planes = [builder.and_(rule_output, builder.not_(is_dying))]

        # Decrement the countdown of dying cells, and initialise it in cells that start dying.
        initial_countdown = self.state_count - 2
        borrow = is_dying
        for position, bit in enumerate(countdown_bits):
            next_bit = builder.xor(bit, borrow)
            if initial_countdown >> position & 1:
                next_bit = builder.or_(next_bit, starts_dying)
            next_planes.append(next_bit)
            borrow = builder.and_(borrow, builder.not_(bit))
        return next_planes

    def _store_change_flags(self, changes: _Window) -> None:
        """Set `TILE_CHANGED` if any cell changed, and a bit for each neighbour whose halo has a changed cell."""
        builder = self.builder
        halo_width = self.geometry.halo_width
        bottom = self._gather_bottom_edges()
        changes = self._mask_rows(changes, halo_width, bottom)

        # The changed columns in the rows that are in the halo of the neighbours at each dy.
        windows_by_dy = {
            -1: self._mask_rows(changes, 0, self.vector_type(2 * halo_width)),
            0: changes,
            1: self._mask_rows(changes, builder.sub(bottom, self.vector_type(halo_width)), bottom),
        }
        changes_by_dy = {
            dy: shift_right(builder, reduce(builder.or_, window), halo_width) for dy, window in windows_by_dy.items()
        }

        # The tile's columns that are in the halo of the neighbours at each dx.
        columns = self._gather_lanes(lambda tile: make_low_bit_mask(builder, tile.width))
        columns_by_dx = {
            -1: builder.and_(columns, self.vector_type((1 << halo_width) - 1)),
            0: columns,
            1: builder.xor(columns, shift_right(builder, columns, halo_width)),
        }

        flags = self.zero
        for direction, (dy, dx) in enumerate(OFFSETS):
            flag = self.vector_type(1 << direction if direction < DIRECTION_COUNT else TILE_CHANGED)
            is_changed = builder.icmp_unsigned("!=", builder.and_(changes_by_dy[dy], columns_by_dx[dx]), self.zero)
            flags = builder.or_(flags, builder.select(is_changed, flag, self.zero))
        if not self.has_lane_per_tile:
            flags = builder.trunc(combine_lanes(builder, flags), INT32)
        builder.store(flags, builder.inttoptr(self.changes, flags.type.as_pointer()), align=4)
