import pytest

TASK = """
(synth-fun g ((v (_ BitVec 32))) (_ BitVec 32) ((S (_ BitVec 32))) ((S (_ BitVec 32) ({rules}))))
(declare-var v (_ BitVec 32))
(constraint (= (g v) (bvnot (bvand (bvnot v) (bvsub (bvnot v) #x00000001)))))
(check-synth)
"""


def test_logical_specification_is_solved_and_answers_queries(command, tmp_path):
    (tmp_path / "task.sl").write_text(TASK.format(rules="v #x00000001 (bvadd S S) (bvor S S) (bvand S S)"))
    (tmp_path / "queries.csv").write_text("0\n11\n0xffffffff")
    result = command.run_json("bits", "solve", "task.sl", "--ask", "queries.csv", "--out", "g.smt2")
    assert result["answers"] == [1, 15, 0xFFFFFFFF]
    assert (tmp_path / "g.smt2").read_text() == result["formula"] + "\n"


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_unsolved_task_prints_no_definition(command, tmp_path, options):
    (tmp_path / "task.sl").write_text(TASK.format(rules="v (bvand S S)"))
    stdout = command("bits", "solve", "task.sl", "--seconds", 0.2, *options, status=1).stdout
    assert "define-fun" not in stdout
    assert stdout.startswith('{"formula": null' if options else "fail\n")
