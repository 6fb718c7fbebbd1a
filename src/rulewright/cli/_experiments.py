"""The commands `rulewright reproduce` and `rulewright bench`."""

import json
from typing import Any
lazy import tempfile

import click

from rulewright.cli._options import force_option, json_option
from rulewright.cli._output import format_table, print_message, print_result
from rulewright.cli.schemas.experiments import serialize_catalogue
from rulewright.errors import InputError
lazy from rulewright import experiments

_BENCHMARK_PREFIX = "speed-"  # A benchmark is an experiment whose name starts with this.
_DEFAULT_BENCHMARK = "brief"


@click.command("reproduce")
@click.argument("name", required=False)
@click.option("--out", metavar="FOLDER", default="runs", show_default=True, help="The output goes in FOLDER/NAME.")
@force_option
@json_option
def reproduce_experiment(name: str | None, out: str, force: bool, as_json: bool) -> None:
    """Rerun the experiment NAME, or list the experiments with their running times."""
    if name is None:
        listing = serialize_catalogue(experiments.catalogue())
        print_result(as_json, listing, _format_rows(listing["experiments"], text_column_count=3))
    else:
        result = experiments.reproduce(name, out, force)
        print_result(as_json, result, [*_format_summary(result), f"The full result is in {out}/{name}"])


@click.command("bench")
@click.argument("names", nargs=-1)
@json_option
def run_benchmarks(names: tuple[str, ...], as_json: bool) -> None:
    """Benchmark Rulewright against the baselines that are installed.

    NAMES are any of features, life, signals, neural, gpu and bits. The default is a short benchmark of four features.
    """
    results = {}
    sections = []
    for name, experiment in _select_benchmarks(names or (_DEFAULT_BENCHMARK,)).items():
        print_message(f"{name}: about {experiment.cost}")
        with tempfile.TemporaryDirectory() as output_directory:
            try:
                result = experiments.reproduce(experiment.name, output_directory)
            except InputError as error:
                print_message(f"{name} was skipped: {error}")
                continue
        results[name] = result
        heading = f"{experiment.title} ({result['machine']})"
        sections.append("\n".join([heading, *_format_summary(result)]))
    print_result(as_json, results, ["\n\n".join(sections)])


def _select_benchmarks(prefixes: tuple[str, ...]) -> dict[str, experiments.Experiment]:
    """Return the benchmarks whose names start with any of `prefixes`, by name."""
    benchmarks = {
        experiment.name.removeprefix(_BENCHMARK_PREFIX): experiment
        for experiment in experiments.catalogue()
        if experiment.name.startswith(_BENCHMARK_PREFIX)
    }
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in benchmarks):
            raise InputError(f"a benchmark name must be a prefix of one of {', '.join(benchmarks)}, got {prefix!r}")
    return {name: experiment for name, experiment in benchmarks.items() if name.startswith(prefixes)}


def _format_summary(result: dict[str, Any]) -> list[str]:
    summary = result["summary"]
    if isinstance(summary, list):
        return _format_rows(summary)
    return [f"{name}: {json.dumps(value)}" for name, value in summary.items()]


def _format_rows(rows: list[dict[str, Any]], text_column_count: int = 1) -> list[str]:
    """Return a table with a column for each key of any row."""
    column_names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [["–" if row.get(name) is None else row[name] for name in column_names] for row in rows]
    return format_table(column_names, cells, text_column_count)
