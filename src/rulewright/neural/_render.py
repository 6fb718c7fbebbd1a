"""Drawing grids of values as labelled panels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rulewright.io.images import Frame, apply_colormap

ANIMATION_FILE_NAME = "animation.gif"

_MAX_RENDERED_CHANNELS = 4

# Lengths in pixels.
_PANEL_SIDE = 240
_PANEL_GAP = 4
_CAPTION_HEIGHT = 22
_FONT_SIZE = 13

_BACKGROUND_COLOUR = (38, 42, 54)


def join_panels(panels: Mapping[str, Frame]) -> Frame:
    """Scale RGB images of one shape to a fixed size, and place them in a row above their captions, the keys."""
    rows, columns, _ = next(iter(panels.values())).shape
    width, height = (max(1, round(length * _PANEL_SIDE / max(rows, columns))) for length in (columns, rows))
    resampling = Image.Resampling.NEAREST if width >= columns else Image.Resampling.BOX
    pitch = _PANEL_SIDE + _PANEL_GAP
    image = Image.new("RGB", (len(panels) * pitch, height + _CAPTION_HEIGHT), _BACKGROUND_COLOUR)
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(_FONT_SIZE)
    for index, (caption, panel) in enumerate(panels.items()):
        image.paste(Image.fromarray(panel).resize((width, height), resampling), (index * pitch, 0))
        draw.text((index * pitch + _PANEL_GAP, height + _CAPTION_HEIGHT // 2), caption, "white", font, anchor="lm")
    return np.asarray(image)


def render_channels(states: NDArray[Any]) -> Frame:
    """Draw the first channels of states (count, height, width, channels), with one row of panels per state."""
    channels = np.nan_to_num(states[..., :_MAX_RENDERED_CHANNELS]).transpose(0, 3, 1, 2)
    rows = [{f"channel {index}": apply_colormap(grid) for index, grid in enumerate(state)} for state in channels]
    return np.concatenate([join_panels(row) for row in rows])
