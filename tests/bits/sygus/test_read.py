import pytest

from rulewright import bits
from rulewright.errors import InputError
from support.sygus import SMALL_TASK


def test_example_may_have_output_on_either_side(tmp_path):
    task_path = tmp_path / "task.sl"
    task_path.write_text(SMALL_TASK)
    table = bits.read_sygus(task_path).table
    assert table.inputs.tolist() == [[2, 8]]
    assert table.outputs.tolist() == [1, 4]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(bvnot S)", "(bvfoo S)", r"line 4: in the rule '\(bvfoo S\)': unknown constant bvfoo"),
        ("(bvnot S)", "(bvnot B)", r"line 4: in the rule '\(bvnot B\)'"),
        ("(bvnot S)", "(bvnot {S)", "line 4: column 112: expected a symbol or a literal, got '{'"),
        ("#x0002", "#x02", "line 5: "),
        ("(check-synth)", "(check-synth))", r"line 7: column 14: expected '\(' to start a command"),
        ("(check-synth)", "(synth-fun h ((v Bool)) Bool)", "line 7: a task must have one synth-fun"),
        ("(check-synth)", "(declare-var n Int)", "line 7: sorts must be Bool or bit vectors .* got 'Int'"),
        ("(check-synth)", "(push 1)", "line 7: the command .* is malformed or not supported"),
    ],
)
def test_error_names_line_and_cause(tmp_path, old, new, message):
    task_path = tmp_path / "task.sl"
    task_path.write_text(SMALL_TASK.replace(old, new))
    with pytest.raises(InputError, match=message):
        bits.read_sygus(task_path)
