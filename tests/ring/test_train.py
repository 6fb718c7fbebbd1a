import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from rulewright import ring


@pytest.fixture
def dataset(rng):
    """Twelve random images in two classes."""
    train_set = ring.LabelledImages(rng.integers(0, 256, (12, 28, 28, 1), np.uint8), np.arange(12) % 2)
    return ring.ImageDataset(["a", "b"], ring.Preprocessor(), train=train_set, test=None)


@pytest.mark.parametrize("preset", ["ours", "published"])
def test_resumed_run_matches_uninterrupted_run(dataset, tmp_path, preset):
    recipe = replace(ring.PRESETS[preset], steps=6, batch=2, shift=1, flip=True)
    interrupted = ring.learn(dataset, recipe, half=True, out=tmp_path, minutes=1e-5)
    assert not interrupted.run.finished

    resumed_weights = ring.learn(dataset, recipe, half=True, out=tmp_path).run.model.weights

    expected_weights = ring.learn(dataset, recipe, half=True).run.model.weights
    for name, expected in expected_weights.items():
        assert np.array_equal(resumed_weights[name], expected), name


def test_run_directory_matches_the_released_schema(dataset, tmp_path):
    recipe = ring.Recipe(steps=1, batch=1, pool=True)
    run = ring.learn(dataset, recipe, start="ring-mnist", half=True, out=tmp_path).run

    assert json.loads((tmp_path / "settings.json").read_text()).keys() == {
        *("format_version", "seed", "data", "start"),
        *("framing", "layout", "half", "fire_rate", "alive_masking", "limit"),
        *("steps", "batch", "rate", "decay", "soap", "clip", "sobel", "averaging"),
        *("cross_entropy", "class_probes", "direction_probe", "glimpses", "shift", "flip", "pool"),
    }
    assert list(run.history[-1]) == ["step", "seconds", "loss", "saturated", "validation accuracy"]
    tensor_names = load_file(tmp_path / "checkpoint.safetensors").keys()
    assert {name.partition(".")[0] for name in tensor_names} == {"learner", "average", "probes", "optimiser", "pool"}
    assert {"probes.label.weight", "probes.direction.weight", "pool.states", "pool.labels"} <= tensor_names
