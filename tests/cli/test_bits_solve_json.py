"""Snapshots of the keys and types that `bits solve --json` prints. Released keys must not change."""

import zlib

from support.json_schema import describe_json
from support.sygus import SMALL_TASK

SHARED_SCHEMA = {
    "formula": "str",
    "status": "str",
    "notation": "str",
    "answers": ["int"],
    "width": "int",
    "interrupted": "bool",
    "rows": "int",
    "missed": [],
    "checked": "int",
    "evidence": "int",
    "python": "str",
    "c": "str",
    "smt": "str",
    "layout": ["str"],
}
FORMULA_SCHEMA = SHARED_SCHEMA | {
    "inputs": ["str"],
    "sure": ["bool"],
    "unused_inputs": [],
    "name": "NoneType",
    "input_ranges": [["int"]],
    "coverage": "NoneType",
}


def write_message_table(path, messages, compute_checksum):
    path.write_text("\n".join(f"{message.hex(' ')},{compute_checksum(message):#x}" for message in messages))


def test_table_schema_with_alternatives(command, tmp_path):
    (tmp_path / "table.csv").write_text("1,2,3\n4,8,12\n16,1,17\n64,32,96")
    (tmp_path / "queries.csv").write_text("5,6")
    result = command.run_json("bits", "solve", "table.csv", "--ask", "queries.csv", status=1)
    assert describe_json(result) == FORMULA_SCHEMA | {
        "rivals": [{"formula": "str", "notation": "str", "inputs": ["int"], "results": ["int"]}],
    }


def test_sygus_schema(command, tmp_path):
    (tmp_path / "task.sl").write_text(SMALL_TASK)
    (tmp_path / "queries.csv").write_text("6")
    result = command.run_json("bits", "solve", "task.sl", "--ask", "queries.csv")
    assert describe_json(result) == FORMULA_SCHEMA | {"rivals": [], "infeasible": "bool"}


def test_crc_schema_with_alternatives(command, rng, tmp_path):
    # Messages of one length fit several CRCs.
    write_message_table(tmp_path / "table.csv", [rng.bytes(8) for _ in range(20)], lambda data: zlib.crc32(data, 5))
    (tmp_path / "queries.csv").write_text("01 02")
    result = command.run_json("bits", "solve", "table.csv", "--ask", "queries.csv", status=1)
    assert describe_json(result) == SHARED_SCHEMA | {
        "sure": ["bool"],
        "name": "str",
        "kind": "str",
        "parameters": {
            "width": "int",
            "poly": "int",
            "init": "int",
            "refin": "bool",
            "refout": "bool",
            "xorout": "int",
        },
        "rivals": [{"formula": "str", "notation": "str", "message": "str"}],
    }


def test_sum_schema_with_missed_row(command, rng, tmp_path):
    messages = [rng.bytes(length) for length in range(2, 22)]
    corrupt_message = messages[-1]
    write_message_table(tmp_path / "table.csv", messages, lambda data: (sum(data) + (data == corrupt_message)) % 256)
    result = command.run_json("bits", "solve", "table.csv", status=1)
    assert describe_json(result) == SHARED_SCHEMA | {
        "answers": [],
        "sure": [],
        "missed": ["int"],
        "name": "str",
        "kind": "str",
        "parameters": {"width": "int", "start": "int", "units": "str"},
        "rivals": [],
    }
