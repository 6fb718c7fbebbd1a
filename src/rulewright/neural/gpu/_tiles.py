"""Device functions that address and load a tile of cells. Per-cell values are columns of shape (BLOCK_SIZE, 1)."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from rulewright.neural import _config

NEIGHBOUR_COUNT = constexpr(_config.NEIGHBOUR_COUNT)
FEATURE_COUNT = constexpr(_config.FILTER_COUNT + 1)  # for each channel

UPDATED_FLAG = constexpr(1)
ALIVE_FLAG = constexpr(2)


@triton.jit
def locate_tile(tile_index: tensor, cell_count: tensor, BLOCK_SIZE: constexpr) -> tuple[tensor, tensor, tensor]:
    """Return the tile's sample index, its cell indices within the sample, and which of them exist.

    Only the sample index is 64-bit, since per-cell 64-bit arithmetic is slow. Indices past the end repeat the last
    cell, so that loads need no mask.
    """
    tiles_per_sample = tl.cdiv(cell_count, BLOCK_SIZE)
    sample_index = (tile_index // tiles_per_sample).to(tl.int64)
    cell_indices = tile_index % tiles_per_sample * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)[:, None]
    return sample_index, tl.minimum(cell_indices, cell_count - 1), cell_indices < cell_count


@triton.jit
def _shift_coordinates(coordinates: tensor, size: tensor, OFFSET: constexpr) -> tuple[tensor, tensor]:
    """Add OFFSET (-1, 0 or 1) modulo `size`. Also return where that did not cross an edge."""
    if OFFSET < 0:
        is_inside = coordinates > 0
        shifted = tl.where(is_inside, coordinates, size) - 1
    elif OFFSET > 0:
        is_inside = coordinates < size - 1
        shifted = tl.where(is_inside, coordinates + 1, 0)
    else:
        is_inside = tl.full(coordinates.shape, True, tl.int1)
        shifted = coordinates
    return shifted, is_inside


@triton.jit
def load_neighbours(
    row_pointers: tensor,
    cell_indices: tensor,
    height: tensor,
    width: tensor,
    NEIGHBOUR: constexpr,
    STRIDE: constexpr,
    WRAP: constexpr,
) -> tensor:
    """Load one neighbour (0 to 8, row-major) of each cell. `row_pointers` (1, n) address the values of cell 0."""
    rows = cell_indices // width
    columns = cell_indices - rows * width
    neighbour_rows, is_row_inside = _shift_coordinates(rows, height, NEIGHBOUR // 3 - 1)
    neighbour_columns, is_column_inside = _shift_coordinates(columns, width, NEIGHBOUR % 3 - 1)
    pointers = row_pointers + (neighbour_rows * width + neighbour_columns) * STRIDE
    return tl.load(pointers) if WRAP else tl.load(pointers, is_row_inside & is_column_inside, 0.0)


@triton.jit
def _load_filter(filters: tensor, FILTER: constexpr, NEIGHBOUR: constexpr, CHANNELS: constexpr) -> tensor:
    """Return one coefficient of each channel's filter: (1, CHANNELS)."""
    return tl.load(filters + (FILTER * NEIGHBOUR_COUNT + NEIGHBOUR) * CHANNELS + tl.arange(0, CHANNELS)[None, :])


@triton.jit
def compute_features(
    sample_state: tensor,
    filters: tensor,
    cell_indices: tensor,
    height: tensor,
    width: tensor,
    CHANNELS: constexpr,
    BLOCK_SIZE: constexpr,
    WRAP: constexpr,
) -> tensor:
    """Apply the three filters in float32, and return the features (BLOCK_SIZE, CHANNELS × 4)."""
    channel_pointers = sample_state + tl.arange(0, CHANNELS)[None, :]
    response_0 = tl.zeros((BLOCK_SIZE, CHANNELS), tl.float32)
    response_1 = tl.zeros((BLOCK_SIZE, CHANNELS), tl.float32)
    response_2 = tl.zeros((BLOCK_SIZE, CHANNELS), tl.float32)
    for neighbour in tl.static_range(NEIGHBOUR_COUNT):
        values = load_neighbours(channel_pointers, cell_indices, height, width, neighbour, CHANNELS, WRAP)
        response_0 += values * _load_filter(filters, 0, neighbour, CHANNELS)
        response_1 += values * _load_filter(filters, 1, neighbour, CHANNELS)
        response_2 += values * _load_filter(filters, 2, neighbour, CHANNELS)
    ones = tl.full((BLOCK_SIZE, CHANNELS), 1.0, tl.float32)
    # Interleaving keeps each value in the thread that computed it.
    features = tl.interleave(tl.interleave(response_0, response_2), tl.interleave(response_1, ones))
    # This sum of one term compiles to nothing. Without it the compiler repeats the filters in the register layout of
    # each matrix product that uses them, which on sm_86 is nine times the work.
    return tl.sum(tl.reshape(features, (BLOCK_SIZE, CHANNELS * FEATURE_COUNT, 1)), 2)


@triton.jit
def apply_relu(values: tensor) -> tensor:
    return tl.maximum(values, 0.0, propagate_nan=tl.PropagateNan.ALL)
