"""Loading observed frames from an array, a recording, or a directory of images or patterns."""

import os
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import TypeIs

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, sort_naturally, translate_read_errors
from rulewright.io.video import VIDEO_SUFFIXES
from rulewright.life._pattern import Box, Pattern
from rulewright.life._rule import LIFE
from rulewright.life.formats import get_size_if_unpositioned, parse, read_text_or_array
from rulewright.life.recordings import IMAGE_SUFFIXES, MAX_STATE_COUNT, UNKNOWN_STATE, Recording
lazy from rulewright.life.recordings._animation import iterate_readings

MAX_TOTAL_CELLS = 2**29

_PATTERN_SUFFIXES = (".rle", ".cells", ".lif", ".life", ".mc", ".gz", ".npy")
_DEAD_MARGIN_CELLS = 2
_CELLS_PER_BATCH = 1 << 20


def is_path(frames: object) -> TypeIs[PathLike]:
    return isinstance(frames, str | os.PathLike)


def iterate_recordings(frames: ArrayLike | PathLike) -> Iterator[tuple[Recording, ...]]:
    """Yield the readings of `frames`, the most likely first, each with its alternative crops. An array has only one."""
    if not is_path(frames):
        yield (_convert_array(frames),)
        return
    with translate_read_errors(frames) as source:
        if source.is_dir():
            image_paths, pattern_paths = _list_frame_files(source)
            yield from (
                iterate_readings(image_paths) if image_paths else [(_convert_array(_read_patterns(pattern_paths)),)]
            )
        elif source.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES:
            yield from iterate_readings([source])
        elif isinstance(content := read_text_or_array(source), str):
            raise InputError(
                "is a text file; frames must be a .npy array, an animation, a video, a space-time image, or a "
                "directory of images or patterns"
            )
        else:
            yield (_convert_array(content),)


def _convert_array(array: ArrayLike) -> Recording:
    """Validate an array (time, height, width) or (time, width), and number its values from 0."""
    frames = np.asarray(array)
    if frames.ndim not in (2, 3) or frames.dtype.kind not in "biuf":
        raise InputError(
            "frames must be a numeric array of shape time × height × width, or time × width, "
            f"got {frames.dtype} with shape {frames.shape}"
        )
    frames = frames[:, None] if frames.ndim == 2 else frames
    frame_count, height, width = frames.shape
    if frame_count < 2:
        raise InputError(f"at least two frames are required, got {frame_count}")
    if width < 3 or height in (0, 2):
        raise InputError(f"frames must be at least 3 × 3 cells, or one row of 3, got {width} × {height}")
    _check_total_cells(frame_count, height, width)
    values = _list_values(frames)
    if height == 1 and len(values) == 1:
        raise InputError("is a single constant frame; frames must have shape time × height × width")
    if frames.dtype.itemsize == 1 and set(values) <= {*range(MAX_STATE_COUNT), UNKNOWN_STATE} and 1 in values:
        # These are state numbers, as `write_inference` stores them.
        return Recording(frames.view(np.uint8), int(values[values != UNKNOWN_STATE].max()) + 1)
    if len(values) > MAX_STATE_COUNT:
        raise _make_value_error(values)
    if set(values) <= set(range(MAX_STATE_COUNT)) and (len(values) > 2 or values.max() <= 1):
        values = np.arange(max(2, values.max() + 1))
    elif len(values) == 1:
        values = np.union1d(values, [0])
    cells = np.zeros(frames.shape, np.uint8)
    for value in values[1:]:
        cells += frames >= value
    return Recording(cells, len(values))


def _list_values(frames: NDArray[np.generic]) -> NDArray[np.float64]:
    """Return the distinct values of `frames` in ascending order, or raise `InputError` if there are too many."""
    values = np.zeros(0, frames.dtype)
    batch_size = max(1, _CELLS_PER_BATCH // frames[0].size)
    for start in range(0, len(frames), batch_size):
        batch = frames[start : start + batch_size]
        # Comparing with a few values is much faster than sorting.
        is_new = np.ones(batch.shape, np.bool_)
        for value in values:
            is_new &= batch != value
        while is_new.flat[index := is_new.argmax()]:
            values = np.append(values, batch.flat[index])
            if len(values) > MAX_STATE_COUNT + 1 or not np.isfinite(values[-1]):
                raise _make_value_error(values)
            is_new &= batch != values[-1]
    return np.sort(values).astype(np.float64)


def _make_value_error(values: NDArray[np.generic]) -> InputError:
    listed_values = ", ".join(f"{value:g}" for value in np.sort(values).tolist())
    return InputError(f"cells must have at most {MAX_STATE_COUNT} finite values, got the values {listed_values}")


def _list_frame_files(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the images and the patterns in `directory`. Exactly one of the lists is empty."""
    paths = sort_naturally(path for path in directory.iterdir() if not path.name.startswith("."))
    image_paths = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
    pattern_paths = [path for path in paths if path.suffix.lower() in _PATTERN_SUFFIXES]
    if image_paths and pattern_paths:
        raise InputError(f"contains both images ({image_paths[0].name}) and patterns ({pattern_paths[0].name})")
    if image_paths:
        # Scripts often save an animation beside the frames that it was made from.
        still_paths = [path for path in image_paths if path.suffix.lower() != ".gif"]
        return still_paths if len(still_paths) > len(image_paths) / 2 else image_paths, []
    # Beside other pattern files, a .txt file is more likely to be documentation than a frame.
    pattern_paths = pattern_paths or [path for path in paths if path.suffix.lower() == ".txt"]
    if not pattern_paths:
        raise InputError("contains no images or patterns")
    return [], pattern_paths


def _read_patterns(paths: list[Path]) -> NDArray[np.uint8]:
    """Return one frame for each file, all covering the same region, with shape (time, height, width)."""
    patterns = []
    sizes: set[tuple[int, int] | None] = set()  # None for files that give absolute positions
    for path in paths:
        with add_error_location(path):
            content = read_text_or_array(path)
            if isinstance(content, str):
                patterns.append(parse(content, LIFE, keep_grid=True))
                sizes.add(get_size_if_unpositioned(content))
            else:
                patterns.append(Pattern.from_array(content))
                height, width = content.shape
                sizes.add((width, height))
    if len(sizes) > 1:
        raise InputError(
            "the patterns differ in size and have no positions, so they can't be aligned; "
            "save them with #CXRLE Pos lines"
        )

    size = sizes.pop()
    declared_box = Box(0, 0, *size) if size else Box(0, 0, 0, 0)
    bounds = reduce(Box.union, (pattern.box for pattern in patterns), declared_box)
    if size is None and (bounds.left, bounds.top) != (0, 0):
        # The patterns are positioned on the plane, so the cells around them are known to be dead.
        bounds = bounds.expand(_DEAD_MARGIN_CELLS)
    viewport = patterns[0].get_viewport(bounds)
    _check_total_cells(len(patterns), viewport.height, viewport.width)
    return np.stack([pattern.to_array(viewport) for pattern in patterns])


def _check_total_cells(frame_count: int, height: int, width: int) -> None:
    if frame_count * height * width > MAX_TOTAL_CELLS:
        raise InputError(
            f"frames must have at most {MAX_TOTAL_CELLS:,} cells in total, "
            f"got {frame_count:,} frames of {width:,} × {height:,}"
        )
