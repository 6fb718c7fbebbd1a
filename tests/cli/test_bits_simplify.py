import json

import pytest
from click.testing import CliRunner

from rulewright.bits.simplifier import _simplify
from rulewright.bits.simplifier._prover import CheckResult
from rulewright.cli import main
from support.json_schema import describe_json

RESULT_SCHEMA = {
    "formula": "str",
    "proved": "bool",
    "proof": "str",
    "tested": "int",
    "notation": "str",
    "width": "int",
    "inputs": ["str"],
    "operators": "int",
    "original_operators": "int",
    "timed_out": "bool",
    "conjecture": "NoneType",
}


def test_expression_may_start_with_minus_sign(command):
    result = command.run_json("bits", "simplify", "-h-1", "--width", 8)
    assert describe_json(result) == RESULT_SCHEMA
    assert (result["notation"], result["proved"]) == ("~h", True)
    assert eval(result["formula"], {"h": 1}) == 254


def test_file_gives_one_result_per_line(command, tmp_path):
    (tmp_path / "set.txt").write_text("(x|y)-(x&y),x^y\n\n~a+1,-a\n")
    result = command.run_json("bits", "simplify", "--file", "set.txt")
    assert describe_json(result) == {
        "formula": "NoneType",
        "proved": "bool",
        "results": [RESULT_SCHEMA | {"line": "int"}],
    }
    assert [item["line"] for item in result["results"]] == [1, 3]
    expected_lines = ["x ^ y", "-a", "# 2 of 2 proved for all 64-bit inputs."]
    assert command("bits", "simplify", "--file", "set.txt").stdout.splitlines() == expected_lines


def test_expression_is_read_from_stdin():
    result = CliRunner().invoke(
        main, ["bits", "simplify", "-", "--json"], input="t = x | y;\r\nreturn t + (x & y);\r\n"
    )
    assert json.loads(result.stdout)["notation"] == "x + y"


def test_unproved_result_needs_option_and_exits_with_1(command, monkeypatch):
    monkeypatch.setattr(_simplify, "compare_with_solver", lambda *_: CheckResult("unknown"))
    arguments = ("bits", "simplify", "x / y * y + x % y")
    assert "# Not proved, but equal on 65,536 tested inputs: x\n" in command(*arguments).stdout
    result = command.run_json(*arguments, "--unproved", status=1)
    assert (result["formula"], result["proved"], result["tested"]) == ("x", False, 65536)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x + * y"], "column 5: syntax error"),
        ([], "exactly one of EXPRESSION and --file"),
        (["x", "--width", 65], "width must be in [4, 64], got 65"),
        (["x", "--seconds", 0], "seconds must be in"),
        (["--file", "missing.txt"], "missing.txt"),
    ],
)
def test_invalid_input_is_rejected(command, arguments, message):
    assert message in command.run_expecting_error("bits", "simplify", *arguments)
