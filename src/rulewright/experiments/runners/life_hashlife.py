"""Experiments on long runs: HashLife beside bgolly, and the automatic choice beside both engines."""

import json
import math
import re
import subprocess
import sys
import tempfile
import threading
import time
from _thread import interrupt_main
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rulewright import life
from rulewright.experiments._memory import convert_peak_to_megabytes
from rulewright.experiments.baselines import golly
from rulewright.experiments.runners.speedups import summarize_speedups
from rulewright.progress import track_progress

_Result = dict[str, Any]

# QuickLife is not tried beyond these, where it needs far longer than HashLife.
_MAX_QUICKLIFE_POPULATION = 1_000_000
_MAX_QUICKLIFE_GENERATIONS_LOG2 = 20
_TIMEOUT_FACTOR = 1.2  # An alternative is stopped once it has taken this many times the best time so far.
_GOLLY_START_SECONDS = 0.05
# A child's peak memory starts at its parent's, so commands are started by this small program.
_LAUNCHER = """
import os, sys, time
start_time = time.perf_counter()
_, _, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start_time, usage.ru_maxrss)
"""


def benchmark_hashlife(
    _output_directory: Path, directories: list[str], stride: int, generations_log2: list[int], timeout_seconds: float
) -> _Result:
    """Time every `stride`-th pattern of some of Golly's directories beside bgolly's faster algorithm.

    A run's length is the first of `generations_log2` that bgolly's HashLife finishes within `timeout_seconds`, or
    the last. Reading the file is not timed.
    """
    paths = [
        path
        for path in golly.list_bundled_patterns()
        if str(path.parent.relative_to(golly.PATTERN_DIRECTORY)) in directories
    ]
    rows = [
        _benchmark_pattern(path, generations_log2, timeout_seconds)
        for path in track_progress(paths[::stride], "patterns")
    ]
    hashlife_rows = [row for row in rows if row["algorithm"] == "HashLife"]
    groups = {"all": rows, "for which bgolly uses HashLife": hashlife_rows}
    summary = [{"group": label, **summarize_speedups(row["×"] for row in group)} for label, group in groups.items()]
    return {"summary": summary, "files": rows}


def benchmark_commands(_output_directory: Path, generations_log2: dict[str, int]) -> _Result:
    """Compare the time and peak memory of whole `life run` and bgolly commands, both with their default limits."""
    _load_kernels()
    rows = []
    for name, exponent in track_progress(list(generations_log2.items()), "patterns"):
        path = golly.PATTERN_DIRECTORY / name
        generations = 1 << exponent
        golly_command = golly.get_run_command(path, generations, "HashLife")
        golly_output, golly_seconds, golly_megabytes = _measure_command(golly_command)
        command = [sys.executable, "-m", "rulewright", "life", "run", str(path), "-g", str(generations), "--json"]
        output, seconds, megabytes = _measure_command(command)
        expected_population = int(re.findall(r": ([\d,]+)$", golly_output, re.MULTILINE)[-1].replace(",", ""))
        rows.append(
            {
                "file": path.name,
                "generations log2": exponent,
                "same population": json.loads(output)["population"] == expected_population,
                "bgolly s": golly_seconds,
                "Rulewright s": seconds,
                "×": golly_seconds / seconds,
                "bgolly MB": golly_megabytes,
                "Rulewright MB": megabytes,
            }
        )
    return {"summary": rows}


def benchmark_choice(_output_directory: Path, cases: list[dict[str, Any]], seed: int) -> _Result:
    """Time the automatic choice and both engines, including the conversion of the pattern, but not reading it.

    Each case has `generations`, and either one of Golly's files as `file`, or the `rule` and `size` of a soup.
    """
    _load_kernels()
    rng = np.random.default_rng(seed)
    rows = []
    for case in track_progress(cases, "patterns"):
        if "file" in case:
            start = life.read(golly.PATTERN_DIRECTORY / case["file"])
        else:
            start = life.Pattern.from_array(life.make_soup(rng, (case["size"], case["size"])), case["rule"])
        _load_kernels(start.rule)
        automatic_seconds = _measure_run(start, case["generations"], "auto")
        timeout_seconds = _TIMEOUT_FACTOR * automatic_seconds
        tile_seconds = _measure_run(start, case["generations"], "tiles", timeout_seconds)
        hashlife_seconds = _measure_run(start, case["generations"], "hashlife", timeout_seconds)
        rows.append(
            {
                "pattern": Path(case["file"]).name if "file" in case else f"{case['size']}² soup, {case['rule']}",
                "generations": case["generations"],
                "auto s": automatic_seconds,
                "tiles s": None if math.isinf(tile_seconds) else tile_seconds,
                "hashlife s": None if math.isinf(hashlife_seconds) else hashlife_seconds,
                "auto / best": automatic_seconds / min(tile_seconds, hashlife_seconds, timeout_seconds),
            }
        )
    return {"summary": rows}


def _benchmark_pattern(path: Path, generations_log2: list[int], timeout_seconds: float) -> _Result:
    start = life.read(path)
    _load_kernels(start.rule)
    for exponent in generations_log2[:-1]:
        golly_seconds = golly.measure_seconds_with_timeout(path, 1 << exponent, "HashLife", timeout_seconds)
        if math.isfinite(golly_seconds):
            break
    else:
        exponent = generations_log2[-1]
        golly_seconds = golly.measure_seconds(path, 1 << exponent, "HashLife")
    quicklife_seconds = math.inf
    if start.population <= _MAX_QUICKLIFE_POPULATION and exponent <= _MAX_QUICKLIFE_GENERATIONS_LOG2:
        with tempfile.TemporaryDirectory() as directory:
            rle_path = Path(directory, "start.rle")  # QuickLife can't open macrocell files.
            life.write(rle_path, start)
            timeout_seconds = _GOLLY_START_SECONDS + _TIMEOUT_FACTOR * golly_seconds
            quicklife_seconds = golly.measure_seconds_with_timeout(
                rle_path, 1 << exponent, "QuickLife", timeout_seconds
            )
    best_golly_seconds = min(golly_seconds, quicklife_seconds)
    seconds = _measure_run(start, 1 << exponent, "auto")
    return {
        "file": path.name,
        "generations log2": exponent,
        "algorithm": "HashLife" if golly_seconds < quicklife_seconds else "QuickLife",
        "bgolly s": best_golly_seconds,
        "Rulewright s": seconds,
        "×": best_golly_seconds / seconds,
    }


def _load_kernels(rule: life.Rule | str = "B3/S23") -> None:
    """Compile or load the kernels of both engines, including the garbage collector."""
    start = life.Pattern.from_array(np.ones((1, 3), np.uint8), rule)
    life.run(start, 1, algorithm="tiles")
    life.precompile_hashlife(start.rule)


def _measure_run(
    start: life.Pattern,
    generations: int,
    algorithm: Literal["auto", "hashlife", "tiles"],
    timeout_seconds: float = 3600,
) -> float:
    """Return the seconds of a run, or infinity if it exceeds the timeout."""
    timer = threading.Timer(timeout_seconds, interrupt_main)
    start_time = time.perf_counter()
    try:
        timer.start()
        life.Universe(start, algorithm=algorithm).advance(generations)
        seconds = time.perf_counter() - start_time
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        if time.perf_counter() - start_time < timeout_seconds:
            raise
        return math.inf
    finally:
        timer.cancel()
    return seconds


def _measure_command(command: list[str]) -> tuple[str, float, float]:
    """Return the output, the seconds and the peak resident megabytes of a command."""
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True, text=True, check=True
    )
    output, _, measurements = process.stdout.rstrip().rpartition("\n")
    seconds, peak = measurements.split()
    return output, float(seconds), convert_peak_to_megabytes(int(peak))
