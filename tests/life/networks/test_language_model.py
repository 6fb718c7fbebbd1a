import json
import pickle
import sys

import numpy as np
import peft
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from rulewright import InputError, life
from support.life_networks import save_tiny_language_model
from support.plots import skip_loss_curves

PRETRAINED_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def tiny_base(tmp_path_factory):
    return save_tiny_language_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def pretrained_base():
    try:
        snapshot_download(PRETRAINED_BASE, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{PRETRAINED_BASE} can't be downloaded: {error}")
    return PRETRAINED_BASE


@torch.no_grad()
def test_pretrained_model_matches_bundled_tables(pretrained_base, rng):
    indices = rng.permutation(512)[:12]
    neighbourhoods = torch.tensor(life.NEIGHBOURHOOD_CELLS[indices])
    network = life.load("life-llm")
    assert network.base == pretrained_base

    tuned_logits = network.compute_logits(neighbourhoods)
    assert torch.allclose(tuned_logits, life.load("life-llm-table").logits[indices], atol=2e-3)
    assert torch.allclose(tuned_logits[:3], network.compute_unpacked_logits(indices[:3]), atol=2e-3)

    with network.model.disable_adapter():
        untuned_logits = network.compute_logits(neighbourhoods)
    assert torch.allclose(untuned_logits, life.load("life-llm-untuned-table").logits[indices], atol=2e-3)


def test_only_tuned_table_is_exact():
    assert life.prove("life-llm-table").exact
    assert not life.prove("life-llm-untuned-table").exact


@torch.no_grad()
def test_new_adapter_leaves_logits_unchanged(tiny_base):
    network = life.LanguageModel(base=tiny_base)
    indices = np.arange(0, 512, 37)
    with network.model.disable_adapter():
        expected = network.compute_packed_logits(indices)
    assert torch.equal(network.compute_packed_logits(indices), expected)


def test_peft_loads_adapter_of_fine_tuned_pretrained_model(pretrained_base, tmp_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    result = life.learn("B3/S23", "llm", base=pretrained_base, mode="grid", steps=1, out=tmp_path)
    adapter_weights = result.network.state_dict()
    assert result.parameters == 921_600
    assert all(weight.any() for weight in adapter_weights.values())

    base_model = transformers.AutoModelForCausalLM.from_pretrained(pretrained_base)
    peft_weights = dict(peft.PeftModel.from_pretrained(base_model, tmp_path).named_parameters())
    assert all(torch.equal(peft_weights[name].float(), weight) for name, weight in adapter_weights.items())


@torch.no_grad()
@pytest.mark.parametrize("architecture", ["llama", "gpt2", "bloom"])
def test_packed_logits_match_unpacked_logits(tmp_path, architecture):
    configs = {
        "llama": None,
        "gpt2": transformers.GPT2Config(vocab_size=8, n_embd=32, n_layer=2, n_head=4, initializer_range=0.3),
        "bloom": transformers.BloomConfig(vocab_size=8, hidden_size=32, n_layer=2, n_head=4, initializer_range=0.3),
    }
    network = life.LanguageModel(base=save_tiny_language_model(tmp_path, configs[architecture]))
    actual = network.compute_logits(torch.tensor(life.NEIGHBOURHOOD_CELLS))
    expected = network.compute_unpacked_logits(np.arange(512))
    assert torch.allclose(actual, expected, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize(("mode", "rule"), [("grid", "B3/S23"), ("grid", "B2-a/S12"), ("published-grid", "B3/S23")])
def test_receptive_field_is_3x3_only_in_provable_mode(tiny_base, rng, mode, rule):
    network = life.LanguageModel(life.Rule.parse(rule), tiny_base, mode)
    cells = torch.tensor(life.make_soup(rng, (9, 9), 0.4))
    flipped_cells = cells.clone()
    flipped_cells[4, 4] ^= 1

    logits = network.in_one_pass(cells)
    is_affected = (network.in_one_pass(flipped_cells) - logits).abs() > 1e-4
    assert is_affected[3:6, 3:6].all()
    assert (is_affected.sum() == 9) == network.is_provable
    assert torch.allclose(network(cells.float()), logits, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize(
    "config",
    [
        transformers.GPT2Config(vocab_size=8, n_embd=32, n_layer=1, n_head=4),
        transformers.PhiConfig(
            vocab_size=8, hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=4
        ),
    ],
    ids=["tied embeddings", "output bias"],
)
def test_model_computes_only_digit_logits(tmp_path, config):
    base = save_tiny_language_model(tmp_path, config, vocabulary=("?", "=", "1", "live", "0"))
    token_ids = torch.arange(8)[None]
    expected = transformers.AutoModelForCausalLM.from_pretrained(base)(token_ids).logits[..., [4, 2]]
    torch.testing.assert_close(life.LanguageModel(base=base).model(token_ids).logits, expected)


def test_training_result_survives_pickling(tiny_base):
    result = life.learn("B3/S23", "llm", base=tiny_base, mode="grid", steps=1)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).proof.logits, result.proof.logits)


def test_model_file_matches_released_schema(tiny_base):
    model_file = life.learn("B3/S23", "llm", base=tiny_base, mode="grid", steps=1).run.model
    expected_settings = {"rule": "B3/S23", "base": tiny_base, "mode": "grid", "with_rules": True}
    assert model_file.kind == "life/llm"
    assert model_file.settings == expected_settings
    assert model_file.training == expected_settings | {"net": "llm", "steps": 1, "seed": 0, "steps_run": 1}


def test_tokenizer_without_digit_token_is_rejected(tmp_path):
    base = save_tiny_language_model(tmp_path, vocabulary=("?", "0", "one"))
    with pytest.raises(InputError, match="no single token for 1"):
        life.LanguageModel(base=base)


def test_missing_base_is_rejected(tmp_path):
    with pytest.raises(InputError, match="--base"):
        life.LanguageModel(base=str(tmp_path / "missing"))


def test_custom_model_code_is_rejected_without_running(tmp_path):
    model_directory = tmp_path / "model"
    marker_path = tmp_path / "marker"
    base = save_tiny_language_model(model_directory)
    (model_directory / "code.py").write_text(f"open({str(marker_path)!r}, 'w')")
    auto_map = {"AutoConfig": "code.Config", "AutoModelForCausalLM": "code.Model"}
    (model_directory / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": auto_map}))

    with pytest.raises(InputError, match="no custom code"):
        life.LanguageModel(base=base)
    assert not marker_path.exists()


def test_missing_peft_error_names_llm_extra(tiny_base, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match=r"rulewright\[llm\]"):
        life.LanguageModel(base=tiny_base)
