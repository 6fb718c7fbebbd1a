"""Code generation for a register-tiled matrix product."""

from collections.abc import Callable

from rulewright.neural.cpu._ir import Array, FunctionBuilder, Index, Vector
from rulewright.neural.cpu._layout import BLOCK_PADDING_MULTIPLE, RoutineConfig

# Returns the initial value of the accumulator at (row, column).
Initializer = Callable[[Index, Index], Vector]
# Consumes the finished accumulators of consecutive rows, starting at (row, column). The row and their number are even.
Epilogue = Callable[[Index, Index, list[Vector]], None]

_MAX_TILE_ROWS = 24
_MAX_TILE_VECTORS = 4


def emit_matmul(
    function: FunctionBuilder,
    config: RoutineConfig,
    left: Array,
    right: Array,
    *,
    row_count: Index,
    inner_size: Index,
    column_count: int,
    initializer: Initializer,
    epilogue: Epilogue,
) -> None:
    """Emit `left @ right`, computing one tile of the result at a time in registers.

    Args:
        function: The function to emit into.
        config: Determines the vector width and whether the operands are bf16 pairs.
        left: Shape (row_count, inner_size).
        right: Shape (inner_size, column_count).
        row_count: An even constant, or a run-time multiple of BLOCK_PADDING_MULTIPLE.
        inner_size: The length of the reduced axis, in words.
        column_count: A multiple of the vector width.
        initializer: Supplies the value that the product is added to.
        epilogue: Stores the result.
    """
    lane_count = config.lane_count
    row_multiple = row_count if isinstance(row_count, int) else BLOCK_PADDING_MULTIPLE
    tile_rows, tile_vectors = _choose_tile_shape(row_multiple, column_count // lane_count, lane_count)
    with (
        function.emit_loop(column_count, tile_vectors * lane_count) as first_column,
        function.emit_loop(row_count, tile_rows) as first_row,
    ):
        # Initialize the tile's accumulators, (tile_rows, tile_vectors).
        columns = [first_column + index * lane_count for index in range(tile_vectors)]
        accumulators = [
            [function.create_accumulator(initializer(first_row + row_offset, column)) for column in columns]
            for row_offset in range(tile_rows)
        ]

        # Accumulate one outer product per word of the reduced axis.
        with function.emit_loop(inner_size) as inner_index:
            right_vectors = [right[inner_index, column] for column in columns]
            for row_offset, accumulator_row in enumerate(accumulators):
                left_word = left.load_broadcast(first_row + row_offset, inner_index)
                for accumulator, right_vector in zip(accumulator_row, right_vectors, strict=True):
                    total = accumulator.load_value()
                    if config.use_bf16:
                        accumulator.store_value(total.add_bf16_dot_product(right_vector, left_word))
                    else:
                        accumulator.store_value(total + right_vector * left_word)

        # Pass each column of accumulators to the epilogue.
        for index, column in enumerate(columns):
            epilogue(first_row, column, [accumulator_row[index].load_value() for accumulator_row in accumulators])


def store_rows(array: Array, first_row: Index, column: Index, vectors: list[Vector]) -> None:
    """Store `vectors` in consecutive rows. With `array` bound, this is the simplest epilogue."""
    for row_offset, vector in enumerate(vectors):
        array[first_row + row_offset, column] = vector


def _choose_tile_shape(row_count: int, vector_count: int, lane_count: int) -> tuple[int, int]:
    """Return the largest (rows, vectors) tile that divides the result. Ties go to the tile with the fewest loads."""
    register_count = 32 if lane_count == 16 else 16

    def fits_in_registers(tile_rows: int, tile_vectors: int) -> bool:
        # The accumulators, one row of the right operand, and one broadcast word of the left operand.
        return tile_rows * tile_vectors + tile_vectors + 1 <= register_count

    candidates = [
        (tile_rows, tile_vectors)
        for tile_rows in range(2, _MAX_TILE_ROWS + 1, 2)
        for tile_vectors in range(1, _MAX_TILE_VECTORS + 1)
        if row_count % tile_rows == 0
        and vector_count % tile_vectors == 0
        and fits_in_registers(tile_rows, tile_vectors)
    ]
    return max(candidates, key=lambda tile: (tile[0] * tile[1], -sum(tile)))
