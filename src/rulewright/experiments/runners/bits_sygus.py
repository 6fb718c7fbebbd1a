"""Solving logical SyGuS specifications beside cvc5."""

import statistics
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from rulewright import bits, native
from rulewright.errors import InputError
from rulewright.experiments.baselines import cvc5_sygus
from rulewright.experiments.runners.hackers_delight_suite import TRICKS, format_task
from rulewright.io.files import write_atomic
from rulewright.progress import track_progress

type _Result = dict[str, Any]


def compare_with_cvc5(
    output_directory: Path, width: int, timeout_seconds: float, cvc5_options: list[list[str]]
) -> _Result:
    """Solve each trick with two grammars. Times are CPU seconds, and cvc5's is the best among `cvc5_options`."""
    if not cvc5_sygus.is_installed():
        raise InputError("this experiment requires cvc5: pip install cvc5")
    _measure_solver(
        output_directory / "warmup.sl", format_task(next(iter(TRICKS.values())), width, True), timeout_seconds
    )
    rows: list[_Result] = []
    for name, has_full_grammar in track_progress(list(product(TRICKS, (False, True))), "tasks"):
        text = format_task(TRICKS[name], width, has_full_grammar)
        seconds = _measure_solver(output_directory / f"task-{len(rows)}.sl", text, timeout_seconds)
        cvc5_results = native.get_thread_pool().map(partial(cvc5_sygus.run_solver, text, timeout_seconds), cvc5_options)
        cvc5_seconds = min((result.cpu_seconds for result in cvc5_results if result), default=None)
        rows.append({"task": name, "full grammar": has_full_grammar, "seconds": seconds, "cvc5 seconds": cvc5_seconds})
    shared_rows = [row for row in rows if row["seconds"] and row["cvc5 seconds"]]
    summary = {
        "tasks": len(rows),
        "solved": sum(row["seconds"] is not None for row in rows),
        "cvc5 solved": sum(row["cvc5 seconds"] is not None for row in rows),
        "both solved": len(shared_rows),
    }
    times = {}
    for key in ("seconds", "cvc5 seconds"):
        times[f"median {key}"] = statistics.median(row[key] for row in shared_rows)
        times[f"total {key}"] = sum(row[key] for row in shared_rows)
    return {"summary": summary | times, "tasks": rows}


def _measure_solver(path: Path, text: str, timeout_seconds: float) -> float | None:
    """Return the CPU time of all threads for reading and solving the task, or None if that exceeds the timeout."""
    write_atomic(path, text)
    start_time = time.process_time()
    result = bits.solve_sygus(bits.read_sygus(path), seconds=timeout_seconds)
    cpu_seconds = time.process_time() - start_time
    return cpu_seconds if result.definition and cpu_seconds <= timeout_seconds else None
