"""Listing and running experiments."""

import json
import os
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from rulewright.errors import InputError, quote_truncated
from rulewright.io.experiment_records import Experiment, list_experiments
from rulewright.io.files import PathLike, reserve_output_paths, write_atomic
lazy from rulewright.native import describe_machine

_SIGNIFICANT_DIGITS = 4


def catalogue() -> list[Experiment]:
    """List the experiments that `reproduce` can run.

    Returns:
        Each experiment's name, title, cost and settings.
    """
    return list_experiments()


def reproduce(name: str, out: PathLike = "runs", force: bool = False) -> dict[str, Any]:
    """Run an experiment in the directory `out/name`, and write its result there as `name.json`.

    Args:
        name: The experiment's name, as `catalogue` lists it.
        out: The parent of the experiment's output directory.
        force: Whether to overwrite an existing result file.

    Returns:
        The content of the result file: `command`, `machine`, `seconds`, `summary` and the experiment's own keys.
        Floats are rounded to four significant digits.

    Raises:
        InputError: `name` is unknown, or the result file exists and `force` is false.
    """
    experiments_by_name = {experiment.name: experiment for experiment in list_experiments()}
    if name not in experiments_by_name:
        raise InputError(f"name must be an experiment that `rulewright reproduce` lists, got {quote_truncated(name)}")
    result_path = Path(out, name, f"{name}.json")
    with reserve_output_paths(result_path, force=force):
        result = _run_experiment(experiments_by_name[name], result_path.parent)
        write_atomic(result_path, _format_result(result))
    return result


def _run_experiment(experiment: Experiment, output_directory: Path) -> dict[str, Any]:
    module_name, function_name = experiment.method.split(".")
    start_time = time.monotonic()
    runner = getattr(import_module(f"{__package__}.runners.{module_name}"), function_name)
    measurements = runner(output_directory, **experiment.settings)
    result = {
        "command": _format_command(experiment),
        "machine": describe_machine(),
        "seconds": time.monotonic() - start_time,
        **measurements,
    }
    return _round_floats(result)


def _format_command(experiment: Experiment) -> str:
    command = f"rulewright reproduce {experiment.name}"
    thread_count = os.environ.get("OMP_NUM_THREADS")
    return f"OMP_NUM_THREADS={thread_count} {command}" if thread_count else command


def _round_floats(result: dict[str, Any]) -> dict[str, Any]:
    """Round the floats at every depth, by a round trip through JSON."""

    def parse_rounded(literal: str) -> float:
        return float(f"{float(literal):.{_SIGNIFICANT_DIGITS}g}")

    rounded_result: dict[str, Any] = json.loads(json.dumps(result), parse_float=parse_rounded)
    return rounded_result


def _format_result(result: dict[str, Any]) -> str:
    """Return JSON with one line for each item of a top-level list, so that results diff well."""
    fields = []
    for key, value in result.items():
        if isinstance(value, list):
            items = ",\n  ".join(json.dumps(item) for item in value)
            fields.append(f' "{key}": [\n  {items}\n ]')
        else:
            fields.append(f' "{key}": {json.dumps(value)}')
    return "{\n" + ",\n".join(fields) + "\n}\n"
