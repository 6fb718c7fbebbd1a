"""Boundary conditions: the values beyond each side of a field, and the cells along it that the rule does not update."""

from typing import Any, NamedTuple

import numpy as np

from rulewright.signals._stencils import FloatArray

SIDE_NAMES = ("top", "bottom", "left", "right")

# The boundary condition that each mode implements.
EDGE_CONDITIONS = {
    "wrap": "periodic",
    "edge": "insulated",  # This and the next two are the modes of `numpy.pad`.
    "symmetric": "insulated",
    "reflect": "insulated",
    "copied": "insulated",  # The outermost cells are set to their inner neighbours after each update.
    "constant": "fixed",  # The cells beyond the side have constant values.
    "held": "fixed",  # The outermost cells never change.
    "open": "window",  # The cells beyond the side are unknown, so the outermost ones stand in for them.
}
_PADDING_MODES = ("wrap", "symmetric", "reflect")


class Edge(NamedTuple):
    """The condition at one side.

    Attributes:
        mode: A key of `EDGE_CONDITIONS`.
        values: For "constant" and "held", the normalized value of each channel.
        width: For "held", the number of rows or columns that never change.
    """

    mode: str = "wrap"
    values: tuple[float, ...] = ()
    width: int = 1


Edges = tuple[Edge, ...]  # In the order of `SIDE_NAMES`.

PERIODIC_EDGES: Edges = (Edge(),) * len(SIDE_NAMES)


def pad_frames(frames: FloatArray, edges: Edges, margin: int) -> FloatArray:
    """Add `margin` cells to each side of `frames` (..., channel_count, height, width)."""
    return pad_axis(pad_axis(frames, -2, edges[:2], margin), -1, edges[2:], margin)


def pad_axis(frames: FloatArray, axis: int, edges: Edges, margin: int) -> FloatArray:
    """Add `margin` cells to both ends of `axis`, which is -2 or -1, according to its two `edges`."""
    length = frames.shape[axis]
    modes: list[Any] = [edge.mode if edge.mode in _PADDING_MODES else "edge" for edge in edges]
    leading, trailing = (np.pad(np.arange(length), margin, mode) for mode in modes)
    padded = frames.take(np.concatenate([leading[:margin], trailing[margin:]]), axis)
    for end, edge in enumerate(edges):
        if edge.mode == "constant":
            view_side(padded, 2 * (axis + 2) + end)[..., :margin, :] = np.reshape(edge.values, (-1, 1, 1))
    return padded


def constrain_edges(frames: FloatArray, previous_frames: FloatArray, edges: Edges) -> None:
    """Set the outermost cells of `frames` (..., height, width) in place, where `edges` override the rule."""
    for side, edge in enumerate(edges):
        cells = view_side(frames, side)
        if edge.mode == "copied":
            cells[..., 0, :] = cells[..., 1, :]
        elif edge.mode == "held":
            cells[..., : edge.width, :] = view_side(previous_frames, side)[..., : edge.width, :]


def view_side(frames: FloatArray, side: int) -> FloatArray:
    """Return a view (..., depth, length) of `frames`, whose first row is the side with the index `side`."""
    oriented = frames if side < 2 else frames.swapaxes(-1, -2)
    return oriented[..., ::-1, :] if side % 2 else oriented
