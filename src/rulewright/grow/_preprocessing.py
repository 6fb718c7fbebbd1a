"""Converting an arbitrary image to the small RGBA target that the automaton learns to grow."""

import os

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright.errors import InputError, add_error_location
from rulewright.grow._background import BackgroundMode, crop_to_foreground, find_background_colour
from rulewright.io.pixels import ImageSource, read_rgba

# The longer side of a target, in cells.
DEFAULT_SIZE = 40
MIN_SIZE = 4
MAX_SIZE = 128

_MIN_PEAK_ALPHA = 0.2  # At least one cell must be well above the alive threshold of 0.1.


def read_target_image(
    source: ImageSource, size: int = DEFAULT_SIZE, background: BackgroundMode = "auto"
) -> NDArray[np.float32]:
    """Read an image, crop it to its foreground and downscale it.

    Args:
        source: An image file, a Pillow image, or an array of shape (height, width) or (height, width, 3 or 4) with
            integers in [0, 255] or floats in [0, 1].
        size: The maximum length of the longer side, from 4 to 128 cells. A smaller image is not upscaled.
        background: Whether to "keep" or "remove" the corners' colour. "auto" removes it if it surrounds a subject.

    Returns:
        Premultiplied RGBA in [0, 1], (rows, columns, 4).
    """
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise InputError(f"size must be in [{MIN_SIZE}, {MAX_SIZE}], got {size}")
    with add_error_location(source if isinstance(source, str | os.PathLike) else None):
        image = read_rgba(source)
        foreground = crop_to_foreground(image, find_background_colour(image, background))
        if foreground is None:
            raise InputError("is blank: it is fully transparent or has a single colour")
        target = _downscale_premultiplied(foreground, size)
        alpha = target[..., 3:]
        if alpha.max() < _MIN_PEAK_ALPHA:
            raise InputError(
                f"is nearly blank at size {size}: the peak alpha must be >= {_MIN_PEAK_ALPHA}, got {alpha.max():.3f}; "
                "use thicker lines or a larger size"
            )
    # Lanczos ringing can push a premultiplied colour above its alpha.
    return np.asarray(np.minimum(target, alpha), np.float32)


def detect_background(source: ImageSource, background: BackgroundMode = "auto") -> tuple[int, ...] | None:
    """Return the RGB colour that `read_target_image` removes, given the same arguments, or None if it keeps all."""
    return find_background_colour(read_rgba(source), background)


def _downscale_premultiplied(image: Image.Image, max_side: int) -> NDArray[np.float32]:
    scale = min(1, max_side / max(image.size))
    width = max(1, round(image.width * scale))
    height = max(1, round(image.height * scale))
    resized = image.convert("RGBa").resize((width, height), Image.Resampling.LANCZOS)  # "RGBa" is premultiplied.
    pixels = np.frombuffer(resized.tobytes(), np.uint8).reshape(height, width, 4)
    return np.asarray(pixels / np.float32(255))
