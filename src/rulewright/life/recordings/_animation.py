"""Recovering the cells of an animation."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from rulewright.errors import InputError
from rulewright.life.recordings._board import find_boards, mask_covered_cells
from rulewright.life.recordings._changes import MAX_FRAME_COUNT, ChangeMap, scan_changes
from rulewright.life.recordings._decoding import FrameSource, Pixels
from rulewright.life.recordings._readings import Reading, rank_readings
from rulewright.life.recordings._space_time import iterate_space_time_readings
from rulewright.life.recordings._types import UNKNOWN_STATE, Cells, Recording

MAX_RECOVERED_CELLS = 1 << 25


def iterate_readings(paths: Sequence[Path]) -> Iterator[tuple[Recording, ...]]:
    """Yield the cells of an animation, a video or a space-time image, for the most likely grids and palettes in turn.

    Args:
        paths: The files, whose frames are concatenated.

    Yields:
        The alternative crops of one reading.

    Raises:
        InputError: If the files can't be decoded, or nothing changes in them.
    """
    source = FrameSource(paths)
    with closing(source.iterate_frames()) as frames:
        first_frame = next(frames, None)
        if first_frame is None or min(first_frame.shape[:2]) < 3:
            raise InputError("must have a frame of at least 3 × 3 pixels")
        changes, samples = scan_changes(first_frame, frames)
    if not samples:
        yield from ((recording,) for recording in iterate_space_time_readings(first_frame))
        return
    for reading in rank_readings(changes, samples):
        if recordings := _recover_cells(source, reading, changes, samples[len(samples) // 2][0]):
            yield recordings


def _recover_cells(source: FrameSource, reading: Reading, changes: ChangeMap, image: Pixels) -> tuple[Recording, ...]:
    """Classify the cells of all frames, and return each crop that may be the board."""
    sampler, palette, _ = reading
    cells, is_truncated = _classify_frames(source, reading)
    mask_covered_cells(cells)
    # A page whose colour is between those of two states is classified as either, although it hardly changes.
    is_constant = sampler.sample_centres(changes.peak) < palette.min_contrast / 3
    cells[:, is_constant & (cells.min(axis=0) != cells.max(axis=0))] = UNKNOWN_STATE
    notes = []
    if is_truncated:
        notes.append(f"Only the first {len(cells):,} distinct frames were read")
    if len(palette.centres) > palette.state_count:
        notes.append(f"{len(palette.centres)} colours were merged into two states, which follow a rule by themselves")

    image_cells = reading.classify_cells(image)
    recording = Recording(cells, palette.state_count, sampler.grid, palette.colours, image, image_cells, tuple(notes))
    return tuple(
        recording.crop_region(*region)
        for region in find_boards(cells, palette.state_count)
        if min(image_cells[region].shape) >= 3
    )


def _classify_frames(source: FrameSource, reading: Reading) -> tuple[Cells, bool]:
    """Return the states in the frames, and whether a limit was reached. Only the last frame can be a duplicate."""
    grid = reading.sampler.grid
    capacity = min(MAX_FRAME_COUNT, max(2, MAX_RECOVERED_CELLS // (grid.row_count * grid.column_count)))
    cells = np.empty((capacity + 1, grid.row_count, grid.column_count), np.uint8)
    frame_count = 0
    is_duplicate = False
    with closing(source.iterate_frames()) as frames:
        for frame in frames:
            cells[frame_count] = reading.classify_cells(frame)
            is_duplicate = frame_count > 0 and np.array_equal(cells[frame_count], cells[frame_count - 1])
            if not is_duplicate and frame_count == capacity:
                return cells[:frame_count], True
            frame_count += not is_duplicate
    return cells[: frame_count + is_duplicate], False
