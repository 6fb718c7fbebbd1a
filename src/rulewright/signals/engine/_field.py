"""A field that advances in place, storing only the history that later ticks read."""

import math
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright import native
from rulewright.errors import InputError
from rulewright.progress import Progress
from rulewright.signals._equations import ACTIVE_THRESHOLD, Medium, Rule, reference_rule
from rulewright.signals._initial_states import validate_field_values
from rulewright.signals.engine._layout import CONTEXT_DTYPE, VECTOR_LENGTH

MAX_HISTORY_BYTES = 8 << 30

_BAND_CELL_COUNT = 16_384  # Small enough for a band's running sums to stay in the CPU cache.
_MAX_BLOCK_TICKS = 4
_MIN_CELLS_PER_THREAD = 12_288
_MAX_WORK_PER_CALL = 1 << 30  # Cells × rings × ticks. Progress updates and Ctrl-C are handled only between calls.
_SCRATCH_BUFFERS_PER_THREAD = 3

_advance_kernel = native.Kernel(f"{__package__}._kernel", "advance_field")


@final
class Field:
    """A float32 field on a torus, advanced by a compiled kernel.

    Args:
        start: The field at tick 0, of shape (height, width), or the fields of all ticks so far, of shape
            (ticks, height, width). Values must be in [-1, 1].
        medium: The radius, delay and schedule. Defaults to `Medium()`.
        rule: A function from the states and neighbour means to the update. Any rule other than the reference rule
            is called once per tick, with arrays of shape (height, width).

    Attributes:
        tick: The current tick.
    """

    def __init__(self, start: ArrayLike, medium: Medium | None = None, rule: Rule = reference_rule) -> None:
        self.medium = medium or Medium()
        self.rule = rule
        initial_frames = validate_field_values(start)
        height, width = initial_frames.shape[-2:]
        initial_frames = initial_frames.reshape(-1, height, width)
        self.medium.validate_grid_size(height, width)
        self._height = height
        self._width = width

        # A tick is not read by any neighbour for `delay` more ticks, so threads need a barrier only that often.
        block_ticks = min(self.medium.delay + 1, _MAX_BLOCK_TICKS)
        self._history = self._allocate_history(frame_count=self.medium.max_lag + block_ticks + 1)
        self.tick = len(initial_frames) - 1
        for tick in range(max(0, len(initial_frames) - len(self._history)), len(initial_frames)):
            self._store_frame(tick, initial_frames[tick])
        self._bind_kernel(block_ticks)

    @property
    def values(self) -> NDArray[np.float32]:
        """A copy of the current field, of shape (height, width)."""
        return self._get_current_view().copy()

    @property
    def normalized_values(self) -> NDArray[np.float32]:
        """The same as `values`, which are already in [-1, 1]."""
        return self.values

    @property
    def mean(self) -> float:
        """The mean of the current field."""
        return float(self._get_current_view().mean(dtype=np.float64))

    @property
    def active_count(self) -> int:
        """The number of cells whose value is at least 0.1."""
        return int(np.count_nonzero(self._get_current_view() >= ACTIVE_THRESHOLD))

    def advance(self, ticks: int = 1) -> None:
        """Update the field in place.

        Args:
            ticks: The number of updates, 0 or more.
        """
        if ticks < 0:
            raise InputError(f"ticks must be >= 0, got {ticks}")
        start_tick = self.tick
        end_tick = start_tick + ticks
        max_ticks_per_call = max(1, _MAX_WORK_PER_CALL // (self._history[0].size * self.medium.radius))
        with Progress("running", ticks, " ticks") as progress:
            while self.tick < end_tick:
                if self.rule is reference_rule:
                    tick_count = min(max_ticks_per_call, end_tick - self.tick)
                    self._run_kernel(tick_count)
                    self.tick += tick_count
                else:
                    self._advance_with_custom_rule()
                progress.update(self.tick - start_tick)

    def _allocate_history(self, frame_count: int) -> NDArray[np.float32]:
        """Return zeroed frames (frame_count, row_count, row_stride), laid out as `_layout` describes."""
        border = 2 * self.medium.radius
        row_count = self._height + border + 2
        row_stride = math.ceil((self._width + border) / VECTOR_LENGTH) * VECTOR_LENGTH
        shape = (frame_count, row_count, row_stride)
        validate_history_size(
            frame_count, np.dtype(np.float32).itemsize * row_count * row_stride, self._height, self._width
        )
        return native.allocate_aligned_zeros(shape, np.float32)

    def _bind_kernel(self, block_ticks: int) -> None:
        """Allocate the kernel's context and buffers, and bind them once for all later calls."""
        radius = self.medium.radius
        frame_count, _, row_stride = self._history.shape
        band_height = max(_BAND_CELL_COUNT // row_stride, 2 * radius)
        max_useful_threads = min(self._height * self._width // _MIN_CELLS_PER_THREAD, self._height)
        self._thread_count = max(1, min(native.get_cpu_count(), max_useful_threads))
        self._thread_group = native.ThreadGroup()

        self._context = np.zeros(1, CONTEXT_DTYPE)
        self._context["thread_group"] = self._thread_group.address
        self._context["height"] = self._height
        self._context["width"] = self._width
        self._context["row_stride"] = row_stride
        self._context["band_height"] = band_height
        self._context["radius"] = radius
        self._context["delay"] = self.medium.delay
        self._context["expanding"] = self.medium.expanding
        self._context["block_ticks"] = block_ticks

        scratch_length = (band_height + 2 * radius + 2) * row_stride
        scratch_shape = (self._thread_count, _SCRATCH_BUFFERS_PER_THREAD, scratch_length)
        scratch = native.allocate_aligned_zeros(scratch_shape, np.float32)
        # An empty array makes the kernel apply the reference rule itself.
        mean_row_count = 0 if self.rule is reference_rule else self._height
        self._neighbour_means = np.empty((mean_row_count, self._width), np.float32)
        flat_frames = self._history.reshape(frame_count, -1)
        self._kernel_call = _advance_kernel.bind(self._context, flat_frames, scratch, self._neighbour_means)

    def _run_kernel(self, tick_count: int) -> None:
        self._context["start_tick"] = self.tick
        self._context["tick_count"] = tick_count
        self._thread_group.run(self._kernel_call, self._thread_count)

    def _advance_with_custom_rule(self) -> None:
        """Advance one tick, with the kernel computing only the neighbour means."""
        self._run_kernel(tick_count=1)
        state = self.values  # A copy, because the rule may modify its arguments.
        update = np.asarray(self.rule(state, self._neighbour_means), np.float32)
        next_state = self._get_current_view() + update
        if next_state.shape != state.shape:
            raise InputError(f"rule must return shape {state.shape}, got {update.shape} at tick {self.tick}")
        if np.isnan(next_state).any():
            raise InputError(f"rule must return numbers, got NaN at tick {self.tick}")
        self.tick += 1
        self._store_frame(self.tick, next_state.clip(-1, 1))

    def _get_current_view(self) -> NDArray[np.float32]:
        """Return the current frame without its border and padding, as a view (height, width)."""
        radius = self.medium.radius
        frame: NDArray[np.float32] = self._history[self.tick % len(self._history)]
        return frame[radius + 1 : -radius - 1, radius : radius + self._width]

    def _store_frame(self, tick: int, values: NDArray[np.float32]) -> None:
        bordered = np.pad(values, self.medium.radius, mode="wrap")
        self._history[tick % len(self._history), 1:-1, : bordered.shape[1]] = bordered


def validate_history_size(frame_count: int, frame_byte_count: int, height: int, width: int) -> None:
    """Raise `InputError` if the frames that a field stores would exceed `MAX_HISTORY_BYTES`."""
    byte_count = frame_count * frame_byte_count
    if byte_count > MAX_HISTORY_BYTES:
        raise InputError(
            f"history must take at most {MAX_HISTORY_BYTES >> 30} GB, got {byte_count / 2**30:,.1f} GB for "
            f"{frame_count:,} frames of {height} × {width}; reduce the size, radius or delay"
        )
