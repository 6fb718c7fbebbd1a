import json
import math
import os
from unittest import mock

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import settings

from rulewright import progress
from rulewright.cli import main
from rulewright.experiments.baselines import golly

MAX_HUB_TIMEOUT_SECONDS = 86_400

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

if "PYTEST_XDIST_WORKER" in os.environ:
    # Workers share cores, so OpenMP threads would spin while waiting for threads that are not scheduled.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

# A mirror of the model hub may set a timeout of decades, but httpcore2 2.19 overflows on one of more than 24 days.
hub_timeout_seconds = int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "10"))
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(hub_timeout_seconds, MAX_HUB_TIMEOUT_SECONDS))

settings.register_profile("deterministic", derandomize=True, deadline=None, database=None)
settings.load_profile("deterministic")


def pytest_runtest_setup(item):
    if item.get_closest_marker("golly") and not (golly.is_available() and golly.PATTERN_DIRECTORY.is_dir()):
        pytest.skip("Golly's bgolly and patterns are not installed (on Debian: apt-get install golly)")
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device is available")


class CommandRunner:
    """Invokes the `rulewright` command in this process. Arguments are converted to strings."""

    def __call__(self, *arguments, status=0):
        """Run the command, assert that it exits with `status`, and return Click's result."""
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def run_json(self, *arguments, status=0):
        """Run the command with --json, and return the parsed object."""
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def run_expecting_error(self, *arguments):
        """Assert that the command exits with status 2 and prints only a one-line error message, and return that."""
        # On a busy machine, a progress bar would otherwise reach standard error before the message.
        with mock.patch.object(progress, "_START_DELAY_SECONDS", math.inf):
            result = self(*arguments, status=2)
        assert result.stdout == ""
        assert len(result.stderr.splitlines()) == 1
        return result.stderr


@pytest.fixture
def command(tmp_path, monkeypatch):
    """A `CommandRunner`, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)
    return CommandRunner()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["host", "avx2"])
def cpu(request, monkeypatch):
    """Run the test with kernels compiled for the host CPU, and again with kernels compiled for AVX2."""
    monkeypatch.setenv("RULEWRIGHT_CPU", request.param)
