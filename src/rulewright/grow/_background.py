"""Deciding whether an opaque image has a background, and removing it."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image
lazy from scipy import ndimage

from rulewright.errors import InputError, quote_truncated

BackgroundMode = Literal["auto", "keep", "remove"]

_CORNER_INDICES = ([0, 0, -1, -1], [0, -1, 0, -1])
_COLOUR_TOLERANCE = 24  # Covers JPEG noise and paper grain.
_ALPHA_TOLERANCE = 8
_MAX_STRAY_FRACTION = 0.02  # of one side
_INSET_FRACTION = 0.1
_MAX_CONTACT_RATIO = 0.5


def find_background_colour(image: Image.Image, mode: BackgroundMode) -> tuple[int, ...] | None:
    """Return the RGB colour to remove from an RGBA image, which is that of its corners, or None to keep everything."""
    if mode not in get_args(BackgroundMode):
        raise InputError(f"background must be auto, keep or remove, got {quote_truncated(str(mode))}")
    pixels = np.asarray(image)
    is_opaque = pixels[..., 3].min() > 255 - _ALPHA_TOLERANCE
    if mode == "keep" or (mode == "auto" and not is_opaque):
        return None
    colour = tuple(np.median(pixels[_CORNER_INDICES][:, :3], axis=0).astype(int).tolist())
    return colour if mode == "remove" or _is_surrounded(_find_other_colours(pixels, colour)) else None


def crop_to_foreground(image: Image.Image, background_colour: tuple[int, ...] | None) -> Image.Image | None:
    """Make the background transparent, and crop an RGBA image to its visible pixels. Return None if it has none.

    The background is the pixels of `background_colour` that are connected to the border.
    """
    pixels = np.array(image)
    if background_colour is not None:
        pixels[~ndimage.binary_fill_holes(_find_other_colours(pixels, background_colour))] = 0
    bounding_box = Image.fromarray(pixels[..., 3] > _ALPHA_TOLERANCE).getbbox()
    return Image.fromarray(pixels).crop(bounding_box) if bounding_box else None


def _find_other_colours(pixels: NDArray[np.uint8], colour: tuple[int, ...]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(pixels[..., :3] - np.array(colour, np.int16)).max(axis=-1) > _COLOUR_TOLERANCE)


def _is_surrounded(mask: NDArray[np.bool_]) -> bool:
    """A subject stays clear of one side or tapers towards it, whereas a stripe runs into it at full width."""
    for rotation_count in range(4):
        rows = np.rot90(mask, rotation_count)
        inner_row = rows[int(_INSET_FRACTION * len(rows))]
        if rows[0].mean() > max(_MAX_STRAY_FRACTION, _MAX_CONTACT_RATIO * inner_row.mean()):
            return False
    return not mask[_CORNER_INDICES].any()
