"""Scoring `signals fit` on fields from independent simulators: its accuracy, its speed, and PySINDy beside it."""

import json
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rulewright import signals
from rulewright.experiments._memory import read_peak_megabytes
from rulewright.experiments.runners.field_simulators import BOUNDARIES, FAMILIES, Simulation, simulate_setting
from rulewright.io.files import write_npy
from rulewright.native import get_cpu_count
from rulewright.progress import track_progress
lazy from rulewright.experiments.baselines import sindy

Row = dict[str, Any]

_FRAME_COUNT = 60
_MAX_DELAY = 5
_NOISE_FRACTIONS = (0.0, 0.01)
_SINDY_FAMILIES = ("five-point", "advection", "reaction-diffusion")


def score_settings(_output_directory: Path, setting_count: int, side: int, seed: int) -> dict[str, Any]:
    """Fit 60 frames of each of `setting_count` random settings, of which every second one has noise."""
    with ProcessPoolExecutor(get_cpu_count()) as executor:
        futures = [executor.submit(_score_setting, index, side, seed) for index in range(setting_count)]
        rows = [future.result() for future in track_progress(futures, "fits")]
    groups = {"all": rows} | {
        f"noise {noise}": [row for row in rows if row["noise"] == noise] for noise in _NOISE_FRACTIONS
    }
    groups |= {family: [row for row in rows if row["family"] == family] for family in FAMILIES}
    return {"summary": [{"settings": name, **_summarize_scores(group)} for name, group in groups.items()], "rows": rows}


def compare_with_sindy(_output_directory: Path, trial_count: int, side: int, seed: int) -> dict[str, Any]:
    """Compare forecast errors and processor times on periodic fields without delay, as geometric means."""
    rows = []
    summary: list[Row] = []
    for family, noise in track_progress(list(product(_SINDY_FAMILIES, _NOISE_FRACTIONS)), "comparisons"):
        rngs = [np.random.default_rng([seed, len(summary), index]) for index in range(trial_count)]
        simulate = partial(simulate_setting, boundary="periodic", delay=0, side=side, frame_count=_FRAME_COUNT)
        trials = [_compare_forecasts(simulate(rng, family, noise)) for rng in rngs]
        keys = ("error", "PySINDy error", "seconds", "PySINDy seconds")
        summary.append(
            {"family": family, "noise": noise} | {key: geometric_mean(row[key] for row in trials) for key in keys}
        )
        rows += trials
    return {"summary": summary, "rows": rows}


def benchmark_fits(
    _output_directory: Path, side: int, large_side: int, large_frame_count: int, seed: int
) -> dict[str, Any]:
    """Time the command on 60 noisy frames of each family, and then on one large recording."""
    rows = []
    with TemporaryDirectory() as directory:
        path = Path(directory, "frames.npy")
        for index, family in enumerate(track_progress(list(FAMILIES), "commands")):
            rng = np.random.default_rng([seed, index])
            simulation = simulate_setting(
                rng, family, 0.01, boundary="periodic", delay=1, side=side, frame_count=_FRAME_COUNT
            )
            np.save(path, simulation.frames)
            rows.append({"input": f"{family}, {_FRAME_COUNT} × {side}²", **_time_command(path)})
        _write_large_recording(path, large_side, large_frame_count, np.random.default_rng(seed))
        rows.append({"input": f"wave, {large_frame_count:,} × {large_side}²", **_time_command(path)})
    return {"summary": rows}


def _score_setting(index: int, side: int, seed: int) -> Row:
    rng = np.random.default_rng([seed, index])
    simulation = simulate_setting(
        rng,
        family=list(FAMILIES)[index // 2 % len(FAMILIES)],
        noise_fraction=_NOISE_FRACTIONS[index % 2],
        boundary=BOUNDARIES[rng.integers(len(BOUNDARIES))],
        delay=int(rng.choice([0, rng.integers(1, _MAX_DELAY + 1)])),
        side=side,
        frame_count=_FRAME_COUNT,
    )
    row = simulation.description
    start_time = time.process_time()
    fit = signals.fit(simulation.frames)
    return row | {
        "status": fit.status,
        "is_correct": fit.structures == [(row["radius"], delay) for delay in row["delays"]],
        "fitted": fit.structures,
        "fitted_boundary": fit.boundary,
        "seconds": time.process_time() - start_time,
    }


def _summarize_scores(rows: list[Row]) -> Row:
    statuses = Counter(row["status"] for row in rows)
    accepted_rows = [row for row in rows if row["status"] == "accepted"]
    named_rows = [row for row in accepted_rows if row["fitted_boundary"] != "undetermined"]
    return {
        "count": len(rows),
        "accepted, correct": sum(row["is_correct"] for row in accepted_rows),
        "accepted, incorrect": sum(not row["is_correct"] for row in accepted_rows),
        "undetermined": statuses["undetermined"],
        "rejected": statuses["rejected"],
        "best fit correct": sum(row["is_correct"] for row in rows),
        "boundary named": len(named_rows),
        "boundary incorrect": sum(row["fitted_boundary"] != row["boundary"] for row in named_rows),
        "median seconds": median(row["seconds"] for row in rows),
    }


def _compare_forecasts(simulation: Simulation) -> Row:
    """Measure both forecasts against the noise-free frames, in the simulator's own units."""
    start_time = time.process_time()
    fit = signals.fit(simulation.frames)
    seconds = time.process_time() - start_time

    frames, exact_frames, forecast = (
        (values - simulation.offset) / simulation.scale
        for values in (
            simulation.frames[..., 0].astype(float),
            simulation.exact_frames[..., 0],
            fit.forecast.predicted[:, 0],
        )
    )
    expected = exact_frames[-len(forecast) :]
    outcome = sindy.find_best_forecast(frames[: -len(forecast)], expected)
    return simulation.description | {
        "status": fit.status,
        "error": float(np.sqrt(np.square(forecast - expected).mean())),
        "seconds": seconds,
        "PySINDy error": outcome.error,
        "PySINDy seconds": outcome.seconds,
        "PySINDy settings": outcome.settings,
    }


def _write_large_recording(path: Path, side: int, frame_count: int, rng: np.random.Generator) -> None:
    """Stream a wave on a torus with noise of 1%, so that this process stays smaller than the command."""
    initial_state = ndimage.gaussian_filter(rng.standard_normal((side, side), np.float32), 3, mode="wrap")
    noise_sigma = 0.01 * np.abs(initial_state).max()

    def generate_frames() -> Iterator[NDArray[np.float32]]:
        current = initial_state
        velocity = np.zeros_like(current)
        for _ in range(frame_count):
            yield current + noise_sigma * rng.standard_normal(current.shape, np.float32)
            velocity += 0.2 * ndimage.laplace(current, mode="wrap")
            current = current + velocity

    write_npy(path, (frame_count, side, side), np.float32, generate_frames())


def _time_command(path: Path) -> Row:
    start_time = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-m", "rulewright", "signals", "fit", path, "--json"], capture_output=True
    )
    return {
        "seconds": time.perf_counter() - start_time,
        "peak MB so far": read_peak_megabytes(resource.RUSAGE_CHILDREN),
        "status": json.loads(process.stdout)["status"],
    }
