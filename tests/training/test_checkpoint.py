"""Snapshots of the checkpoint format. Changing one of these keys would make existing runs impossible to resume."""

import math

import pytest

from rulewright import InputError
from rulewright.io.model_file import read_arrays, write_arrays
from rulewright.training import RunOptions, train
from support.training import LinearRegressionTask


def test_progress_keys_match_snapshot(tmp_path):
    pending_faults = {24: math.nan}
    task = LinearRegressionTask(lambda step: pending_faults.pop(step, 0))
    result = train(task, RunOptions(out=tmp_path))

    _, metadata = read_arrays(tmp_path / "checkpoint.safetensors")

    assert metadata == {
        "format_version": 1,
        "progress": {"step": 40, "setbacks": 1, "finished": True, "history": result.history},
    }
    assert list(result.history[0]) == ["step", "seconds", "loss"]


def test_tensor_names_and_shapes_match_snapshot(finished_run_directory):
    arrays, _ = read_arrays(finished_run_directory / "checkpoint.safetensors")
    assert {name: array.shape for name, array in arrays.items()} == {
        "layer.weight": (2, 3),
        "layer.bias": (2,),
        "optimizer.0.step": (),
        "optimizer.0.mean": (2, 3),
        "optimizer.0.square": (2, 3),
        "optimizer.0.left": (2, 2),
        "optimizer.0.right": (3, 3),
        "optimizer.0.left_basis": (2, 2),
        "optimizer.0.right_basis": (3, 3),
        "optimizer.1.step": (),
        "optimizer.1.mean": (2,),
        "optimizer.1.square": (2,),
    }
    assert {array.dtype.name for array in arrays.values()} == {"float32"}


def test_checkpoint_without_progress_is_rejected(finished_run_directory):
    checkpoint_path = finished_run_directory / "checkpoint.safetensors"
    arrays, _ = read_arrays(checkpoint_path)
    write_arrays(checkpoint_path, arrays, {})
    with pytest.raises(InputError, match="is not a checkpoint"):
        train(LinearRegressionTask(), RunOptions(out=finished_run_directory))
