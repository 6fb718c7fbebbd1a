"""Snapshots of the `--json` keys and types of `bits ask`, `train` and `eval`. Released keys must not change."""

from pathlib import Path

import pytest

from rulewright import bits
from support.bits_network import TINY_SIZES, shrink_validation_set
from support.json_schema import describe_json
from support.plots import skip_loss_curves

SCORE_SCHEMA = {
    "rule": "str",
    "model": "float",
    "lookup": "float",
    "untrained": "float",
    "confident": "float",
    "confident_and_right": "float",
}


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    bits.learn(minutes=0, **TINY_SIZES).run.model.save(path)
    return path


def test_ask_schema(command):
    Path("examples").write_text("1,2,3\n4,5,9\n6,7,13\n2,2,4\n")
    Path("queries").write_text("3,4\n")
    output = command.run_json("bits", "ask", "examples", "queries", "--method", "lookup")
    assert describe_json(output) == {
        "answers": ["int"],
        "confidence": ["float"],
        "sure": ["bool"],
        "width": "int",
        "method": "str",
        "layout": ["str"],
    }


def test_train_schema(command, tiny_model, monkeypatch):
    skip_loss_curves(monkeypatch)
    shrink_validation_set(monkeypatch)
    output = command.run_json("bits", "train", "--from", tiny_model, "--steps", 1, "--batch", 1, "--out", "run")
    assert output["finished"]
    assert describe_json(output) == {
        "parameters": "int",
        "steps": "int",
        "finished": "bool",
        "training accuracy": "float",
        "development accuracy": "float",
    }


def test_eval_schema(command, tiny_model):
    output = command.run_json("bits", "eval", "--model", tiny_model, "--width", 8, "--examples", 4, "--questions", 1)
    assert describe_json(output) == {
        "parameters": "int",
        "width": "int",
        "summary": [SCORE_SCHEMA],
        "rules": [SCORE_SCHEMA],
    }
