"""Generators of the vector routines that `_driver` calls. Each returns LLVM IR specialized for a `RoutineConfig`.

A routine's arguments are 64-bit integers, most of them addresses. A grid is a float32 array of shape
(cells + 1, channels), whose last row is the padding cell.
"""

from functools import reduce

from rulewright.neural.cpu._block import BlockArguments, emit_block_loop
from rulewright.neural.cpu._ir import FunctionBuilder
from rulewright.neural.cpu._layout import RoutineConfig


def generate_update_cells(config: RoutineConfig) -> str:
    """Generate the routine that writes the next state of the listed cells from the grid `source` to `target`."""
    function = FunctionBuilder(argument_count=8, lane_count=config.lane_count)
    *block_arguments, source_address, target_address = function.arguments
    source = function.view_array(source_address, config.channel_count)
    target = function.view_array(target_address, config.channel_count)

    with emit_block_loop(function, config, BlockArguments(*block_arguments)) as block:
        block.compute_perception(source, for_backward=False)
        block.compute_hidden_layer(for_backward=False)
        deltas = block.compute_output_layer()

        # Add the deltas to the state, and clamp the result.
        with block.emit_channel_loop() as channel, function.emit_loop(block.row_count) as row:
            cell = block.load_cell_index(row)
            limit = block.weights["clamp_limit"][channel]
            next_state = source[cell, channel] + deltas[row, channel]
            target[cell, channel] = next_state.clamp_min(-limit).clamp_max(limit)
    return function.finish_module()


def generate_clear_dead_cells(config: RoutineConfig) -> str:
    """Generate the routine that zeroes the writable channels of each cell whose byte in the alive mask is 0."""
    function = FunctionBuilder(argument_count=4, lane_count=config.lane_count)
    weights_address, alive_mask_address, cell_count, grid_address = function.arguments
    is_frozen = function.view_record(weights_address, config.weights_dtype)["is_frozen"]
    grid = function.view_array(grid_address, config.channel_count)
    zero = function.zero

    with function.emit_loop(cell_count) as cell:
        is_dead = function.is_byte_zero(alive_mask_address + cell)
        with function.builder.if_then(is_dead):
            for channel in range(0, config.channel_count, config.lane_count):
                grid[cell, channel] = grid[cell, channel].where(zero < is_frozen[channel], zero)
    return function.finish_module()


def generate_backpropagate_clamp(config: RoutineConfig) -> str:
    """Generate the routine that zeroes the listed cells' gradients wherever the next state was clamped.

    Because the update is additive, the result is also the gradient of the delta, and is copied to `grad_delta`. Cells
    whose gradient is entirely zero are removed from the list in place, and the routine returns the new length.
    """
    function = FunctionBuilder(argument_count=6, lane_count=config.lane_count)
    weights_address, cell_list_address, cell_count, *grid_addresses = function.arguments
    clamp_limits = function.view_record(weights_address, config.weights_dtype)["clamp_limit"]
    cell_list = function.view_array(cell_list_address)
    next_state, grad_state, grad_delta = (
        function.view_array(address, config.channel_count) for address in grid_addresses
    )

    retained_count = function.create_counter()
    with function.emit_loop(cell_count) as list_index:
        cell = cell_list.load_int32(list_index)

        # Mask the gradient, one vector of channels at a time.
        nonzero_conditions = []
        for channel in range(0, config.channel_count, config.lane_count):
            state = next_state[cell, channel]
            limit = clamp_limits[channel]
            gradient = grad_state[cell, channel]
            is_unclamped = function.builder.and_(-limit < state, state < limit)
            masked_gradient = gradient.where(is_unclamped, function.zero)
            grad_state[cell, channel] = masked_gradient
            grad_delta[cell, channel] = masked_gradient
            nonzero_conditions.append(masked_gradient.has_nonzero_lane())

        # Compact the list without branching: always store the index, and advance only if the cell has a gradient.
        output_index = retained_count.load_value()
        cell_list.store_int32(output_index, cell)
        has_gradient = reduce(function.builder.or_, nonzero_conditions)
        retained_count.store_value((output_index + 1).where(has_gradient, output_index))
    return function.finish_module(retained_count.load_value())


def generate_backpropagate_layers(config: RoutineConfig) -> str:
    """Generate the routine that backpropagates the listed cells' `grad_delta` through the layers and the perception.

    It adds to the neighbours' rows of the grid `grad_state`, and to the weight gradients in the scratch record.
    """
    function = FunctionBuilder(argument_count=9, lane_count=config.lane_count)
    *block_arguments, source_address, grad_delta_address, grad_state_address = function.arguments
    source = function.view_array(source_address, config.channel_count)
    grad_delta = function.view_array(grad_delta_address, config.channel_count)
    grad_state = function.view_array(grad_state_address, config.channel_count)

    with emit_block_loop(function, config, BlockArguments(*block_arguments)) as block:
        # The tape holds only states, so the activations are recomputed.
        block.compute_perception(source, for_backward=True)
        block.compute_hidden_layer(for_backward=True)

        block.backpropagate_output_layer(grad_delta)
        block.backpropagate_hidden_layer()
        block.backpropagate_perception(grad_state)
        if config.learned_perception:
            block.accumulate_filter_gradients(source)
    return function.finish_module()
