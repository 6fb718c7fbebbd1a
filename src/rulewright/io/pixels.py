"""Decoding images of any sample type and channel count, and scaling them to 8 bits."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence
lazy import imagecodecs
lazy import tifffile

from rulewright.errors import InputError
from rulewright.io.files import PathLike, read_npy
from rulewright.io.images import open_image
from rulewright.io.tiff import TIFF_SUFFIXES, open_tiff

ImageSource = PathLike | Image.Image | ArrayLike
ValueRange = tuple[float, float]  # the values of black and of white

MAX_CHANNELS = 8

_REDUCED_SIDE = 1024  # Models use a few dozen cells per side, so a larger image adds nothing.
_WHITE_LEVELS = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # of the bit depths that cameras have
_OVERSHOOT = 0.1  # Resampling takes floats this far outside their nominal range.
_MIN_FLOAT_FRACTION = 1 / 16  # Floats that use less of a nominal range are taken to be in other units.
_NON_CHANNEL_AXES = "ITZ"  # tifffile's codes for pages, time and depth


class Pixels(NamedTuple):
    """An image in its own units.

    Attributes:
        values: (height, width, channels). Unless the dtype is uint8, the dtype does not tell their range.
        alpha: The opacity (height, width) as uint8, or None.
    """

    values: NDArray[Any]
    alpha: NDArray[np.uint8] | None = None

    @property
    def is_8_bit(self) -> bool:
        return self.values.dtype == np.uint8

    def scale_to_8_bits(self, value_range: ValueRange | None = None) -> NDArray[np.uint8]:
        """Return `values` as uint8, with `value_range` or else the inferred range. uint8 values are not rescaled."""
        if self.is_8_bit:
            return self.values
        is_float = self.values.dtype.kind == "f"
        black, white = value_range or infer_value_range(float(self.values.min()), float(self.values.max()), is_float)
        levels = (self.values.astype(np.float64) - black) * (255 / (white - black))
        return levels.clip(0, 255).round().astype(np.uint8)

    def to_rgba(self, value_range: ValueRange | None = None) -> Image.Image:
        """Return a greyscale or colour image as 8-bit RGBA."""
        channel_count = self.values.shape[-1]
        if channel_count not in (1, 3):
            raise InputError(f"must be a greyscale or RGB image, got {channel_count} channels")
        levels = self.scale_to_8_bits(value_range)
        image = Image.fromarray(levels[..., 0] if channel_count == 1 else levels).convert("RGBA")
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        return image


def read_rgba(source: ImageSource, full_size: bool = False) -> Image.Image:
    """Convert an image to 8-bit RGBA. See `read_pixels`."""
    return read_pixels(source, full_size).to_rgba()


def read_pixels(source: ImageSource, full_size: bool = False) -> Pixels:
    """Read an image without rescaling its values, and apply its EXIF orientation.

    Args:
        source: An image file, a .npy file, a Pillow image, or an array of shape (height, width) or (height, width,
            channels). An array's fourth of four channels is alpha. Only the first frame of an animation is used.
        full_size: Whether to keep the resolution. Otherwise each side is reduced to less than 2,048 pixels.
    """
    if isinstance(source, Image.Image):
        return _decode_image(source, full_size)
    if not isinstance(source, str | os.PathLike):
        return _arrange_pixels(np.asarray(source), full_size, may_have_alpha=True)

    suffix = Path(source).suffix.lower()
    if suffix == ".npy":
        return _arrange_pixels(read_npy(source), full_size, may_have_alpha=False)
    if suffix in TIFF_SUFFIXES and (pixels := _read_scientific_tiff(source, full_size)) is not None:
        return pixels
    with open_image(source) as image:
        # The JPEG decoder is much faster at a reduced size.
        image.draft(None, image.size if full_size else (_REDUCED_SIDE, _REDUCED_SIDE))
        return next(decode_frames(image, full_size))


def decode_frames(image: Image.Image, full_size: bool = True) -> Iterator[Pixels]:
    """Yield each frame of a file that `open_image` has opened. `image` is at the frame that was last yielded."""
    wide_frames = _read_wide_colour_frames(image)
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        if wide_frames is None:
            yield _decode_image(frame, full_size)
        else:
            yield _arrange_pixels(_orient_array(wide_frames[index], frame), full_size, may_have_alpha=True)


def infer_value_range(minimum: float, maximum: float, is_float: bool) -> ValueRange:
    """Return the narrowest conventional range that holds the values, or else the range of the values themselves.

    The conventional ranges are those of 8 to 16 bits and, for floats, [0, 1].
    """
    white_levels = (1, *_WHITE_LEVELS) if is_float else _WHITE_LEVELS
    for white in white_levels:
        tolerance = _OVERSHOOT * white if is_float else 0
        is_too_small = is_float and 0 < maximum < _MIN_FLOAT_FRACTION * white
        if -tolerance <= minimum and maximum <= white + tolerance and not is_too_small:
            return 0.0, float(white)
    return (minimum, maximum) if minimum < maximum else (minimum, minimum + abs(minimum))


def _decode_image(image: Image.Image, full_size: bool) -> Pixels:
    if _get_orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow would clip these instead of scaling them.
        return _arrange_pixels(np.asarray(image), full_size, may_have_alpha=False)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    factor = _get_reduction_factor(image.size, full_size)
    values = np.asarray(image if factor == 1 else image.reduce(factor))
    return Pixels(values[..., :3], values[..., 3] if mode == "RGBA" else None)


def _get_orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _orient_array(array: NDArray[Any], image: Image.Image) -> NDArray[Any]:
    """Apply the EXIF orientation of `image` to `array` (height, width, channels)."""
    if _get_orientation(image) == 1:
        return array
    indices = Image.fromarray(np.arange(image.height * image.width, dtype=np.int32).reshape(array.shape[:2]))
    indices.getexif()[ExifTags.Base.Orientation] = _get_orientation(image)
    oriented: NDArray[Any] = array.reshape(-1, array.shape[-1])[np.asarray(ImageOps.exif_transpose(indices))]
    return oriented


def _read_wide_colour_frames(image: Image.Image) -> NDArray[np.uint16] | None:
    """Return the frames (count, height, width, channels) of a PNG or PPM file with colours of more than 8 bits.

    Pillow keeps only 8 bits of these, so 8-bit data in a 16-bit file would be black. Other files give None.
    """
    if not isinstance(image, ImageFile.ImageFile) or image.format not in ("PNG", "PPM"):
        return None
    codec, _, offset, arguments = image.tile[0]
    is_wide_png = arguments in ("RGB;16B", "RGBA;16B", "LA;16B")
    is_wide_ppm = image.mode == "RGB" and isinstance(arguments, tuple) and int(arguments[-1]) > 255
    if not (is_wide_png or is_wide_ppm):
        return None
    frame_count = getattr(image, "n_frames", 1)
    _validate_value_count(frame_count * image.height * image.width * len(image.getbands()))
    data = Path(os.fsdecode(image.filename)).read_bytes()
    if is_wide_png:
        array = imagecodecs.apng_decode(data) if frame_count > 1 else imagecodecs.png_decode(data)
    elif codec == "ppm_plain":
        array = np.array(data[offset:].split(), np.uint16)
    else:
        array = np.frombuffer(data, ">u2", 3 * image.height * image.width, offset)
    return array.astype(np.uint16, copy=False).reshape(frame_count, image.height, image.width, -1)


def _validate_value_count(value_count: int) -> None:
    max_value_count = MAX_CHANNELS * (Image.MAX_IMAGE_PIXELS or math.inf)
    if value_count > max_value_count:
        raise InputError(f"exceeds the limit of {max_value_count:,} values")


def _read_scientific_tiff(path: PathLike, full_size: bool) -> Pixels | None:
    """Return None for an ordinary 8-bit image, whose palette, colour space and orientation Pillow handles."""
    with open_tiff(path) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        is_sequence = series.axes[0] in _NON_CHANNEL_AXES
        shape = page.shape if is_sequence else series.shape
        has_alpha = bool(set(page.extrasamples) - {tifffile.EXTRASAMPLE.UNSPECIFIED})
        is_colour = page.photometric != tifffile.PHOTOMETRIC.MINISBLACK and shape == page.shape
        if page.bitspersample <= 8 and series.dtype.kind != "i" and (len(shape) == 2 or is_colour or has_alpha):
            return None
        _validate_value_count(math.prod(shape))
        array = page.asarray() if is_sequence else series.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            array = array.max() - array
    return _arrange_pixels(array, full_size, has_alpha)


def _arrange_pixels(array: NDArray[Any], full_size: bool, may_have_alpha: bool) -> Pixels:
    """Validate an array, and move its channels last."""
    values = array[..., None] if array.ndim == 2 else array
    if values.ndim == 3 and values.shape[0] <= MAX_CHANNELS < values.shape[-1]:
        values = np.moveaxis(values, 0, -1)
    if values.ndim != 3 or values.shape[-1] > MAX_CHANNELS or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"an image must be a numeric array of shape (height, width) or (height, width, 1 to {MAX_CHANNELS}), "
            f"got {array.dtype} {array.shape}"
        )
    if not np.isfinite(values).all():
        raise InputError("image values must be finite, got NaN or infinity")
    if values.dtype == np.bool_:
        values = values * np.uint8(255)

    values = _reduce_resolution(values, _get_reduction_factor(values.shape[:2], full_size))
    if not (may_have_alpha and values.shape[-1] in (2, 4)):
        return Pixels(values)
    return Pixels(values[..., :-1], Pixels(values[..., -1]).scale_to_8_bits())


def _get_reduction_factor(size: tuple[int, ...], full_size: bool) -> int:
    return 1 if full_size else max(1, max(size) // _REDUCED_SIDE)


def _reduce_resolution(values: NDArray[Any], factor: int) -> NDArray[Any]:
    """Average blocks of `factor` × `factor` pixels, and keep the dtype."""
    if factor == 1:
        return values
    channels = [Image.fromarray(channel.astype(np.float32)).reduce(factor) for channel in np.moveaxis(values, -1, 0)]
    means = np.stack([np.asarray(channel) for channel in channels], axis=-1)
    return (means if values.dtype.kind == "f" else means.round()).astype(values.dtype)
