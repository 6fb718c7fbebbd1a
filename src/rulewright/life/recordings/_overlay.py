"""Drawing the grid and the recovered states over a frame, so that a person can check them."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from rulewright.errors import InputError
from rulewright.io.images import upscale_nearest
from rulewright.life.recordings._types import UNKNOWN_STATE, Recording

_MIN_CELL_PIXELS = 10
_MAX_SIDE_PIXELS = 4096
_LINE_COLOUR = (255, 0, 170)
_UNKNOWN_COLOUR = (255, 140, 0)
_STATE_COLOURS = ("#00c853", "#2979ff", "#d50000", "#00b8d4", "#aa00ff", "#ffd600", "#795548")  # from state 1


def draw_grid_overlay(recording: Recording) -> NDArray[np.uint8]:
    """Draw a recording's grid over one of its frames, with a dot in each cell that is not in state 0.

    Args:
        recording: The cells that were recovered from images. An unreadable cell gets an orange dot.

    Returns:
        RGB pixels, shape (height, width, 3). The frame is enlarged if its cells are small.

    Raises:
        InputError: If the recording was not read from images.
    """
    grid = recording.grid
    if grid is None or recording.image is None or recording.image_cells is None:
        raise InputError("an image of the grid requires frames that are images or a video, got an array or patterns")
    scale = math.ceil(_MIN_CELL_PIXELS / min(grid.cell_width, grid.cell_height))
    scale = max(1, min(scale, _MAX_SIDE_PIXELS // max(recording.image.shape)))
    x_edges = scale * (grid.left + grid.cell_width * np.arange(grid.column_count + 1))
    y_edges = scale * (grid.top + grid.cell_height * np.arange(grid.row_count + 1))

    image = Image.fromarray(upscale_nearest(recording.image, scale))
    drawing = ImageDraw.Draw(image)
    for x in x_edges:
        drawing.line([(x, y_edges[0]), (x, y_edges[-1])], _LINE_COLOUR)
    for y in y_edges:
        drawing.line([(x_edges[0], y), (x_edges[-1], y)], _LINE_COLOUR)
    radius = scale * min(grid.cell_width, grid.cell_height) / 5
    for row, column in np.argwhere(recording.image_cells):
        state = recording.image_cells[row, column]
        centre = x_edges[column : column + 2].mean(), y_edges[row : row + 2].mean()
        drawing.circle(centre, radius, _UNKNOWN_COLOUR if state == UNKNOWN_STATE else _STATE_COLOURS[state - 1])
    return np.asarray(image)
