"""Snapshots of the `--json` keys and types of `rulewright life run`. They are released, so they must not change."""

from pathlib import Path

import pytest

from support.json_schema import describe_json

RUN_SCHEMA = {
    "population": "int",
    "generation": "int",
    "rule": "str",
    "box": {"left": "int", "top": "int", "width": "int", "height": "int"},
}
IDENTITY_SCHEMA = {"kind": "str", "period": "int", "displacement": ["int"], "since": "int", "apgcode": "str"}


@pytest.mark.parametrize(("options", "expected"), [([], RUN_SCHEMA), (["--identify"], RUN_SCHEMA | IDENTITY_SCHEMA)])
def test_run_schema(command, options, expected):
    Path("glider.rle").write_text("bo$2bo$3o!")
    assert describe_json(command.run_json("life", "run", "glider.rle", "-g", 8, *options)) == expected


def test_run_with_model_schema(command):
    Path("glider.rle").write_text("bo$2bo$3o!")
    output = command.run_json("life", "run", "glider.rle", "-g", 8, "--model", "mlp")
    assert describe_json(output) == RUN_SCHEMA | {"unseen": "int", "unseen_cases": []}


def test_run_under_history_rule_schema(command):
    Path("glider.rle").write_text("x = 3, y = 3, rule = LifeHistory\nbo$2bo$3o!")
    output = command.run_json("life", "run", "glider.rle", "-g", 8)
    assert describe_json(output) == RUN_SCHEMA | {"live_population": "int"}
