"""Locating the boundaries of a region of inputs, by exponential search and then bisection along each input."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import make_mask

type _Words = NDArray[np.uint64]
type _Classifier = Callable[[_Words], NDArray[np.integer | np.bool_]]

# Each step splits an interval in four. Halving would need twice as many runs of an oracle's program.
_BRANCHING_BITS = 2


def find_boundaries(classify_inputs: _Classifier, origins: _Words, width: int) -> _Words:
    """Move each input of each origin up and down, until the class differs from the origin's.

    Args:
        classify_inputs: Maps inputs of shape (inputs, count) to labels of shape (count,).
        origins: Shape (inputs, origins).
        width: The word size in bits. Inputs wrap around.

    Returns:
        The adjacent inputs on both sides of each boundary that was found, with shape (inputs, 2 * boundaries).
    """
    input_count, origin_count = origins.shape
    unit_steps = np.eye(input_count, dtype=np.uint64)
    # Each ray has a start and a direction, both with shape (inputs, rays).
    directions = np.hstack([unit_steps, -unit_steps]).repeat(origin_count, axis=1)
    starts = np.tile(origins, 2 * input_count)

    def get_points(distances: _Words) -> _Words:
        """Map distances of shape (rays, count) to inputs of shape (inputs, rays * count)."""
        points = starts[:, :, None] + directions[:, :, None] * distances
        return points.reshape(input_count, -1) & np.uint64(make_mask(width))

    def bracket_boundaries(distances: _Words) -> _Words:
        """Return the consecutive `distances` between which the class first changes, with shape (rays, 2).

        Where it never changes, the bracket is (0, 0).
        """
        labels = classify_inputs(get_points(distances)).reshape(distances.shape)
        is_outside = labels != labels[:, :1]
        column_indices = is_outside.argmax(axis=1)[:, None] + [-1, 0]
        return np.take_along_axis(distances, column_indices * is_outside.any(axis=1, keepdims=True), axis=1)

    growing_distances = [0, *(1 << exponent for exponent in range(0, width, _BRANCHING_BITS)), make_mask(width)]
    brackets = bracket_boundaries(np.tile(np.array(growing_distances, np.uint64), (starts.shape[1], 1)))
    while (np.diff(brackets) > 1).any():
        brackets = bracket_boundaries(_split_intervals(brackets))
    has_boundary = brackets[:, 1] > 0
    return get_points(brackets)[:, has_boundary.repeat(2)]


def _split_intervals(intervals: _Words) -> _Words:
    """Return evenly spaced points in each of `intervals`, of shape (intervals, 2), including both ends."""
    lengths = np.diff(intervals)
    step_lengths = np.maximum(lengths >> _BRANCHING_BITS, 1)
    offsets = np.minimum(step_lengths * np.arange(1 << _BRANCHING_BITS, dtype=np.uint64), lengths)
    return np.hstack([intervals[:, :1] + offsets, intervals[:, 1:]])
