"""The feature benchmark's workloads for `bits`."""

import zlib
from functools import partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np

from rulewright import bits
from rulewright.experiments.runners.bits_search import measure_cvc5_seconds
from rulewright.experiments.runners.checksum_captures import generate_capture
from rulewright.experiments.runners.checksum_protocols import draw_protocol
from rulewright.experiments.runners.feature_jobs import (
    INPUT_SEED,
    Baseline,
    Job,
    JobBuilder,
    create_rng,
    skip_large_input,
)
from rulewright.experiments.runners.hackers_delight_suite import TRICKS, format_task
from rulewright.experiments.runners.mba_suite import generate_cases

_BIT_WIDTH = 32
_CVC5_TIMEOUT_SECONDS = 60


def _write_table(directory: Path, formula: bits.Formula, row_count: int) -> bits.Table:
    """Write `table.csv` with random examples of a two-input `formula`, and return its table."""
    inputs = bits.sample_uniform_inputs(create_rng(), 2, row_count, _BIT_WIDTH)
    rows = np.vstack([inputs, formula(*inputs)]).T
    np.savetxt(directory / "table.csv", rows, fmt="%d", delimiter=",")
    return bits.Table.of(rows, _BIT_WIDTH)


def _build_bits_solve_job(directory: Path, is_large: bool) -> Job:
    row_count = 9990 if is_large else 999
    formula = bits.Formula.parse("(a | b) - (a >> 2)", _BIT_WIDTH)
    table = _write_table(directory, formula, row_count)
    run_cvc5 = partial(measure_cvc5_seconds, formula, row_count, _CVC5_TIMEOUT_SECONDS)
    return Job(
        input_description=f"{row_count:,} rows",
        command="bits solve table.csv",
        run_library=lambda: bits.solve(table),
        baseline=Baseline("cvc5", run_cvc5, is_subprocess=True) if find_spec("cvc5") and not is_large else None,
    )


def _build_message_table_job(directory: Path, is_large: bool) -> Job:
    message_count = 200 if is_large else 20
    rng = create_rng()
    messages = [rng.bytes(length) for length in rng.integers(20, 200, message_count)]
    rows = [(message, zlib.crc32(message)) for message in messages]
    (directory / "messages.csv").write_text("".join(f"{message.hex()},{checksum:#x}\n" for message, checksum in rows))
    return Job(
        input_description=f"{message_count} messages",
        command="bits solve messages.csv",
        run_library=lambda: bits.recover(bits.Messages.of(rows)),
    )


def _build_sygus_job(directory: Path, is_large: bool) -> Job:
    name, trick = next(iter(TRICKS.items()))
    path = directory / "task.sl"
    path.write_text(format_task(trick, _BIT_WIDTH, is_large))
    return Job(
        input_description=f"{name}, {'full' if is_large else 'minimal'} grammar",
        command="bits solve task.sl",
        run_library=lambda: bits.solve_sygus(bits.read_sygus(path)),
    )


def _build_capture_job(directory: Path, is_large: bool) -> Job:
    frame_count = 400 if is_large else 40
    rng = Random(INPUT_SEED)
    capture = generate_capture(draw_protocol(rng), frame_count, rng)
    (directory / "capture.txt").write_text(capture.text)
    return Job(
        input_description=f"{frame_count} frames",
        command="bits checksum capture.txt",
        run_library=partial(bits.find_checksum, capture.text),
    )


def _build_simplify_job(directory: Path, is_large: bool) -> Job:
    expressions = [case.expression for case in generate_cases("rewritten", 10 if is_large else 1, INPUT_SEED)]
    (directory / "expressions.txt").write_text("\n".join(expressions))
    return Job(
        input_description=f"{len(expressions)} of {sum(map(len, expressions)) // len(expressions):,} characters",
        command="bits simplify --file expressions.txt",
        run_library=lambda: [bits.simplify(expression) for expression in expressions],
    )


def _build_predict_job(directory: Path, is_large: bool) -> Job:
    rng = Random(INPUT_SEED)
    if is_large:
        values = [rng.getrandbits(32) for _ in range(1000)]
    else:
        multiplier = 4 * rng.getrandbits(30) + 1
        states = accumulate(range(19), lambda state, _: (state * multiplier + 1) % 2**32, initial=rng.getrandbits(32))
        values = [state >> 16 for state in states]
    (directory / "sequence.txt").write_text("\n".join(map(str, values)))
    return Job(
        input_description=f"{len(values):,} of {'the Mersenne Twister' if is_large else 'a truncated LCG'}",
        command="bits predict sequence.txt --count 10",
        run_library=partial(bits.predict_sequence, values),
    )


def _build_bits_ask_job(directory: Path, is_large: bool, method: str) -> Job:
    query_count = 1000 if is_large else 100
    table = _write_table(directory, bits.Formula.parse("a * b - b", _BIT_WIDTH), row_count=999)
    queries = bits.sample_uniform_inputs(np.random.default_rng(1), 2, query_count, _BIT_WIDTH)
    np.savetxt(directory / "queries.csv", queries.T, fmt="%d", delimiter=",")
    input_description = f"{query_count:,} queries"
    command = f"bits ask table.csv queries.csv --method {method}"
    if method == "lookup":
        return Job(input_description, command, run_library=partial(bits.look_up, table, queries))
    baseline = Baseline("Teenie network", partial(bits.ask, table, queries, bits.TeenieNetwork()))
    return Job(
        input_description,
        command,
        run_library=partial(bits.ask, table, queries, bits.load()),
        baseline=None if is_large else baseline,
    )


def _build_bits_train_job() -> Job:
    return Job(
        input_description="10 steps",
        command="bits train --steps 10 --out run --force",
        run_library=partial(bits.learn, recipe=bits.TrainingConfig(steps=10)),
    )


BITS_JOB_BUILDERS: dict[str, JobBuilder] = {
    "bits solve": _build_bits_solve_job,
    "bits solve, a CRC": _build_message_table_job,
    "bits solve, SyGuS": _build_sygus_job,
    "bits checksum": _build_capture_job,
    "bits simplify": _build_simplify_job,
    "bits predict": _build_predict_job,
    "bits ask": partial(_build_bits_ask_job, method="model"),
    "bits ask, lookup": partial(_build_bits_ask_job, method="lookup"),
    "bits train": skip_large_input(_build_bits_train_job),
}
