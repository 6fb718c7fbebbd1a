"""Kernels that look up and create tiles, and copy cells into and out of them. `_layout` describes the arrays."""

from typing import Any

from rulewright.life._neighbourhoods import OFFSETS
from rulewright.life.engine._layout import DIRECTION_COUNT, EAST, NULL_TILE, SOUTH_EAST
from rulewright.native.jit import bit_length, count_ones, count_trailing_zeros, jit

Array = Any  # Numba's arrays and records; unlike NumPy's, a record has its fields as attributes.

_HASH_MULTIPLIER_X = 0x2545F4914F6CDD1D
_HASH_MULTIPLIER_SUM = 0x5851F42D4C957F2D
_COORDINATE_BOUND = 1 << 62  # above the magnitude of any coordinate


@jit
def compute_span(context: Array, position: int, axis_length: int) -> tuple[int, int]:
    """Return the start and size, along one axis, of the tile that contains `position`."""
    tile_side = context.tile_side
    if axis_length == 0:
        return position // tile_side * tile_side, tile_side
    # A bounded axis is divided into nearly equal spans, which avoids a last tile narrower than the halo.
    span_count = (axis_length + tile_side - 1) // tile_side
    span_index = position * span_count // axis_length
    start = (span_index * axis_length + span_count - 1) // span_count
    end = ((span_index + 1) * axis_length + span_count - 1) // span_count
    return start, end - start


@jit
def compute_adjacent_span(context: Array, start: int, size: int, step: int, axis_length: int) -> tuple[int, int]:
    """Return the span `step` (−1, 0 or 1) tiles from (`start`, `size`). Its size is 0 beyond a dead border."""
    if axis_length == 0 or step == 0:
        return start + step * size, size
    position = start - 1 if step < 0 else start + size
    if context.wraps or 0 <= position < axis_length:
        return compute_span(context, position % axis_length, axis_length)
    return 0, 0


@jit
def find_slot(tiles: Array, hash_table: Array, x: int, y: int) -> int:
    """Return the slot of the tile whose top left is (`x`, `y`), or the empty slot where it would be inserted."""
    slot_mask = len(hash_table) - 1
    slot = ((x * _HASH_MULTIPLIER_X + y) * _HASH_MULTIPLIER_SUM >> 36) & slot_mask
    while hash_table[slot] != NULL_TILE and (tiles[hash_table[slot]].x != x or tiles[hash_table[slot]].y != y):
        slot = (slot + 1) & slot_mask
    return slot


@jit
def get_or_create_tile(context: Array, tiles: Array, hash_table: Array, column: int, row: int) -> int:
    """Return the index of the tile that contains a cell, or NULL_TILE if it is missing and `tiles` is full."""
    x, width = compute_span(context, column, context.grid_width)
    y, height = compute_span(context, row, context.grid_height)
    slot = find_slot(tiles, hash_table, x, y)
    if hash_table[slot] != NULL_TILE or context.tile_count == len(tiles):
        return int(hash_table[slot])

    # Append the tile.
    index: int = context.tile_count
    context.tile_count += 1
    hash_table[slot] = index
    tile = tiles[index]
    tile.x = x
    tile.y = y
    tile.width = width
    tile.height = height

    # Record the adjacent tiles' sizes, and where a dead border cuts the window.
    west_x, west_width = compute_adjacent_span(context, x, width, -1, context.grid_width)
    east_x, east_width = compute_adjacent_span(context, x, width, 1, context.grid_width)
    north_y, north_height = compute_adjacent_span(context, y, height, -1, context.grid_height)
    south_y, south_height = compute_adjacent_span(context, y, height, 1, context.grid_height)
    tile.west_width = west_width
    tile.north_height = north_height
    halo_width = context.halo_width
    window_side = context.tile_side + 2 * halo_width
    tile.grid_left = 0 if west_width else halo_width
    tile.grid_right = window_side if east_width else halo_width + width
    tile.grid_top = 0 if north_height else halo_width
    tile.grid_bottom = window_side if south_height else halo_width + height

    # Link the tile and its existing neighbours to each other.
    column_spans = (west_x, west_width), (x, width), (east_x, east_width)
    row_spans = (north_y, north_height), (y, height), (south_y, south_height)
    for direction in range(DIRECTION_COUNT):
        dy, dx = OFFSETS[direction]
        neighbour_x, neighbour_width = column_spans[dx + 1]
        neighbour_y, neighbour_height = row_spans[dy + 1]
        if neighbour_width and neighbour_height:
            neighbour_index = hash_table[find_slot(tiles, hash_table, neighbour_x, neighbour_y)]
            tile.neighbours[direction] = neighbour_index
            if neighbour_index == NULL_TILE:
                tile.missing_neighbours |= 1 << direction
            else:
                opposite_direction = SOUTH_EAST - direction
                tiles[neighbour_index].neighbours[opposite_direction] = index
                tiles[neighbour_index].missing_neighbours &= ~(1 << opposite_direction)
    return index


@jit
def get_or_create_neighbour(context: Array, tiles: Array, hash_table: Array, index: int, direction: int) -> int:
    """Call `get_or_create_tile` for the neighbour of tile `index` in `direction`."""
    tile = tiles[index]
    dy, dx = OFFSETS[direction]
    x, _ = compute_adjacent_span(context, tile.x, tile.width, dx, context.grid_width)
    y, _ = compute_adjacent_span(context, tile.y, tile.height, dy, context.grid_height)
    return get_or_create_tile(context, tiles, hash_table, x, y)


@jit
def insert_cells(
    contexts: Array, tiles: Array, hash_table: Array, cells: Array, x: Array, y: Array, states: Array
) -> int:
    """Set cells until `tiles` is full, and return how many were set. A cell in state 0 only creates its tile."""
    context = contexts[0]
    grid_left = -(context.grid_width // 2)
    grid_top = -(context.grid_height // 2)
    tile_index = NULL_TILE
    for cell_index in range(len(x)):
        grid_x = x[cell_index] - grid_left
        grid_y = y[cell_index] - grid_top

        # Find the cell's tile. In row-major order it is usually the previous cell's tile or its east neighbour.
        tile = tiles[tile_index]
        column = grid_x - tile.x
        row = grid_y - tile.y
        if not (0 <= column < tile.width and 0 <= row < tile.height):
            east_index = tile.neighbours[EAST]
            if 0 <= row < tile.height and 0 <= grid_x - tiles[east_index].x < tiles[east_index].width:
                tile_index = east_index
            else:
                tile_index = get_or_create_tile(context, tiles, hash_table, grid_x, grid_y)
            if tile_index == NULL_TILE:
                return cell_index
            column = grid_x - tiles[tile_index].x
            row = grid_y - tiles[tile_index].y

        # Plane 0 holds whether the cell is alive, and the others how many generations a dying cell has left.
        state = states[cell_index]
        plane_bits = state if state <= 1 else (context.state_count - state) << 1
        for plane in range(cells.shape[2]):
            cells[context.current_buffer, 1 + tile_index, plane, row] |= (plane_bits >> plane & 1) << column
    return len(x)


@jit
def get_occupied_columns(cells: Array, buffer: int, tile_index: int, row: int) -> int:
    """Return a bit mask of the cells in one row of a tile whose state is not 0."""
    columns = 0
    for plane in range(cells.shape[2]):
        columns |= cells[buffer, 1 + tile_index, plane, row]
    return columns


@jit
def extract_cells(
    contexts: Array, tiles: Array, cells: Array, tile_order: Array, x: Array, y: Array, states: Array
) -> int:
    """Fill `x`, `y` and `states` in row-major order, and return the population.

    `tile_order` holds the indices of all tiles, also in row-major order.
    """
    context = contexts[0]
    cell_count = 0
    band_start = 0
    while band_start < len(tile_order):
        # A band is a run of tiles with the same y.
        band_end = band_start
        while band_end < len(tile_order) and tiles[tile_order[band_end]].y == tiles[tile_order[band_start]].y:
            band_end += 1

        # Scan each row across the whole band.
        for row in range(context.tile_side):
            for order_index in range(band_start, band_end):
                tile_index = tile_order[order_index]
                columns = get_occupied_columns(cells, context.current_buffer, tile_index, row)
                while columns:
                    column = count_trailing_zeros(columns)
                    columns &= columns - 1
                    countdown = 0
                    for plane in range(1, cells.shape[2]):
                        word = cells[context.current_buffer, 1 + tile_index, plane, row]
                        countdown |= (word >> column & 1) << (plane - 1)
                    x[cell_count] = tiles[tile_index].x + column - context.grid_width // 2
                    y[cell_count] = tiles[tile_index].y + row - context.grid_height // 2
                    states[cell_count] = context.state_count - countdown if countdown else 1
                    cell_count += 1
        band_start = band_end
    return cell_count


@jit
def compute_population_and_bounds(contexts: Array, tiles: Array, cells: Array, bounds: Array) -> int:
    """Return the population. If it is not 0, write the cells' left, top, width and height to `bounds` (4,)."""
    context = contexts[0]
    population = 0
    left = _COORDINATE_BOUND
    top = _COORDINATE_BOUND
    right = -_COORDINATE_BOUND
    bottom = -_COORDINATE_BOUND
    for tile_index in range(1, context.tile_count):
        # Count the tile's cells, and project them onto both axes as bit masks.
        column_mask = 0
        row_mask = 0
        for row in range(context.tile_side):
            columns = get_occupied_columns(cells, context.current_buffer, tile_index, row)
            population += count_ones(columns)
            column_mask |= columns
            row_mask |= (columns != 0) << row

        # Extend the bounds to the lowest and highest set bits.
        if column_mask:
            tile = tiles[tile_index]
            left = min(left, tile.x + count_trailing_zeros(column_mask))
            right = max(right, tile.x + bit_length(column_mask))
            top = min(top, tile.y + count_trailing_zeros(row_mask))
            bottom = max(bottom, tile.y + bit_length(row_mask))
    if population:
        bounds[0] = left - context.grid_width // 2
        bounds[1] = top - context.grid_height // 2
        bounds[2] = right - left
        bounds[3] = bottom - top
    return population
