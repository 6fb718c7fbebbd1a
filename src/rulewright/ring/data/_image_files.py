"""Preprocessing the image files of a dataset, with one value range and one channel count for all of them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, add_error_location
from rulewright.io.pixels import ValueRange, infer_value_range, read_pixels
from rulewright.progress import track_progress
from rulewright.ring._preprocessing import Preprocessor

_DEFAULT_PREPROCESSOR = Preprocessor(colours=3, background=1.0)
_GREYSCALE_TOLERANCE = 6  # The channels of a greyscale JPEG's pixel differ by at most this much.
_MIN_RANGE_FRACTION = 0.25  # Data that spans less of its bit depth is stretched, or 8 bits would lose its detail.

type _ImagesByPath = dict[Path, NDArray[np.uint8]]


class _ValueSummary(NamedTuple):
    minimum: float
    maximum: float
    is_float: bool


def preprocess_files(
    paths: Sequence[Path], preprocessor: Preprocessor | None, skipped: list[str]
) -> tuple[Preprocessor, _ImagesByPath]:
    """Return the preprocessor that was applied, and the image (side, side, colours) of each readable file.

    Args:
        paths: The image files.
        preprocessor: If None, images are letterboxed to 28 × 28 pixels, with the files' most common channel count.
        skipped: Receives a message for each file that can't be read.
    """
    images: _ImagesByPath = {}
    summaries = []
    channel_counts: Counter[int] = Counter()
    # Ordinary 8-bit files need only this pass. The others depend on what it finds.
    for path in track_progress(paths, "reading"):
        with suppress(InputError):
            pixels = read_pixels(path)
            values = pixels.values
            channel_counts[3 if values.shape[-1] == 1 else values.shape[-1]] += 1
            if pixels.is_8_bit:
                images[path] = (preprocessor or _DEFAULT_PREPROCESSOR).preprocess_pixels(pixels)
            else:
                summaries.append(_ValueSummary(float(values.min()), float(values.max()), values.dtype.kind == "f"))

    should_detect_greyscale = preprocessor is None
    if preprocessor is None:
        colours = max(channel_counts, key=channel_counts.__getitem__, default=3)
        preprocessor = replace(_DEFAULT_PREPROCESSOR, colours=colours)
    if summaries and preprocessor.get_value_range() is None:
        preprocessor = replace(preprocessor, value_range=_infer_common_range(summaries))

    images = {path: image for path, image in images.items() if image.shape[-1] == preprocessor.colours}
    for path in track_progress([path for path in paths if path not in images], "scaling"):
        try:
            with add_error_location(path):
                images[path] = preprocessor.preprocess_image(path)
        except InputError as error:
            skipped.append(str(error))

    if should_detect_greyscale and preprocessor.colours == 3 and all(map(_is_greyscale, images.values())):
        return replace(preprocessor, colours=1), {path: image[..., 1:2] for path, image in images.items()}
    return preprocessor, images


def _infer_common_range(summaries: Sequence[_ValueSummary]) -> ValueRange:
    minimum = min(summary.minimum for summary in summaries)
    maximum = max(summary.maximum for summary in summaries)
    black, white = infer_value_range(minimum, maximum, any(summary.is_float for summary in summaries))
    is_narrow = 0 < maximum - minimum < _MIN_RANGE_FRACTION * (white - black)
    return (minimum, maximum) if is_narrow else (black, white)


def _is_greyscale(image: NDArray[np.uint8]) -> bool:
    return bool(np.ptp(image, axis=-1).max() <= _GREYSCALE_TOLERANCE)
