"""A field that a fitted rule advances, in the data's units and with its boundary conditions."""

from collections import deque
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, validate_integer
from rulewright.progress import Progress
from rulewright.signals._edges import pad_frames
from rulewright.signals._equations import ACTIVE_THRESHOLD, Medium
from rulewright.signals._initial_states import MAX_SIDE
from rulewright.signals._stencil_rule import StencilRule, denormalize_frames, normalize_frames
from rulewright.signals._stencils import FloatArray
from rulewright.signals.engine._field import validate_history_size
lazy from rulewright.io.frames import arrange_frames

_MAX_NORMALIZED_VALUE = 1e12


@final
class StencilField:
    """The counterpart of `Field` for a rule that `fit` returns.

    Args:
        start: The field at tick 0, of shape (height, width) or (height, width, channel_count), in the data's units.
            Or the fields of all ticks so far, with a leading time axis. Earlier fields equal the first.
        medium: The radius and delay to report.
        rule: The rule.

    Attributes:
        tick: The current tick.
    """

    def __init__(self, start: ArrayLike, medium: Medium, rule: StencilRule) -> None:
        self.medium = medium
        self.rule = rule
        frames = _arrange_initial_frames(np.asarray(start), len(rule.channels))
        self.tick = len(frames) - 1
        _, height, width, channel_count = frames.shape
        validate_integer("the longer side", max(height, width), 1, MAX_SIDE)
        validate_integer("the shorter side", min(height, width), 2 * rule.margin + 1)
        history_length = rule.max_lag + 1
        validate_history_size(history_length, 8 * channel_count * height * width, height, width)

        values = np.moveaxis(frames[-history_length:], -1, 1).astype(np.float64)
        if not np.isfinite(values).all():
            raise InputError("the initial state must be finite, got NaN or infinity")
        padded_frames = list(pad_frames(normalize_frames(values, rule.channels), rule.edges, rule.margin))
        self._history = deque(padded_frames[:1] * history_length + padded_frames, maxlen=history_length)

    @property
    def values(self) -> NDArray[np.float32]:
        """The current field in the data's units: (height, width), or (height, width, channel_count) for several."""
        frame = denormalize_frames(self._get_current_view(), self.rule.channels)
        return np.asarray(frame[0] if len(frame) == 1 else np.moveaxis(frame, 0, -1), np.float32, order="C")

    @property
    def normalized_values(self) -> FloatArray:
        """The first channel (height, width), scaled so that the recorded values are in [-1, 1]."""
        values: FloatArray = self._get_current_view()[0].copy()
        return values

    @property
    def mean(self) -> float:
        """The mean of the first channel, in the data's units."""
        return float(denormalize_frames(self._get_current_view(), self.rule.channels)[0].mean())

    @property
    def active_count(self) -> int:
        """The number of cells whose normalized value is at least 0.1."""
        return int(np.count_nonzero(self.normalized_values >= ACTIVE_THRESHOLD))

    def advance(self, ticks: int = 1) -> None:
        """Update the field in place.

        Args:
            ticks: The number of updates, 0 or more.
        """
        validate_integer("ticks", ticks, 0)
        with Progress("running", ticks, " ticks") as progress:
            for completed_ticks in range(1, ticks + 1):
                frame = self.rule.compute_next_frame(self._history)
                self.tick += 1
                if not np.abs(frame).max() < _MAX_NORMALIZED_VALUE:
                    raise InputError(
                        f"the field with delay {self.medium.delay} diverges at tick {self.tick}: the fitted rule is "
                        "unstable from this initial state"
                    )
                self._history.append(pad_frames(frame, self.rule.edges, self.rule.margin))
                progress.update(completed_ticks)

    def _get_current_view(self) -> FloatArray:
        margin = self.rule.margin
        view: FloatArray = self._history[-1][:, margin:-margin, margin:-margin]
        return view


def _arrange_initial_frames(start: FloatArray, channel_count: int) -> FloatArray:
    """Return a view (frame_count, height, width, channel_count) of `start`."""
    has_channel_axis = channel_count > 1 or start.shape[-1:] == (1,)
    is_single_frame = start.ndim == 2 + has_channel_axis
    frames = arrange_frames(start[None] if is_single_frame or start.ndim == 2 else start)
    if frames.shape[-1] != channel_count:
        raise InputError(f"the initial state must have {channel_count} channels, got shape {start.shape}")
    return frames
