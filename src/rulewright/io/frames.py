"""Reading frames in their own units, from a .npy array, a TIFF stack, an animation, a video or a directory."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import tifffile

from rulewright.errors import InputError, add_error_location, validate_integer
from rulewright.io.files import PathLike, read_npy, sort_naturally, translate_read_errors
from rulewright.io.images import open_image
from rulewright.io.pixels import decode_frames
from rulewright.io.tiff import TIFF_SUFFIXES, open_tiff
from rulewright.io.video import VIDEO_SUFFIXES, decode_video

MAX_DECODED_BYTES = 8 * 2**30  # Does not apply to memory-mapped files.

FRAME_SUFFIXES = (".npy", *TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm")


def read_frames(path: PathLike, time_axis: int = 0) -> NDArray[Any]:
    """Read frames without converting their values or dtype.

    A .npy file or an uncompressed TIFF stack is memory-mapped and read-only, so slice the result before converting
    it. Images have one channel if every pixel is gray, and otherwise three; alpha is dropped, and an EXIF
    orientation is applied. NaN is not rejected.

    Args:
        path: A .npy file, a TIFF stack, an animated GIF, PNG or WebP, a video, or a directory with an image or a
            .npy file per frame. A directory is sorted by file name, with numbers compared by value.
        time_axis: The axis of the stored array that is time; see `arrange_frames`.

    Returns:
        An array of shape (time, height, width, channel_count), which may not be contiguous.
    """
    with add_error_location(path):
        return arrange_frames(read_stored_array(path), time_axis)


def read_stored_array(path: PathLike) -> NDArray[Any]:
    """Read the array at `path` as `read_frames` does, but keep its axes in their stored order."""
    with add_error_location(path):
        return _read_directory(Path(path)) if Path(path).is_dir() else _read_file(Path(path))


def arrange_frames(frames: ArrayLike, time_axis: int = 0) -> NDArray[Any]:
    """Validate an array of frames, and return a view of shape (time, height, width, channel_count).

    Args:
        frames: A real array with three axes, or four if it has channels. Of the axes other than time, the channel
            axis is the last, or the first if that is shorter than both of the others.
        time_axis: The axis that is time. A negative value counts from the last axis.
    """
    array = np.asarray(frames)
    if array.dtype.kind not in "biuf":
        raise InputError(f"frames must hold real numbers, got dtype {array.dtype}")
    if array.ndim not in (3, 4) or not array.size:
        raise InputError(
            f"frames must have shape (time, height, width), got {array.shape}; a fourth axis may hold channels"
        )
    validate_integer("time_axis", time_axis, -array.ndim, array.ndim - 1)
    array = np.moveaxis(array, time_axis, 0)
    if array.ndim == 3:
        return array[..., None]
    has_leading_channels = array.shape[1] < min(array.shape[2:])
    return np.moveaxis(array, 1, -1) if has_leading_channels else array


def _read_file(path: Path) -> NDArray[Any]:
    """Return the stored array. It has a leading frame axis unless it is a .npy or TIFF file of a single frame."""
    if path.suffix.lower() == ".npy":
        return read_npy(path)
    if path.suffix.lower() in TIFF_SUFFIXES:
        return _read_tiff(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return _read_video(path)
    with open_image(path) as image:
        frames = ((path, _reduce_colours(pixels.values)) for pixels in decode_frames(image))
        return _stack_frames(frames, getattr(image, "n_frames", 1))


def _read_video(path: Path) -> NDArray[Any]:
    # A container's own frame count may be missing or wrong, so the video is decoded twice.
    frame_count = 0
    for frame_count, frame in enumerate(decode_video(path), start=1):
        _validate_decoded_size(frame.nbytes * frame_count)
    if frame_count == 0:
        raise InputError("has no frames")
    return _stack_frames(((path, _reduce_colours(frame)) for frame in decode_video(path)), frame_count)


def _read_directory(directory: Path) -> NDArray[Any]:
    with translate_read_errors(directory):
        visible_paths = [path for path in directory.iterdir() if not path.name.startswith(".")]
    paths = sort_naturally(path for path in visible_paths if path.suffix.lower() in FRAME_SUFFIXES)
    if not paths:
        raise InputError(f"has no frames; their file names must end in one of {', '.join(FRAME_SUFFIXES)}")
    suffixes = sorted({path.suffix.lower() for path in paths} - {".jpeg", ".tiff"})
    if len(suffixes) > 1:
        raise InputError(f"all frames in a directory must have the same format, got {', '.join(suffixes)}")
    return _stack_frames(((path, read_single_frame(path)) for path in paths), len(paths))


def read_single_frame(path: PathLike) -> NDArray[Any]:
    """Return the frame (height, width, channel_count) in a file of one frame."""
    with add_error_location(path):
        array = _read_file(Path(path))
        if array.ndim not in (2, 3) and array.shape[:1] != (1,):
            raise InputError(f"must hold one frame, got shape {array.shape}")
        frame: NDArray[Any] = arrange_frames(array if array.ndim == 4 else array[None])[0]
        return frame


def _reduce_colours(pixels: NDArray[Any]) -> NDArray[Any]:
    """Drop the alpha of `pixels` (..., 1, 3 or 4), and keep one channel if all are gray."""
    is_gray = all(np.array_equal(pixels[..., 0], channel) for channel in np.moveaxis(pixels[..., 1:3], -1, 0))
    return pixels[..., : 1 if is_gray else 3]


def _stack_frames(frames: Iterator[tuple[Path, NDArray[Any]]], frame_count: int) -> NDArray[Any]:
    """Copy (path, frame) pairs into one array. Gray frames are repeated over the channels if others have colour."""
    _, first_frame = next(frames)
    stack = _allocate_stack(first_frame, frame_count)
    stack[0] = first_frame
    for index, (path, frame) in enumerate(frames, start=1):
        channel_counts = {frame.shape[-1], stack.shape[-1]}
        has_same_shape = frame.shape[:2] == first_frame.shape[:2] and len(channel_counts - {1}) <= 1
        if not has_same_shape or frame.dtype != first_frame.dtype:
            with add_error_location(path):
                raise InputError(
                    f"every frame must match the first, which is {first_frame.dtype} {first_frame.shape}; "
                    f"frame {index} is {frame.dtype} {frame.shape}"
                )
        if frame.shape[-1] > stack.shape[-1]:
            gray_frames = stack[:index]
            stack = _allocate_stack(frame, frame_count)
            stack[:index] = gray_frames
        stack[index] = frame
    return stack


def _allocate_stack(frame: NDArray[Any], frame_count: int) -> NDArray[Any]:
    _validate_decoded_size(frame.nbytes * frame_count)
    return np.empty((frame_count, *frame.shape), frame.dtype)


def _validate_decoded_size(byte_count: int) -> None:
    if byte_count > MAX_DECODED_BYTES:
        raise InputError(
            f"the decoded frames must take <= {MAX_DECODED_BYTES // 2**30} GiB, got "
            f"{math.ceil(byte_count / 2**30):,} GiB; a .npy file has no limit"
        )


def _read_tiff(path: Path) -> NDArray[Any]:
    with open_tiff(path) as tiff:
        if len(tiff.series) > 1:  # The frames were appended one by one.
            frames = ((path, arrange_frames(_decode_tiff_series(series)[None])[0]) for series in tiff.series)
            return _stack_frames(frames, len(tiff.series))
        return _decode_tiff_series(tiff.series[0])


def _decode_tiff_series(series: tifffile.TiffPageSeries) -> NDArray[Any]:
    if series.dataoffset is None:
        _validate_decoded_size(series.nbytes)
    array = np.asarray(series.asarray(out=None if series.dataoffset is None else "memmap"))
    is_colour = series.axes.endswith("S") and series.shape[-1] in (3, 4)
    return _reduce_colours(array) if is_colour else array
