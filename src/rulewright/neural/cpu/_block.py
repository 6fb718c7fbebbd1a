"""Code generation for the stages that a block of cells passes through: perception, layers and their gradients."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce
from operator import add
from typing import NamedTuple, final

from rulewright.neural._config import FILTER_COUNT, NEIGHBOUR_COUNT
from rulewright.neural.cpu._ir import WORD_BYTES, Array, FunctionBuilder, Index, Integer, Mask, Vector
from rulewright.neural.cpu._layout import BLOCK_PADDING_MULTIPLE, BLOCK_SIZE, RoutineConfig
from rulewright.neural.cpu._matmul import Epilogue, emit_matmul, store_rows

_BF16_MAGNITUDE_BITS = 0x7FFF


class BlockArguments(NamedTuple):
    """The leading arguments of each routine that processes blocks."""

    weights_address: Integer
    scratch_address: Integer
    neighbour_table_address: Integer
    padding_index: Integer  # The index of the padding cell in a grid.
    cell_list_address: Integer  # The int32 indices of the cells to process.
    cell_count: Integer


@contextmanager
def emit_block_loop(function: FunctionBuilder, config: RoutineConfig, arguments: BlockArguments) -> Iterator[Block]:
    """Emit a loop over the cell list, BLOCK_SIZE cells at a time."""
    with function.emit_loop(arguments.cell_count, BLOCK_SIZE) as list_offset:
        yield Block(function, config, arguments, list_offset)


@final
class Block:
    """Emits the computations for up to BLOCK_SIZE cells. Each row of a scratch operand belongs to one cell.

    A tap is one of the nine positions of a 3×3 filter. `channel` and `column` are the first lane of a vector.
    """

    def __init__(
        self, function: FunctionBuilder, config: RoutineConfig, arguments: BlockArguments, list_offset: Integer
    ) -> None:
        self._function = function
        self._config = config
        self._padding_index = arguments.padding_index
        self.weights = function.view_record(arguments.weights_address, config.weights_dtype)
        self.scratch = function.view_record(arguments.scratch_address, config.scratch_dtype)
        self._neighbour_table = function.view_array(arguments.neighbour_table_address, NEIGHBOUR_COUNT)
        self._cell_list = function.view_array(arguments.cell_list_address + list_offset * WORD_BYTES)
        remaining_count = arguments.cell_count - list_offset
        self.row_count = remaining_count.where(remaining_count < BLOCK_SIZE, BLOCK_SIZE)
        multiple = BLOCK_PADDING_MULTIPLE
        self._padded_row_count = (self.row_count + (multiple - 1)) // multiple * multiple

    def load_cell_index(self, row: Integer) -> Integer:
        """Return the grid index of the cell in `row`. Padding rows map to the padding cell."""
        return self._cell_list.load_int32(row).where(row < self.row_count, self._padding_index)

    def emit_channel_loop(self) -> AbstractContextManager[Integer]:
        return self._function.emit_loop(self._config.channel_count, self._config.lane_count)

    def compute_perception(self, source: Array, for_backward: bool) -> None:
        """Apply the filters to each cell's neighbourhood in the grid `source`, producing the operand `perception`."""
        with self.emit_channel_loop() as channel:
            get_tap_weights = self._prepare_filter_weights(channel)
            with self._function.emit_loop(self._padded_row_count, 2) as row:
                even_row_outputs = self._apply_filters(source, row, channel, get_tap_weights)
                odd_row_outputs = self._apply_filters(source, row + 1, channel, get_tap_weights)
                for filter_index in range(FILTER_COUNT):
                    column = channel + filter_index * self._config.channel_count
                    row_pair = [even_row_outputs[filter_index], odd_row_outputs[filter_index]]
                    self._store_operand("perception", row, column, row_pair, pair_cells=for_backward)

    def compute_hidden_layer(self, for_backward: bool) -> None:
        """Produce the operand `hidden` = relu(perception @ hidden_weight + hidden_bias)."""

        def apply_relu(row: Index, column: Index, sums: list[Vector]) -> None:
            activations = [value.clamp_min(self._function.zero) for value in sums]
            # The backward pass does not recompute the output layer, which is the only reader of feature pairs.
            self._store_operand(
                "hidden", row, column, activations, pair_cells=for_backward, pair_features=not for_backward
            )

        self._apply_linear("perception", "hidden_weight", "hidden_bias", self._config.hidden_count, apply_relu)

    def compute_output_layer(self) -> Array:
        """Return the state deltas, hidden @ output_weight + output_bias, of shape (rows, channels)."""
        deltas = self.scratch["product_output"]
        epilogue = partial(store_rows, deltas)
        self._apply_linear("hidden", "output_weight", "output_bias", self._config.channel_count, epilogue)
        return deltas

    def backpropagate_output_layer(self, grad_delta: Array) -> None:
        """From the grid `grad_delta`, accumulate the output layer's gradients and produce the operand `grad_hidden`."""
        # Gather the block's rows of the grid, and sum them for the gradient of the bias.
        with self.emit_channel_loop() as channel, self._function.emit_loop(self._padded_row_count, 2) as row:
            row_pair = [grad_delta[self.load_cell_index(row + row_offset), channel] for row_offset in range(2)]
            self.scratch["grad_output_bias"][channel] += row_pair[0] + row_pair[1]
            self._store_operand("grad_delta", row, channel, row_pair, pair_cells=True)
        self._accumulate_outer_products("grad_delta", "hidden", self.scratch["grad_output_weight_transposed"])

        def backpropagate_relu(row: Index, column: Index, sums: list[Vector]) -> None:
            gradients = [
                value.where(self._load_relu_mask(row, row_offset, column), self._function.zero)
                for row_offset, value in enumerate(sums)
            ]
            self.scratch["grad_hidden_bias"][column] += reduce(add, gradients)
            self._store_operand("grad_hidden", row, column, gradients, pair_cells=True)

        hidden_count = self._config.hidden_count
        self._apply_linear("grad_delta", "output_weight_transposed", None, hidden_count, backpropagate_relu)

    def backpropagate_hidden_layer(self) -> None:
        """Accumulate the gradient of `hidden_weight`, and write that of the perception to `product_output`."""
        self._accumulate_outer_products("perception", "grad_hidden", self.scratch["grad_hidden_weight"])
        epilogue = partial(store_rows, self.scratch["product_output"])
        self._apply_linear("grad_hidden", "hidden_weight_transposed", None, self._config.perception_count, epilogue)

    def backpropagate_perception(self, grad_state: Array) -> None:
        """Add each cell's perception gradient, weighted by the filters, to its neighbours in the grid `grad_state`."""
        with self.emit_channel_loop() as channel:
            get_tap_weights = self._prepare_filter_weights(channel)
            with self._function.emit_loop(self.row_count) as row:
                grad_perception = self._load_grad_perception(row, channel)
                for tap, neighbour in enumerate(self._load_neighbour_indices(row)):
                    tap_weights = get_tap_weights(tap)
                    total = grad_state[neighbour, channel]
                    for gradient, weight in zip(grad_perception, tap_weights, strict=True):
                        total += gradient * weight
                    grad_state[neighbour, channel] = total

    def accumulate_filter_gradients(self, source: Array) -> None:
        """Add the products of the perception gradients and the neighbourhoods in `source` to `grad_filters`."""
        function = self._function
        grad_filters = self.scratch["grad_filters"]
        # Each tap needs three accumulators. AVX-512 has enough registers for nine taps, and AVX2 for three.
        taps_per_pass = NEIGHBOUR_COUNT if self._config.lane_count == 16 else 3
        with self.emit_channel_loop() as channel, function.emit_loop(NEIGHBOUR_COUNT, taps_per_pass) as first_tap:
            accumulators = {
                (filter_index, tap): function.create_accumulator(grad_filters[filter_index, first_tap + tap, channel])
                for tap in range(taps_per_pass)
                for filter_index in range(FILTER_COUNT)
            }
            with function.emit_loop(self.row_count) as row:
                cell = self.load_cell_index(row)
                grad_perception = self._load_grad_perception(row, channel)
                for tap in range(taps_per_pass):
                    neighbour_state = source[self._neighbour_table.load_int32(cell, first_tap + tap), channel]
                    for filter_index, gradient in enumerate(grad_perception):
                        accumulator = accumulators[filter_index, tap]
                        accumulator.store_value(accumulator.load_value() + gradient * neighbour_state)
            for (filter_index, tap), accumulator in accumulators.items():
                grad_filters[filter_index, first_tap + tap, channel] = accumulator.load_value()

    def _apply_filters(
        self, source: Array, row: Integer, channel: Integer, get_tap_weights: Callable[[int], list[Vector]]
    ) -> list[Vector]:
        """Return the output of each filter for the cell in `row`."""
        outputs: list[Vector] = []
        for tap, neighbour in enumerate(self._load_neighbour_indices(row)):
            neighbour_state = source[neighbour, channel]
            products = [neighbour_state * weight for weight in get_tap_weights(tap)]
            outputs = products if tap == 0 else list(map(add, products, outputs, strict=True))
        return outputs

    def _prepare_filter_weights(self, channel: Integer) -> Callable[[int], list[Vector]]:
        """Return a function from a tap to its weight in each filter.

        With AVX-512, all 27 weights fit in registers and are loaded now. Otherwise each call loads its own.
        """

        def load_tap_weights(tap: int) -> list[Vector]:
            return [self.weights["filters"][filter_index, tap, channel] for filter_index in range(FILTER_COUNT)]

        if self._config.lane_count < 16:
            return load_tap_weights
        preloaded_weights = [load_tap_weights(tap) for tap in range(NEIGHBOUR_COUNT)]
        return lambda tap: preloaded_weights[tap]

    def _apply_linear(
        self, operand_name: str, weight_name: str, bias_name: str | None, output_count: int, epilogue: Epilogue
    ) -> None:
        """Pass operand @ weight + bias, of shape (rows, output_count), to `epilogue`."""

        def load_bias(_row: Index, column: Index) -> Vector:
            return self._function.zero if bias_name is None else self.weights[bias_name][column]

        emit_matmul(
            self._function,
            self._config,
            self.scratch[operand_name],
            self.weights[weight_name],
            row_count=self._padded_row_count,
            inner_size=self._config.operand_widths[operand_name] // self._config.values_per_word,
            column_count=output_count,
            initializer=load_bias,
            epilogue=epilogue,
        )

    def _accumulate_outer_products(self, left_name: str, right_name: str, totals: Array) -> None:
        """Add leftᵀ @ right to `totals`. This is the sum over cells of the outer product of the operands' rows."""
        config = self._config
        suffix = "_cell_pairs" if config.use_bf16 else ""
        emit_matmul(
            self._function,
            config,
            self.scratch[left_name + suffix].reverse_axes(),
            self.scratch[right_name + suffix],
            row_count=config.operand_widths[left_name],
            inner_size=self._padded_row_count // config.values_per_word,
            column_count=config.operand_widths[right_name],
            initializer=lambda row, column: totals[row, column],
            epilogue=partial(store_rows, totals),
        )

    def _store_operand(
        self, name: str, row: Index, column: Index, vectors: list[Vector], pair_cells: bool, pair_features: bool = True
    ) -> None:
        """Store an even number of `vectors` in consecutive rows of an operand, starting at the even `row`.

        The flags apply only to bf16. `pair_features` writes the layout that `_apply_linear` reads, and `pair_cells`
        the layout that `_accumulate_outer_products` reads.
        """
        if not self._config.use_bf16:
            store_rows(self.scratch[name], row, column, vectors)
            return
        rounded = [vector.round_to_bf16() for vector in vectors]
        if pair_features:
            store_rows(self.scratch[name], row, column // 2, rounded)
        if pair_cells:
            cell_pairs = [even.interleave_bf16(odd) for even, odd in zip(rounded[::2], rounded[1::2], strict=True)]
            store_rows(self.scratch[f"{name}_cell_pairs"], row // 2, column, cell_pairs)

    def _load_relu_mask(self, even_row: Index, row_offset: int, column: Index) -> Mask:
        """Return a mask of the hidden units that are positive in row `even_row + row_offset`."""
        if not self._config.use_bf16:
            return self._function.zero < self.scratch["hidden"][even_row + row_offset, column]
        # A word holds an even row in its low half and the next row in its high half. After ReLU, nonzero is positive.
        pair_offset, half = divmod(row_offset, 2)
        cell_pair = self.scratch["hidden_cell_pairs"][even_row // 2 + pair_offset, column]
        return cell_pair.test_bits(_BF16_MAGNITUDE_BITS << (16 * half))

    def _load_neighbour_indices(self, row: Integer) -> list[Integer]:
        cell = self.load_cell_index(row)
        return [self._neighbour_table.load_int32(cell, tap) for tap in range(NEIGHBOUR_COUNT)]

    def _load_grad_perception(self, row: Integer, channel: Integer) -> list[Vector]:
        """Return the gradient of each filter's output, as written by `backpropagate_hidden_layer`."""
        grad_perception = self.scratch["product_output"]
        channel_count = self._config.channel_count
        return [grad_perception[row, channel + filter_index * channel_count] for filter_index in range(FILTER_COUNT)]
