"""Partitioning a rollout into jobs: which thread computes which samples and rows, and which cells are shared."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.neural.cpu._layout import JOB_DTYPE, Job

_MAX_SUB_BATCH_SIZE = 16
# The backward pass processes a band in two halves. Two rows per half keep concurrent threads from adding to one cell.
_MIN_BAND_HEIGHT = 4
# From this many samples per thread, the imbalance of an uneven split by sample costs less than barriers would.
_MIN_SAMPLES_FOR_UNEVEN_SPLIT = 8


class _Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


class _SubBatch(NamedTuple):
    start: int
    stop: int
    difference_box: _Box


def plan_jobs(initial_state: NDArray[np.float32], thread_count: int, share_cells: bool) -> NDArray[Any]:
    """Divide the samples among groups of threads, and each group's rows among its threads.

    Args:
        initial_state: Shape (batch, height, width, channels).
        thread_count: The maximum number of threads.
        share_cells: Whether cells that are equal in all samples of a sub-batch may be computed only once.

    Returns:
        An array of `JOB_DTYPE`. Its last job has the highest thread index and group index.
    """
    batch_size, height = initial_state.shape[:2]
    max_band_count = max(1, height // _MIN_BAND_HEIGHT)
    group_count = _choose_group_count(batch_size, thread_count, max_band_count)
    group_size = min(thread_count // group_count, max_band_count)
    bands = _split_range(0, height, group_size)

    jobs = []
    for group_index, (group_start, group_stop) in enumerate(_split_range(0, batch_size, group_count)):
        for sub_batch in _split_into_sub_batches(initial_state, group_start, group_stop, share_cells):
            box = sub_batch.difference_box
            for band_index, (row_start, row_stop) in enumerate(bands):
                job = Job(
                    thread_index=group_index * group_size + band_index,
                    group_index=group_index,
                    group_size=group_size,
                    row_start=row_start,
                    row_stop=row_stop,
                    sample_start=sub_batch.start,
                    sample_stop=sub_batch.stop,
                    box_top=box.top,
                    box_bottom=box.bottom,
                    box_left=box.left,
                    box_right=box.right,
                )
                jobs.append(job)
    return np.array(jobs, JOB_DTYPE)


def _choose_group_count(batch_size: int, thread_count: int, max_band_count: int) -> int:
    """Prefer many small groups as long as the load stays balanced, since a group of one thread never waits."""
    if batch_size >= _MIN_SAMPLES_FOR_UNEVEN_SPLIT * thread_count:
        return thread_count
    balanced_group_count = math.gcd(batch_size, thread_count)
    max_group_count = min(batch_size, thread_count)
    if balanced_group_count * max_band_count < max_group_count:  # The grid has too few rows to occupy the threads.
        return max_group_count
    return balanced_group_count


def _split_into_sub_batches(
    initial_state: NDArray[np.float32], sample_start: int, sample_stop: int, share_cells: bool
) -> list[_SubBatch]:
    height, width = initial_state.shape[1:3]
    full_grid = _Box(top=0, bottom=height, left=0, right=width)
    chunk_count = math.ceil((sample_stop - sample_start) / _MAX_SUB_BATCH_SIZE)
    sub_batches = []
    for start, stop in _split_range(sample_start, sample_stop, chunk_count):
        box = _find_difference_box(initial_state[start:stop]) if share_cells and stop - start > 1 else full_grid
        if box == full_grid:
            # With no shared cells, running one sample at a time through all steps keeps it in the cache.
            sub_batches += [_SubBatch(sample, sample + 1, box) for sample in range(start, stop)]
        else:
            sub_batches.append(_SubBatch(start, stop, box))
    return sub_batches


def _find_difference_box(samples: NDArray[np.float32]) -> _Box:
    """Return the bounding box of the cells that differ among `samples` (batch, height, width, channels)."""
    differs = (samples[1:] != samples[0]).any(axis=0)  # (height, width, channels)
    rows = np.flatnonzero(differs.any(axis=(1, 2)))
    if len(rows) == 0:
        return _Box(top=0, bottom=0, left=0, right=0)
    columns = np.flatnonzero(differs.any(axis=0).any(axis=1))
    return _Box(top=int(rows[0]), bottom=int(rows[-1]) + 1, left=int(columns[0]), right=int(columns[-1]) + 1)


def _split_range(start: int, stop: int, part_count: int) -> list[tuple[int, int]]:
    """Return `part_count` consecutive half-open ranges whose lengths differ by at most 1."""
    boundaries = [start + (stop - start) * index // part_count for index in range(part_count + 1)]
    return list(pairwise(boundaries))
