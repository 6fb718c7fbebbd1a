"""Boundary conditions, as ghost cells around a frame. The automaton itself never sees an edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The arguments of `np.pad` that continue a field beyond its edge.
_PADDING: dict[str, dict[str, Any]] = {
    "insulated": {"mode": "symmetric"},  # no flux through the outer face of the last cell
    "mirrored": {"mode": "reflect"},  # no flux through its centre
    "fixed": {"mode": "reflect", "reflect_type": "odd"},  # the last cell keeps its value
    "zero": {"mode": "reflect", "reflect_type": "odd"},  # the first ghost cell is 0
    "open": {"mode": "edge"},  # a window of a larger field, whose surroundings are unknown
}
BOUNDARIES = ("periodic", *_PADDING)


def extract_window(array: NDArray[Any], axis: int, start: int, stop: int, boundary: str) -> NDArray[Any]:
    """Return the indices [start, stop) along `axis`. They may extend beyond both ends, which makes the result float."""
    size = array.shape[axis]
    leading_axes = (slice(None),) * (axis % array.ndim)
    window = array[*leading_axes, max(start, 0) : stop]
    if start >= 0 and stop <= size:
        return window
    if boundary == "periodic":
        return array[*leading_axes, np.arange(start, stop) % size]
    widths = np.zeros((array.ndim, 2), int)
    widths[axis] = max(-start, 0), max(stop - size, 0)
    window = window.astype(np.float64)
    if boundary == "zero":
        window = np.pad(window, widths.clip(max=1))
        widths -= widths.clip(max=1)
    return np.asarray(np.pad(window, widths, **_PADDING[boundary]))


def extract_patch(
    frames: NDArray[Any], corner: tuple[int, int], shape: tuple[int, int], halo: int, boundaries: tuple[str, str]
) -> NDArray[np.float64]:
    """Return a rectangle of frames (..., height, width, channels) with `halo` more cells on every side."""
    for axis, start, length, boundary in zip((-3, -2), corner, shape, boundaries, strict=True):
        frames = extract_window(frames, axis, start - halo, start + length + halo, boundary)
    return frames.astype(np.float64)
