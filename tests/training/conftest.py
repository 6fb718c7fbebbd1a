import shutil

import pytest

from rulewright import training
from support.training import LinearRegressionTask


@pytest.fixture(scope="session")
def reference_run(tmp_path_factory):
    """The directory and result of an uninterrupted run with seed 0. Tests must not modify the directory."""
    directory = tmp_path_factory.mktemp("reference_run")
    result = training.train(LinearRegressionTask(), training.RunOptions(out=directory))
    return directory, result


@pytest.fixture
def finished_run_directory(reference_run, tmp_path):
    """A writable copy of the reference run's directory."""
    directory, _ = reference_run
    return shutil.copytree(directory, tmp_path / "run")
