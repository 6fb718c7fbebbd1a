"""Inferring the boundary conditions, by applying a rule that was fitted to the interior to the outermost cells."""

from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.signals._edges import EDGE_CONDITIONS, SIDE_NAMES, Edge, Edges, pad_axis, view_side
from rulewright.signals._stencil_rule import StencilRule
from rulewright.signals._stencils import FloatArray
from rulewright.signals.inference._recording import Recording
from rulewright.signals.inference._residuals import compute_block_chi_squares

_CONDITIONS = ("periodic", "insulated", "fixed")
_MAX_SIDE_LENGTH = 512
_GAUSS_NEWTON_STEPS = 2
_DIFFERENCE_STEP = 1e-3

# The expected chi-square is itself estimated from one sample of noise, so the thresholds are wide.
_MAX_CHI_SQUARE_PER_BLOCK = 2.5
_DECISIVE_CHI_SQUARE = 25.0
_DECISIVE_RATIO = 1.5
_NEAR_MISS_RATIO = 0.05  # A wall that is this much better than extrapolation is not a window, even if it is inexact.


class Boundary(NamedTuple):
    """The inferred boundary.

    Attributes:
        name: "periodic", "insulated", "fixed", "mixed", "window" or "undetermined".
        edges: The most probable condition at each side, also if `name` is "undetermined".
    """

    name: str
    edges: Edges


class _SideEvidence(NamedTuple):
    """The edge and its chi-square for each mode at one side. "open" is scored by extrapolating the field."""

    edges: dict[str, Edge]
    chi_squares: dict[str, float]
    block_count: int

    @property
    def conditions(self) -> set[str]:
        """The conditions that the frames do not rule out."""
        lowest = min(self.chi_squares.values())
        limit = min(_MAX_CHI_SQUARE_PER_BLOCK * self.block_count, _DECISIVE_RATIO * lowest) + _DECISIVE_CHI_SQUARE
        return {EDGE_CONDITIONS[mode] for mode, chi_square in self.chi_squares.items() if chi_square <= limit}

    def select_edge(self, conditions: set[str]) -> Edge:
        """Return the best edge that implements one of `conditions`, or an open edge if there are none."""
        modes = [mode for mode in self.edges if EDGE_CONDITIONS[mode] in conditions]
        return self.edges[min(modes, key=self.chi_squares.__getitem__, default="open")]


def infer_boundary(recording: Recording, rule: StencilRule) -> Boundary:
    """Test each condition at each side, and name the boundary only if the frames rule out the other names."""
    sides = [side for axis in (-2, -1) for side in _AxisTest(recording, rule, axis).evaluate_modes()]
    shared_conditions = set.intersection(*(side.conditions for side in sides))
    for condition in _CONDITIONS:
        if condition in shared_conditions:
            edges = tuple(side.select_edge({condition}) for side in sides)
            if all(edge.mode == "held" for edge in edges):  # Extrapolation also predicts cells that never change.
                shared_conditions.discard("window")
            return Boundary(condition if len(shared_conditions) == 1 else "undetermined", edges)

    unexplained_sides = [side for side in sides if side.conditions <= {"window"}]
    if unexplained_sides:
        is_window = not all(map(_is_near_miss, unexplained_sides))
        return Boundary("window" if is_window else "undetermined", (Edge("open"),) * len(SIDE_NAMES))

    return _combine_sides(sides)


def _combine_sides(sides: list[_SideEvidence]) -> Boundary:
    """Choose a condition for each side, when every side has one but none suits them all."""
    edges = []
    for index, side in enumerate(sides):
        can_wrap = "periodic" in side.conditions & sides[index ^ 1].conditions
        edges.append(side.select_edge({"periodic"} if can_wrap else side.conditions - {"periodic", "window"}))
    walls = {frozenset(side.conditions) for side in sides if "window" not in side.conditions}
    is_mixed = len(walls) > 1 and not frozenset.intersection(*walls)
    return Boundary("mixed" if is_mixed else "undetermined", tuple(edges))


def _is_near_miss(side: _SideEvidence) -> bool:
    return min(side.chi_squares.values()) < _NEAR_MISS_RATIO * side.chi_squares["open"]


@final
class _AxisTest:
    """The residuals of the outermost cells at both ends of `axis`, without the corners."""

    def __init__(self, recording: Recording, rule: StencilRule, axis: int) -> None:
        self._recording = recording
        self._rule = rule
        self._axis = axis
        self._sides = (0, 1) if axis == -2 else (2, 3)
        depth = rule.margin + 1
        along = slice(_MAX_SIDE_LENGTH)
        regions = [(end, along) if axis == -2 else (along, end) for end in (slice(depth), slice(-depth, None))]
        strips = [recording.read_normalized(recording.training_ticks, *region) for region in regions]
        self._frames = np.concatenate(strips, axis)
        self._changes = np.diff(self._get_cells(self._frames, depth=0), axis=0)
        self._is_valid = self._get_cells(recording.mask_saturation(self._frames), depth=0)[1:]

    def evaluate_modes(self) -> list[_SideEvidence]:
        """Return the evidence at each of the two sides."""
        edges = {mode: self._create_edges(mode) for mode in EDGE_CONDITIONS}
        blocks = {mode: self._score_edges(pair) for mode, pair in edges.items()}  # Each (2, block_count)
        return [
            _SideEvidence(
                edges={mode: pair[end] for mode, pair in edges.items()},
                chi_squares={mode: float(values[end].sum()) for mode, values in blocks.items()},
                block_count=blocks["open"][end].size,
            )
            for end in range(2)
        ]

    def _score_edges(self, edges: Edges) -> FloatArray:
        chi_squares = compute_block_chi_squares(
            self._recording,
            lambda frames: self._compute_residuals(frames, edges),
            self._frames,
            self._changes,
            self._is_valid,
            block_height=1,
        )
        return np.moveaxis(chi_squares, 2, 0).reshape(2, -1)

    def _create_edges(self, mode: str) -> Edges:
        means = self._get_cells(self._frames, depth=0).mean(axis=(0, 3)).T  # (2, channel_count)
        if mode == "constant":
            return _create_constant_edges(self._fit_constants(means))
        if mode == "held":
            return tuple(
                Edge(mode, tuple(row), width)
                for row, width in zip(means.tolist(), self._count_held_cells(), strict=True)
            )
        return (Edge(mode),) * 2

    def _fit_constants(self, values: FloatArray) -> FloatArray:
        """Refine the `values` (2, channel_count) beyond each side by Gauss-Newton."""

        def compute_errors(constants: FloatArray) -> FloatArray:
            residuals = self._compute_residuals(self._frames, _create_constant_edges(constants))
            scaled = residuals * self._is_valid[:, None] / self._recording.noise[:, None, None]
            return np.asarray(np.moveaxis(scaled, 2, 0).reshape(2, -1))

        for _ in range(_GAUSS_NEWTON_STEPS):
            errors = compute_errors(values)
            steps = _DIFFERENCE_STEP * np.eye(values.shape[1])
            jacobians = np.stack([compute_errors(values + step) - errors for step in steps], -1) / _DIFFERENCE_STEP
            updates = [np.linalg.lstsq(jacobians[end], errors[end], rcond=1e-6)[0] for end in range(2)]
            values = (values - updates).clip(-10, 10)
        return values

    def _count_held_cells(self) -> list[int]:
        """Return the number of rows or columns at each side whose variance over time is that of the noise."""
        variances = [
            self._get_cells(self._frames, depth).var(axis=0).mean(axis=-1) for depth in range(self._rule.margin)
        ]
        is_static = (np.array(variances) < 1.5 * self._recording.noise[:, None] ** 2).all(axis=1)  # (margin, 2)
        return [max(1, int(count)) for count in is_static.cumprod(axis=0).sum(axis=0)]

    def _compute_residuals(self, frames: FloatArray, edges: Edges) -> FloatArray:
        """Return the residuals (tick_count, channel_count, 2, length)."""
        margin = self._rule.margin
        cells = self._get_cells(frames, depth=0)
        match edges[0].mode:
            case "held":
                return np.diff(cells, axis=0)
            case "copied":
                return np.asarray((cells - self._get_cells(frames, depth=1))[1:])
            case "open":
                padding = [(margin, margin) if axis == self._axis else (0, 0) for axis in range(-frames.ndim, 0)]
                padded = np.pad(frames, padding, "reflect", reflect_type="odd")
            case _:
                padded = pad_axis(frames, self._axis, edges, margin)
        offsets = np.arange(2 * margin + 1)
        strips = np.stack([padded.take(indices, self._axis) for indices in (offsets, offsets - len(offsets))], axis=2)
        return self._rule.compute_residuals(strips).squeeze(self._axis)

    def _get_cells(self, frames: NDArray[Any], depth: int) -> NDArray[Any]:
        """Return the cells (frame_count − max_lag, ..., 2, length) that are `depth` from each side."""
        margin = self._rule.margin
        rows = [view_side(frames, side)[self._rule.max_lag :, ..., depth, margin:-margin] for side in self._sides]
        return np.stack(rows, axis=-2)


def _create_constant_edges(values: FloatArray) -> Edges:
    return tuple(Edge("constant", tuple(row)) for row in values.tolist())
