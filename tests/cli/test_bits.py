from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rulewright import bits
from rulewright.errors import InputError
from support.bits_network import shrink_validation_set
from support.plots import skip_loss_curves


@pytest.mark.parametrize("method", ["model", "lookup"])
def test_ask_predicts_bitwise_and_regardless_of_row_order(command, rng, method):
    a, b = bits.sample_uniform_inputs(rng, 2, 320, 16)
    rows = np.column_stack([a, b, a & b])
    example_rows, query_rows = np.split(rows, [300])
    np.savetxt("queries", query_rows[:, :2], fmt="%d")
    np.savetxt("examples", example_rows, fmt="%#x", delimiter="\t")
    np.savetxt("reversed", example_rows[::-1], fmt="%#x", delimiter="\t")

    output = command.run_json("bits", "ask", "examples", "queries", "--method", method)
    assert output["answers"] == query_rows[:, 2].tolist()
    assert command.run_json("bits", "ask", "reversed", "queries", "--method", method) == output


@pytest.mark.parametrize("method", ["model", "lookup"])
def test_ask_marks_every_prediction_from_random_table_as_uncertain(command, rng, method):
    np.savetxt("queries", bits.sample_uniform_inputs(rng, 2, 20, 16).T, fmt="%d")
    np.savetxt("examples", bits.sample_uniform_inputs(rng, 3, 50, 16).T, fmt="%d")
    assert command("bits", "ask", "examples", "queries", "--method", method).stdout.count("?") == 20


def test_ask_does_not_wrap_at_inferred_width(command):
    Path("examples").write_text("".join(f"{a},{a * a}\n" for a in range(1, 16)))
    Path("queries").write_text("16\n20\n100\n")
    assert command.run_json("bits", "ask", "examples", "queries")["answers"] == [256, 400, 10000]
    assert command.run_json("bits", "ask", "examples", "queries", "--width", 8)["width"] == 8


def test_ask_rejects_table_wider_than_32_bits(command):
    Path("examples").write_text(f"1,2,{2**40}\n")
    Path("queries").write_text("3,4\n")
    assert "32 bits" in command.run_expecting_error("bits", "ask", "examples", "queries")


def test_eval_scores_trained_model_above_baselines(command):
    output = command.run_json("bits", "eval", "--rule", "a + b", "--width", 16, "--examples", 200, "--questions", 50)
    (score,) = output["rules"]
    assert score["model"] > 0.9
    assert score["lookup"] < 0.5
    assert score["untrained"] < 0.1


def test_train_saves_published_network(command, monkeypatch):
    skip_loss_curves(monkeypatch)
    shrink_validation_set(monkeypatch)
    monkeypatch.setitem(bits.PRESETS, "published", replace(bits.PRESETS["published"], query_count=2))
    output = command.run_json("bits", "train", "--net", "published", "--steps", 1, "--batch", 1, "--out", "run")
    assert output["finished"]
    assert bits.load("run").name == "published"


def test_train_from_model_uses_preset_of_its_architecture(command, monkeypatch):
    bits.learn("published", minutes=0).run.model.save("start.safetensors")
    configs = []

    def record_config(_net, config, **_options):
        configs.append(config)
        raise InputError("stopped before training")

    monkeypatch.setattr(bits, "learn", record_config)
    command.run_expecting_error("bits", "train", "--from", "start.safetensors", "--out", "run")
    assert configs == [bits.PRESETS["published"]]
