from contextlib import nullcontext

from rulewright.experiments.runners import features
from support.json_schema import describe_json


def test_benchmark_row_schema(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "open_studio", nullcontext)  # As if Chromium were not installed.
    result = features.benchmark_features(tmp_path, ["--help"])
    expected_row = {
        "feature": "str",
        "input": "str",
        "library": "NoneType",
        "command, cold": "float",
        "command": "float",
        "MB": "int",
    }
    assert describe_json(result) == {"summary": [expected_row]}
