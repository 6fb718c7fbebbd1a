"""The `rulewright signals` commands."""

import math
import re
from dataclasses import replace
from typing import Any

import click
lazy from numpy.typing import NDArray

from rulewright import signals
from rulewright.cli._options import (
    device_option,
    drop_none_values,
    force_option,
    json_option,
    reserve_output_path,
    seed_option,
    training_options,
)
from rulewright.cli._output import format_run_status, format_table, print_result
from rulewright.cli._signals_fit import fit_frames
from rulewright.cli.schemas.signals import serialize_run, serialize_sweep, serialize_training
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import reserve_output_paths

_DEFAULT_SIZE = 48
_MAX_SWEEP_VALUES = 100
_RANGE_PATTERN = r"(?P<first>\d{1,5})(?:(?:-|–|\.\.|:)(?P<last>\d{1,5}))?"

_model_option = click.option("--model", help="A student or a fitted rule to use instead of the reference rule.")


@click.group("signals")
def signals_group() -> None:
    """Fields with a propagation delay: run, train, fit and sweep."""


signals_group.add_command(fit_frames)


@signals_group.command("run")
@click.option("--delay", type=int, help="Delay in ticks per cell of distance.  [default: 1, or the model's]")
@click.option("--radius", type=int, help="Neighbourhood radius in cells.  [default: 3, or the model's]")
@click.option(
    "--schedule",
    type=click.Choice(["fixed", "expanding"], case_sensitive=False),
    help="Use the full radius from the start, or grow it by one cell per tick.  [default: fixed]",
)
@click.option(
    "--ticks",
    "tick_count",
    type=click.IntRange(0, 10**12),
    default=40,
    show_default=True,
    metavar="N",
    help="Number of updates.",
)
@click.option(
    "--start",
    default="pulse",
    show_default=True,
    help="Initial state: pulse, islands, an image or a .npy array. For a fitted model, frames in its units.",
)
@click.option("--size", type=int, help=f"Side of the grid, for pulse and islands.  [default: {_DEFAULT_SIZE}]")
@click.option("--pulse-radius", default=5, show_default=True, help="Radius of the pulse in cells.")
@_model_option
@click.option(
    "--out", metavar="FILE", help="Write both fields (.gif, .png), the delayed frames (.npy) or statistics (.csv)."
)
@seed_option
@force_option
@json_option
def run_fields(
    delay: int | None,
    radius: int | None,
    schedule: str | None,
    tick_count: int,
    start: str,
    size: int | None,
    pulse_radius: int,
    model: str | None,
    out: str | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Run a rule from the same initial state, with and without delay."""
    reserve_output_path(out, force)
    if model is None:
        rule: signals.Rule = signals.reference_rule
        medium = signals.Medium()
    else:
        rule, medium = signals.load(model)
    expanding = None if schedule is None else schedule == "expanding"
    medium = replace(medium, **drop_none_values(radius=radius, delay=delay, expanding=expanding))

    pair = signals.Pair(_create_initial_state(start, size, pulse_radius, seed, rule), medium, rule)
    if out is None:
        pair.advance(tick_count)
    else:
        signals.write_run(out, pair, tick_count)

    statistics = pair.measures()
    lines = _format_statistics(statistics, medium)
    if out is not None:
        lines.append(f"Wrote {out}")
    print_result(as_json, serialize_run(medium, statistics), lines)


@signals_group.command("train")
@click.option(
    "--method",
    type=click.Choice(["published", "through-time", "compensating"], case_sensitive=False),
    default="published",
    show_default=True,
    help="Fit single steps (published), delayed rollouts (through-time), or instant rollouts while running under "
    "delay (compensating).",
)
@click.option("--delay", default=1, show_default=True, help="Delay in ticks per cell of distance.")
@click.option("--radius", default=3, show_default=True, help="Neighbourhood radius in cells.")
@training_options(out_required=False)
@device_option("cpu")
@json_option
def train_student(method: str, delay: int, radius: int, out: str | None, as_json: bool, **options: Any) -> None:
    """Train a student network of 24 weights to imitate the reference rule."""
    result = signals.learn(method, signals.Medium(radius, delay), out=out, **options)
    lines = _format_training_result(result, method)
    lines.append(format_run_status(result.run, out) if out else "Pass --out to save the student.")
    print_result(as_json, serialize_training(result), lines, not result.run.failure)


@signals_group.command("sweep")
@click.option("--radii", "radii_text", default="1-6", show_default=True, help="Integers and ranges, as in 1,2,8-10.")
@click.option("--delays", "delays_text", default="0-4", show_default=True, help="Integers and ranges.")
@_model_option
@click.option(
    "--out", default="sweep.csv", show_default=True, help="A .csv file, with the plot beside it, or a directory."
)
@force_option
@json_option
def sweep_speeds(radii_text: str, delays_text: str, model: str | None, out: str, force: bool, as_json: bool) -> None:
    """Measure the speed of a front, in cells per tick, for each radius and delay."""
    csv_path, plot_path = signals.get_sweep_paths(out)
    with reserve_output_paths(csv_path, plot_path, force=force):  # Rejects a model that is also an output.
        rule = signals.reference_rule if model is None else signals.load(model).rule
    radii = _parse_integer_ranges("--radii", radii_text)
    delays = _parse_integer_ranges("--delays", delays_text)
    rows = signals.sweep(radii, delays, rule, out, force)
    lines = [*_format_speeds(rows, radii, delays), f"Wrote {csv_path} and {plot_path}"]
    print_result(as_json, serialize_sweep(rows, csv_path, plot_path), lines)


def _create_initial_state(
    start: str, size: int | None, pulse_radius: int, seed: int, rule: signals.Rule
) -> NDArray[Any]:
    grid_size = _DEFAULT_SIZE if size is None else size
    if start.lower() == "pulse":
        return signals.convert_pattern(signals.pulse(grid_size, pulse_radius), rule)
    if start.lower() == "islands":
        return signals.convert_pattern(signals.islands(grid_size, seed), rule)
    if size is not None:
        raise InputError(f"--size requires --start pulse or islands, got the file {quote_truncated(start)}")
    return signals.read_start(start, rule)


def _parse_integer_ranges(option_name: str, text: str) -> list[int]:
    """Parse a list such as "1,2,8-10" into sorted, distinct integers."""
    matches = [re.fullmatch(_RANGE_PATTERN, item) for item in re.split(r"[,;\s]+", text.strip())]
    values: set[int] = set()
    for match in filter(None, matches):
        first = int(match["first"])
        last = int(match["last"] or first)
        values.update(range(first, last + 1))
    if not all(matches) or not 1 <= len(values) <= _MAX_SWEEP_VALUES:
        raise InputError(
            f"{option_name} must list 1 to {_MAX_SWEEP_VALUES} non-negative integers, as in 1,2,8-10, "
            f"got {quote_truncated(text)}"
        )
    return sorted(values)


def _format_statistics(statistics: signals.FieldStatistics, medium: signals.Medium) -> list[str]:
    header = [f"tick {statistics.tick:,}", "mean", "active cells"]
    rows = [(name, f"{mean:.4f}", f"{statistics.active[name]:,}") for name, mean in statistics.mean.items()]
    sources = [
        f"ring {distance} from tick {tick}{' (zero)' if tick < 0 else ''}"
        for distance, tick in statistics.sources.items()
    ]
    return [
        *format_table(header, rows),
        f"Mean absolute difference {statistics.difference:.4f}; delay {medium.delay}; "
        f"active radius {statistics.active_radius}",
        f"The delayed field next reads {', '.join(sources)}",
    ]


def _format_training_result(result: signals.TrainingResult, method: str) -> list[str]:
    if method == "compensating":
        target_name = "the instant field"
        baseline_name = "the reference rule under this delay"
    else:
        target_name = "the reference rule's field"
        baseline_name = "the published student"
    rollout_line = (
        f"Mean absolute difference from {target_name}, over 40 ticks from held-out initial states: "
        f"{result.rollout_error:.2g}"
    )
    if result.baseline_error is not None:
        rollout_line += f" (baseline, {baseline_name}: {result.baseline_error:.2g})"

    comparison = result.compare_with_reference()
    rows = [[f"{value:.4f}" for value in row.values()] for row in comparison]
    return [
        *format_table(list(comparison[0]), rows, 0),
        f"Held-out error of a single step: {result.held_out_error:.2g} (root mean square)",
        rollout_line,
    ]


def _format_speeds(rows: list[dict[str, float]], radii: list[int], delays: list[int]) -> list[str]:
    header = ["radius", *(f"delay {delay}" for delay in delays)]
    table_rows = []
    for radius in radii:
        speeds = [row["speed"] for row in rows if row["radius"] == radius]
        cells = ["none" if math.isnan(speed) else f"{speed:.3f}" for speed in speeds]
        table_rows.append([str(radius), *cells])
    return format_table(header, table_rows)
