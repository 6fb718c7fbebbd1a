"""Experiments that compare the Life engine with Golly and lifelib, for correctness and for speed."""

import contextlib
import importlib.util
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from rulewright import life
from rulewright.errors import InputError
from rulewright.experiments.baselines import golly
from rulewright.experiments.runners.speedups import summarize_speedups
from rulewright.progress import track_progress

_Result = dict[str, Any]

_REPEAT_COUNT = 3
_LIFELIB_MEMORY_MEGABYTES = 12_000


def benchmark_soups(_output_directory: Path, rules: list[str], size: int, generations: int, seed: int) -> _Result:
    """Time a `size` × `size` soup of density 0.5 on the unbounded plane, under each rule. Loading is not timed."""
    cells = life.make_soup(np.random.default_rng(seed), (size, size))
    rows = []
    for rule in track_progress(rules, "soups"):
        start = life.Pattern.from_array(cells, rule)
        golly_seconds = _time_golly(start, generations)
        lifelib_seconds = _time_lifelib(start, generations)
        baseline_seconds = min((seconds for seconds in (golly_seconds, lifelib_seconds) if seconds), default=None)
        single_thread_seconds = _time_engine(start, generations, threads=1)
        all_threads_seconds = _time_engine(start, generations, threads=None)
        rows.append(
            {
                "rule": rule if len(rule) < 30 else f"{rule[:24]}…",
                "QuickLife s": golly_seconds,
                "lifelib s": lifelib_seconds,
                "1 thread s": single_thread_seconds,
                "all threads s": all_threads_seconds,
                "1 thread ×": baseline_seconds / single_thread_seconds if baseline_seconds else None,
                "all threads ×": baseline_seconds / all_threads_seconds if baseline_seconds else None,
            }
        )
    return {"summary": rows}


def benchmark_patterns(_output_directory: Path, generations: int) -> _Result:
    """Measure the speedup over QuickLife on each two-state pattern bundled with Golly."""
    rows: list[dict[str, Any]] = []
    for path in track_progress(golly.list_bundled_patterns(), "patterns"):
        with contextlib.suppress(InputError):  # Unsupported files are skipped.
            start = life.read(path)
            if start.rule.states == 2 and (golly_seconds := _time_golly(start, generations)):
                rows.append(
                    {
                        "file": path.name,
                        "QuickLife s": golly_seconds,
                        "1 thread": golly_seconds / _time_engine(start, generations, threads=1),
                        "all threads": golly_seconds / _time_engine(start, generations, threads=None),
                    }
                )
    summary = [
        {"against QuickLife": column, **summarize_speedups(row[column] for row in rows)}
        for column in ("1 thread", "all threads")
    ]
    return {"summary": summary, "files": rows}


def _time_engine(start: life.Pattern, generations: int, threads: int | None) -> float:
    """Return the shortest of `_REPEAT_COUNT` runs, in seconds."""
    durations = []
    for _ in range(_REPEAT_COUNT):
        universe = life.Universe(start, threads)
        start_time = time.perf_counter()
        universe.advance(generations)
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def _time_golly(start: life.Pattern, generations: int) -> float | None:
    """Return the shortest of `_REPEAT_COUNT` QuickLife runs in seconds, or None if Golly is not installed."""
    if not golly.is_available():
        return None
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "start.rle")  # QuickLife can't open macrocell files.
        life.write(path, start)
        return min(
            golly.measure_seconds(path, generations, "QuickLife", start.generation) for _ in range(_REPEAT_COUNT)
        )


def _time_lifelib(start: life.Pattern, generations: int) -> float | None:
    """Return the seconds of one run, or None if lifelib is not installed. A second run would hit its hash table."""
    if importlib.util.find_spec("lifelib") is None:
        return None
    with contextlib.redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as directory:
        session = importlib.import_module("lifelib").load_rules(str(start.rule).lower().replace("/", ""))
        path = Path(directory, "start.rle")
        life.write(path, start)
        pattern = session.lifetree(memory=_LIFELIB_MEMORY_MEGABYTES, n_layers=1).load(str(path))
        start_time = time.perf_counter()
        end = pattern.advance(generations)
        seconds = time.perf_counter() - start_time
    expected_population = life.run(start, generations).population
    if end.population != expected_population:
        raise AssertionError(
            f"lifelib's final population under {start.rule} is {end.population}, expected {expected_population}"
        )
    return seconds
