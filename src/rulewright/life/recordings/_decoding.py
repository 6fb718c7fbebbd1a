"""Decoding animations, videos and directories of images, one frame at a time."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import final

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright.errors import InputError, add_error_location
from rulewright.io.images import open_image
from rulewright.io.pixels import Pixels as SourcePixels
from rulewright.io.pixels import decode_frames
from rulewright.io.video import VIDEO_SUFFIXES, decode_video, validate_frame_size

type Pixels = NDArray[np.uint8]  # (height, width, 3) RGB

_MAX_CACHED_FRAME_COUNT = 110
_MAX_CACHED_BYTES = 100 << 20
# Transparent pixels become light grey, which differs from both black and white cells.
_TRANSPARENT_COLOUR = (200, 200, 200, 255)


@final
class FrameSource:
    """The frames of some files, to be read several times. A short recording is decoded only once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._cached_frames: list[Pixels] | None = None
        self._is_cacheable = True

    def iterate_frames(self) -> Generator[Pixels]:
        """Yield every frame, shape (height, width, 3)."""
        if self._cached_frames is not None:
            yield from self._cached_frames
            return
        frames = []
        for pixels in _decode_files(self._paths):
            frames.append(pixels)
            self._is_cacheable &= len(frames) <= min(_MAX_CACHED_FRAME_COUNT, _MAX_CACHED_BYTES // pixels.nbytes)
            if not self._is_cacheable:
                frames.clear()
            yield pixels
        self._cached_frames = frames if self._is_cacheable else None


def _decode_files(paths: Sequence[Path]) -> Iterator[Pixels]:
    """Yield every frame of every file. All must have the size of the first."""
    first_shape = None
    for path in paths:
        decode_file = decode_video if path.suffix.lower() in VIDEO_SUFFIXES else _decode_image
        for pixels in decode_file(path):
            first_shape = first_shape or pixels.shape
            if pixels.shape != first_shape:
                with add_error_location(path):
                    raise InputError(
                        f"all frames must be {first_shape[1]} × {first_shape[0]} pixels like the first, "
                        f"got {pixels.shape[1]} × {pixels.shape[0]}"
                    )
            yield pixels


def _decode_image(path: Path) -> Iterator[Pixels]:
    durations: list[float] = []
    with open_image(path) as image:
        validate_frame_size(*image.size)
        for frame in decode_frames(image):
            pixels = _convert_to_rgb(frame)
            durations = [*durations[-1:], image.info.get("duration", 0)]
            yield pixels
    # GIF writers merge equal frames, so a pattern that has become static shows only as a longer last frame.
    if len(durations) == 2 and durations[1] > 1.5 * durations[0]:
        yield pixels


def _convert_to_rgb(frame: SourcePixels) -> Pixels:
    if frame.is_8_bit and frame.alpha is None:
        return frame.values
    image = frame.to_rgba()
    if frame.alpha is not None and frame.alpha.min() < 255:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _TRANSPARENT_COLOUR), image)
    return np.asarray(image.convert("RGB"))
