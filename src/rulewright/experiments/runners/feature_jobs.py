"""The form of the feature benchmark's workloads: a typical input, and one about ten times as large.

Each builder writes its input files to `directory`, which is the working directory of the job's command.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

INPUT_SEED = 2031  # No code was tuned on the inputs that this gives.


class Baseline(NamedTuple):
    """Another implementation of a job.

    Attributes:
        name: The label in the results.
        run: Does the same work as the job.
        is_subprocess: If true, its time is compared with that of the command instead of the library call.
    """

    name: str
    run: Callable[[], object]
    is_subprocess: bool = False


class Job(NamedTuple):
    """One feature on one input.

    Attributes:
        input_description: The input's size, for the results.
        command: The arguments of `rulewright`, separated by spaces.
        run_library: Does the command's work through the Python API.
        baseline: None if the feature has no baseline, or it is not installed.
        exit_status: The status that the command must exit with, or None for 0 or 1, after training that is cut short.
    """

    input_description: str
    command: str
    run_library: Callable[[], object] | None = None
    baseline: Baseline | None = None
    exit_status: int | None = 0


# Takes the job's directory and whether to use the large input. Returns None if the feature has no such input.
JobBuilder = Callable[[Path, bool], Job | None]


def create_rng() -> np.random.Generator:
    return np.random.default_rng(INPUT_SEED)


def skip_large_input(build_job: Callable[[], Job]) -> JobBuilder:
    """Adapt the builder of a job that has one size and no input files."""
    return lambda _directory, is_large: None if is_large else build_job()
