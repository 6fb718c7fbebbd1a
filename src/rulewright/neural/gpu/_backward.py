"""The kernels of a backward step.

`grad_state` is updated in place. Between steps it holds the gradient of the state before clamping and alive masking.
Programs loop over tiles, keep their weight gradients in registers, and add them to their own row of a buffer once.
No two programs share a row, so results don't depend on the order in which programs run.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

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


@triton.jit
def _mask_gradient(
    gradient: tensor, values: tensor, cell_flags: tensor, limit: tensor, writable_channels: tensor, CHANNELS: constexpr
) -> tensor:
    """Backpropagate through the alive mask and the clamp of the step that produced `values` and `cell_flags`."""
    is_clamped = ((cell_flags & UPDATED_FLAG) != 0) & (tl.abs(values) >= limit)
    is_frozen = tl.arange(0, CHANNELS)[None, :] >= writable_channels
    return tl.where((((cell_flags & ALIVE_FLAG) != 0) & ~is_clamped) | is_frozen, gradient, 0.0)


@triton.jit(do_not_specialize=["height", "width", "writable_channels"])
def mask_backward_kernel(
    state: tensor,
    flags: tensor,
    grad_state: tensor,
    height: tensor,
    width: tensor,
    limit: tensor,
    writable_channels: tensor,
    CHANNELS: constexpr,
    BLOCK_SIZE: constexpr,
) -> None:
    """Mask the gradient of the final `state`. For earlier states `perception_backward_kernel` does this."""
    sample_index, cell_indices, cell_mask = locate_tile(tl.program_id(0), height * width, BLOCK_SIZE)
    batch_indices = sample_index * height * width + cell_indices
    offsets = batch_indices * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    gradient = tl.load(grad_state + offsets)
    values = tl.load(state + offsets)
    cell_flags = tl.load(flags + batch_indices)
    gradient = _mask_gradient(gradient, values, cell_flags, limit, writable_channels, CHANNELS)
    tl.store(grad_state + offsets, gradient, cell_mask)


@triton.jit(do_not_specialize=["batch_size", "height", "width"])
def mlp_backward_kernel(
    state: tensor,
    flags: tensor,
    grad_state: tensor,
    grad_features: tensor,
    filters: tensor,
    hidden_weight: tensor,
    hidden_bias: tensor,
    output_weight: tensor,
    grad_hidden_weight: tensor,
    grad_output_weight: tensor,
    grad_output_bias: tensor,
    batch_size: tensor,
    height: tensor,
    width: tensor,
    CHANNELS: constexpr,
    HIDDEN: constexpr,
    BLOCK_SIZE: constexpr,
    CHUNK_SIZE: constexpr,
    PRECISION: constexpr,
    WRAP: constexpr,
) -> None:
    """Backpropagate through one chunk of hidden units, into `grad_features` (batch, chunks, cells, CHANNELS × 4).

    Hidden activations are held as (units, cells). Both weight gradients then take them straight from registers.
    """
    FEATURES: constexpr = CHANNELS * FEATURE_COUNT
    program_index = tl.program_id(0)
    chunk_index = tl.program_id(1)
    cell_count = height * width
    unit_indices = chunk_index * CHUNK_SIZE + tl.arange(0, CHUNK_SIZE)[:, None]
    channel_indices = tl.arange(0, CHANNELS)[None, :]
    feature_indices = tl.arange(0, FEATURES)[None, :]
    matmul_dtype: constexpr = hidden_weight.dtype.element_ty

    hidden_chunk = tl.load(hidden_weight + unit_indices * FEATURES + feature_indices)  # (units, features)
    bias_chunk = tl.load(hidden_bias + unit_indices)
    output_chunk = tl.load(output_weight + channel_indices * HIDDEN + unit_indices)  # (units, channels)
    hidden_weight_sum = tl.zeros((CHUNK_SIZE, FEATURES), tl.float32)
    output_weight_sum = tl.zeros((CHUNK_SIZE, CHANNELS), tl.float32)
    output_bias_sum = tl.zeros((BLOCK_SIZE, CHANNELS), tl.float32)

    for tile_index in range(program_index, batch_size * tl.cdiv(cell_count, BLOCK_SIZE), tl.num_programs(0)):
        sample_index, cell_indices, cell_mask = locate_tile(tile_index, cell_count, BLOCK_SIZE)
        first_cell = sample_index * cell_count

        # Only updated cells pass a gradient to the network.
        is_updated = cell_mask & ((tl.load(flags + first_cell + cell_indices) & UPDATED_FLAG) != 0)
        grad_delta = tl.load(grad_state + first_cell * CHANNELS + (cell_indices * CHANNELS + channel_indices))
        grad_delta = tl.where(is_updated, grad_delta, 0.0)
        output_bias_sum += grad_delta
        grad_delta = grad_delta.to(matmul_dtype)

        # Recompute the hidden layer.
        sample_state = state + first_cell * CHANNELS
        features = compute_features(sample_state, filters, cell_indices, height, width, CHANNELS, BLOCK_SIZE, WRAP)
        features = features.to(matmul_dtype)
        hidden = apply_relu(tl.dot(hidden_chunk, tl.trans(features), input_precision=PRECISION) + bias_chunk)
        hidden = hidden.to(matmul_dtype)

        # The output layer.
        output_weight_sum = tl.dot(hidden, grad_delta, output_weight_sum, input_precision=PRECISION)
        grad_hidden = tl.dot(output_chunk, tl.trans(grad_delta), input_precision=PRECISION)
        grad_hidden = tl.where(hidden > 0, grad_hidden, 0.0).to(matmul_dtype)

        # The hidden layer.
        hidden_weight_sum = tl.dot(grad_hidden, features, hidden_weight_sum, input_precision=PRECISION)
        tile_gradient = tl.dot(tl.trans(grad_hidden), hidden_chunk, input_precision=PRECISION)
        plane = grad_features + (sample_index * tl.num_programs(1) + chunk_index) * cell_count * FEATURES
        tl.store(plane + (cell_indices * FEATURES + feature_indices), tile_gradient, cell_mask)

    # These additions are atomic only to avoid waiting for a load.
    buffer_rows = program_index * HIDDEN + unit_indices
    tl.atomic_add(grad_hidden_weight + buffer_rows * FEATURES + feature_indices, hidden_weight_sum, sem="relaxed")
    tl.atomic_add(grad_output_weight + buffer_rows * CHANNELS + channel_indices, output_weight_sum, sem="relaxed")
    if chunk_index == 0:
        bias_pointers = grad_output_bias + program_index * CHANNELS + tl.arange(0, CHANNELS)
        tl.atomic_add(bias_pointers, tl.sum(output_bias_sum, 0), sem="relaxed")


@triton.jit(do_not_specialize=["step", "batch_size", "height", "width", "writable_channels"])
def perception_backward_kernel(
    state: tensor,
    previous_flags: tensor,
    grad_state: tensor,
    grad_features: tensor,
    feature_filters: tensor,
    grad_filters: tensor,
    step: tensor,
    batch_size: tensor,
    height: tensor,
    width: tensor,
    limit: tensor,
    writable_channels: tensor,
    CHANNELS: constexpr,
    CHUNK_COUNT: constexpr,
    BLOCK_SIZE: constexpr,
    WRAP: constexpr,
) -> None:
    """Add the gradient that reaches `state` through perception to `grad_state`, and mask it for the previous step.

    `feature_filters` (9, CHANNELS × 4) and each row of `grad_filters` hold the filters in the order of the features.
    """
    FEATURES: constexpr = CHANNELS * FEATURE_COUNT
    program_index = tl.program_id(0)
    cell_count = height * width
    feature_indices = tl.arange(0, FEATURES)[None, :]
    # In the shape of a tile, so that the filters are loaded in its register layout.
    filter_pointers = tl.broadcast_to(feature_filters + feature_indices, (BLOCK_SIZE, FEATURES))
    # One sum for each neighbour, reduced over cells only after the loop.
    filter_sums = (tl.zeros((BLOCK_SIZE, FEATURES), tl.float32),) * NEIGHBOUR_COUNT

    for tile_index in range(program_index, batch_size * tl.cdiv(cell_count, BLOCK_SIZE), tl.num_programs(0)):
        sample_index, cell_indices, cell_mask = locate_tile(tile_index, cell_count, BLOCK_SIZE)
        first_cell = sample_index * cell_count
        offsets = first_cell * CHANNELS + (cell_indices * CHANNELS + tl.arange(0, CHANNELS)[None, :])
        values = tl.load(state + offsets, cell_mask, 0.0)
        gradient = tl.load(grad_state + offsets)
        cell_flags = tl.load(previous_flags + first_cell + cell_indices)
        value_pairs = tl.interleave(values, values)
        feature_values = tl.interleave(value_pairs, value_pairs)  # (BLOCK_SIZE, FEATURES)

        # Gather from the neighbours. A cell is neighbour n of the cell that is its own neighbour 8 - n.
        feature_sum = tl.zeros((BLOCK_SIZE, FEATURES), tl.float32)
        next_sums = ()
        for neighbour in tl.static_range(NEIGHBOUR_COUNT):
            pointers = grad_features + first_cell * (CHUNK_COUNT * FEATURES) + feature_indices
            incoming = load_neighbours(pointers, cell_indices, height, width, 8 - neighbour, FEATURES, WRAP)
            incoming = incoming.to(tl.float32)
            for _ in range(1, CHUNK_COUNT):
                pointers += cell_count.to(tl.int64) * FEATURES
                incoming += load_neighbours(pointers, cell_indices, height, width, 8 - neighbour, FEATURES, WRAP)
            feature_sum += incoming * tl.load(filter_pointers + neighbour * FEATURES)
            next_sums += (filter_sums[neighbour] + incoming * feature_values,)  # type: ignore[assignment]
        filter_sums = next_sums
        gradient += tl.sum(tl.reshape(feature_sum, (BLOCK_SIZE, CHANNELS, FEATURE_COUNT)), 2)

        masked_gradient = _mask_gradient(gradient, values, cell_flags, limit, writable_channels, CHANNELS)
        tl.store(grad_state + offsets, tl.where(step > 0, masked_gradient, gradient), cell_mask)

    buffer_row = grad_filters + program_index * NEIGHBOUR_COUNT * FEATURES + tl.arange(0, FEATURES)
    for neighbour in tl.static_range(NEIGHBOUR_COUNT):
        tl.atomic_add(buffer_row + neighbour * FEATURES, tl.sum(filter_sums[neighbour], 0), sem="relaxed")
