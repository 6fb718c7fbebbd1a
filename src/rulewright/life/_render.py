"""Rendering patterns as palette images: live cells are light, dead cells dark, and dying cells a gradient."""

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.io.images import upscale_nearest
from rulewright.life._pattern import Box, Pattern
from rulewright.life._rule import Rule
from rulewright.life.quadtree import TreePattern, list_cells

MAX_SCALE = 64
MAX_SIDE_PIXELS = 8192
MIN_VISIBLE_SCALE = 4  # pixels per cell

_DEAD_COLOUR = (16, 18, 24)
_LIVE_COLOUR = (240, 244, 250)
_FIRST_DYING_COLOUR = (255, 150, 60)
_LAST_DYING_COLOUR = (70, 30, 90)
_DEFAULT_SIDE_PIXELS = 640
_MAX_DEFAULT_SCALE = 16
_MAX_ENLARGED_SIDE_PIXELS = 1280


def make_palette(rule: Rule) -> NDArray[np.uint8]:
    """Return the RGB colour of each state, shape (rule.states, 3)."""
    if rule.colours is not None:
        return np.array(rule.colours, np.uint8)
    dying_colours = np.linspace(_FIRST_DYING_COLOUR, _LAST_DYING_COLOUR, rule.states - 2)
    return np.vstack([_DEAD_COLOUR, _LIVE_COLOUR, dying_colours]).astype(np.uint8)


def render_pattern(
    pattern: Pattern, viewport: Box, max_side_pixels: int, scale: int | None = None
) -> NDArray[np.uint8]:
    """Render the cells of a pattern as palette indices.

    Args:
        pattern: The pattern. Cells outside `viewport` are omitted.
        viewport: The region to render.
        max_side_pixels: The limit on the image's width and height. A larger viewport is downsampled.
        scale: Pixels per cell along each axis. By default, a small viewport is enlarged.

    Returns:
        The state shown by each pixel, shape (height, width).
    """
    scale, cells_per_pixel = choose_scale(viewport, max_side_pixels, scale)
    shape = [_divide_rounding_up(max(side, 1), cells_per_pixel) for side in (viewport.height, viewport.width)]
    image = np.zeros(shape, np.uint8)
    if isinstance(pattern, TreePattern):
        columns, rows, states = list_cells(pattern.tree, viewport, block_level=cells_per_pixel.bit_length() - 1)
        image[rows, columns] = states
    else:
        left, top, width, height = viewport
        is_inside = (pattern.x >= left) & (pattern.x < left + width) & (pattern.y >= top) & (pattern.y < top + height)
        if is_inside.any():
            rows = (pattern.y[is_inside] - top) // cells_per_pixel
            columns = (pattern.x[is_inside] - left) // cells_per_pixel
            image[rows, columns] = pattern.states[is_inside]
    return upscale_nearest(image, scale)


def choose_scale(viewport: Box, max_side_pixels: int, scale: int | None) -> tuple[int, int]:
    """Return the pixels per cell and the cells per pixel, a power of two, for `render_pattern`. One of them is 1."""
    longest_side = max(viewport.width, viewport.height, 1)
    if scale is None:
        visible_scale = min(MIN_VISIBLE_SCALE, _MAX_ENLARGED_SIDE_PIXELS // longest_side)
        scale = max(1, visible_scale, min(_MAX_DEFAULT_SCALE, _DEFAULT_SIDE_PIXELS // longest_side))
    elif not 1 <= scale <= MAX_SCALE:
        raise InputError(f"scale must be in [1, {MAX_SCALE}], got {scale}")
    elif scale * longest_side > max_side_pixels:
        raise InputError(
            f"the image side must be at most {max_side_pixels:,} pixels, "
            f"got {scale * longest_side:,} ({longest_side:,} cells at scale={scale})"
        )
    return scale, 1 << (_divide_rounding_up(longest_side, max_side_pixels) - 1).bit_length()


def get_padded_viewport(pattern: Pattern, box: Box) -> Box:
    """Return the viewport of `box`, with a margin of one cell along each unbounded axis of the pattern's grid."""
    return pattern.get_viewport(box.expand(1))


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
