"""The kernels of a forward step."""

from types import FunctionType

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from rulewright.neural import _config, _firing
from rulewright.neural.gpu._tiles import (
    ALIVE_FLAG,
    FEATURE_COUNT,
    NEIGHBOUR_COUNT,
    UPDATED_FLAG,
    apply_relu,
    compute_features,
    load_neighbours,
    locate_tile,
)

_ALIVE_THRESHOLD = constexpr(_config.ALIVE_THRESHOLD)

# Triton's interpreter looks for its language module among a function's globals.
_hash_cell = triton.jit(FunctionType(_firing.hash_cell.__code__, globals()))


@triton.jit
def _compute_alive_mask(
    alive_values: tensor, cell_indices: tensor, height: tensor, width: tensor, CHANNELS: constexpr, WRAP: constexpr
) -> tensor:
    """`alive_values` points to the alive channel of the sample's first cell."""
    is_alive = tl.zeros(cell_indices.shape, tl.int1)
    for neighbour in tl.static_range(NEIGHBOUR_COUNT):
        values = load_neighbours(alive_values, cell_indices, height, width, neighbour, CHANNELS, WRAP)
        is_alive |= values > _ALIVE_THRESHOLD
    return is_alive


@triton.jit(do_not_specialize=["step", "height", "width", "fire_threshold", "writable_channels", "alive_channel"])
def update_forward_kernel(
    state: tensor,
    next_state: tensor,
    flags: tensor,
    keys: tensor,
    filters: tensor,
    hidden_weight: tensor,
    hidden_bias: tensor,
    output_weight: tensor,
    output_bias: tensor,
    step: tensor,
    height: tensor,
    width: tensor,
    fire_threshold: tensor,
    limit: tensor,
    writable_channels: tensor,
    alive_channel: tensor,
    CHANNELS: constexpr,
    HIDDEN: constexpr,
    BLOCK_SIZE: constexpr,
    CHUNK_SIZE: constexpr,
    PRECISION: constexpr,
    WRAP: constexpr,
    STOCHASTIC: constexpr,
    ALIVE_MASKING: constexpr,
) -> None:
    """Update one tile. `hidden_weight` is (HIDDEN, CHANNELS × 4) and `output_weight` is (CHANNELS, HIDDEN)."""
    sample_index, cell_indices, cell_mask = locate_tile(tl.program_id(0), height * width, BLOCK_SIZE)
    first_cell = sample_index * height * width
    state += first_cell * CHANNELS
    next_state += first_cell * CHANNELS
    channel_indices = tl.arange(0, CHANNELS)[None, :]
    feature_indices = tl.arange(0, CHANNELS * FEATURE_COUNT)[:, None]
    matmul_dtype: constexpr = hidden_weight.dtype.element_ty

    # Perception.
    features = compute_features(state, filters, cell_indices, height, width, CHANNELS, BLOCK_SIZE, WRAP)
    features = features.to(matmul_dtype)

    # Both layers, CHUNK_SIZE hidden units at a time.
    delta = tl.zeros((BLOCK_SIZE, CHANNELS), tl.float32)
    for chunk_start in range(0, HIDDEN, CHUNK_SIZE):
        unit_indices = chunk_start + tl.arange(0, CHUNK_SIZE)
        hidden_chunk = tl.load(hidden_weight + unit_indices[None, :] * (CHANNELS * FEATURE_COUNT) + feature_indices)
        output_chunk = tl.load(output_weight + channel_indices * HIDDEN + unit_indices[:, None])
        preactivations = tl.dot(features, hidden_chunk, input_precision=PRECISION)
        hidden = apply_relu(preactivations + tl.load(hidden_bias + unit_indices[None, :]))
        delta = tl.dot(hidden.to(matmul_dtype), output_chunk, delta, input_precision=PRECISION)

    # Which cells update.
    is_alive = cell_mask
    if ALIVE_MASKING:
        is_alive = _compute_alive_mask(state + alive_channel, cell_indices, height, width, CHANNELS, WRAP)
    is_updated = is_alive
    if STOCHASTIC:
        is_updated &= _hash_cell(tl.load(keys + sample_index) + step, cell_indices) < fire_threshold
    tl.store(flags + first_cell + cell_indices, is_updated * UPDATED_FLAG + is_alive * ALIVE_FLAG, cell_mask)

    # The residual connection and the clamp.
    offsets = cell_indices * CHANNELS + channel_indices
    old_values = tl.load(state + offsets)
    new_values = old_values + (delta + tl.load(output_bias + channel_indices))
    new_values = tl.where(new_values > limit, limit, tl.where(new_values < -limit, -limit, new_values))
    is_written = is_updated & (channel_indices < writable_channels)
    tl.store(next_state + offsets, tl.where(is_written, new_values, old_values), cell_mask)


@triton.jit(do_not_specialize=["height", "width", "writable_channels", "alive_channel"])
def alive_mask_forward_kernel(
    state: tensor,
    next_state: tensor,
    flags: tensor,
    height: tensor,
    width: tensor,
    writable_channels: tensor,
    alive_channel: tensor,
    CHANNELS: constexpr,
    BLOCK_SIZE: constexpr,
    WRAP: constexpr,
) -> None:
    """Copy the updated `state` to `next_state`, zeroing the cells that were not alive both before and after."""
    sample_index, cell_indices, cell_mask = locate_tile(tl.program_id(0), height * width, BLOCK_SIZE)
    first_cell = sample_index * height * width
    state += first_cell * CHANNELS
    next_state += first_cell * CHANNELS
    channel_indices = tl.arange(0, CHANNELS)[None, :]

    flag_pointers = flags + first_cell + cell_indices
    is_alive_after = _compute_alive_mask(state + alive_channel, cell_indices, height, width, CHANNELS, WRAP)
    cell_flags = tl.load(flag_pointers)
    cell_flags = tl.where(is_alive_after, cell_flags, cell_flags & UPDATED_FLAG)
    tl.store(flag_pointers, cell_flags, cell_mask)

    offsets = cell_indices * CHANNELS + channel_indices
    is_retained = ((cell_flags & ALIVE_FLAG) != 0) | (channel_indices >= writable_channels)
    tl.store(next_state + offsets, tl.where(is_retained, tl.load(state + offsets), 0.0), cell_mask)
