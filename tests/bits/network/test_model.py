"""Snapshots of the stored format. Released files use these names in this order, so neither may change."""

from rulewright import bits
from rulewright.bits.network._model import serialize_network
from support.bits_network import TINY_SIZES
from support.model_schema import list_layer_names

RECURRENT_TENSORS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def test_feature_regression_file_matches_released_schema():
    model_file = bits.learn(minutes=0, **TINY_SIZES).run.model
    assert model_file.kind == "bits/ours"
    assert model_file.settings == {"size": 8, "blocks": 1, "left": 4, "right": 4, "own": 4}
    assert list_layer_names(model_file) == [
        *(f"encoder.multiplier.{name}" for name in ("frequencies", "fading", "chains.0", "chains.2", "digit")),
        *(f"encoder.tally.{name}" for name in ("angles", "places", "here", "whole", "digits")),
        "encoder.embed",
        *(f"encoder.blocks.0.along.{name}_l0" for name in RECURRENT_TENSORS),
        *(f"encoder.blocks.0.along.{name}_l0_reverse" for name in RECURRENT_TENSORS),
        *(f"encoder.blocks.0.{name}" for name in ("merge", "gated.first", "gated.second")),
        *("encoder.features", "encoder.below"),
        *("shared.control.0", "shared.control.2", "by_bit.control.0", "by_bit.control.2", "trust.0", "trust.2"),
    ]


def test_teenie_file_matches_released_schema():
    model_file = serialize_network(bits.TeenieNetwork())
    decoder_names = ("offsets", "own", "own_out", "query", "out", "gated.first", "gated.second")
    assert model_file.kind == "bits/published"
    assert model_file.settings == {}
    assert list_layer_names(model_file) == [
        *("examples.pair", "examples.out", "questions.pair", "questions.out"),
        *(f"layers.{index}.{name}" for index in range(2) for name in decoder_names),
        *("memories", "guess"),
        *(f"memory.{name}" for name in RECURRENT_TENSORS),
        "logit",
    ]


def test_run_settings_match_released_schema():
    assert bits.learn(minutes=0, **TINY_SIZES).run.model.training == {
        "net": "ours",
        **TINY_SIZES,
        "steps": 100_000,
        "batch": 16,
        "questions": 16,
        "rate": 0.0025,
        "decay": True,
        "soap": True,
        "wide": 0.2,
        "adaptive": True,
        "drills": True,
        "encoder": True,
        "through_examples": False,
        "seed": 0,
        "steps_run": 0,
    }
