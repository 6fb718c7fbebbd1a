"""The `rulewright bits` group, and its commands that use a network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from rulewright import bits as library
from rulewright.cli._bits_checksum import find_checksum
from rulewright.cli._bits_predict import predict_sequence
from rulewright.cli._bits_simplify import simplify
from rulewright.cli._bits_solve import base_option, solve, width_option
from rulewright.cli._options import device_option, drop_none_values, json_option, seed_option, training_options
from rulewright.cli._output import format_run_status, format_table, print_result
from rulewright.cli.schemas import bits as schemas
from rulewright.errors import InputError, add_error_location

_MAX_INPUT_COUNTS = {"model": 2, "lookup": 3}

_model_option = click.option(
    "--model", default="bits-composer", show_default=True, help="A model file, run directory or bundled model."
)


@click.group(commands=[solve, find_checksum, simplify, predict_sequence])
def bits() -> None:
    """Recover a rule on machine integers from examples.

    Each row of a table has one to eight inputs and then the output, in decimal, 0x or 0b notation. QUESTIONS has only
    the inputs.
    """


@bits.command("ask")
@click.argument("example_path", metavar="EXAMPLES")
@click.argument("query_path", metavar="QUESTIONS")
@click.option(
    "--method",
    type=click.Choice(["model", "lookup"], case_sensitive=False),
    default="model",
    show_default=True,
    help="Predict with the network, or from the most similar examples.",
)
@_model_option
@width_option
@base_option
@device_option("cpu")
@json_option
def predict_outputs(
    example_path: str,
    query_path: str,
    method: str,
    model: str,
    width: int | None,
    base: int | None,
    device: str,
    as_json: bool,
) -> None:
    """Predict the outputs for QUESTIONS from EXAMPLES without a formula. A ? marks a low-confidence prediction."""
    max_input_count = _MAX_INPUT_COUNTS[method]
    table, queries, layout = library.read_examples(example_path, query_path, width, base, None, max_input_count)
    if not isinstance(table, library.Table) or isinstance(queries, list) or queries is None:
        raise InputError(f"{example_path}: contains messages, not integers; use `bits solve --ask` instead")
    network = library.load(model, device) if method == "model" else None
    with add_error_location(example_path):
        answers = library.look_up(table, queries) if network is None else library.ask(table, queries, network)
    lines = [*layout, *_format_answers(table, queries.T.tolist(), answers)]
    print_result(as_json, schemas.serialize_answers(answers, layout), lines)


@bits.command("train")
@click.option(
    "--net",
    type=click.Choice(["ours", "composer", "published"], case_sensitive=False),
    default="ours",
    show_default=True,
    help="Feature regression (ours), a router for a trained regression (composer) or Teenie (published).",
)
@click.option("--from", "start", metavar="MODEL", help="Start from this model's architecture and weights.")
@click.option("--batch", "batch_size", type=int, help="Rules per step, in each process.  [default: depends on --net]")
@training_options()
@device_option("auto")
@json_option
def train_network(net: str, steps: int | None, batch_size: int | None, as_json: bool, **options: Any) -> None:
    """Train a network on randomly sampled rules. The default run takes hours on a CPU."""
    architecture = net if options["start"] is None else library.load(options["start"]).name
    if (net, architecture) == ("composer", "ours"):
        architecture = net
    config = replace(library.PRESETS[architecture], **drop_none_values(steps=steps, batch_size=batch_size))
    result = library.learn(net, config, **options)
    lines = [f"{name}: {accuracy:.1%}" for name, accuracy in schemas.get_final_accuracies(result).items()]
    lines.append(format_run_status(result.run, options["out"]))
    print_result(as_json, schemas.serialize_training(result), lines, not result.run.failure)


@bits.command("eval")
@_model_option
@click.option("--rule", "rules", multiple=True, metavar="FORMULA", help="Score this formula of a and b, not a set.")
@click.option(
    "--set",
    "holdout",
    type=click.Choice(["development", "sealed"]),
    default="development",
    show_default=True,
    help="The held-out rules: the validation set (development) or the test set (sealed).",
)
@click.option("--width", type=click.IntRange(4, 32), default=32, show_default=True, help="The word width in bits.")
@click.option("--examples", type=click.IntRange(1, 10_000), default=999, show_default=True, help="Examples per rule.")
@click.option("--questions", type=click.IntRange(1, 100_000), default=100, show_default=True, help="Queries per rule.")
@seed_option
@device_option("auto")
@json_option
def evaluate_model(
    model: str, rules: tuple[str, ...], holdout: str, device: str, as_json: bool, **options: Any
) -> None:
    """Score a model on held-out rules, with lookup and an untrained encoder as baselines."""
    network = library.load(model, device)
    summary: list[library.Score] = []
    if rules:
        rule_scores = library.score_rules(network, rules, **options)
    else:
        summary, rule_scores = library.evaluate(network, holdout, **options)

    # After its two group means, the summary only repeats rows of `rule_scores`.
    lines = _format_scores([*rule_scores, *summary[:2]], options["width"])
    payload = schemas.serialize_evaluation(network.parameter_count, options["width"], summary, rule_scores)
    print_result(as_json, payload, lines)


def _format_answers(table: library.Table, query_rows: list[list[int]], answers: library.Answers) -> list[str]:
    rows = []
    predictions = library.format_words(answers.values.tolist(), answers.width, bool(table.negative_mask[-1].any()))
    columns = (query_rows, predictions, answers.confidence.tolist(), answers.sure.tolist())
    for inputs, prediction, confidence, is_confident in zip(*columns, strict=True):
        percentage = int(confidence * 1000) / 10  # Rounding down keeps 98.99% from printing as the 99% threshold.
        rows.append((*inputs, prediction, f"{percentage}%", "" if is_confident else "?"))
    lines = format_table([*table.input_names, "prediction", "confidence", ""], rows, 0)
    confident_count = int(answers.sure.sum())
    lines.append(f"In {answers.width} bits, by {answers.method}: {confident_count:,} of {len(rows):,} are confident.")
    return lines


def _format_scores(scores: Sequence[library.Score], width: int) -> list[str]:
    header = [f"exact matches at {width} bits", "model", "lookup", "untrained encoder", "confident", "and correct"]
    rows = [(rule, *(f"{fraction:.1%}" for fraction in fractions)) for rule, *fractions in scores]
    return format_table(header, rows)
