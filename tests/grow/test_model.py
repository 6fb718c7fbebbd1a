from dataclasses import replace

import numpy as np
import pytest

from rulewright import InputError, grow


@pytest.fixture
def model():
    """An untrained model of an opaque white rectangle of 10 cells."""
    return grow.GrowingAutomaton(np.ones((2, 5, 4), np.float32))


def test_mse_counts_growth_outside_the_image(model):
    state = model.target.clone()
    assert model.compute_mse(state) == 0

    state[0, 0] = 1
    assert model.compute_mse(state) == pytest.approx(1 / 10)


def test_grow_returns_rgba_for_the_entire_grid():
    bundled_model = grow.load("ladybird")
    assert bundled_model.grow().shape == bundled_model.target.shape


def test_model_file_matches_the_released_schema(model):
    model_file = model.to_model_file()

    assert model_file.kind == "grow/organism"
    assert model_file.settings == {
        "channels": 16,
        "hidden": 128,
        "learned_perception": True,
        "frozen": 0,
        "fire_rate": 0.5,
        "alive_channel": 3,
        "wrap": False,
        "limit": 4.0,
    }
    assert list(model_file.weights) == [
        "picture",
        "automaton.filters",
        "automaton.first.weight",
        "automaton.first.bias",
        "automaton.second.weight",
        "automaton.second.bias",
    ]


def test_load_rejects_unknown_settings(model, tmp_path):
    model_file = model.to_model_file()
    replace(model_file, settings=model_file.settings | {"unknown": 1}).save(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="settings are not valid"):
        grow.load(tmp_path)


def test_load_rejects_an_unknown_device():
    with pytest.raises(InputError, match="device 'tpu9'"):
        grow.load("ladybird", device="tpu9")
