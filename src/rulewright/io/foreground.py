"""Separating an RGBA image's foreground from its background."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright.errors import InputError

# Thresholds on 8-bit channel values.
_MAX_DARK_LUMINANCE = 96
_MIN_LIGHT_LUMINANCE = 160
_MIN_CONTRAST = 16

_MIN_TRANSPARENT_FRACTION = 0.25


def composite_on_background(image: Image.Image, dark: bool) -> Image.Image:
    """Convert an RGBA image to RGB, on black if `dark` and otherwise on white.

    A foreground that is entirely light or entirely dark overrides `dark`, so that it contrasts with the background.
    """
    luminance_and_alpha = np.asarray(image.convert("LA"))
    is_opaque = luminance_and_alpha[..., 1] > 127
    foreground_luminance = luminance_and_alpha[..., 0][is_opaque]
    if foreground_luminance.size:
        if foreground_luminance.min() > _MIN_LIGHT_LUMINANCE:
            dark = True
        elif foreground_luminance.max() < _MAX_DARK_LUMINANCE:
            dark = False
    background = Image.new("RGBA", image.size, "black" if dark else "white")
    return Image.alpha_composite(background, image).convert("RGB")


def compute_foreground_intensity(image: Image.Image) -> NDArray[np.float32]:
    """Return the distance (height, width) of each pixel of an RGBA image from the background colour, in [0, 1]."""
    colours = np.asarray(composite_on_background(image, dark=False), np.float32)
    is_transparent = np.asarray(image)[..., 3] == 0
    if is_transparent.mean() > _MIN_TRANSPARENT_FRACTION:
        background_colour = colours[is_transparent][0]
    else:
        background_colour = np.median(get_border_pixels(colours), axis=0)
    distances = np.abs(colours - background_colour).max(axis=-1)
    contrast = distances.max()
    if contrast < _MIN_CONTRAST:
        raise InputError(f"is blank: contrast with the background must be >= {_MIN_CONTRAST} of 255, got {contrast:g}")
    return np.asarray(distances / contrast, np.float32)


def get_border_pixels(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return the outermost rows and columns of `pixels` (height, width, ...), with shape (pixel_count, ...)."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
