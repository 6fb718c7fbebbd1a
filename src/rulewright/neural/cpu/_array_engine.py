"""The Python side of the CPU engine: packing weights, allocating buffers and launching the driver kernels."""

import math
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.cache import hash_package_source
from rulewright.neural._config import FILTER_COUNT, NEIGHBOUR_COUNT, Design
from rulewright.neural._firing import compute_fire_threshold
from rulewright.neural.cpu._jobs import plan_jobs
from rulewright.neural.cpu._layout import BLOCK_SIZE, CONTEXT_DTYPE, RoutineConfig, build_neighbour_table

_forward_kernel = native.Kernel(f"{__package__}._driver", "run_forward")
_backward_kernel = native.Kernel(f"{__package__}._driver", "run_backward")

# The vector routines that each kernel calls. `_routines.generate_<name>` generates the IR of each.
_FORWARD_ROUTINES = ("update_cells", "clear_dead_cells")
_BACKWARD_ROUTINES = ("clear_dead_cells", "backpropagate_clamp", "backpropagate_layers")

_GRADIENT_NAMES = ("filters", "hidden_weight", "hidden_bias", "output_weight_transposed", "output_bias")

_ROW_BUFFER_PADDING = 128  # Includes the halo columns, and keeps the threads' buffers on separate cache lines.


class ArrayWeights(NamedTuple):
    """Input axes before output axes. Weights beyond the end of an axis count as zero."""

    filters: NDArray[np.float32]  # (3, 9, channels)
    hidden_weight: NDArray[np.float32]  # (3, channels, hidden)
    hidden_bias: NDArray[np.float32]  # (hidden,)
    output_weight: NDArray[np.float32]  # (hidden, channels), zero into frozen channels
    output_bias: NDArray[np.float32]  # (channels,), likewise


class Tape(NamedTuple):
    """The buffers of a rollout. `_driver` describes their slots."""

    states: NDArray[np.float32]  # (slots, batch, cells + 1, padded channels)
    masks: NDArray[np.uint8]  # (slots, batch, 2, height, width)
    jobs: NDArray[Any]
    steps: int

    @property
    def thread_count(self) -> int:
        return int(self.jobs[-1]["thread_index"]) + 1

    @property
    def group_count(self) -> int:
        return int(self.jobs[-1]["group_index"]) + 1


@final
class ArrayEngine:
    """Runs float32 rollouts. The methods are those of `Engine`, on NumPy arrays.

    Args:
        config: The automaton's configuration.
        weights: The weights, whose axes are at most as long as `get_padded_sizes(config)`.
        low_precision: Whether matrix products may use bf16 operands. This applies only if `is_bf16_faster()`.
        max_thread_count: The maximum number of threads.
    """

    def __init__(self, config: Design, weights: ArrayWeights, low_precision: bool, max_thread_count: int) -> None:
        channel_count, hidden_count = get_padded_sizes(config)
        self._max_thread_count = min(max_thread_count, native.get_cpu_count())
        self._config = config
        self._routine_config = RoutineConfig(
            channel_count=channel_count,
            hidden_count=hidden_count,
            lane_count=_get_lane_count(),
            use_bf16=low_precision and is_bf16_faster(),
            learned_perception=config.learned_perception,
        )
        self._weights = _pack_weights(weights, config, self._routine_config)

    def run_forward(
        self,
        initial_state: NDArray[np.float32],
        keys: NDArray[np.int64],
        steps: int,
        record_tape: bool,
        share_cells: bool,
    ) -> tuple[NDArray[np.float32], Tape | None]:
        batch_size, height, width, _ = initial_state.shape
        # The driver shares cells only if every cell updates in every step.
        updates_all_cells = self._config.fire_rate == 1 and self._config.alive_channel is None
        tape = Tape(
            states=self._allocate_grids(initial_state, slot_count=steps + 1 if record_tape else 2),
            masks=np.empty((steps if record_tape else 1, batch_size, 2, height, width), np.uint8),
            jobs=plan_jobs(initial_state, self._max_thread_count, share_cells and updates_all_cells),
            steps=steps,
        )
        mature_masks = np.empty((batch_size, 2, height, width), np.uint8)
        row_buffers = np.empty((self._max_thread_count, width + _ROW_BUFFER_PADDING), np.uint8)

        self._launch_kernel(_forward_kernel, _FORWARD_ROUTINES, tape, keys, mature_masks, row_buffers)

        final_state = _remove_padding(tape.states[steps % len(tape.states)], initial_state.shape)
        return final_state, tape if record_tape else None

    def run_backward(
        self, tape: Tape, grad_final_state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], ArrayWeights]:
        (grad_states,) = self._allocate_grids(grad_final_state, slot_count=1)
        grad_deltas = native.allocate_aligned_zeros((tape.group_count, *grad_states.shape[1:]), np.float32)

        scratch = self._launch_kernel(_backward_kernel, _BACKWARD_ROUTINES, tape, grad_states, grad_deltas)

        totals = {name: scratch[f"grad_{name}"].sum(axis=0) for name in _GRADIENT_NAMES}
        grad_weights = ArrayWeights(
            filters=totals["filters"],
            hidden_weight=totals["hidden_weight"].reshape(FILTER_COUNT, self._routine_config.channel_count, -1),
            hidden_bias=totals["hidden_bias"],
            output_weight=totals["output_weight_transposed"].T,
            output_bias=totals["output_bias"],
        )
        return _remove_padding(grad_states, grad_final_state.shape), grad_weights

    def _allocate_grids(self, state: NDArray[np.float32], slot_count: int) -> NDArray[np.float32]:
        """Return zeros of shape (slots, batch, cells + 1, padded channels), with `state` copied into slot 0."""
        batch_size, height, width, channel_count = state.shape
        shape = (slot_count, batch_size, height * width + 1, self._routine_config.channel_count)
        grids = native.allocate_aligned_zeros(shape, np.float32)
        grids[0, :, :-1, :channel_count] = state.reshape(batch_size, -1, channel_count)
        return grids

    def _launch_kernel(
        self, kernel: native.Kernel, routine_names: tuple[str, ...], tape: Tape, *extra_arguments: NDArray[Any]
    ) -> NDArray[Any]:
        """Run a driver kernel on all threads, and return the threads' scratch records."""
        config = self._config
        height, width = tape.masks.shape[-2:]
        thread_count = tape.thread_count
        thread_group = native.ThreadGroup(barrier_count=tape.group_count)
        neighbour_table = build_neighbour_table(height, width, config.wrap)
        scratch = native.allocate_aligned_zeros((thread_count,), self._routine_config.scratch_dtype)
        # The routines load indices for a whole block, including its padding rows, so the lists need extra space.
        max_band_height = height // tape.jobs[-1]["group_size"] + 1
        cell_lists = np.zeros((thread_count, max_band_height * width + BLOCK_SIZE), np.int32)

        context = np.zeros(1, CONTEXT_DTYPE)
        for name in routine_names:
            context[name] = _load_routine(name, self._routine_config, native.get_target_cpu())
        context["weights"] = self._weights.ctypes.data
        context["neighbour_table"] = neighbour_table.ctypes.data
        context["thread_group"] = thread_group.address
        context["scratch"] = scratch.ctypes.data
        context["scratch_bytes_per_thread"] = scratch.itemsize
        context["steps"] = tape.steps
        context["fire_threshold"] = compute_fire_threshold(config.fire_rate)
        context["alive_channel"] = -1 if config.alive_channel is None else config.alive_channel
        context["wrap"] = config.wrap

        bound_kernel = kernel.bind(context, tape.jobs, tape.states, tape.masks, cell_lists, *extra_arguments)
        thread_group.run(bound_kernel, thread_count)
        return scratch


def is_bf16_faster() -> bool:
    """Return whether the engine is known to be faster with bf16 operands on this CPU.

    On AMD Zen, the bf16 dot product has twice the throughput of float32. Other vendors' CPUs have not been measured.
    """
    cpu = native.get_target_cpu()
    return cpu.has("avx512bf16") and cpu.name.startswith("znver")


def get_padded_sizes(config: Design) -> tuple[int, int]:
    """Return the numbers of channels and hidden units, rounded up to whole vector registers."""
    lane_count = _get_lane_count()
    channel_count = math.ceil(config.channels / lane_count) * lane_count
    hidden_count = math.ceil(config.hidden / lane_count) * lane_count
    return channel_count, hidden_count


def _get_lane_count() -> int:
    return 16 if native.get_target_cpu().has("avx512f") else 8


def _pack_weights(weights: ArrayWeights, config: Design, routine_config: RoutineConfig) -> NDArray[Any]:
    """Return an array with a single record of `routine_config.weights_dtype`."""
    record = native.allocate_aligned_zeros((1,), routine_config.weights_dtype)
    channel_count = routine_config.channel_count
    hidden_count = routine_config.hidden_count
    record["filters"] = _pad_to_shape(weights.filters, FILTER_COUNT, NEIGHBOUR_COUNT, channel_count)
    record["hidden_bias"] = _pad_to_shape(weights.hidden_bias, hidden_count)
    record["output_bias"] = _pad_to_shape(weights.output_bias, channel_count)

    hidden_weight = _pad_to_shape(weights.hidden_weight, FILTER_COUNT, channel_count, hidden_count)
    hidden_weight = hidden_weight.reshape(-1, hidden_count)
    output_weight = _pad_to_shape(weights.output_weight, hidden_count, channel_count)
    matrices = {
        "hidden_weight": hidden_weight,
        "output_weight": output_weight,
        "hidden_weight_transposed": hidden_weight.T,
        "output_weight_transposed": output_weight.T,
    }
    for name, matrix in matrices.items():
        record[name] = _pack_bf16_row_pairs(matrix) if routine_config.use_bf16 else matrix

    is_frozen = np.arange(channel_count) >= config.writable_channels
    record["is_frozen"] = is_frozen
    record["clamp_limit"] = np.where(is_frozen, np.inf, config.clamp_limit)
    return record


def _pack_bf16_row_pairs(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert (rows, columns) to 32-bit words (rows / 2, columns), each with the bf16 values of two adjacent rows."""
    bits = matrix.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # to the nearest bf16, with ties to even
    return np.asarray(rounded[::2] | rounded[1::2] << 16, np.uint32).view(np.float32)


def _pad_to_shape(array: NDArray[np.float32], *shape: int) -> NDArray[np.float32]:
    padded = np.zeros(shape, np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _remove_padding(grids: NDArray[np.float32], state_shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Copy (batch, cells + 1, padded channels) to an array of shape (batch, height, width, channels)."""
    channel_count = state_shape[-1]
    return grids[:, :-1, :channel_count].copy().reshape(state_shape)


@cache
def _load_routine(name: str, routine_config: RoutineConfig, _cpu: native.TargetCpu) -> int:
    """Return the address of a vector routine. `_cpu` is a parameter only to make it part of the cache key."""

    def generate_ir() -> str:
        generator = getattr(import_module(f"{__package__}._routines"), f"generate_{name}")
        return str(generator(routine_config))

    cache_key = (hash_package_source(__name__), name, tuple(routine_config))
    return native.load_entry_point(cache_key, generate_ir)
