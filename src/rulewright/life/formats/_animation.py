"""Writing the frames of a run, as a GIF or as a .npy array."""

import copy
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, match_suffix, write_npy
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._pattern import MAX_ARRAY_CELLS, Box, Pattern
from rulewright.life._run import advance_by_frames
from rulewright.life._universe import Universe
lazy from rulewright.io.images import write_gif
lazy from rulewright.life._framing import choose_viewports
lazy from rulewright.life._render import MAX_SIDE_PIXELS, choose_scale, make_palette, render_pattern

MAX_GIF_FRAMES = 10_000

_DEFAULT_FRAME_COUNT = 200
_DEFAULT_MAX_GIF_SIDE_PIXELS = 1280
_MAX_NPY_BYTES = 8 << 30


class Animation(NamedTuple):
    """A description of the file that `write_animation` wrote.

    Attributes:
        frame_count: The number of frames, including the initial generation.
        every: The number of generations between frames. The last interval may be shorter.
        viewport: The cells that the first frame covers.
        is_cropped: Whether some frame omits cells.
        follows_pattern: Whether the viewport moves with the pattern.
        cells_per_pixel: The number of cells along each side of a pixel. It exceeds 1 if the image is downsampled.
    """

    frame_count: int
    every: int
    viewport: Box
    is_cropped: bool
    follows_pattern: bool
    cells_per_pixel: int


@convert_scalar_arguments
def write_animation(
    path: PathLike,
    universe: Universe,
    generations: int,
    every: int | None = None,
    scale: int | None = None,
    *,
    viewport: Box | None = None,
) -> Animation:
    """Advance a universe, and write its frames atomically.

    Args:
        path: A .gif file, or a .npy file for an array of shape (frames, height, width).
        universe: The initial pattern. It advances in place.
        generations: The number of generations to run.
        every: The number of generations between frames. By default there are at most 200 frames after the first.
        scale: Pixels per cell in a GIF, in [1, 64]. By default it depends on the viewport's size.
        viewport: The cells to show. By default an array has all cells, and a GIF as many as can be visible.

    Returns:
        The interval and framing of the file.
    """
    if every is not None and every < 1:
        raise InputError(f"every must be >= 1, got {every}")
    every = every or max(1, (generations + _DEFAULT_FRAME_COUNT - 1) // _DEFAULT_FRAME_COUNT)
    frame_count = 1 + (generations + every - 1) // every
    with add_error_location(path):
        is_gif = _check_frame_count(path, frame_count) == ".gif"
        # The pattern runs twice, first to find the bounds of all frames, so that no frame has to stay in memory.
        replay = copy.copy(universe)
        start = replay.to_pattern()
        boxes = [frame.compute_population_and_bounds()[1] for frame in advance_by_frames(universe, generations, every)]
        frames = (frame.to_pattern() for frame in advance_by_frames(replay, generations, every))
        if is_gif:
            viewports = [viewport] * frame_count if viewport else choose_viewports(start, boxes, scale)
            cells_per_pixel = _write_gif_frames(path, frames, viewports, start, scale)
        else:
            viewports = [viewport or start.get_viewport(reduce(Box.union, boxes))] * frame_count
            cells_per_pixel = 1
            _write_npy_frames(path, frames, frame_count, viewports[0])
    is_cropped = any(frame_box.union(box) != frame_box for frame_box, box in zip(viewports, boxes, strict=True))
    return Animation(frame_count, every, viewports[0], is_cropped, len(set(viewports)) > 1, cells_per_pixel)


def _check_frame_count(path: PathLike, frame_count: int) -> str:
    """Return the suffix of `path`, after checking that its format can hold `frame_count` frames."""
    try:
        suffix = match_suffix(path, (".gif", ".npy"))
    except InputError:
        raise InputError("only .gif and .npy files can hold several frames") from None
    max_frame_count = MAX_GIF_FRAMES if suffix == ".gif" else MAX_ARRAY_CELLS
    if frame_count > max_frame_count:
        raise InputError(f"the frame count must be at most {max_frame_count:,}, got {frame_count:,}; increase --every")
    return suffix


def _write_npy_frames(path: PathLike, frames: Iterable[Pattern], frame_count: int, viewport: Box) -> None:
    if frame_count * viewport.height * viewport.width > _MAX_NPY_BYTES:
        raise InputError(
            f"{frame_count:,} frames of {viewport.width:,} × {viewport.height:,} cells exceed the limit of "
            f"{_MAX_NPY_BYTES >> 30} GB; increase --every"
        )
    shape = frame_count, viewport.height, viewport.width
    write_npy(path, shape, np.uint8, (frame.to_array(viewport) for frame in frames))


def _write_gif_frames(
    path: PathLike, frames: Iterable[Pattern], viewports: list[Box], start: Pattern, scale: int | None
) -> int:
    """Write each frame in its viewport, all of which have the same size. Return the cells per pixel."""
    max_side_pixels = MAX_SIDE_PIXELS if scale else _DEFAULT_MAX_GIF_SIDE_PIXELS
    pixels_per_frame = render_pattern(start, viewports[0], max_side_pixels, scale).size
    if len(viewports) * pixels_per_frame > MAX_ARRAY_CELLS:
        raise InputError(
            f"{len(viewports):,} frames of {pixels_per_frame:,} pixels exceed the limit of {MAX_ARRAY_CELLS:,} pixels; "
            "increase --every"
        )
    images = (
        render_pattern(frame, viewport, max_side_pixels, scale)
        for frame, viewport in zip(frames, viewports, strict=True)
    )
    write_gif(path, images, make_palette(start.rule))
    return choose_scale(viewports[0], max_side_pixels, scale)[1]
