import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from rulewright import InputError
from rulewright.io.model_file import ModelFile, load_model, resolve_model_path

# A snapshot of the released format.
STORED_METADATA = {
    "format_version": 1,
    "kind": "ring/classifier",
    "settings": {"layout": "single"},
    "classes": ["cat", "dog"],
    "training": {"seed": 3},
}
WEIGHTS = {"bias": np.arange(3, dtype=np.float32)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def write_with_metadata(path, metadata):
    save_file(WEIGHTS, path, {"rulewright": json.dumps(metadata)})


def test_save_writes_released_metadata(path):
    ModelFile("ring/classifier", {"layout": "single"}, WEIGHTS, classes=["cat", "dog"], training={"seed": 3}).save(path)
    with safe_open(path, "numpy") as file:
        assert file.metadata() == {"rulewright": json.dumps(STORED_METADATA)}


def test_load_reads_released_metadata(path):
    write_with_metadata(path, STORED_METADATA)
    model_file = ModelFile.load(path)
    assert model_file.kind == "ring/classifier"
    assert model_file.settings == {"layout": "single"}
    assert model_file.classes == ["cat", "dog"]
    assert model_file.training == {"seed": 3}
    assert np.array_equal(model_file.weights["bias"], WEIGHTS["bias"])


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"format_version": 2}, "format version must be 1, got '2'"),
        ({"classes": None}, "metadata has no list 'classes'"),
        ({"kind": "life/mlp"}, "is not a ring model: its kind is 'life/mlp'"),
        ({"kind": "ring/other"}, "kind must be one of ring/classifier, got 'ring/other'"),
    ],
)
def test_load_model_rejects_invalid_metadata(path, overrides, expected_message):
    write_with_metadata(path, STORED_METADATA | overrides)
    with pytest.raises(InputError, match=expected_message) as error_info:
        load_model(path, "ring", {"ring/classifier": lambda model_file: model_file})
    assert error_info.value.file == str(path)


def test_model_path_resolves_from_run_directory_or_bundled_name(path):
    write_with_metadata(path, STORED_METADATA)
    assert resolve_model_path(path.parent) == path
    assert resolve_model_path("MLP", "life") == resolve_model_path("life-mlp")
    with pytest.raises(InputError, match="the bundled models are life-bert"):
        resolve_model_path("missing", "life")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
def test_non_finite_weight_is_rejected(path, value):
    ModelFile("ring/classifier", {}, {"bias": np.array([0, value])}).save(path)
    with pytest.raises(InputError) as error_info:
        ModelFile.load(path)
    assert str(error_info.value) == f"{path}: tensor 'bias' must be finite in float32, got {value}"
