"""The `rulewright life run` command."""

from typing import Literal

import click

from rulewright import life as library
from rulewright.cli._group import INTERRUPTED_STATUS
from rulewright.cli._life_run_input import read_pattern
from rulewright.cli._life_run_options import GenerationCount, Viewport
from rulewright.cli._life_run_output import RunOutput
from rulewright.cli._life_undetermined import format_undetermined_cases
from rulewright.cli._options import drop_none_values, force_option, json_option, reserve_output_path
from rulewright.cli._output import print_message, print_result
from rulewright.cli.schemas import life_run as schemas
from rulewright.cli.schemas.life import serialize_undetermined_cases
from rulewright.errors import InputError

_MAX_COUNTED_POPULATION = 10_000_000  # Counting the live cells of a History pattern lists all its cells.


@click.command("run")
@click.argument("pattern_path", metavar="PATTERN")
@click.option(
    "-g",
    "--generations",
    type=GenerationCount(),
    required=True,
    metavar="N",
    help="The number of generations to run, such as 1000, 1e9 or 2^100.",
)
@click.option("--rule", help="Override the file's rule and grid, such as B36/S23, B3/S23:T64,64 or a .rule file.")
@click.option(
    "--rules",
    "rule_directories",
    type=click.Path(exists=True, file_okay=False),
    multiple=True,
    metavar="DIRECTORY",
    help="Look for .rule files here, before the pattern's directory and an installed Golly.",
)
@click.option("--model", help="Run the rule that this network implements, on the file's grid.")
@click.option(
    "--grid",
    help="Override the grid: P64,48 has a dead border, T64,48 is a torus, K64*,48 a Klein bottle, "
    "C64,48 a cross-surface and S64 a sphere.",
)
@click.option(
    "--identify", is_flag=True, help="Report whether it is a still life, oscillator or spaceship, and its apgcode."
)
@click.option(
    "--out", metavar="FILE", help="Write the final pattern as .rle, .mc, .npy or .png, or an animation as .gif."
)
@click.option("--every", type=click.IntRange(1), metavar="N", help="Generations between frames of a .gif or .npy.")
@click.option("--scale", type=click.IntRange(1, 64), metavar="N", help="Pixels per cell in an image.")
@click.option(
    "--viewport",
    type=Viewport(),
    metavar="X,Y,W,H",
    help="The left, top, width and height of the cells in an image or array.",
)
@click.option(
    "--algorithm",
    type=click.Choice(["auto", "hashlife", "tiles"], case_sensitive=False),
    default="auto",
    help="HashLife suits patterns that repeat, and tiles suit chaotic ones.  [default: whichever proves faster]",
)
@click.option(
    "--memory",
    "memory_megabytes",
    type=click.IntRange(1),
    metavar="MB",
    help="The memory limit of an engine.  [default: 2048]",
)
@click.option("--threads", type=click.IntRange(1), metavar="N", help="The number of threads.  [default: all cores]")
@force_option
@json_option
def run_pattern(
    pattern_path: str,
    generations: int,
    rule: str | None,
    rule_directories: tuple[str, ...],
    model: str | None,
    grid: str | None,
    identify: bool,
    out: str | None,
    every: int | None,
    scale: int | None,
    viewport: tuple[int, int, int, int] | None,
    algorithm: Literal["auto", "hashlife", "tiles"],
    memory_megabytes: int | None,
    threads: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Run a pattern file: RLE, plaintext, Life 1.05 or 1.06, macrocell, MCell, apgcode or .npy.

    PATTERN may also be - for standard input, or an apgcode such as xq4_153.
    """
    if rule is not None and model is not None:
        raise InputError("--rule and --model can't be used together")
    reserve_output_path(out, force)
    if out is None and (every or scale or viewport):
        raise InputError("--every, --scale and --viewport require --out")
    rule_override, undetermined = (rule, None) if model is None else _load_model_rule(model)
    pattern = read_pattern(pattern_path, rule_override, grid, model is not None, rule_directories)
    output = None if out is None else RunOutput(out, pattern.rule, every, scale, viewport)
    limits = drop_none_values(memory_megabytes=memory_megabytes)
    universe = library.Universe(pattern, threads, algorithm=algorithm, **limits)

    identity = None
    apgcode = None
    stop = None
    try:
        if output is None:
            universe.advance(generations)
        else:
            output.record_run(universe, generations)
        identity = library.identify(pattern, generations) if identify else None
        apgcode = library.find_apgcode(pattern, identity) if identity else None
    except KeyboardInterrupt:
        stop = "interrupted"
        print_message(f"Interrupted at generation {universe.generation:,}.")
    except library.MemoryLimitError as error:
        stop = "memory limit"
        print_message(f"Stopped at generation {universe.generation:,}: {error.cause}; raise it with --memory.")

    population, box = universe.compute_population_and_bounds()
    noun = "cell" if population == 1 else "cells"
    lines = [f"{population:,} {noun} at generation {universe.generation:,} under {pattern.rule}"]
    if identity is not None:
        lines.append(f"{identity}; apgcode {apgcode}" if apgcode else str(identity))
    payload = schemas.serialize_run(population, universe.generation, pattern.rule, box, identity, apgcode)
    if library.find_base_rule(pattern.rule) is not None and population <= _MAX_COUNTED_POPULATION:
        live_population = int((universe.to_pattern().states % 2).sum())
        lines[0] += f", of which {live_population:,} alive"
        payload |= schemas.serialize_live_population(live_population)
    if output is not None:
        lines += output.finish_file(universe, is_stopped=stop is not None)
        payload |= schemas.serialize_animation(output.animation)
    if stop is not None:
        payload |= schemas.serialize_stop(stop)
    if undetermined is not None:
        payload |= serialize_undetermined_cases(undetermined)
        lines += format_undetermined_cases(undetermined)
    if stop == "interrupted":
        print_result(as_json, payload, lines)
        click.get_current_context().exit(INTERRUPTED_STATUS)
    print_result(as_json, payload, lines, stop is None and (undetermined is None or not undetermined.labels))


def _load_model_rule(model: str) -> tuple[library.Rule, library.UndeterminedCases]:
    """Return the rule that `model` implements and its undetermined cases. Warn if it was trained on another rule."""
    implemented_rule, target, undetermined = library.load_model_rule(model)
    if implemented_rule != target:
        print_message(f"{model} does not implement its target rule {target}; running the rule that it implements.")
    return implemented_rule, undetermined
