"""Selecting the frames and cells to fit, and measuring their units, noise and saturation."""

import math
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.signals._stencil_rule import Channel, normalize_frames
from rulewright.signals._stencils import FloatArray, Kernel, apply_kernel
from rulewright.signals.inference._noise import measure_noise

MIN_FRAME_COUNT = 8
MIN_SIDE = 5
MAX_CHANNEL_COUNT = 3

_MAX_TRAINING_FRAMES = 120
_MAX_HELD_OUT_FRAMES = 20
_MAX_WINDOW_SIDE = 112
_MAX_SEGMENT_COUNT = 16
_MAX_NATURAL_MAGNITUDE = 10  # Beyond this, values that all have the same sign are assumed to have an arbitrary offset.

_DITHER_SEED = 0x5EED_D17E  # Unlike that of any noise that a user's simulator added.
_MIN_PLATEAU_CELLS = 10
_MAX_CLAMP_DENSITY_RATIO = 1.4
_MIN_BIASING_NOISE = 1e-3  # With less, masking a plateau that is not a clamp does no harm.


@final
class Recording:
    """A user's frames, split into training and held-out frames.

    Args:
        frames: Shape (time, height, width, channel_count), in any units. Only the slices that are used are read.

    Attributes:
        training_ticks: The frames that the rule is fitted to, at most 120.
        held_out_ticks: The final frames, which are only forecast.
        window: The rows and columns that the rule is fitted to, at most 112 of each.
        channels: The units of each channel. Their limits are the levels at which the channel may saturate.
        training_frames: Shape (frame_count, channel_count, height, width), the normalized window.
        noise: Shape (channel_count,), the standard deviation of the white noise, in normalized units.
        noise_model: The same, with the part that is due to rounding.
    """

    def __init__(self, frames: NDArray[Any]) -> None:
        _validate_shape(frames.shape)
        self.frames = frames
        held_out_start = len(frames) - min(len(frames) // 6, _MAX_HELD_OUT_FRAMES)
        self.held_out_ticks = range(held_out_start, len(frames))
        self.training_ticks = self._select_training_ticks(held_out_start)
        self.window = self.select_window(self.training_ticks, _MAX_WINDOW_SIDE)

        values = self._read_values(self.training_ticks, *self.window)
        if not np.ptp(values, axis=0).any():
            raise InputError(f"frames must change over time to determine a rule, got {len(values)} identical frames")
        self.channels = [_measure_units(channel_values) for channel_values in values.swapaxes(0, 1)]
        self.training_frames = normalize_frames(values, self.channels)

        self.noise_model = measure_noise(self.training_frames)
        self.noise = self.noise_model.sigmas
        if self.noise_model.dither_sigmas.any():
            dither = np.random.default_rng(_DITHER_SEED).standard_normal(values.shape)
            self.training_frames += dither * self.noise_model.dither_sigmas[:, None, None]

        for index, channel in enumerate(self.channels):
            series = self.training_frames[:, index]
            lower_limit = -_detect_plateau(-series, self.noise[index])
            upper_limit = _detect_plateau(series, self.noise[index])
            self.channels[index] = channel._replace(lower_limit=lower_limit, upper_limit=upper_limit)

    @property
    def is_cropped(self) -> bool:
        """Whether `window` omits any cells."""
        return self.training_frames.shape[2:] != self.frames.shape[1:3]

    @property
    def is_complete(self) -> bool:
        """Whether the rule is fitted to all cells of all frames that are not held out."""
        return not self.is_cropped and len(self.training_ticks) == self.held_out_ticks.start

    def read_normalized(self, ticks: range, rows: slice = slice(None), columns: slice = slice(None)) -> FloatArray:
        """Return frames (tick_count, channel_count, row_count, column_count) in the units of `channels`."""
        return normalize_frames(self._read_values(ticks, rows, columns), self.channels)

    def select_window(self, ticks: range, max_side: int) -> tuple[slice, slice]:
        """Return the rows and the columns, at most `max_side` of each, that change the most during `ticks`."""
        first, middle, last = (self._read_frame(tick) for tick in (ticks[0], ticks[len(ticks) // 2], ticks[-1]))
        change = np.square(middle - first) + np.square(last - middle)
        change = np.tensordot(1 / (change.sum(axis=(1, 2)) + 1e-300), change, 1)  # (height, width)
        rows = _select_interval(change.sum(axis=1), max_side)
        return rows, _select_interval(change[rows].sum(axis=0), max_side)

    def mask_saturation(self, frames: FloatArray) -> NDArray[np.bool_]:
        """Return where `frames` (frame_count, channel_count, height, width) are not at a limit in any channel.

        A threshold on a cell's own value would select its noise, so a lower one on its neighbours' mean comes first.
        """
        is_valid = np.ones(frames[:, 0].shape, bool)
        for channel, noise, series in zip(self.channels, self.noise, frames.swapaxes(0, 1), strict=True):
            if math.isinf(channel.lower_limit) and math.isinf(channel.upper_limit):
                continue
            padded = np.pad(series, ((0, 0), (1, 1), (1, 1)), "reflect")
            neighbour_mean = apply_kernel(padded, Kernel("ring", 1), margin=1) / 8
            for values, distance in ((series, 3 * noise), (neighbour_mean, 6 * noise)):
                is_valid &= (values > channel.lower_limit + distance) & (values < channel.upper_limit - distance)
        return is_valid

    def _select_training_ticks(self, frame_count: int) -> range:
        """Return the segment of the first `frame_count` frames whose first quarter changes the most."""
        length = min(frame_count, _MAX_TRAINING_FRAMES)
        segment_count = min(math.ceil(frame_count / length), _MAX_SEGMENT_COUNT)
        starts = np.linspace(0, frame_count - length, segment_count).astype(int).tolist()
        changes = [np.abs(self._read_frame(start) - self._read_frame(start + length // 4)).sum() for start in starts]
        start = starts[np.argmax(changes)]
        return range(start, start + length)

    def _read_frame(self, tick: int) -> FloatArray:
        frame: FloatArray = self._read_values(range(tick, tick + 1), slice(None), slice(None))[0]
        return frame

    def _read_values(self, ticks: range, rows: slice, columns: slice) -> FloatArray:
        values = self.frames[ticks.start : ticks.stop, rows, columns]
        is_finite = np.abs(values) <= np.finfo(np.float32).max
        if not is_finite.all():
            index = tuple(np.argwhere(~is_finite)[0])
            origin = (ticks.start, rows.indices(self.frames.shape[1])[0], columns.indices(self.frames.shape[2])[0])
            position = tuple(np.add(origin, index[:3]).tolist())
            value = "NaN" if np.isnan(values[index]) else values[index]
            raise InputError(f"values must be finite in float32, got {value} at index {position}")
        return np.ascontiguousarray(np.moveaxis(values, -1, 1), np.float64)


def _validate_shape(shape: tuple[int, ...]) -> None:
    frame_count, height, width, channel_count = shape
    if frame_count < MIN_FRAME_COUNT:
        raise InputError(f"frame count must be >= {MIN_FRAME_COUNT}, got {frame_count}")
    if min(height, width) < MIN_SIDE:
        raise InputError(f"height and width must be >= {MIN_SIDE}, got {height} × {width}")
    if channel_count > MAX_CHANNEL_COUNT:
        raise InputError(
            f"channel count must be <= {MAX_CHANNEL_COUNT}, got {channel_count}; if time is not the first axis, "
            "set --time-axis"
        )


def _select_interval(weights: FloatArray, max_length: int) -> slice:
    length = min(len(weights), max_length)
    start = int(np.convolve(weights, np.ones(length), mode="valid").argmax())
    return slice(start, start + length)


def _measure_units(values: FloatArray) -> Channel:
    """Choose an offset and a scale that map `values` into [-1, 1].

    Reaction terms are usually sparse around 0, so the offset is 0 unless the values are far from it.
    """
    minimum = float(values.min())
    maximum = float(values.max())
    background = float(np.median(values[0]))
    is_near_zero = max(abs(minimum), abs(maximum)) < min(1.5 * (maximum - minimum), _MAX_NATURAL_MAGNITUDE)
    offset = 0.0 if minimum <= 0 <= maximum or is_near_zero else background
    if offset and maximum > minimum:
        offset = round(offset, 3 - math.floor(math.log10(maximum - minimum)))
    scale = max(maximum - offset, offset - minimum) or 1.0
    return Channel(offset, scale, minimum, background, maximum)


def _detect_plateau(series: FloatArray, noise: float) -> float:
    """Return the highest level of `series` (frame_count, height, width) if it is a clamp, or infinity."""
    highest_values = series[-1][series[-1] > series[-1].max() - 6 * noise]
    level = float(np.median(highest_values))
    plateau_counts = (np.abs(series - level) < 2 * noise).sum(axis=(1, 2))
    count_below = (np.abs(series[-1] - level + 6 * noise) < 2 * noise).sum()
    is_accumulating = plateau_counts[-1] > max(1.2 * plateau_counts.min(), 1.5 * count_below) + _MIN_PLATEAU_CELLS
    is_highest = series[1:].max() < level + 7 * noise
    is_background = np.median(series[0]) > level - 3 * noise
    is_plateau = is_accumulating and is_highest and not is_background
    return level if is_plateau and not _is_asymptote((level - series[1:]) / noise, noise) else math.inf


def _is_asymptote(distances: FloatArray, noise: float) -> bool:
    """Whether values slow down as they approach a level, so that they are denser near it. `distances` is in `noise`."""
    near_count = int(np.count_nonzero((distances > 3.5) & (distances < 7.5)))
    far_count = int(np.count_nonzero((distances > 18) & (distances < 26))) / 2
    return noise > _MIN_BIASING_NOISE and near_count > _MAX_CLAMP_DENSITY_RATIO * far_count + _MIN_PLATEAU_CELLS
