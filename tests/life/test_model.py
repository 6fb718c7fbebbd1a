"""Snapshots of the stored format. Released files use these names, so they must not change."""

from dataclasses import replace

import pytest

from rulewright import InputError, life
from rulewright.io.model_file import ModelFile
from support.model_schema import list_layer_names

RULE = "B2-a/S12"  # not outer-totalistic, so the stencil has offset embeddings
BLOCK_LAYERS = {
    *("block.query", "block.key", "block.value", "block.out"),
    *("block.feed_forward.0", "block.feed_forward.2", "block.first_norm", "block.second_norm"),
}


@pytest.mark.parametrize(
    ("net", "expected_settings", "expected_run_settings", "expected_layers"),
    [
        ("mlp", {}, {}, {"layers.0", "layers.2", "layers.4"}),
        ("bert", {}, {}, {"states", "positions", "head", *BLOCK_LAYERS}),
        ("stencil", {"offsets": True}, {}, {"offsets", "embed", "head", *BLOCK_LAYERS}),
        ("smallest", {"hidden": 48, "tied": False}, {"tied": False}, {"first", "second"}),
    ],
)
def test_model_file_matches_released_schema(net, expected_settings, expected_run_settings, expected_layers):
    model_file = life.learn(RULE, net, steps=1, minutes=0).run.model
    common_run_settings = {"rule": RULE, "net": net, "recipe": "exact", "steps": 1, "seed": 0, "steps_run": 0}
    assert model_file.kind == f"life/{net}"
    assert model_file.settings == {"rule": RULE, **expected_settings}
    assert model_file.training == common_run_settings | expected_run_settings
    assert set(list_layer_names(model_file)) == expected_layers


def test_table_file_matches_released_schema():
    model_file = life.serialize_network(life.load("life-llm-table"))
    assert model_file.kind == "life/table"
    assert model_file.settings == {"rule": "B3/S23", "of": "HuggingFaceTB/SmolLM2-135M-Instruct", "stands_for": 921_600}
    assert list_layer_names(model_file) == ["logits"]


def test_unknown_setting_is_rejected(tmp_path):
    path = tmp_path / "model.safetensors"
    replace(ModelFile.load("life-mlp"), settings={"rule": "B3/S23", "depth": 3}).save(path)
    with pytest.raises(InputError, match="settings are not valid"):
        life.load(path)
