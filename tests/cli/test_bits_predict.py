from support.json_schema import describe_json


def test_prediction_and_its_json_schema(command, tmp_path):
    (tmp_path / "sequence.txt").write_text("41\n18467\n6334\n26500\n19169\n15724\n")

    result = command.run_json("bits", "predict", "sequence.txt", "--count", "2")

    assert result["values"] == [11478, 29358]
    assert describe_json(result) == {
        "status": "str",
        "values": ["int"],
        "sure": ["bool"],
        "generator": "str",
        "kind": "str",
        "name": "str",
        "parameters": dict.fromkeys(["multiplier", "increment", "modulus", "shift", "first_state"], "int"),
        "rows": "int",
        "checked": "int",
        "layout": ["str"],
    }
    assert "known as Microsoft C rand" in command("bits", "predict", "sequence.txt").stdout


def test_unvalidated_values_are_marked_and_exit_with_1(command, tmp_path):
    (tmp_path / "sequence.txt").write_text("1 2 4 8 16")
    assert command("bits", "predict", "sequence.txt", "--count", "1", status=1).stdout.endswith("32  ?\n")


def test_sequence_without_generator_exits_with_1(command, tmp_path):
    (tmp_path / "sequence.txt").write_text("314 159 265 358 979 323 846")
    result = command.run_json("bits", "predict", "sequence.txt", status=1)
    assert (result["status"], result["values"], result["generator"]) == ("none", [], None)
