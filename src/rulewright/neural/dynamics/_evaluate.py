"""Scoring a forecaster beside persistence, the forecast that nothing changes."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.neural.dynamics._forecaster import Forecaster

LONG_ROLLOUT_FRAMES = 500
MAX_CROP_SIDE = 96


class ForecastScore(NamedTuple):
    """RMS errors of one forecast, with each channel divided by its standard deviation in the training frames.

    Attributes:
        horizon: The number of frames from the input to the scored frame.
        error: The model's error.
        persistence_error: The error of the last input frame.
    """

    horizon: int
    error: float
    persistence_error: float

    @property
    def skill(self) -> float:
        """How many times smaller than persistence's the error is."""
        return self.persistence_error / max(self.error, float(np.finfo(np.float32).tiny))


def score_forecast(model: Forecaster, frames: NDArray[Any], margin: int = 0) -> ForecastScore:
    """Predict the last of `frames` (time, height, width, channels) from the first `model.format.history`.

    Args:
        model: The forecaster.
        frames: The true frames, in the units of the training data.
        margin: The number of cells at each edge to leave out.
    """
    history = model.format.history
    horizon = len(frames) - history
    prediction = next(islice(model.start_forecast(frames[:history]), horizon - 1, None))
    scales = model.format.scales[: model.format.channel_count]

    def compute_error(frame: NDArray[Any]) -> float:
        errors = (frame.astype(np.float64) - frames[-1]) / scales
        return float(np.sqrt(np.square(errors[margin : -margin or None, margin : -margin or None]).mean()))

    return ForecastScore(horizon, compute_error(prediction), compute_error(frames[history - 1]))


def find_divergence(model: Forecaster, frames: NDArray[Any]) -> int | None:
    """Continue the centre of `frames` for 500 frames, and return the first that had to be clamped, or None."""
    forecast = model.start_forecast(crop_centre(frames[-model.format.history :]))
    for _ in islice(forecast, LONG_ROLLOUT_FRAMES):
        if forecast.divergence_frame is not None:
            break
    return forecast.divergence_frame


def crop_centre(frames: NDArray[Any], side: int = MAX_CROP_SIDE) -> NDArray[Any]:
    """Return at most `side` × `side` cells of frames (..., height, width, channels), to bound the time of a rollout."""
    top, left = (max(0, (size - side) // 2) for size in frames.shape[-3:-1])
    return frames[..., top : top + side, left : left + side, :]
