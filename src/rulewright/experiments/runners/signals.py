"""Experiments on delayed fields: training the students, inferring the medium, and the kernel's speed."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright import signals
from rulewright.errors import InputError
from rulewright.native import get_cpu_count
from rulewright.progress import track_progress
lazy from rulewright.experiments.baselines import signals as baselines

Row = dict[str, Any]

_MODEL_NAMES = {
    "published": "signals-student",
    "through-time": "signals-through-time",
    "compensating": "signals-compensating",
}
_FIT_FRAME_COUNT = 60
_MAX_SKIPPED_TICKS = 20
_TIMING_REPEATS = 3
_MATRIX_BASELINE_SIZE_LIMIT = 200
_BASELINE_TOLERANCE = 1e-2


def train_students(output_directory: Path, seed_count: int, published_seed_count: int) -> dict[str, Any]:
    """Train students by each method, and save those of seed 0. The default method has `published_seed_count` seeds."""
    rows = []
    for method, model_name in _MODEL_NAMES.items():
        for seed in track_progress(range(published_seed_count if method == "published" else seed_count), method):
            result = signals.learn(method, seed=seed)
            error_ratio = result.rollout_error / result.baseline_error if result.baseline_error else None
            rows.append(
                {
                    "method": method,
                    "seed": seed,
                    "held_out_error": result.held_out_error,
                    "rollout_error": result.rollout_error,
                    "baseline_error": result.baseline_error,
                    "share_of_baseline": error_ratio,
                }
            )
            if seed == 0:
                result.run.model.save(output_directory / f"{model_name}.safetensors")
    return {"summary": rows}


def fit_random_settings(_output_directory: Path, trial_count: int, noise_sigma: float, seed: int) -> dict[str, Any]:
    """Fit 60 noisy frames of each of `trial_count` random combinations of medium, rule and initial state."""
    with ProcessPoolExecutor(get_cpu_count()) as executor:
        futures = [executor.submit(_run_fit_trial, index, noise_sigma, seed) for index in range(trial_count)]
        rows = [future.result() for future in track_progress(futures, "fits")]
    return {"summary": _summarize_fit_trials(rows), "rows": rows}


def benchmark_ticks(_output_directory: Path, cases: list[dict[str, int]]) -> dict[str, Any]:
    """Time the kernel and the baselines at delay 1, in microseconds per tick, for each case's size and radius."""
    rows = []
    for case in track_progress(cases, "fields"):
        kernel_seconds, baseline_seconds = _benchmark_case(case["size"], case["radius"], case["ticks"])
        row: Row = {"case": f"{case['size']}², R = {case['radius']}", "ours": 1e6 * kernel_seconds}
        row |= {name: 1e6 * seconds for name, seconds in baseline_seconds.items()}
        row["×"] = min(baseline_seconds.values()) / kernel_seconds
        rows.append(row)
    return {"summary": rows}


def _run_fit_trial(trial_index: int, noise_sigma: float, seed: int) -> Row:
    rng = np.random.default_rng([seed, trial_index])
    medium = signals.Medium(radius=int(rng.integers(1, 7)), delay=int(rng.integers(5)), expanding=bool(rng.integers(2)))
    rule_name, rule = _sample_rule(rng)
    first_tick = _sample_first_tick(rng)
    initial_state_name = "islands" if trial_index % 3 else "pulse"
    initial_state = _sample_initial_state(initial_state_name, rng)
    fields = signals.roll_out(initial_state, first_tick + _FIT_FRAME_COUNT - 1, medium, rule)
    frames = np.stack(fields[first_tick:])
    row = signals.serialize_medium(medium) | {"rule": rule_name, "start": initial_state_name, "first_tick": first_tick}

    start_time = time.process_time()
    try:
        fit = signals.fit(frames + rng.normal(0, noise_sigma, frames.shape))
    except InputError as error:
        return row | {"verdict": f"refused: {error}"}
    return row | {
        "verdict": _classify_fit(fit, medium),
        "status": fit.status,
        "found": [fit.medium.radius, fit.medium.delay],
        "rivals": len(fit.rivals),
        "schedule": fit.schedule,
        "forecast": fit.forecast_error,
        "unchanged": fit.unchanged_error,
        "seconds": time.process_time() - start_time,
    }


def _sample_rule(rng: np.random.Generator) -> tuple[str, signals.Rule]:
    """Return the name of a random rule family, and a member with random coefficients."""
    coupling, growth, gain, drive = rng.uniform(low=(0.08, 0.04, 1.5, 0.05), high=(0.45, 0.2, 4.0, 0.3)).tolist()
    rules = {
        "cubic": lambda state, mean: coupling * (mean - state) + growth * state * (1 - state * state),
        "tanh": lambda state, mean: coupling * (np.tanh(gain * mean) - state),
        "sine": lambda state, mean: coupling * (mean - state) + growth / 2 * np.sin(np.pi * state),
        "logistic": lambda state, mean: coupling * (mean - state) + growth * mean * (1 - np.abs(state)),
        "clamped": lambda state, mean: coupling * (mean - state) + drive / 3 * mean,
    }
    name = list(rules)[rng.integers(len(rules))]
    return name, rules[name]


def _sample_first_tick(rng: np.random.Generator) -> int:
    """Return 0 with probability 1/3, and otherwise a uniform tick from 1 to 20."""
    later_ticks = [int(rng.integers(1, _MAX_SKIPPED_TICKS + 1)) for _ in range(2)]
    return int(rng.choice([0, *later_ticks]))


def _sample_initial_state(name: str, rng: np.random.Generator) -> NDArray[np.float32]:
    if name == "islands":
        return signals.islands(seed=int(rng.integers(2**31)))
    return signals.pulse(radius=int(rng.integers(4, 9)))


def _classify_fit(fit: signals.Fit, true_medium: signals.Medium) -> str:
    """Compare only the radius and delay. The schedule is scored separately."""
    if (fit.medium.radius, fit.medium.delay) == (true_medium.radius, true_medium.delay):
        return "right"
    if signals.Medium(true_medium.radius, true_medium.delay) in fit.rivals:
        return "named as a rival"
    return "wrong"


def _summarize_fit_trials(rows: list[Row]) -> Row:
    outcome_counts = Counter(row["verdict"] for row in rows)
    fitted_rows = [row for row in rows if "found" in row]
    rows_with_schedule = [row for row in fitted_rows if row["schedule"] != "unseen"]
    return {
        **dict(sorted(outcome_counts.items())),
        "accepted": sum(row["status"] == "accepted" for row in fitted_rows),
        "accepted but incorrect": sum(row["status"] == "accepted" and row["verdict"] != "right" for row in fitted_rows),
        "median forecast": median(row["forecast"] for row in fitted_rows),
        "median unchanged": median(row["unchanged"] for row in fitted_rows),
        "median seconds": median(row["seconds"] for row in fitted_rows),
        "most seconds": max(row["seconds"] for row in fitted_rows),
        "forecast beats unchanged": sum(row["forecast"] < row["unchanged"] for row in fitted_rows),
        "schedules stated": len(rows_with_schedule),
        "schedules right": sum(map(_is_schedule_correct, rows_with_schedule)),
    }


def _is_schedule_correct(row: Row) -> bool:
    frames_start_with_expansion = row["expanding"] and row["first_tick"] == 0
    return bool((row["schedule"] == "expanding") == frames_start_with_expansion)


def _benchmark_case(size: int, radius: int, tick_count: int) -> tuple[float, dict[str, float]]:
    """Return the seconds per tick of the kernel and of each baseline, after checking that their fields agree."""
    initial_state = signals.islands(size)
    warmup_ticks = radius + 2  # Fills the history before timing starts.
    field = signals.Field(initial_state, signals.Medium(radius))
    field.advance(warmup_ticks)
    expected = field.values
    kernel_seconds = _measure_seconds_per_tick(field.advance, tick_count)

    simulators = {
        "box filters": baselines.simulate_with_box_filters,
        "spectra": baselines.simulate_with_fft,
        "summed areas": baselines.simulate_with_summed_areas,
    }
    if size < _MATRIX_BASELINE_SIZE_LIMIT:
        simulators["matrices"] = baselines.simulate_with_matrices

    baseline_seconds = {}
    for name, simulate in simulators.items():
        advance_baseline = partial(_advance_iterator, simulate(initial_state, radius))
        max_error = np.abs(np.asarray(advance_baseline(warmup_ticks)) - expected).max()
        if max_error > _BASELINE_TOLERANCE:
            raise AssertionError(f"baseline {name!r} must be within {_BASELINE_TOLERANCE} of Field, got {max_error}")
        baseline_seconds[name] = _measure_seconds_per_tick(advance_baseline, tick_count)
    return kernel_seconds, baseline_seconds


def _advance_iterator(fields: Iterator[Any], tick_count: int) -> Any:
    """Consume `tick_count` fields and return the last."""
    return next(islice(fields, tick_count - 1, None))


def _measure_seconds_per_tick(advance: Callable[[int], object], tick_count: int) -> float:
    durations = []
    for _ in range(_TIMING_REPEATS):
        start_time = time.perf_counter()
        advance(tick_count)
        durations.append(time.perf_counter() - start_time)
    return min(durations) / tick_count
