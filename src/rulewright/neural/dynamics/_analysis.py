"""Inferring the history and the boundaries of frames, from a regression of each cell's change on its neighbours."""

from itertools import combinations_with_replacement
from typing import Any, final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulewright.neural.dynamics._boundaries import BOUNDARIES, extract_window

_SAMPLED_FRAME_COUNT = 12
_MAX_WINDOW_SIDE = 48
_MAX_DETAILED_CHANNELS = 4  # More channels get a 3×3 neighbourhood and no polynomial terms.
_RIDGE = 1e-7

# A second frame is used if one leaves this fraction of the change unexplained, and two reduce that by the factor.
_MIN_UNEXPLAINED_FRACTION = 0.3
_HISTORY_GAIN = 0.7
# Among boundaries within this factor, plus this fraction of the change, the first of `BOUNDARIES` is chosen.
_BOUNDARY_TIE_FACTOR = 1.05
_BOUNDARY_TIE_FRACTION = 1e-4
_MAX_FIXED_EDGE_CHANGE = 0.05
# If the best error at an edge exceeds this multiple of the interior's, and this fraction of the change, none fits.
_OPEN_ERROR_FACTOR = 4
_OPEN_ERROR_FRACTION = 0.05


def infer_history(frames: NDArray[Any]) -> int:
    """Return 2 if the change of `frames` (time, height, width, channels) depends on the previous change, else 1."""
    first_error = _Regression(frames, history=1).interior_error
    if first_error < _MIN_UNEXPLAINED_FRACTION:
        return 1
    return 2 if _Regression(frames, history=2).interior_error < _HISTORY_GAIN * first_error else 1


def infer_boundaries(frames: NDArray[Any], history: int) -> tuple[str, str]:
    """Return the boundaries of the row and column axes under which edge cells follow the interior's rule."""
    return _infer_row_boundary(frames, history), _infer_row_boundary(frames.swapaxes(1, 2), history)


def _infer_row_boundary(frames: NDArray[Any], history: int) -> str:
    regression = _Regression(frames, history)
    errors = {boundary: regression.compute_edge_error(boundary) for boundary in BOUNDARIES if boundary != "open"}
    # Odd reflection extrapolates any smooth field well, but is stable only if the edge really keeps its values.
    has_constant_edges = regression.compute_edge_change() < _MAX_FIXED_EDGE_CHANGE
    if not has_constant_edges:
        del errors["fixed"]
    best_error = min(errors.values())
    if best_error > max(_OPEN_ERROR_FACTOR * regression.interior_error, _OPEN_ERROR_FRACTION):
        return "fixed" if has_constant_edges else "open"
    tolerance = _BOUNDARY_TIE_FACTOR * best_error + _BOUNDARY_TIE_FRACTION
    return next(boundary for boundary, error in errors.items() if error <= tolerance)


@final
class _Regression:
    """A least-squares fit on the centre of some frames. Errors are RMS, as fractions of the RMS change."""

    def __init__(self, frames: NDArray[Any], history: int) -> None:
        frame_count, height, width, channel_count = frames.shape
        self._is_detailed = channel_count <= _MAX_DETAILED_CHANNELS
        self._radius = 2 if self._is_detailed else 1
        starts = np.unique(np.linspace(0, frame_count - history - 1, _SAMPLED_FRAME_COUNT).astype(int))
        self._clips = [frames[start : start + history + 1] for start in starts]
        # The window is centred on the largest change, in case most of a large frame is still.
        middle_clip = self._clips[len(self._clips) // 2].astype(np.float64)
        change = np.abs(middle_clip[-1] - middle_clip[-2]).sum(-1)
        rows = _centre_window(int(change.sum(1).argmax()), height)
        columns = _centre_window(int(change.sum(0).argmax()), width)
        windows = np.stack([clip[:, rows, columns] for clip in self._clips]).astype(np.float64)
        self._means = windows.mean((0, 1, 2, 3))
        deviations = windows.std((0, 1, 2, 3))
        self._scales = np.where(deviations > 0, deviations, np.inf)

        features, changes = self._build_samples(windows)
        gram_matrix = features.T @ features + _RIDGE * len(features) * np.eye(features.shape[1])
        self._coefficients = np.linalg.solve(gram_matrix, features.T @ changes)
        self._change_size = max(_compute_rms(changes), float(np.finfo(np.float32).tiny))
        self.interior_error = self._compute_error(features, changes)

    def compute_edge_error(self, boundary: str) -> float:
        """Return the error in the first and last rows, if the frames continue according to `boundary`."""
        radius = self._radius
        height = self._clips[0].shape[1]
        windows = [
            extract_window(clip, 1, row - radius, row + radius + 1, boundary)
            for clip in self._clips
            for row in (0, height - 1)
        ]
        return self._compute_error(*self._build_samples(np.stack(windows).astype(np.float64)))

    def compute_edge_change(self) -> float:
        """Return the RMS change in the first and last rows."""
        edges = np.stack([clip[-2:, [0, -1]] for clip in self._clips]) / self._scales
        return _compute_rms(np.diff(edges, axis=1)) / self._change_size

    def _compute_error(self, features: NDArray[np.float64], changes: NDArray[np.float64]) -> float:
        return _compute_rms(features @ self._coefficients - changes) / self._change_size

    def _build_samples(self, clips: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Map clips (count, history + 1, height, width, channels) to features and changes, with a row per cell."""
        radius = self._radius
        clips = (clips - self._means) / self._scales
        centres = clips[:, :, radius:-radius, radius:-radius]
        current = centres[:, -2].reshape(-1, clips.shape[-1])
        neighbourhoods = sliding_window_view(clips[:, :-1], (2 * radius + 1,) * 2, axis=(2, 3))
        columns = [np.moveaxis(neighbourhoods, 1, -1).reshape(len(current), -1), np.ones((len(current), 1))]
        for degree in (2, 3) if self._is_detailed else ():
            for channels in combinations_with_replacement(range(current.shape[1]), degree):
                columns.append(current[:, channels].prod(1, keepdims=True))
        return np.hstack(columns), centres[:, -1].reshape(current.shape) - current


def _centre_window(centre: int, size: int) -> slice:
    start = max(0, min(centre - _MAX_WINDOW_SIDE // 2, size - _MAX_WINDOW_SIDE))
    return slice(start, start + _MAX_WINDOW_SIDE)


def _compute_rms(values: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
