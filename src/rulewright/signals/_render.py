"""Writing a run as an image, an animation, an array of frames or a table of statistics."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, match_suffix, write_csv, write_npy
from rulewright.io.images import apply_colormap, upscale_nearest, write_gif, write_png
from rulewright.progress import Progress
from rulewright.signals.engine import Field, FieldStatistics, Pair, StencilField

MAX_NPY_BYTES = 32 << 30

_MAX_GIF_INTERVALS = 200
_GIF_FRAME_MILLISECONDS = 100

# Layout, in pixels.
_TARGET_PANEL_SIDE = 384
_MIN_PANEL_WIDTH = 240
_PANEL_GAP = 8
_CAPTION_HEIGHT = 26
_FONT_SIZE = 14

# The palette holds the colours of values from -1 to 1, then the caption's background and text colours.
_LEVEL_COUNT = 241
_BACKGROUND_INDEX = _LEVEL_COUNT
_TEXT_INDEX = _LEVEL_COUNT + 1
_CAPTION_COLOURS = np.array([(38, 42, 54), (235, 235, 235)], np.uint8)
_PALETTE = np.concatenate([apply_colormap(np.linspace(-1, 1, _LEVEL_COUNT)), _CAPTION_COLOURS])


def write_run(path: PathLike, pair: Pair, tick_count: int) -> None:
    """Advance `pair` and write the run in the format that the suffix of `path` selects.

    Args:
        path: A .gif for an animation of both fields, a .png for their final states, a .npy for the delayed field's
            frames (tick_count + 1, height, width), or a .csv for the statistics at each tick.
        pair: The fields, which are advanced in place.
        tick_count: The number of ticks to advance.
    """
    suffix = match_suffix(path, (".gif", ".png", ".npy", ".csv"))
    with add_error_location(path):
        match suffix:
            case ".npy":
                _write_frames(path, pair, tick_count)
            case ".csv":
                states = _iterate_states(pair, tick_count, interval=1)
                write_csv(path, [_to_csv_row(state.measures()) for state in states])
            case ".gif":
                states = _iterate_states(pair, tick_count, interval=1 + tick_count // (_MAX_GIF_INTERVALS + 1))
                write_gif(path, map(_render_pair, states), _PALETTE, milliseconds=_GIF_FRAME_MILLISECONDS)
            case ".png":
                pair.advance(tick_count)
                write_png(path, _render_pair(pair), _PALETTE)


def _write_frames(path: PathLike, pair: Pair, tick_count: int) -> None:
    shape = (tick_count + 1, *pair.delayed.values.shape)
    byte_count = np.dtype(np.float32).itemsize * np.prod(shape, dtype=float)
    if byte_count > MAX_NPY_BYTES:
        raise InputError(
            f"frames must take at most {MAX_NPY_BYTES >> 30} GB, got {byte_count / 2**30:,.1f} GB for shape {shape}"
        )
    frames = (state.delayed.values for state in _iterate_states(pair, tick_count, interval=1))
    write_npy(path, shape, np.float32, frames)


def _iterate_states(pair: Pair, tick_count: int, interval: int) -> Iterator[Pair]:
    """Advance `pair` in place, yielding it at the start, after every `interval` ticks and at the end."""
    yield pair
    with Progress("running", tick_count, " ticks") as progress:
        for completed_ticks in range(0, tick_count, interval):
            pair.advance(min(interval, tick_count - completed_ticks))
            progress.update(completed_ticks)
            yield pair


def _to_csv_row(statistics: FieldStatistics) -> dict[str, float]:
    return {
        "tick": statistics.tick,
        "instant mean": statistics.mean["instant"],
        "delayed mean": statistics.mean["delayed"],
        "instant active": statistics.active["instant"],
        "delayed active": statistics.active["delayed"],
        "difference": statistics.difference,
        "active radius": statistics.active_radius,
    }


def _render_pair(pair: Pair) -> NDArray[np.uint8]:
    """Return both fields side by side, as palette indices (height, width)."""
    instant_panel = _render_panel(pair.instant, "instant")
    delayed_panel = _render_panel(pair.delayed, f"delay {pair.delayed.medium.delay}")
    return np.concatenate([instant_panel, delayed_panel], axis=1)


def _render_panel(field: Field | StencilField, title: str) -> NDArray[np.uint8]:
    # Subsample a large field, or upscale a small one.
    values = field.normalized_values.clip(-1, 1)
    stride = 1 + max(values.shape) // (2 * _TARGET_PANEL_SIDE)
    levels = ((values[::stride, ::stride] + 1) * (_LEVEL_COUNT // 2)).round().astype(np.uint8)
    levels = upscale_nearest(levels, max(1, _TARGET_PANEL_SIDE // max(levels.shape)))

    height, width = levels.shape
    panel_size = (max(width, _MIN_PANEL_WIDTH) + _PANEL_GAP, height + _CAPTION_HEIGHT)
    panel = Image.new("P", panel_size, _BACKGROUND_INDEX)
    panel.paste(Image.fromarray(levels, "P"), (_PANEL_GAP // 2, _CAPTION_HEIGHT))

    caption = f"{title}, tick {field.tick:,}: {field.active_count:,} active"
    font = ImageFont.load_default(_FONT_SIZE)
    ImageDraw.Draw(panel).text((_PANEL_GAP, _CAPTION_HEIGHT // 2), caption, fill=_TEXT_INDEX, font=font, anchor="lm")
    return np.asarray(panel)
