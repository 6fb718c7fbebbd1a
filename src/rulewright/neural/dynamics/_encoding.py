"""The mapping between frames in the user's units and the automaton's state.

The *fields* of a frame are its channels, followed with a history of 2 by their change since the previous frame.
"""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, validate_integer
from rulewright.neural._config import MAX_CHANNELS
from rulewright.neural.dynamics._boundaries import BOUNDARIES

MAX_HISTORY = 2
MAX_STEPS_PER_FRAME = 64


def compute_fields(frames: NDArray[np.float64], history: int) -> NDArray[np.float64]:
    """Map frames (time, height, width, channels) to fields (time - history + 1, height, width, history × channels)."""
    return frames if history == 1 else np.concatenate([frames[1:], np.diff(frames, axis=0)], -1)


def validate_boundaries(boundaries: tuple[str, ...]) -> None:
    if len(boundaries) != 2 or not all(boundary in BOUNDARIES for boundary in boundaries):
        raise InputError(f"boundary must be one of {', '.join(BOUNDARIES)} for each of 2 axes, got {boundaries}")


@final
@dataclass(frozen=True)
class FieldFormat:
    """What is known about the data before training. The lists have a value per field, in the user's units.

    Attributes:
        history: The number of frames that determine the next one: 1 or 2.
        boundaries: The boundary at the top and bottom, and that at the left and right.
        means: Subtracted from the fields.
        scales: The standard deviations, which then divide them.
        minima: The smallest training values.
        maxima: The largest.
    """

    history: int
    boundaries: tuple[str, str]
    means: list[float]
    scales: list[float]
    minima: list[float]
    maxima: list[float]

    def __post_init__(self) -> None:
        validate_integer("history", self.history, 1, MAX_HISTORY)
        validate_boundaries(self.boundaries)
        columns = (self.means, self.scales, self.minima, self.maxima)
        has_equal_lengths = all(np.shape(column) == (self.channel_count * self.history,) for column in columns)
        if not (self.means and has_equal_lengths and np.isfinite(columns).all() and min(self.scales) > 0):
            raise InputError("means, scales, minima and maxima must have a finite value per field, with scales > 0")

    @property
    def field_count(self) -> int:
        return len(self.means)

    @property
    def channel_count(self) -> int:
        """The number of channels of a frame."""
        return self.field_count // self.history

    def normalise_fields(self, fields: NDArray[Any]) -> NDArray[np.float32]:
        return np.asarray((fields - np.array(self.means)) / self.scales, np.float32)

    def denormalise_fields(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(values * np.array(self.scales) + self.means)


@final
@dataclass(frozen=True)
class StateLayout:
    """How the automaton holds the fields. All other channels are zero at the start of each frame.

    Attributes:
        steps: The number of automaton steps per frame.
        copy_count: The number of copies of the fields. A channel has only three filters, so copies provide more.
        copy_stride: The distance between the first channels of two copies.
    """

    steps: int
    copy_count: int
    copy_stride: int

    def __post_init__(self) -> None:
        validate_integer("steps", self.steps, 1, MAX_STEPS_PER_FRAME)
        validate_integer("copy_count", self.copy_count, 1, MAX_CHANNELS)
        validate_integer("copy_stride", self.copy_stride, 1, MAX_CHANNELS)

    def make_input_matrix(self, field_count: int, channel_count: int) -> NDArray[np.float32]:
        """Return the matrix (fields, channels) that maps normalised fields to a state."""
        if field_count > self.copy_stride or self.copy_count * self.copy_stride > channel_count:
            raise InputError(f"{self} does not fit {field_count} fields into {channel_count} channels")
        offsets = range(0, self.copy_count * self.copy_stride, self.copy_stride)
        return np.sum([np.eye(field_count, channel_count, offset) for offset in offsets], 0, dtype=np.float32)
