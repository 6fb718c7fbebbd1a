"""Inferring the radius, delay, rule and boundary of a field from its frames, and deciding whether to accept them."""

import math
import os
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from rulewright.errors import add_error_location
from rulewright.io.files import PathLike
from rulewright.io.frames import arrange_frames, read_stored_array
from rulewright.signals._equations import Medium
from rulewright.signals._formula import CHANNEL_NAMES
from rulewright.signals._stencil_rule import StencilRule
from rulewright.signals._stored_rule import serialize_stencil_rule
from rulewright.signals.inference._boundary import infer_boundary
from rulewright.signals.inference._families import Structure
from rulewright.signals.inference._forecast import Forecast, compute_validation_ratio, forecast_held_out
from rulewright.signals.inference._prior import is_overdamped
from rulewright.signals.inference._recording import MIN_FRAME_COUNT, MIN_SIDE, Recording
from rulewright.signals.inference._schedule import detect_schedule
from rulewright.signals.inference._search import Selection
from rulewright.signals.inference._selection import create_rule, search_structures
lazy from rulewright.signals.inference._plot import plot_fit

_MIN_EXPLAINED_VARIANCE = 0.5
_MAX_VALIDATION_RATIO = 3.0
_SAMPLE_SIDE = 96


@final
@dataclass(frozen=True)
class Fit:
    """The result of `fit`. Errors and noise are in the data's units, as root mean squares over the channels.

    Attributes:
        medium: The most probable radius, delay and schedule. With several channels, the largest of each.
        structures: The radius and delay of each channel's equation.
        rule: The fitted equations, with their units and edges.
        boundary: "periodic", "insulated", "fixed", "mixed" (by side), "window" (of a larger field) or "undetermined".
        failures: The checks that the rule fails, each as a clause.
        rivals: Other radii and delays, of any channel, that the frames do not rule out.
        untested: Media whose lag is too long to evaluate on these frames.
        schedule: "fixed" or "expanding" if the first frames distinguish the two, otherwise "unseen".
        time_axis: The axis of the input that was taken as time.
        noise: The standard deviation of the noise, estimated without the rule.
        residual_ratio: The residual relative to that expected from the noise, in the worst channel.
        explained: The explained fraction, from 0 to 1, of the temporal variance of the most variable cells.
        forecast: The forecast of the held-out frames.
    """

    medium: Medium
    structures: list[Structure]
    rule: StencilRule
    boundary: str
    failures: list[str]
    rivals: list[Medium]
    untested: list[Medium]
    schedule: str
    time_axis: int
    noise: float
    residual_ratio: float
    explained: float
    forecast: Forecast = field(repr=False)

    @property
    def is_acceptable(self) -> bool:
        """Whether the rule passes every check, and no other radius or delay fits about as well."""
        return not self.failures and not self.rivals

    @property
    def status(self) -> str:
        """One of "accepted", "undetermined" (there are `rivals`) and "rejected" (there are `failures`)."""
        if self.failures:
            return "rejected"
        return "undetermined" if self.rivals else "accepted"

    @property
    def forecast_frames(self) -> int:
        """The number of final frames that were held out."""
        return len(self.forecast.predicted)

    @property
    def forecast_error(self) -> float:
        """The error of the forecast of the held-out frames."""
        return math.sqrt(self.forecast.errors.mean())

    @property
    def unchanged_error(self) -> float:
        """The error of the persistence baseline, which repeats the last frame before the held-out ones."""
        return math.sqrt(self.forecast.persistence_errors.mean())

    def save(self, path: PathLike) -> None:
        """Write the rule and its medium to `path`, as a model file that `load` reads."""
        serialize_stencil_rule(self.rule, self.medium).save(path)

    def write_plot(self, path: PathLike) -> None:
        """Write a PNG file of the weights by distance and lag, beside the forecast and the recorded frame."""
        plot_fit(
            path, self.rule, self.forecast, f"radius {self.medium.radius}, delay {self.medium.delay}: {self.status}"
        )


def fit(frames: ArrayLike | PathLike, most_radius: int = 6, most_delay: int = 4, time_axis: int | None = None) -> Fit:
    """Infer the radius, delay, rule and boundary of a field from consecutive frames.

    Args:
        frames: An array of shape (time, height, width) or (time, height, width, channels), in any units, with at
            least 8 frames and at most 3 channels. Or the path of a .npy file, a TIFF stack, an animation or a
            directory of images. The frames may start in the middle of a run.
        most_radius: The largest radius to try at first, in cells. A best fit on a limit widens the search.
        most_delay: The largest delay to try at first, in ticks per cell.
        time_axis: The axis that is time. By default it is the first, unless the last looks like time and fits.

    Returns:
        The best rule and the evidence for it. Rely on it only if `is_acceptable`.
    """
    with threadpool_limits(1, "blas"):  # The matrices are so small that more threads are slower.
        if isinstance(frames, str | os.PathLike):
            with add_error_location(frames):
                return _fit_stored_array(read_stored_array(frames), most_radius, most_delay, time_axis)
        return _fit_stored_array(np.asarray(frames), most_radius, most_delay, time_axis)


def _fit_stored_array(array: NDArray[Any], max_radius: int, max_delay: int, time_axis: int | None) -> Fit:
    largest_medium = Medium(max_radius, max_delay)  # Validates both limits.
    limits = Structure(largest_medium.radius, largest_medium.delay)
    frames = arrange_frames(array, time_axis or 0)
    if time_axis is None and _is_time_last(array):
        result = _fit_frames(arrange_frames(array, -1), limits, array.ndim - 1)
        if not result.failures:
            return result
    return _fit_frames(frames, limits, (time_axis or 0) % array.ndim)


def _is_time_last(array: NDArray[Any]) -> bool:
    """Whether the first two axes are more alike than the last two, as the axes of space are."""
    if array.ndim != 3 or array.shape[-1] < MIN_FRAME_COUNT or min(array.shape) < MIN_SIDE:
        return False
    sample = array[
        tuple(slice(max(0, (length - _SAMPLE_SIDE) // 2), (length + _SAMPLE_SIDE) // 2) for length in array.shape)
    ].astype(np.float64)
    if not np.isfinite(sample).all():
        return False
    first, second, last = np.log([np.square(np.diff(sample, axis=axis)).mean() + 1e-300 for axis in range(3)])
    factor = 1 if array.shape[0] == array.shape[1] != array.shape[2] else 4
    is_alike = factor * abs(first - second) < abs(last - second)
    return bool(is_alike and np.ptp(sample, axis=-1).any())


def _fit_frames(frames: NDArray[Any], limits: Structure, time_axis: int) -> Fit:
    recording = Recording(frames)
    selections, tested, untested = search_structures(recording, limits)
    structures = [selection.structure for selection in selections]
    medium = Medium(max(1, *(radius for radius, _ in structures)), max(delay for _, delay in structures))
    rule = create_rule(recording, selections)
    boundary = infer_boundary(recording, rule)
    rule = replace(rule, edges=boundary.edges)
    schedule = detect_schedule(recording, rule, medium)
    forecast = forecast_held_out(recording, rule)

    estimates = [selection.estimate for selection in selections]
    explained = _compute_explained_variance(recording, selections)
    failures = _list_residual_failures(recording, rule, selections, explained) + _list_forecast_failures(forecast)
    alternatives = [structure for selection in selections for structure in selection.alternatives]
    # In noisy frames, a little inertia can stand in for a longer delay, and also absorbs the error of inexact terms.
    alternatives += [
        structure._replace(delay=structure.delay + 1)
        for channel, (structure, estimate) in enumerate(zip(structures, estimates, strict=True))
        if is_overdamped(estimate.equation, channel) and not estimate.is_exact
    ]
    if not any(structure.radius for structure in structures):
        alternatives = tested[1:]  # The first is `medium`.
    scales = [channel.scale for channel in recording.channels]
    return Fit(
        medium=replace(medium, expanding=schedule == "expanding"),
        structures=structures,
        rule=rule,
        boundary="undetermined" if failures else boundary.name,
        failures=failures,
        rivals=list(dict.fromkeys(Medium(max(1, radius), delay) for radius, delay in alternatives)),
        untested=[Medium(*structure) for structure in untested],
        schedule=schedule,
        time_axis=time_axis,
        noise=math.sqrt(((recording.noise**2 - recording.noise_model.dither_sigmas**2) * np.square(scales)).mean()),
        residual_ratio=math.sqrt(max(estimate.noise_ratio for estimate in estimates)),
        explained=explained,
        forecast=forecast,
    )


def _compute_explained_variance(recording: Recording, selections: list[Selection]) -> float:
    """Return the highest of any channel. Cells are chosen on even frames and measured on odd ones, to avoid bias."""
    fractions = [0.0]
    for channel, selection in enumerate(selections):
        even_variances, odd_variances = (
            recording.training_frames[start::2, channel].var(axis=0, ddof=1) for start in (0, 1)
        )
        variance = odd_variances[even_variances >= np.quantile(even_variances, 0.9)].mean()
        fractions.append(
            1 - max(1, selection.estimate.noise_ratio) * recording.noise[channel] ** 2 / variance if variance else 0
        )
    return float(max(fractions))


def _list_residual_failures(
    recording: Recording, rule: StencilRule, selections: list[Selection], explained: float
) -> list[str]:
    failures = [
        f"the residual of {name} is {math.sqrt(selection.estimate.noise_ratio):.3g} times that expected from the noise"
        for name, selection in zip(CHANNEL_NAMES, selections, strict=False)
        if not selection.is_adequate
    ]
    if not failures and (ratio := compute_validation_ratio(recording, rule)) > _MAX_VALIDATION_RATIO:
        failures.append(
            f"on frames or cells that were not fitted, the residual is {math.sqrt(ratio):.3g} times its tolerance"
        )
    if not any(selection.structure.radius for selection in selections):
        failures.append("no dependence of a cell on its neighbours is significant")
    elif explained < _MIN_EXPLAINED_VARIANCE:
        failures.append(f"the rule explains only {explained:.0%} of the variance over time")
    return failures


def _list_forecast_failures(forecast: Forecast) -> list[str]:
    errors = np.sqrt(forecast.errors.mean(axis=0))
    persistence_errors = np.sqrt(forecast.persistence_errors.mean(axis=0))
    return [
        f"the forecast of {name} does not beat persistence: its error is {error:.2g}, against {persistence_error:.2g}"
        for name, error, persistence_error in zip(CHANNEL_NAMES, errors, persistence_errors, strict=False)
        if error >= persistence_error and (error > 0 or not persistence_errors.any())
    ]
