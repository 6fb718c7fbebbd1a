"""The memory layouts shared by the engine, the driver kernels and the vector routines."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.neural._config import FILTER_COUNT, NEIGHBOUR_COUNT

BLOCK_SIZE = 48  # The number of cells that pass through the layers together while staying in the cache.
BLOCK_PADDING_MULTIPLE = 12  # A partial block is padded to a multiple of this. Every register tile's height divides it.

# The indices of the two masks that are recorded for each step and sample.
UPDATE_MASK = 0  # Cells whose update was computed.
ALIVE_MASK = 1  # Cells that were alive both before and after the update.

# The parameters that all threads of a driver kernel read.
CONTEXT_DTYPE = np.dtype(
    [
        # The addresses of the vector routines.
        ("update_cells", np.int64),
        ("clear_dead_cells", np.int64),
        ("backpropagate_clamp", np.int64),
        ("backpropagate_layers", np.int64),
        # The addresses of data.
        ("weights", np.int64),  # A record of `RoutineConfig.weights_dtype`.
        ("neighbour_table", np.int64),
        ("thread_group", np.int64),
        ("scratch", np.int64),  # One record of `RoutineConfig.scratch_dtype` per thread.
        # Scalars.
        ("scratch_bytes_per_thread", np.int64),
        ("steps", np.int64),
        ("fire_threshold", np.int64),
        ("alive_channel", np.int64),  # -1 if there is none.
        ("wrap", np.int64),
    ]
)


class Job(NamedTuple):
    """One thread's band of rows in a sub-batch of samples. All ranges are half-open."""

    thread_index: int
    group_index: int  # The threads of a group process the same sub-batches, and synchronize at the same barrier.
    group_size: int
    row_start: int
    row_stop: int
    sample_start: int
    sample_stop: int
    # The bounding box of the cells whose initial states differ within the sub-batch.
    box_top: int
    box_bottom: int
    box_left: int
    box_right: int


JOB_DTYPE = np.dtype([(name, np.int64) for name in Job._fields])


class RoutineConfig(NamedTuple):
    """The compile-time parameters of the vector routines.

    The routines' arrays consist of 32-bit words, each holding either one float32 or a pair of bf16 values.
    """

    channel_count: int  # Padded to a multiple of `lane_count`.
    hidden_count: int  # Likewise.
    lane_count: int  # The number of words in a vector register: 8 with AVX2, 16 with AVX-512.
    use_bf16: bool  # Whether the operands of matrix products are bf16. Sums are always float32.
    learned_perception: bool

    @property
    def perception_count(self) -> int:
        return FILTER_COUNT * self.channel_count

    @property
    def values_per_word(self) -> int:
        return 2 if self.use_bf16 else 1

    @property
    def operand_widths(self) -> dict[str, int]:
        """The number of features per cell in each scratch array that is an operand of a matrix product."""
        return {
            "perception": self.perception_count,
            "hidden": self.hidden_count,
            "grad_delta": self.channel_count,
            "grad_hidden": self.hidden_count,
        }

    @property
    def weights_dtype(self) -> np.dtype[Any]:
        """The record of weights. With bf16, a matrix is paired along its first axis, which products sum over."""
        return _make_record_dtype(
            filters=(FILTER_COUNT, NEIGHBOUR_COUNT, self.channel_count),
            hidden_weight=(self.perception_count // self.values_per_word, self.hidden_count),
            hidden_bias=(self.hidden_count,),
            output_weight=(self.hidden_count // self.values_per_word, self.channel_count),
            output_bias=(self.channel_count,),
            output_weight_transposed=(self.channel_count // self.values_per_word, self.hidden_count),
            hidden_weight_transposed=(self.hidden_count // self.values_per_word, self.perception_count),
            clamp_limit=(self.channel_count,),
            is_frozen=(self.channel_count,),
        )

    @property
    def scratch_dtype(self) -> np.dtype[Any]:
        """The record of one thread's working memory: the current block of cells, and gradient accumulators.

        With bf16, each operand is stored twice: paired along features for the layers' products, and paired along
        cells for the weight gradients, which sum over cells.
        """
        widths = self.operand_widths
        operands = {name: (BLOCK_SIZE, width // self.values_per_word) for name, width in widths.items()}
        if self.use_bf16:
            operands |= {f"{name}_cell_pairs": (BLOCK_SIZE // 2, width) for name, width in widths.items()}
        return _make_record_dtype(
            **operands,
            # Always float32: the state delta in the forward pass, the perception's gradient in the backward pass.
            product_output=(BLOCK_SIZE, self.perception_count),
            grad_filters=(FILTER_COUNT, NEIGHBOUR_COUNT, self.channel_count),
            grad_hidden_weight=(self.perception_count, self.hidden_count),
            grad_hidden_bias=(self.hidden_count,),
            grad_output_weight_transposed=(self.channel_count, self.hidden_count),
            grad_output_bias=(self.channel_count,),
        )


def _make_record_dtype(**field_shapes: tuple[int, ...]) -> np.dtype[Any]:
    return np.dtype([(name, np.float32, shape) for name, shape in field_shapes.items()])


@lru_cache(maxsize=4)
def build_neighbour_table(height: int, width: int, wrap: bool) -> NDArray[np.int32]:
    """Return neighbour indices (cells + 1, 9). The last index is a padding cell, always zero, for beyond the edges."""
    padding_index = height * width
    indices = np.arange(padding_index, dtype=np.int32).reshape(height, width)
    padded_indices = np.pad(indices, 1, "wrap") if wrap else np.pad(indices, 1, constant_values=padding_index)
    windows = np.lib.stride_tricks.sliding_window_view(padded_indices, (3, 3))
    table = np.full((padding_index + 1, NEIGHBOUR_COUNT), padding_index, np.int32)
    table[:padding_index] = windows.reshape(padding_index, NEIGHBOUR_COUNT)
    return table
