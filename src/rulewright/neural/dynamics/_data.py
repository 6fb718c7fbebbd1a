"""A trajectory: its statistics, its split, and the patches that training samples. It may be memory-mapped."""

import hashlib
from typing import Any, NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright.errors import InputError, validate_integer
from rulewright.neural.dynamics._analysis import infer_boundaries, infer_history
from rulewright.neural.dynamics._boundaries import extract_patch
from rulewright.neural.dynamics._encoding import MAX_HISTORY, FieldFormat, compute_fields, validate_boundaries
from rulewright.neural.dynamics._forecaster import MIN_SIDE

FORECAST_HORIZON = 20  # frames

_MIN_FRAME_COUNT = 6
_MAX_CHANNELS = 32
_WITHHELD_FRACTION = 0.2
_OPEN_EDGE_WIDTH = 4  # cells that are left out of the loss, since they depend on unknown surroundings


class Patches(NamedTuple):
    """Normalised fields, with channels last."""

    inputs: Tensor  # (count, rows + 2 × halo, columns + 2 × halo, fields)
    targets: Tensor  # (count, frames, rows, columns, fields)


@final
class Trajectory:
    """Frames (time, height, width, channels). The last fifth, and at most 20, are withheld.

    Attributes:
        training_frames: A view of the frames that are not withheld.
        digest: Identifies the frames in a run's settings.
        change_size: The RMS change of the normalised fields from one training frame to the next.
    """

    def __init__(self, frames: NDArray[Any], history: int | None, boundaries: tuple[str, str] | None) -> None:
        _validate_shape(frames.shape)
        self.digest = _hash_finite_frames(frames)
        self.frames = frames
        withheld_count = min(FORECAST_HORIZON, round(_WITHHELD_FRACTION * len(frames)))
        self.training_frames = frames[:-withheld_count]
        if history is None:
            history = infer_history(self.training_frames)
        validate_integer("history", history, 1, MAX_HISTORY)
        boundaries = boundaries or infer_boundaries(self.training_frames, history)
        validate_boundaries(boundaries)
        self._history = history
        self.format, self._activities = self._compute_statistics(boundaries)
        self.change_size = float(np.sqrt(np.mean(np.square(self._activities))))
        if self.change_size == 0:
            raise InputError(f"frames must change over time, but the first {len(self.training_frames)} are equal")

    def get_fields(self, index: int) -> NDArray[np.float64]:
        """Return the fields (height, width, fields) of the `index`-th frame that has a full history."""
        return np.asarray(
            compute_fields(self.frames[index : index + self._history].astype(np.float64), self._history)[0]
        )

    def select_patches(self, count: int, side: int, halo: int, generator: torch.Generator) -> Patches:
        """Return one-frame patches that cover the trajectory, more densely at its start and where it changes fast."""
        cumulative_activity = np.cumsum(self._activities)
        quantiles = np.square(np.arange(count) / count)  # A new trajectory also begins with a transient.
        indices = np.searchsorted(cumulative_activity, quantiles * cumulative_activity[-1], side="right")
        return self._extract_patches(indices.tolist(), 1, side, halo, generator)

    def sample_patches(self, count: int, frame_count: int, side: int, halo: int, generator: torch.Generator) -> Patches:
        """Return random patches, each with the `frame_count` frames that follow it."""
        activities = self._activities[: len(self._activities) - frame_count + 1]
        probabilities = torch.from_numpy(activities + self.change_size / 2)
        indices = torch.multinomial(probabilities, count, replacement=True, generator=generator)
        return self._extract_patches(indices.tolist(), frame_count, side, halo, generator)

    def _extract_patches(
        self, indices: list[int], frame_count: int, side: int, halo: int, generator: torch.Generator
    ) -> Patches:
        patches = []
        for index in indices:
            clip = self.training_frames[index : index + self._history + frame_count]
            corner, shape = self._sample_rectangle(clip, side, generator)
            fields = compute_fields(extract_patch(clip, corner, shape, halo, self.format.boundaries), self._history)
            patches.append(self.format.normalise_fields(fields))
        stacked = torch.from_numpy(np.stack(patches))
        return Patches(stacked[:, 0], stacked[:, 1:, halo:-halo, halo:-halo])

    def _sample_rectangle(
        self, clip: NDArray[Any], side: int, generator: torch.Generator
    ) -> tuple[tuple[int, int], tuple[int, int]]:
        """Return the corner and shape of a rectangle around a cell that is sampled in proportion to its change."""
        sizes = np.array(clip.shape[1:3])
        candidates = (torch.rand(256, 2, generator=generator).numpy() * sizes).astype(int).clip(max=sizes - 1)
        values = clip[-2:, *candidates.T] / np.array(self.format.scales[: clip.shape[-1]])
        weights = np.abs(values[1] - values[0]).sum(-1) + self.change_size / 100
        centre = candidates[int(torch.multinomial(torch.from_numpy(weights), 1, generator=generator))]

        boundaries = np.array(self.format.boundaries)
        margins = np.where(boundaries == "open", np.minimum(_OPEN_EDGE_WIDTH, sizes // 4), 0)
        shape = np.minimum(side, sizes - 2 * margins)
        corner = centre - shape // 2
        corner = np.where(boundaries == "periodic", corner, corner.clip(margins, sizes - margins - shape))
        return tuple(corner.tolist()), tuple(shape.tolist())

    def _compute_statistics(self, boundaries: tuple[str, str]) -> tuple[FieldFormat, NDArray[np.float64]]:
        """Return the format, and the RMS normalised change after each training frame but the last."""
        rows = []
        previous_fields = self.get_fields(0)
        for index in range(len(self.training_frames) - self._history + 1):
            fields = self.get_fields(index)
            cells = fields.reshape(-1, fields.shape[-1])
            squared_change = np.square(fields - previous_fields).mean((0, 1))
            rows.append((cells.mean(0), cells.var(0), cells.min(0), cells.max(0), squared_change))
            previous_fields = fields
        means, variances, minima, maxima, squared_changes = np.array(rows).swapaxes(0, 1)
        is_constant = minima.min(0) == maxima.max(0)
        scales = np.where(is_constant, 1, np.sqrt(variances.mean(0) + means.var(0)))
        statistics = (means.mean(0), scales, minima.min(0), maxima.max(0))
        field_format = FieldFormat(self._history, boundaries, *(column.tolist() for column in statistics))
        return field_format, np.sqrt((squared_changes[1:] / np.square(scales)).mean(1))


def _validate_shape(shape: tuple[int, ...]) -> None:
    frame_count, height, width, channel_count = shape
    if frame_count < _MIN_FRAME_COUNT or min(height, width) < MIN_SIDE or channel_count > _MAX_CHANNELS:
        raise InputError(
            f"frames must have time >= {_MIN_FRAME_COUNT}, height and width >= {MIN_SIDE} and channels <= "
            f"{_MAX_CHANNELS}, got (time, height, width, channels) = {shape}"
        )


def _hash_finite_frames(frames: NDArray[Any]) -> str:
    digest = hashlib.sha256(str(frames.shape).encode())
    for index, frame in enumerate(frames):
        if not np.isfinite(frame).all():
            raise InputError(f"frames must be finite, got NaN or infinity in frame {index}")
        digest.update(np.ascontiguousarray(frame, np.float64))
    return digest.hexdigest()[:16]
