import re
import signal
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest

from rulewright.bits import sample_uniform_inputs
from support.bits_search import make_rows
from support.formulas import evaluate_smt_claims
from support.sygus import BASIC_RULES, SORT, VERSION_1_SORT, format_macros, format_task

ORACLE_SCRIPT = """
import sys

for line in sys.stdin:
    value = int(line)
    print(value * 3 if value else 9)
"""


def test_solve_prints_executable_formula_and_answers(command, rng, tmp_path):
    rows = make_rows("gcd(a, b) + 1", rng, row_count=200)
    np.savetxt("table.csv", rows, fmt="%d", delimiter=",", header="x,y,out", comments="")
    (tmp_path / "queries.csv").write_text("y,x\n18,12\n0x10,-8\n")

    result = command.run_json("bits", "solve", "table.csv", "--ask", "queries.csv")

    assert result["answers"] == [7, 9]
    assert result["width"] == 32
    assert eval(result["formula"], {}, {"x": 35, "y": 14}) == 8
    assert "gcd(x, y) + 1" in command("bits", "solve", "table.csv").stdout


def test_undetermined_answer_is_marked_and_exits_with_1(command, tmp_path):
    rows = [f"{a},{b},{a - b}" for a in range(10, 16) for b in range(1, 6)]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    (tmp_path / "queries.csv").write_text("100,3\n3,100\n")
    arguments = ("bits", "solve", "table.csv", "--ask", "queries.csv")

    result = command.run_json(*arguments, status=1)
    output = command(*arguments, status=1).stdout

    assert result["status"] == "found"
    assert result["sure"] == [True, False]
    assert result["input_ranges"] == [[10, 15], [1, 5]]
    assert "a from 10 to 15, b from 1 to 5" in output
    assert "\n97\n-97  ? distance(a, b) also fits" in output


def test_empty_operation_list_is_rejected(command, tmp_path):
    (tmp_path / "table.csv").write_text("1,2\n2,4\n")
    assert "at least one operation" in command.run_expecting_error("bits", "solve", "table.csv", "--only", "")


def test_output_does_not_replace_oracle_program(command, tmp_path):
    (tmp_path / "oracle.py").write_text(ORACLE_SCRIPT)
    arguments = ("--oracle", f"{sys.executable} oracle.py", "--inputs", 1, "--out", "oracle.py", "--force")
    assert "never overwrites an input" in command.run_expecting_error("bits", "solve", *arguments)


def test_interrupt_prints_best_formula_and_exits_with_130(rng, tmp_path):
    # Half of the outputs are random, so the search can't finish on its own.
    rows = make_rows("a + b", rng, row_count=1000, sample_inputs=sample_uniform_inputs)
    rows[::2, -1] = sample_uniform_inputs(rng, 1, 500, 32)
    table_path = tmp_path / "table.csv"
    np.savetxt(table_path, rows, fmt="%d", delimiter=",")

    arguments = [sys.executable, "-m", "rulewright", "bits", "solve", table_path, "--seconds", "600"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.read(1)  # The progress bar appears once the search is running.
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=60)

    assert process.returncode == 130
    assert b"a + b" in stdout


def test_oracle_reads_inputs_from_stdin(command, tmp_path):
    (tmp_path / "oracle.py").write_text(ORACLE_SCRIPT)
    (tmp_path / "queries.csv").write_text("0\n5\n")
    oracle = f"{sys.executable} oracle.py"
    result = command.run_json("bits", "solve", "--oracle", oracle, "--inputs", 1, "--ask", "queries.csv")
    assert result["answers"] == [9, 15]


def test_oracle_takes_inputs_as_arguments(command):
    result = command.run_json("bits", "solve", "--oracle", "expr 1 + {a} + {b}", "--width", 8, "--seconds", 0.2)
    assert result["notation"].count("+") == 2


def test_failing_oracle_reports_exit_status(command):
    assert "status 1" in command.run_expecting_error("bits", "solve", "--oracle", "false {a}")


@pytest.mark.parametrize(
    ("encode_message", "delimiter", "checksum_format"),
    [
        pytest.param(bytes.hex, ",", "#x", id="bare hex"),
        pytest.param(bytes.hex, " ", "08X", id="bare hex checksum"),
        pytest.param(lambda message: message.hex(" ").upper(), ";", "d", id="spaces between bytes"),
        pytest.param(lambda message: message.hex(" ").replace(" ", "\xa0"), ",", "#x", id="no-break spaces"),
        pytest.param(lambda message: "0x" + message.hex(), "\t", "#x", id="0x prefix"),
        pytest.param(lambda message: f'"{message.decode()}"', ",", "#x", id="quoted text"),
    ],
)
def test_checksum_is_recovered_from_message_file(command, rng, tmp_path, encode_message, delimiter, checksum_format):
    messages = [f"note, {'x' * length} {rng.integers(1000)}".encode() for length in range(22)]
    examples = messages[:20]
    queries = messages[20:]
    lines = [f"message{delimiter}crc"]
    lines += [f"{encode_message(message)}{delimiter}{zlib.crc32(message):{checksum_format}}" for message in examples]
    (tmp_path / "table.csv").write_text("\n".join(lines))
    (tmp_path / "queries.csv").write_text("\n".join(map(encode_message, queries)))

    result = command.run_json("bits", "solve", "table.csv", "--ask", "queries.csv")

    assert result["answers"] == [zlib.crc32(message) for message in queries]


def test_extra_column_in_message_file_is_reported(command, tmp_path):
    (tmp_path / "table.csv").write_text("packet,checksum,port\nad f8 ac,0xf3ba,1\ne2 f1,0x16ec,2\n")
    assert "must have 2 columns" in command.run_expecting_error("bits", "solve", "table.csv")


def collect_atoms(sexpression_text):
    return set(re.findall(r"[^\s()]+", sexpression_text))


@pytest.mark.parametrize(
    ("sort", "grammar"),
    [
        pytest.param(SORT, f"((S {SORT})) ((S {SORT} ({BASIC_RULES} (pick S S S))))", id="version 2"),
        pytest.param(
            VERSION_1_SORT,
            f"((S {VERSION_1_SORT} ({BASIC_RULES} (ite B S S))) (B Bool ((= S #x0001) (not B))))",
            id="version 1",
        ),
    ],
)
def test_sygus_solution_uses_grammar_and_fits_examples(command, rng, tmp_path, sort, grammar):
    rows = make_rows("a & 2 ? a + (a >> 1) : ~a * 3", rng, 40, width=16, sample_inputs=sample_uniform_inputs)
    claims = [f"(= (g #x{value:04x}) #x{output:04x})" for value, output in rows.tolist()]
    (tmp_path / "task.sl").write_text(format_task(sort, grammar, claims))

    definition = command.run_json("bits", "solve", "task.sl")["formula"]

    signature = f"(define-fun g ((v {sort})) {sort}"
    assert definition.startswith(signature)
    assert collect_atoms(definition.removeprefix(signature)) <= collect_atoms(grammar)
    z3_definitions = format_macros(SORT) + definition.replace(VERSION_1_SORT, SORT)
    assert evaluate_smt_claims(z3_definitions, claims)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("(" * 999, "nested", id="too deep"),
        ("(synth-fun f ((x Int)) Int)(constraint (= (f 1) 2))", "bit vectors"),
        (
            "(synth-fun f ((x (_ BitVec 8))) (_ BitVec 8))\n(constraint (= (f y) y))",
            "line 2: unknown constant y",
        ),
        ("(synth-fun f ((x (_ BitVec 8))) (_ BitVec 8)", "never closed"),
        ("", "synth-fun"),
    ],
)
def test_invalid_sygus_task_is_rejected(command, tmp_path, text, message):
    (tmp_path / "task.sl").write_text(text)
    assert message in command.run_expecting_error("bits", "solve", "task.sl")
