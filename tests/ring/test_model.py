from dataclasses import replace

import pytest
import torch

from rulewright import InputError, ring

DIGIT_CLASSES = list("0123456789")


@pytest.mark.parametrize("layout", ["none", "single", "dual"])
def test_architecture_matches_the_published_one(layout):
    classifier = ring.Classifier(DIGIT_CLASSES, ring.Preprocessor(), layout)

    assert classifier.parameter_count == 8768
    assert classifier.geometry.steps == 45
    assert classifier.circle_masks.shape == (10, 72, 72)
    circles_per_cell = classifier.circle_masks.sum(0)
    assert circles_per_cell.max() == 1


@pytest.mark.parametrize("layout", ["none", "single", "dual"])
def test_readout_uses_only_channel_0_inside_the_circles(layout):
    classifier = ring.Classifier(DIGIT_CLASSES, ring.Preprocessor(), layout)
    states = torch.randn(2, 72, 72, 16)
    altered_states = torch.randn_like(states)
    altered_states[..., 0] = torch.where(classifier.circle_masks.any(0), states[..., 0], 9)

    assert torch.equal(classifier.compute_circle_means(states), classifier.compute_circle_means(altered_states))


def test_model_file_matches_the_released_schema():
    model_file = ring.Classifier(DIGIT_CLASSES, ring.Preprocessor()).to_model_file()

    assert model_file.kind == "ring/classifier"
    assert model_file.settings == {
        "framing": {"side": 28, "colours": 1, "style": "whole", "background": 0.0, "gain": 1.0},
        "layout": "single",
        "half": False,
        "fire_rate": 1.0,
        "alive_masking": False,
        "limit": 8.0,
    }
    assert list(model_file.weights) == [
        "automaton.filters",
        "automaton.first.weight",
        "automaton.first.bias",
        "automaton.second.weight",
        "automaton.second.bias",
    ]


def test_load_rejects_unknown_settings(tmp_path):
    model_file = ring.Classifier(DIGIT_CLASSES, ring.Preprocessor()).to_model_file()
    replace(model_file, settings=model_file.settings | {"unknown": 1}).save(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="settings are not valid"):
        ring.load(tmp_path)
