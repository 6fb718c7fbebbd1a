import json

import pytest
from filelock import FileLock

from rulewright import InputError, life
from rulewright.io.model_file import ModelFile, read_arrays, write_arrays
from rulewright.training import RunOptions, train
from support.training import LinearRegressionTask, make_interrupted_task


def get_modification_times(directory):
    """Return the modification time of each file except the hidden lock file."""
    return {path.name: path.stat().st_mtime_ns for path in directory.glob("[a-z]*")}


def test_finished_run_has_all_files(finished_run_directory):
    assert get_modification_times(finished_run_directory).keys() == {
        "checkpoint.safetensors",
        "curve.png",
        "metrics.csv",
        "model.safetensors",
        "picture.png",
        "settings.json",
    }


def test_finished_run_is_not_retrained(finished_run_directory):
    expected_times = get_modification_times(finished_run_directory)
    result = train(make_interrupted_task(0), RunOptions(out=finished_run_directory))
    assert result.resumed_at == 40
    assert get_modification_times(finished_run_directory) == expected_times


def test_changed_settings_are_rejected(finished_run_directory):
    expected_times = get_modification_times(finished_run_directory)
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        train(LinearRegressionTask(), RunOptions(seed=1, out=finished_run_directory))
    assert get_modification_times(finished_run_directory) == expected_times


def test_force_replaces_run_and_keeps_unrelated_files(finished_run_directory):
    unrelated_path = finished_run_directory / "notes.txt"
    unrelated_path.write_text("user data")

    train(LinearRegressionTask(), RunOptions(seed=1, out=finished_run_directory, force=True))

    assert json.loads((finished_run_directory / "settings.json").read_text())["seed"] == 1
    assert unrelated_path.read_text() == "user data"


def test_file_without_run_settings_is_not_overwritten(tmp_path):
    metrics_path = tmp_path / "metrics.csv"
    metrics_path.write_text("user data")
    with pytest.raises(InputError, match="no run"):
        train(LinearRegressionTask(), RunOptions(out=tmp_path))
    assert metrics_path.read_text() == "user data"


def test_locked_directory_is_rejected_despite_force(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        train(LinearRegressionTask(), RunOptions(out=tmp_path, force=True))


def test_model_file_metadata_describes_model_and_run(tmp_path):
    life.learn("B36/S23", "smallest", seed=5, out=tmp_path, minutes=0)
    _, metadata = read_arrays(tmp_path / "model.safetensors")
    assert metadata["format_version"] == 1
    assert metadata["kind"] == "life/smallest"
    assert metadata["classes"] == ["dead", "alive"]
    assert metadata["settings"]["rule"] == "B36/S23"
    assert metadata["training"]["seed"] == 5


def test_model_file_with_newer_format_version_is_rejected(finished_run_directory):
    model_path = finished_run_directory / "model.safetensors"
    arrays, metadata = read_arrays(model_path)
    write_arrays(model_path, arrays, metadata | {"format_version": 2})
    with pytest.raises(InputError, match="newer"):
        ModelFile.load(model_path)
