"""Snapshots of the stored keys and tensor names, which later releases must still read."""

import json
import subprocess
import sys

import numpy as np
import pytest

from rulewright import InputError, signals
from rulewright.io.model_file import ModelFile, read_arrays
from rulewright.signals import Medium


@pytest.fixture
def polynomial_path(tmp_path):
    path = tmp_path / "polynomial.safetensors"
    settings = {"radius": 4, "delay": 2, "expanding": True}
    ModelFile("signals/polynomial", settings, {"coefficients": np.array([0.0, -0.1, 0.2])}).save(path)
    return path


def get_tensor_shapes(model_file):
    return {name: array.shape for name, array in model_file.weights.items()}


def test_student_run_matches_stored_schema(tmp_path):
    signals.learn(medium=Medium(radius=1), steps=1, out=tmp_path)

    model_file = ModelFile.load(tmp_path)
    assert model_file.kind == "signals/student"
    assert model_file.settings == {"radius": 1, "delay": 1, "expanding": False}
    assert get_tensor_shapes(model_file) == {"first.weight": (8, 2), "second.weight": (1, 8)}

    checkpoint_tensors, _ = read_arrays(tmp_path / "checkpoint.safetensors")
    assert {name.partition(".")[0] for name in checkpoint_tensors} == {"student", "optimiser"}
    assert json.loads((tmp_path / "settings.json").read_text()) == {
        "format_version": 1,
        "method": "published",
        "steps": 1,
        "radius": 1,
        "delay": 1,
        "expanding": False,
        "seed": 0,
    }


def test_stored_polynomial_loads_as_function_of_state_and_mean(polynomial_path):
    rule, medium = signals.load(polynomial_path)
    assert medium == Medium(4, 2, expanding=True)
    assert str(rule) == "− 0.100 s + 0.200 m"
    assert rule(np.array([0.5]), np.array([1.0])) == pytest.approx(0.15)


def test_running_a_polynomial_does_not_import_torch(polynomial_path):
    script = (
        "import sys; from rulewright import signals; rule, medium = signals.load(sys.argv[1]); "
        "signals.Pair(signals.pulse(), medium, rule).advance(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, polynomial_path], check=True)


@pytest.mark.parametrize(
    ("settings", "weights", "expected_message"),
    [
        ({"speed": 2}, {"coefficients": np.zeros(3)}, "settings keys must be among radius, delay, expanding"),
        ({"radius": 2}, {"coefficients": np.zeros((3, 3))}, r"coefficients must have shape .* got \(3, 3\)"),
    ],
)
def test_load_rejects_invalid_polynomial(tmp_path, settings, weights, expected_message):
    path = tmp_path / "invalid.safetensors"
    ModelFile("signals/polynomial", settings, weights).save(path)
    with pytest.raises(InputError, match=expected_message):
        signals.load(path)


def test_load_rejects_unknown_device():
    with pytest.raises(InputError, match="abacus"):
        signals.load("student", device="abacus")
