"""Snapshots of the `--json` keys and types of `rulewright life`. They are released, so they must not change."""

import numpy as np
import pytest

from rulewright import life
from support.json_schema import describe_json
from support.life_networks import save_tiny_language_model
from support.plots import skip_loss_curves

PROOF_SCHEMA = {
    "exact": "bool",
    "correct": "int",
    "total": "int",
    "margin": "float",
    "parameters": "int",
    "rule": "str",
    "target": "str",
    "unseen": "int",
    "unseen_cases": [],
    "wrong": [{"case": "int", "cells": "str", "expected": "int", "logit": "float"}],
}
INFERENCE_SCHEMA = {
    "rule": "str",
    "family": "str",
    "unseen": "int",
    "unseen_neighbourhoods": "int",
    "transitions": "int",
    "contradictions": "int",
    "noise": "float",
    "edges": "NoneType",
    "alive": "NoneType",
    "unseen_cases": ["str"],
    "states": "int",
    "generations_per_frame": "int",
    "update_probability": "float",
    "frames": "int",
    "skips": [],
    "jumps": [],
    "known_rule": "str",
    "alternative_rule": "NoneType",
    "grid": "NoneType",
    "colours": [],
    "notes": [],
    "problems": [],
}
TRAINING_SCHEMA = {"steps": "int", "finished": "bool"}


@pytest.fixture
def frames_path(tmp_path, rng):
    """Frames that are too small to determine the rule or the edges."""
    path = tmp_path / "frames.npy"
    np.save(path, life.soup_frames(rng, "B36/S125")[:2, :6, :6])
    return path


def test_prove_schema(command):
    assert describe_json(command.run_json("life", "prove", "mlp", "--rule", "B36/S23", status=1)) == PROOF_SCHEMA


def test_infer_schema(command, frames_path):
    assert describe_json(command.run_json("life", "infer", frames_path, status=1)) == INFERENCE_SCHEMA


def test_learn_from_rule_schema(command, monkeypatch):
    skip_loss_curves(monkeypatch)
    output = command.run_json("life", "learn", "B3/S23", "--steps", 1, "--out", "run", status=1)
    assert describe_json(output) == PROOF_SCHEMA | TRAINING_SCHEMA


def test_learn_from_frames_schema(command, frames_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    output = command.run_json("life", "learn", frames_path, "--steps", 1, "--out", "run", status=1)
    assert describe_json(output) == PROOF_SCHEMA | INFERENCE_SCHEMA | TRAINING_SCHEMA


def test_learn_unprovable_network_schema(command, tmp_path):
    base = save_tiny_language_model(tmp_path / "base")
    options = ("--net", "llm", "--base", base, "--mode", "published-grid", "--untuned", "--out", "run")
    assert describe_json(command.run_json("life", "learn", "B3/S23", *options, status=1)) == {
        "correct": "NoneType",
        "rule": "NoneType",
        "exact": "bool",
        "total": "int",
        "parameters": "int",
        "wrong_cells": "int",
        **TRAINING_SCHEMA,
    }


def test_compare_schema(command):
    row_schema = {
        "name": "str",
        "parameters": "int",
        "correct": "int",
        "glider": "bool",
        "wrong_cells": "int",
        "seconds": "float",
    }
    output = command.run_json("life", "compare", "mlp", "--size", 8)
    assert describe_json(output) == {"size": "int", "rungs": [row_schema]}
