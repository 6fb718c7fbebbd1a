"""Snapshots of the released `--json` keys of `rulewright ring`."""

import pytest
from PIL import Image

from support.json_schema import describe_json
from support.ring import shorten_baseline_training

BASELINE_SCHEMA = {"accuracy": "float", "parameters": "int"}
EVALUATION_SCHEMA = {
    "accuracy": "float",
    "parameters": "int",
    "images": "int",
    "classes": ["str"],
    "confusion": [["int"]],
    "baselines": {},
    "skipped": ["str"],
}


@pytest.fixture
def dataset_directory(tmp_path):
    """Classes "0" and "1" with two images each, and one file that is skipped."""
    root = tmp_path / "dataset"
    for class_name in ("0", "1"):
        (root / class_name).mkdir(parents=True)
        for index in range(2):
            Image.radial_gradient("L").save(root / class_name / f"{index}.png")
    (root / "notes.txt").touch()
    return root


def test_train_json_matches_snapshot(command, dataset_directory, monkeypatch):
    shorten_baseline_training(monkeypatch)
    result = command.run_json("ring", "train", dataset_directory, "--half", "--steps=1", "--out=run")
    assert describe_json(result) == {
        **EVALUATION_SCHEMA,
        "baselines": {"logistic regression": BASELINE_SCHEMA, "CNN": BASELINE_SCHEMA},
        "steps": "int",
        "finished": "bool",
        "gif": "str",
    }


def test_eval_json_matches_snapshot(command, dataset_directory):
    assert describe_json(command.run_json("ring", "eval", dataset_directory)) == EVALUATION_SCHEMA


def test_classify_json_matches_snapshot(command, dataset_directory):
    result = command.run_json("ring", "classify", dataset_directory / "0/0.png")
    assert describe_json(result) == {
        "labels": ["str"],
        "confidence": ["float"],
        "sure": ["bool"],
        "none": ["bool"],
        "files": ["str"],
    }
