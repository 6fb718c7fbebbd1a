"""The `rulewright life` commands."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from rulewright import life as library
from rulewright.cli._life_infer import alive_option, infer_rule
from rulewright.cli._life_run import run_pattern
from rulewright.cli._life_undetermined import format_undetermined_cases
from rulewright.cli._options import (
    device_option,
    drop_none_values,
    json_option,
    seed_option,
    training_options,
)
from rulewright.cli._output import format_duration, format_run_status, format_table, print_result
from rulewright.cli.schemas import life as schemas
from rulewright.errors import InputError

_MAX_LISTED_NEIGHBOURHOODS = 20  # in text output
_SAMPLED_GRID_SIZE = 16  # for testing a network that can't be proved


@click.group(commands=[run_pattern, infer_rule])
def life() -> None:
    """Learn, prove, infer and run Life-like rules."""


@life.command("learn")
@click.argument("source")
@click.option(
    "--net",
    type=click.Choice(["mlp", "bert", "stencil", "smallest", "llm"], case_sensitive=False),
    default="mlp",
    show_default=True,
    help="The architecture to train.",
)
@click.option("--published", is_flag=True, help="Use the published recipe, which holds out some neighbourhoods.")
@click.option("--untied", is_flag=True, help="For smallest: give each neighbour a separate weight.")
@click.option("--base", help="For llm: a hub name or directory.  [default: Qwen/Qwen2.5-0.5B-Instruct]")
@click.option(
    "--mode",
    type=click.Choice(["cell", "grid", "published-grid"], case_sensitive=False),
    help="For llm: one prompt per cell, or one token per cell with a provable attention mask or the published one."
    "  [default: cell]",
)
@click.option("--rules/--no-rules", "with_rules", default=None, help="For llm: whether the prompt states the rule.")
@click.option("--untuned", is_flag=True, help="Save and score the network without training it.")
@alive_option
@training_options()
@device_option("cpu")
@json_option
def learn_rule(
    source: str, untied: bool, untuned: bool, alive: Literal["light", "dark"] | None, as_json: bool, **options: Any
) -> None:
    """Train a network and prove it.

    SOURCE is a rule of up to 4 states, such as B3/S23, WireWorld or a .rule file, or frames as `infer` takes them.
    """
    inference = library.infer(Path(source), alive) if _is_path(source) and not _is_rule_file(source) else None
    options = drop_none_values(**options)
    if untuned:
        options["minutes"] = 0
    out = options["out"]

    result = library.learn(inference or _read_rule(source), tied=not untied, **options)
    if untuned and result.run.step > 0:
        raise InputError(f"{out}: contains a trained network; use another --out, or --force to replace it")

    lines = [] if inference is None else inference.format_details()
    if result.network.is_provable:
        evaluation = schemas.serialize_proof(result.proof, result.parameters)
        lines += _format_proof(result.proof, result.parameters)
        is_correct = result.proof.exact
    else:
        _lookup_row, network_row, _engine_row = library.compare({"": result.network}, size=_SAMPLED_GRID_SIZE)
        evaluation = schemas.serialize_sampled_evaluation(network_row.wrong_cells, result.parameters)
        lines.append(
            f"Not provable with this attention mask. Sampled rollouts at {_SAMPLED_GRID_SIZE}² have "
            f"{network_row.wrong_cells:,} wrong cells"
        )
        is_correct = network_row.wrong_cells == 0
    lines.append(f"Saved untrained in {out}." if untuned else format_run_status(result.run, out))

    payload = schemas.serialize_training(evaluation, result.run, inference)
    print_result(as_json, payload, lines, is_correct and (inference is None or inference.is_conclusive))


@life.command("prove")
@click.argument("model")
@click.option("--rule", help="The rule to check against.  [default: the rule that the model was trained on]")
@json_option
def prove_model(model: str, rule: str | None, as_json: bool) -> None:
    """Check a network on all neighbourhoods, and report the rule that it implements."""
    target = None if rule is None else _read_rule(rule)
    network = library.load(model)
    proof = library.prove(network, target)
    payload = schemas.serialize_proof(proof, network.parameter_count)
    lines = format_undetermined_cases(proof.undetermined) + _format_proof(proof, network.parameter_count)
    print_result(as_json, payload, lines, proof.exact)


@life.command("compare")
@click.argument("models", nargs=-1)
@click.option("--rule", help="The rule to check against.  [default: the rule that the first model was trained on]")
@click.option("--size", default=64, show_default=True, help="The width and height of the grids, in cells.")
@seed_option
@device_option("cpu")
@json_option
def compare_models(models: tuple[str, ...], rule: str | None, size: int, seed: int, device: str, as_json: bool) -> None:
    """Compare networks, by default the bundled ones, with a lookup table on the same grids."""
    comparisons = library.compare(models, rule, size, seed, device)
    lines = _format_comparisons(comparisons, size)
    if not models:
        lines.append("A -table model is a language model's proved lookup table, and its time is that of the table.")
    print_result(as_json, schemas.serialize_comparison(size, comparisons), lines)


def _read_rule(text: str) -> library.Rule:
    return library.Rule.read(text) if _is_rule_file(text) else library.Rule.parse(text)


def _is_rule_file(text: str) -> bool:
    return text.lower().endswith(".rule")


def _is_path(source: str) -> bool:
    """No rule has a single dot or a backslash. "life" always means the rule, even if a directory has that name."""
    if "." in re.sub(r"\d\.\.\d", "", source) or "\\" in source:
        return True
    return os.path.exists(source) and source.lower() != "life"  # noqa: PTH110 (Path("") is the working directory)


def _format_proof(proof: library.Proof, parameter_count: int) -> list[str]:
    lines = [
        _format_proof_status(proof),
        f"Minimum margin {proof.margin:.3g}, with {parameter_count:,} parameters",
        f"Implemented rule: {proof.rule}",
    ]
    if not proof.wrong:
        return lines

    rows = []
    for index in proof.wrong[:_MAX_LISTED_NEIGHBOURHOODS]:
        state = proof.expected_states[index]
        state_name = ("dead", "alive")[state] if proof.target.states == 2 else str(state)
        rows.append((proof.format_neighbourhood(index), index, state_name, f"{proof.get_logit(index):.3g}"))
    lines += ["", *format_table(["wrong neighbourhood", "index", "expected", "logit"], rows)]
    omitted_count = len(proof.wrong) - len(rows)
    if omitted_count > 0:
        lines.append(f"and {omitted_count:,} more; --json lists up to {schemas.MAX_LISTED_WRONG_COUNT}")
    return lines


def _format_proof_status(proof: library.Proof) -> str:
    agreement = f"{proof.correct:,} of {proof.total:,} neighbourhoods agree with {proof.target}"
    if proof.exact:
        return f"Exact: {agreement}"
    if undetermined_count := len(proof.undetermined.neighbourhoods):
        agreement += f", and {undetermined_count:,} are undetermined"
    return f"{'Not exact' if proof.wrong else 'Undetermined'}: {agreement}"


def _format_comparisons(comparisons: Sequence[library.ModelComparison], size: int) -> list[str]:
    header = ["model", "parameters", "correct of 512", "moves glider", "wrong cells", f"per generation at {size}²"]
    rows = [
        (
            comparison.name,
            f"{comparison.parameters:,}" if comparison.parameters else "–",
            "–" if comparison.correct is None else comparison.correct,
            "yes" if comparison.glider else "no",
            comparison.wrong_cells,
            format_duration(comparison.seconds),
        )
        for comparison in comparisons
    ]
    return format_table(header, rows)
