"""The feature benchmark, which times each feature through the library, the command line and the studio."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from rulewright import native
from rulewright.experiments.runners.feature_jobs import Job, JobBuilder, skip_large_input
from rulewright.experiments.runners.feature_jobs_automata import AUTOMATA_JOB_BUILDERS
from rulewright.experiments.runners.feature_jobs_bits import BITS_JOB_BUILDERS
from rulewright.experiments.runners.feature_jobs_neural import NEURAL_JOB_BUILDERS
from rulewright.experiments.runners.feature_pages import open_studio
from rulewright.progress import track_progress

# A child's peak memory starts at its parent's, so each command is launched from this small process. It imports
# Rulewright only after the command has exited, for the same reason.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time

start_time = time.perf_counter()
process = subprocess.run([sys.executable, "-m", "rulewright", *sys.argv[1:]], stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start_time

from rulewright.experiments._memory import read_peak_megabytes

print(process.returncode, seconds, int(read_peak_megabytes(resource.RUSAGE_CHILDREN)))
"""
# A measurement is repeated until it reaches either limit.
_MAX_REPEAT_COUNT = 3
_REPEAT_BUDGET_SECONDS = 1.5

JOB_BUILDERS: dict[str, JobBuilder] = {
    "--help": skip_large_input(lambda: Job(input_description="", command="--help")),
    **AUTOMATA_JOB_BUILDERS,
    **NEURAL_JOB_BUILDERS,
    **BITS_JOB_BUILDERS,
}


class _Measurement(NamedTuple):
    seconds: float
    peak_megabytes: int | None = None


def benchmark_features(_output_directory: Path, features: list[str] | None = None) -> dict[str, Any]:
    """Time each feature on a typical input and, where it has one, on an input about ten times as large.

    Args:
        _output_directory: Unused. The inputs are written to a temporary directory.
        features: Keys of `JOB_BUILDERS`; all of them by default.

    Returns:
        Under `summary`, a row for each feature and input, with times in seconds. "Cold" means an empty compilation
        cache for a command, and includes loading for a page. "×" is the baseline's time divided by Rulewright's.
    """
    rows = []
    with open_studio() as studio:
        for feature, is_large in track_progress(list(product(features or JOB_BUILDERS, (False, True))), "features"):
            with tempfile.TemporaryDirectory() as temporary_directory:
                job_directory = Path(temporary_directory)
                job = JOB_BUILDERS[feature](job_directory, is_large)
                if job is None:
                    continue
                row = {"feature": feature, "input": job.input_description} | _measure_job(job, job_directory, is_large)
                rows.append(row | studio.measure_page(feature, job_directory, is_large) if studio else row)
    return {"summary": rows}


def _measure_job(job: Job, job_directory: Path, is_large: bool) -> dict[str, Any]:
    library_seconds = _measure_best_seconds(job.run_library) if job.run_library else None
    empty_cache = {"RULEWRIGHT_CACHE": str(job_directory / "cache")}
    cold_command_seconds = None if is_large else _measure_command(job, job_directory, **empty_cache).seconds
    command_runs = _repeat_measurement(lambda: _measure_command(job, job_directory))
    command_seconds = min(run.seconds for run in command_runs)
    row: dict[str, Any] = {
        "library": library_seconds,
        "command, cold": cold_command_seconds,
        "command": command_seconds,
        "MB": command_runs[-1].peak_megabytes,
    }
    if job.baseline and library_seconds:
        baseline_seconds = _measure_best_seconds(job.baseline.run)
        rulewright_seconds = command_seconds if job.baseline.is_subprocess else library_seconds
        row |= {"peer": job.baseline.name, "its time": baseline_seconds, "×": baseline_seconds / rulewright_seconds}
    return row


def _measure_command(job: Job, working_directory: Path, **environment: str) -> _Measurement:
    arguments = [sys.executable, "-c", _LAUNCHER_SCRIPT, *job.command.split()]
    process = subprocess.run(
        arguments, cwd=working_directory, env=os.environ | environment, capture_output=True, check=True
    )
    exit_status, seconds, peak_megabytes = process.stdout.split()
    if int(exit_status) not in ((0, 1) if job.exit_status is None else (job.exit_status,)):
        raise RuntimeError(f"`rulewright {job.command}` exited with {int(exit_status)}:\n{process.stderr.decode()}")
    return _Measurement(float(seconds), int(peak_megabytes))


def _measure_best_seconds(function: Callable[[], object]) -> float:
    """Return the shortest time of several calls, excluding any time spent compiling kernels."""

    def measure_call() -> _Measurement:
        start_time = native.read_compile_free_clock()
        function()
        return _Measurement(native.read_compile_free_clock() - start_time)

    return min(run.seconds for run in _repeat_measurement(measure_call))


def _repeat_measurement(measure: Callable[[], _Measurement]) -> list[_Measurement]:
    runs = [measure()]
    while len(runs) < _MAX_REPEAT_COUNT and sum(run.seconds for run in runs) < _REPEAT_BUDGET_SECONDS:
        runs.append(measure())
    return runs
