"""Drawing forecasts."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.io.files import PathLike
from rulewright.io.images import Frame, apply_colormap, write_gif
from rulewright.neural._render import join_panels
from rulewright.neural.dynamics._encoding import FieldFormat
from rulewright.neural.dynamics._forecaster import Forecaster

_MAX_RENDERED_CHANNELS = 4
_FRAME_MILLISECONDS = 100


def write_forecast_animation(path: PathLike, model: Forecaster, frames: Iterable[NDArray[Any]]) -> None:
    """Write `frames`, each (height, width, channels), as a GIF with the colour scale of `model`'s training data."""
    images = (
        join_panels(_draw_panels(model.format, frame, f"frame {number}")) for number, frame in enumerate(frames, 1)
    )
    write_gif(path, images, milliseconds=_FRAME_MILLISECONDS)


def write_comparison_animation(path: PathLike, model: Forecaster, frames: NDArray[Any]) -> None:
    """Write the images of `iterate_comparisons` as a GIF."""
    write_gif(path, iterate_comparisons(model, frames), milliseconds=_FRAME_MILLISECONDS)


def iterate_comparisons(model: Forecaster, frames: NDArray[Any]) -> Iterator[Frame]:
    """Yield each of `frames` (time, height, width, channels) above its forecast from the first ones."""
    history = model.format.history
    forecast = model.start_forecast(frames[:history])
    for number, (frame, prediction) in enumerate(zip(frames[history:], forecast, strict=False), 1):
        true_panels = _draw_panels(model.format, frame, "data")
        predicted_panels = _draw_panels(model.format, prediction, f"forecast {number}")
        yield np.concatenate([join_panels(true_panels), join_panels(predicted_panels)])


def _draw_panels(field_format: FieldFormat, frame: NDArray[Any], caption: str) -> dict[str, Frame]:
    """Return one RGB panel for three channels, and otherwise a panel per channel, by caption."""
    channel_count = field_format.channel_count
    minima = np.array(field_format.minima[:channel_count])
    spans = np.maximum(field_format.maxima[:channel_count] - minima, field_format.scales[:channel_count])
    levels = (frame - minima) / spans
    if channel_count == 3:
        return {caption: (255 * levels.clip(0, 1)).astype(np.uint8)}
    return {
        f"{caption}, channel {channel}": apply_colormap(2 * levels[..., channel] - 1)
        for channel in range(min(channel_count, _MAX_RENDERED_CHANNELS))
    }
