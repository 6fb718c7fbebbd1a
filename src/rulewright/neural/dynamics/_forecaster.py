"""A trained model of dynamics, and its stored schema. It runs without PyTorch."""

from collections.abc import Iterator
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, validate_integer
from rulewright.io.model_file import ModelFile, translate_settings_errors
from rulewright.neural._config import Design, serialize_config
from rulewright.neural._tiling import run_in_tiles
from rulewright.neural._user_model import restore_stored_automaton
from rulewright.neural.dynamics._boundaries import extract_patch
from rulewright.neural.dynamics._encoding import FieldFormat, StateLayout, compute_fields

DYNAMICS_KIND = "neural/dynamics"
MIN_SIDE = 8

_STATISTICS_KEYS = ("means", "scales", "minima", "maxima")

# Forecasts are clamped this many spans beyond the range of the training data and the input.
_CLAMP_MARGIN = 2
# An input counts as unfamiliar if it is this many spans beyond the range of the training data.
_EXTRAPOLATION_MARGIN = 0.5


@final
class Forecast(Iterator[NDArray[np.float64]]):
    """An endless iterator over the frames (height, width, channels) that follow an input.

    Attributes:
        lower_bounds: The values at which the fields are clamped, (fields,).
        upper_bounds: Likewise.
        is_extrapolating: Whether the input is far outside the range of the training data.
        divergence_frame: The number of the first frame that had to be clamped, counted from 1, or None.
    """

    def __init__(self, model: Forecaster, fields: NDArray[np.float64]) -> None:
        self._model = model
        self._fields = fields
        self._frame_count = 0
        minima = np.array(model.format.minima)
        maxima = np.array(model.format.maxima)
        lowest = np.minimum(minima, fields.min((0, 1)))
        highest = np.maximum(maxima, fields.max((0, 1)))
        margins = _CLAMP_MARGIN * np.maximum(highest - lowest, model.format.scales)
        self.lower_bounds = lowest - margins
        self.upper_bounds = highest + margins
        excess = np.maximum(minima - lowest, highest - maxima)
        spans = np.maximum(maxima - minima, model.format.scales)
        self.is_extrapolating = bool(np.any(excess > _EXTRAPOLATION_MARGIN * spans))
        self.divergence_frame: int | None = None

    def __next__(self) -> NDArray[np.float64]:
        fields = self._model.advance_fields(self._fields)
        self._fields = np.fmin(np.fmax(fields, self.lower_bounds), self.upper_bounds)  # These also replace NaN.
        self._frame_count += 1
        if self.divergence_frame is None and not np.array_equal(fields, self._fields):
            self.divergence_frame = self._frame_count
        return self.current_frame

    @property
    def current_frame(self) -> NDArray[np.float64]:
        """The latest frame, which at first is the last of the input."""
        return self._fields[..., : self._model.format.channel_count]


@final
class Forecaster:
    """An automaton that continues a sequence of frames of any size, in the units of its training data.

    Attributes:
        format: The history, boundaries and normalisation.
        layout: The number of steps per frame, and the channels that hold the fields.
        example: Normalised fields of the first training frame, (height, width, fields).
    """

    def __init__(self, model_file: ModelFile) -> None:
        self.automaton, self.example = restore_stored_automaton(model_file)
        settings = model_file.settings
        with translate_settings_errors(DYNAMICS_KIND):
            self.format = FieldFormat(
                settings["history"], tuple(settings["boundaries"]), *(settings[key] for key in _STATISTICS_KEYS)
            )
            self.layout = StateLayout(settings["steps_per_frame"], settings["copy_count"], settings["copy_stride"])
        is_canonical = serialize_settings(self.automaton.config, self.format, self.layout) == settings
        if not is_canonical or self.example.shape[-1] != self.format.field_count:
            raise InputError(f"settings are not valid for a {DYNAMICS_KIND!r} model: a key or value is unknown")
        self.input_matrix = self.layout.make_input_matrix(self.format.field_count, self.automaton.config.channels)

    def predict(self, frames: ArrayLike, frame_count: int) -> NDArray[np.float64]:
        """Continue a sequence.

        Args:
            frames: One frame (height, width[, channels]), or frames (time, height, width[, channels]) of which the
                last `format.history` are used.
            frame_count: The number of frames to predict.

        Returns:
            The frames after the input, (frame_count, height, width[, channels]), with the axes of the input.
        """
        validate_integer("frame_count", frame_count, 1)
        forecast = self.start_forecast(frames)
        return np.stack([self.match_axes(next(forecast), np.shape(frames)) for _ in range(frame_count)])

    def start_forecast(self, frames: ArrayLike) -> Forecast:
        """Return an iterator over the frames (height, width, channels) after `frames`, which are as for `predict`."""
        array = np.asarray(frames)
        if array.dtype.kind not in "biuf":
            raise InputError(f"frames must hold real numbers, got dtype {array.dtype}")
        channel_axis = self._find_channel_axis(array.shape)
        array = array[..., None] if channel_axis is None else np.moveaxis(array, channel_axis, -1)
        history = self.format.history
        recent_frames = (array if array.ndim == 4 else array[None])[-history:].astype(np.float64)
        if len(recent_frames) < history:
            raise InputError(
                f"frames must have at least {history} frames, since the model needs their rate of change, got 1; "
                "repeat a frame to start from rest"
            )
        if not np.isfinite(recent_frames).all():
            raise InputError("frames must be finite, got NaN or infinity")
        return Forecast(self, compute_fields(recent_frames, history)[0])

    def match_axes(self, frame: NDArray[np.float64], input_shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Give `frame` (height, width, channels) the axes of one frame of an input of `input_shape`."""
        channel_axis = self._find_channel_axis(input_shape)
        return frame[..., 0] if channel_axis is None else np.moveaxis(frame, -1, channel_axis)

    def advance_fields(self, fields: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the fields (height, width, fields) of the next frame, without clamping."""
        steps = self.layout.steps
        height, width, field_count = fields.shape
        padded_fields = extract_patch(fields, (0, 0), (height, width), steps, self.format.boundaries)
        outputs = run_in_tiles(self.automaton, padded_fields, steps, self._make_state, slice(field_count))
        return self.format.denormalise_fields(outputs[steps:-steps, steps:-steps])

    def _make_state(self, fields: NDArray[np.float64]) -> NDArray[np.float32]:
        return self.format.normalise_fields(fields) @ self.input_matrix

    def _find_channel_axis(self, shape: tuple[int, ...]) -> int | None:
        """Return -1, -3, or None if the input has no channel axis."""
        channel_count = self.format.channel_count
        if len(shape) in (3, 4) and 0 not in shape:
            if shape[-1] == channel_count:
                return -1
            if shape[-3] == channel_count and (len(shape) == 4 or channel_count > 1):
                return -3
        # A short last axis is more likely to be the wrong number of channels than the width.
        if channel_count == 1 and len(shape) in (2, 3) and 0 not in shape and shape[-1] >= MIN_SIDE:
            return None
        raise InputError(f"frames must have shape ([time,] height, width, {channel_count}), got {shape}")


def serialize_settings(config: Design, field_format: FieldFormat, layout: StateLayout) -> dict[str, Any]:
    """Return the settings of the model file."""
    return {
        "design": serialize_config(config),
        "history": field_format.history,
        "boundaries": list(field_format.boundaries),
        "means": field_format.means,
        "scales": field_format.scales,
        "minima": field_format.minima,
        "maxima": field_format.maxima,
        "steps_per_frame": layout.steps,
        "copy_count": layout.copy_count,
        "copy_stride": layout.copy_stride,
    }
