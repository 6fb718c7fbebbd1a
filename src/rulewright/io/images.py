"""Opening image files, and writing arrays as PNG and GIF files."""

import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from rulewright.errors import InputError
from rulewright.io.files import PathLike, replace_atomically, translate_read_errors

Frame = NDArray[np.uint8]  # Colours (height, width, 3 or 4), or indices (height, width) into a palette.
Palette = NDArray[np.uint8]  # (colour_count, 3)

# The errors of imagecodecs are subclasses of RuntimeError.
_DECODING_ERRORS = (SyntaxError, ValueError, EOFError, IndexError, OverflowError, RuntimeError, struct.error)
_COLORMAP_VALUES = np.array([-1.0, 0.0, 1.0, 2.5])
_COLORMAP_COLOURS = np.array([(70, 150, 255), (16, 18, 26), (255, 176, 46), (255, 250, 235)])


@contextmanager
def open_image(path: PathLike) -> Iterator[Image.Image]:
    """Open an image file. Pillow decodes lazily, so decoding errors anywhere in the block become `InputError`."""
    with translate_read_errors(path), warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
        try:
            with Image.open(path) as image:
                yield image
        except UnidentifiedImageError:
            raise InputError("is not an image in a supported format") from None
        except Image.DecompressionBombError, Image.DecompressionBombWarning:
            raise InputError(f"exceeds the limit of {Image.MAX_IMAGE_PIXELS:,} pixels") from None
        except InputError:  # A subclass of ValueError that already has its message.
            raise
        except _DECODING_ERRORS as error:
            raise InputError(f"is a damaged image file ({error})") from None


def upscale_nearest(frame: Frame, scale: int) -> Frame:
    """Repeat each pixel `scale` times along both axes."""
    return frame.repeat(scale, axis=0).repeat(scale, axis=1)


def apply_colormap(values: NDArray[np.floating]) -> Frame:
    """Map `values` to RGB colours (*values.shape, 3): blue at −1, black at 0, amber at 1, and white from 2.5."""
    channels = [np.interp(values, _COLORMAP_VALUES, channel) for channel in _COLORMAP_COLOURS.T]
    return np.stack(channels, axis=-1).astype(np.uint8)


def write_png(path: PathLike, frame: Frame, palette: Palette | None = None) -> None:
    with replace_atomically(path) as temporary_path:
        _convert_frame_to_image(frame, palette).save(temporary_path, "PNG")


def write_gif(path: PathLike, frames: Iterable[Frame], palette: Palette | None = None, milliseconds: int = 60) -> None:
    """Write a looping animation that shows each of `frames` for `milliseconds`."""
    images = (_convert_frame_to_image(frame, palette) for frame in frames)
    with replace_atomically(path) as temporary_path:
        first_image = next(images)
        first_image.save(
            temporary_path, "GIF", save_all=True, append_images=images, duration=milliseconds, loop=0, optimize=False
        )


def _convert_frame_to_image(frame: Frame, palette: Palette | None) -> Image.Image:
    image = Image.fromarray(frame)
    if palette is not None:
        image.putpalette(palette.tobytes())
    return image
