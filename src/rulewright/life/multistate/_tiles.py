"""Kernels that create tiles, and copy cells into and out of them. `_layout` describes the arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.life.multistate._layout import ACTIVE_QUEUE, TILE_SIDE, WINDOW_SIDE
from rulewright.native.jit import jit

type Record = Any
type Records = NDArray[Any]
type Indices = NDArray[np.int32]
type Coordinates = NDArray[np.int64]
type States = NDArray[np.uint8]
type Storage = tuple[Records, Indices, Indices]  # tiles, hash_table and queues


@jit
def insert_cells(
    contexts: Records,
    tiles: Records,
    hash_table: Indices,
    queues: Indices,
    x: Coordinates,
    y: Coordinates,
    states: States,
) -> int:
    """Set cells and activate their neighbourhoods, until all are set or `is_out_of_tiles` is."""
    context = contexts[0]
    for index in range(len(states)):
        write_cell(context, (tiles, hash_table, queues), x[index], y[index], states[index], -1)
        if context.is_out_of_tiles:
            break
    return 0


@jit
def extract_cells(tiles: Records, tile_order: Coordinates, x: Coordinates, y: Coordinates, states: States) -> int:
    """List the cells whose state is not 0 in row-major order, given the tiles' indices in that order."""
    count = 0
    band_start = 0
    while band_start < len(tile_order):
        band_end = band_start + 1
        while band_end < len(tile_order) and tiles[tile_order[band_end]].y == tiles[tile_order[band_start]].y:
            band_end += 1
        for row in range(tiles[tile_order[band_start]].height):
            for position in range(band_start, band_end):
                tile = tiles[tile_order[position]]
                for column in range(tile.width):
                    state = tile.next_cells[(row + 1) * WINDOW_SIDE + column + 1]
                    if state:
                        x[count] = tile.x + column
                        y[count] = tile.y + row
                        states[count] = state
                        count += 1
        band_start = band_end
    return count


@jit
def measure_tiles(tiles: Records, measurements: Coordinates) -> int:
    """Write each tile's population and the left, top, right and bottom of its cells, shape (tile count, 5)."""
    for index in range(len(measurements)):
        tile = tiles[index]
        population = 0
        left = tile.width
        top = tile.height
        right = 0
        bottom = 0
        for row in range(tile.height):
            cells = tile.next_cells[(row + 1) * WINDOW_SIDE + 1 :]
            row_population = 0
            for column in range(tile.width):
                row_population += cells[column] != 0
            if row_population:
                population += row_population
                top = min(top, row)
                bottom = row + 1
                left = _find_nonzero(cells, 0, left, 1)
                right = 1 + _find_nonzero(cells, tile.width - 1, right - 1, -1)
        measurements[index, 0] = population
        measurements[index, 1] = tile.x + left
        measurements[index, 2] = tile.y + top
        measurements[index, 3] = tile.x + right
        measurements[index, 4] = tile.y + bottom
    return 0


@jit
def write_cell(context: Record, storage: Storage, x: int, y: int, state: int, skipped_index: int) -> None:
    """Write a cell into every window that shows it, except its own position in the tile `skipped_index`."""
    _write_position(context, storage, x, y, state, skipped_index)
    width = context.grid_width
    height = context.grid_height
    if not context.wraps or (0 < x < width - 1 and 0 < y < height - 1):
        return
    for side in range(4):
        # The cell may touch the top, bottom, left and right edges. It then appears outside the edge joined to that.
        axis = side >> 1
        along, across, length, distance = (y, x, height, width) if axis else (x, y, width, height)
        is_far_edge = side & 1
        if distance == 0 or across != is_far_edge * (distance - 1):
            continue
        if context.twists[axis]:
            along = (-1 - along - context.shifts[axis]) % length
        elif context.shifts[axis]:
            along = (along + (2 * is_far_edge - 1) * context.shifts[axis]) % length
        across = distance if is_far_edge == context.is_sphere else -1
        copy_x, copy_y = (along, across) if axis == context.is_sphere else (across, along)
        _write_position(context, storage, copy_x, copy_y, state, -1)
    for corner in range(4 if width and height else 0):
        if x == context.corners[corner, 0] and y == context.corners[corner, 1]:
            _write_position(context, storage, context.corners[corner, 2], context.corners[corner, 3], state, -1)


@jit
def activate_rows(context: Record, queues: Indices, tile: Record, index: int, rows: int) -> None:
    """Add the mask `rows` to the tile's active rows, and add the tile to the queue if it is not there."""
    rows &= (1 << tile.height) - 1 << 1
    if rows and not tile.active_rows:
        queues[ACTIVE_QUEUE, context.active_count] = index
        context.active_count += 1
    tile.active_rows |= rows


@jit
def _write_position(context: Record, storage: Storage, x: int, y: int, state: int, skipped_index: int) -> None:
    """Write `state` into the windows that contain (`x`, `y`), and activate the cells around it."""
    tiles, hash_table, queues = storage
    first_column, last_column = _find_tile_range(x, context.grid_width)
    first_row, last_row = _find_tile_range(y, context.grid_height)
    for tile_row in range(first_row, last_row + 1):
        for tile_column in range(first_column, last_column + 1):
            index = _find_or_create_tile(context, tiles, hash_table, tile_column * TILE_SIDE, tile_row * TILE_SIDE)
            if index < 0 or index == skipped_index:
                continue
            tile = tiles[index]
            column = x - tile.x + 1
            row = y - tile.y + 1
            tile.cells[row * WINDOW_SIDE + column] = state
            tile.next_cells[row * WINDOW_SIDE + column] = state
            for active_row in range(max(row - 1, 1), min(row + 1, tile.height) + 1):
                tile.active_columns[active_row] |= 7 << column - 1 if column else 3
            activate_rows(context, queues, tile, index, 7 << row - 1 if row else 3)


@jit
def _find_tile_range(coordinate: int, grid_side: int) -> tuple[int, int]:
    """Return the first and last tile along one axis whose windows contain `coordinate`."""
    low = coordinate - 1
    high = coordinate + 1
    if grid_side:
        low = max(low, 0)
        high = min(high, grid_side - 1)
    return low // TILE_SIDE, high // TILE_SIDE


@jit
def _find_or_create_tile(context: Record, tiles: Records, hash_table: Indices, x: int, y: int) -> int:
    """Return the index of the tile at (`x`, `y`), or set `is_out_of_tiles` and return -1."""
    slot_mask = len(hash_table) - 1
    position_hash = np.uint64(x) * np.uint64(0x2545F4914F6CDD1D) + np.uint64(y) * np.uint64(0x1E3779B97F4A7C15)
    slot = int(np.int64(position_hash) >> 32) & slot_mask
    while hash_table[slot]:
        stored_index: int = hash_table[slot] - 1
        if tiles[stored_index].x == x and tiles[stored_index].y == y:
            return stored_index
        slot = slot + 1 & slot_mask
    index: int = context.tile_count
    if index == len(tiles):
        context.is_out_of_tiles = 1
        return -1
    context.tile_count += 1
    hash_table[slot] = index + 1
    tile = tiles[index]
    tile.x = x
    tile.y = y
    tile.width = min(TILE_SIDE, context.grid_width - x) if context.grid_width else TILE_SIDE
    tile.height = min(TILE_SIDE, context.grid_height - y) if context.grid_height else TILE_SIDE
    return index


@jit
def _find_nonzero(cells: States, start: int, stop: int, step: int) -> int:
    """Return the first index in `range(start, stop, step)` of a nonzero cell, or `stop` if there is none."""
    for index in range(start, stop, step):
        if cells[index]:
            return index
    return stop
