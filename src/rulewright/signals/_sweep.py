"""Measuring the speed of a front as a function of radius and delay."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulewright.io.files import PathLike, reserve_output_paths, write_csv
from rulewright.io.plots import plot_curves
from rulewright.progress import track_progress
from rulewright.signals._equations import ACTIVE_THRESHOLD, Medium, Rule, reference_rule
from rulewright.signals.engine import Field

_TRAVEL_DISTANCE_RADII = 40
_MARGIN_RADII = 10  # Keeps the front away from its mirror image, which travels the other way round the torus.
_MAX_SAMPLE_COUNT = 150  # A slow front is timed over the distance that it has covered by then.


def front_speed(medium: Medium, rule: Rule = reference_rule) -> float:
    """Measure the speed of a straight front that advances from a region at +1 into a region at 0.

    Args:
        medium: The radius, delay and schedule.
        rule: A function from arrays of states and neighbour means to the update.

    Returns:
        The speed in cells per tick, or NaN if there is no front because no cell or every cell becomes active.
    """
    field = Field(_create_stripe(medium.radius), medium, rule)
    ticks: list[int] = []
    positions: list[float] = []
    for _ in range(_MAX_SAMPLE_COUNT):
        field.advance(2 + medium.max_lag // 2)
        position = _locate_front(field.values[0])
        if position is None:
            return math.nan
        ticks.append(field.tick)
        positions.append(position)
        if position >= _TRAVEL_DISTANCE_RADII * medium.radius:
            break
    if len(ticks) < 2:
        return math.nan

    # The first half of the samples is a transient.
    first_index = min(len(ticks) // 2, len(ticks) - 2)
    slope, _ = np.polyfit(ticks[first_index:], positions[first_index:], deg=1)
    return float(slope)


def sweep(
    radii: Sequence[int] = range(1, 7),
    delays: Sequence[int] = range(5),
    rule: Rule = reference_rule,
    out: PathLike | None = None,
    force: bool = False,
) -> list[dict[str, float]]:
    """Measure `front_speed` for every combination of radius and delay.

    Args:
        radii: The radii, in cells.
        delays: The delays, in ticks per cell.
        rule: A function from arrays of states and neighbour means to the update.
        out: A .csv path, beside which a .png plot is written, or a directory for both. If None, nothing is written.
        force: Whether to overwrite existing files.

    Returns:
        A row per combination, with the keys "radius", "delay" and "speed" (cells per tick).
    """
    media = [Medium(radius, delay) for radius in radii for delay in delays]
    output_paths = () if out is None else get_sweep_paths(out)
    with reserve_output_paths(*output_paths, force=force):
        rows = [
            {"radius": medium.radius, "delay": medium.delay, "speed": front_speed(medium, rule)}
            for medium in track_progress(media, "sweep")
        ]
        if output_paths:
            csv_path, plot_path = output_paths
            write_csv(csv_path, rows)
            _plot_speeds(plot_path, rows, radii, delays)
    return rows


def get_sweep_paths(out: PathLike) -> tuple[Path, Path]:
    """Return the paths of the CSV file and the plot that `sweep` writes for its argument `out`."""
    path = Path(out)
    csv_path = path if path.suffix.lower() == ".csv" else path / "sweep.csv"
    return csv_path, csv_path.with_suffix(".png")


def _create_stripe(radius: int) -> NDArray[np.bool_]:
    """Create a field with a vertical stripe at its centre. All rows are equal, so the minimum height suffices."""
    half_width = (_TRAVEL_DISTANCE_RADII + _MARGIN_RADII) * radius
    row = np.abs(np.arange(-half_width, half_width)) <= 2 * radius
    return np.tile(row, (2 * radius + 1, 1))


def _locate_front(row: NDArray[np.float32]) -> float | None:
    """Return the distance from the centre of `row` to its last crossing of the threshold, or None if there is none."""
    profile = row[len(row) // 2 :]
    active_indices = np.flatnonzero(profile >= ACTIVE_THRESHOLD)
    if not len(active_indices) or active_indices[-1] == len(profile) - 1:
        return None
    index = active_indices[-1]
    fraction = (profile[index] - ACTIVE_THRESHOLD) / (profile[index] - profile[index + 1])  # Linear interpolation.
    return float(index + fraction)


def _plot_speeds(path: Path, rows: list[dict[str, float]], radii: Sequence[int], delays: Sequence[int]) -> None:
    curves = {}
    for radius in radii:
        speeds = [row["speed"] for row in rows if row["radius"] == radius]
        curves[f"radius {radius}"] = (delays, speeds)
    plot_curves(path, {"front speed (cells per tick)": curves}, "delay")
