"""The recorded results of the experiments as the payload of `static/results.js`."""

from collections.abc import Callable
from typing import Any

from rulewright.io.experiment_records import Experiment, list_experiments, load_result
from rulewright.studio._payload import Payload

type _Summary = Any  # The "summary" of a result file: a dictionary of metrics, or a list of rows.


def serialize_results() -> Payload:
    """Return every experiment that has a recorded result."""
    results = ((experiment, load_result(experiment)) for experiment in list_experiments())
    return {"experiments": [_serialize_experiment(experiment, result) for experiment, result in results if result]}


def _serialize_experiment(experiment: Experiment, result: dict[str, Any]) -> Payload:
    format_headline = _HEADLINE_FORMATTERS.get(experiment.name)
    return {
        "name": experiment.name,
        "title": experiment.title,
        "published": experiment.published,
        "headline": format_headline(result["summary"]) if format_headline else None,
        "result": result,
    }


def _find_rows(rows: _Summary, **expected_values: object) -> list[dict[str, Any]]:
    return [row for row in rows if expected_values.items() <= row.items()]


def _format_test_accuracy(summary: _Summary) -> str:
    return f"{summary['test at step 45']:.3f} on the test set."


def _format_pool_accuracy(summary: _Summary) -> str:
    accuracy_loss = summary["points lost by step 225, on 10000 images"]
    return f"{summary['test at step 45']:.3f} on the test set, and {accuracy_loss:.2f} points less at step 225."


def _format_ablations(rows: _Summary) -> str:
    def format_seeds(change: str) -> str:
        [row] = _find_rows(rows, change=change)
        return f"{row['seed 0']:.3f} and {row['seed 1']:.3f}"

    return (
        f"At half scale, two seeds score {format_seeds('ours')}; with alive masking, {format_seeds('alive masking')}; "
        f"with a fire rate of 0.5, {format_seeds('fire rate 0.5')}."
    )


def _format_plateau(rows: _Summary) -> str:
    def format_image_count(recipe: str) -> str:
        return f"{max(row['images to 50%'] for row in _find_rows(rows, recipe=recipe)):,}"

    return (
        f"At half scale, the published recipe passes 50% within {format_image_count('published')} images, "
        f"and ours within {format_image_count('ours')}."
    )


def _format_published_recipes(summary: _Summary) -> str:
    counts = ", ".join(f"{metrics['exact_seeds']} ({recipe})" for recipe, metrics in summary.items())
    return f"Seeds out of 10 that end exact: {counts}."


def _format_smallest_networks(summary: _Summary) -> str:
    def format_network(name: str) -> str:
        metrics = summary[name]
        parameter_count = max(metrics["parameters: least, median, most"])
        return f"{parameter_count:.0f} parameters, exact for {metrics['exact']} seeds in {metrics['of']}"

    return f"{format_network('smallest untied on Life')}. With tied weights, {format_network('smallest on Life')}."


def _format_language_model(rows: _Summary) -> str:
    correct_counts = {row["prompt"]: row["correct"] for row in _find_rows(rows, rule="B3/S23")}
    return (
        f"SmolLM2-135M gets {correct_counts['rules, untuned']} of 512 untuned; tuned, {correct_counts['rules']} with "
        f"the rules in the prompt and {correct_counts['none']} without."
    )


def _format_integer_network(rows: _Summary) -> str:
    [row] = _find_rows(rows, bits=32, rule="24 everyday functions")
    return f"Accuracy {row['model']:.3f}, against {row['lookup']:.3f} for lookup, on our own test set at 32 bits."


def _format_composer(rows: _Summary) -> str:
    return f"{_format_integer_network(rows)} Its rules are handwritten; bits-generated scores rules that no one chose."


def _format_simplification(summary: _Summary) -> str:
    solved_count = summary["lines"] - summary["failures"]
    return f"{solved_count} of a sample of {summary['lines']} lines from the public sets are solved."


def _format_sygus(summary: _Summary) -> str:
    return f"{summary['solved']} of a sample of {summary['tasks']} tasks are solved."


# For each experiment that has published figures, the sentence that states the corresponding recorded figures.
_HEADLINE_FORMATTERS: dict[str, Callable[[_Summary], str]] = {
    "life-published": _format_published_recipes,
    "life-seeds": _format_smallest_networks,
    "life-llm": _format_language_model,
    "ring-mnist": _format_test_accuracy,
    "ring-mnist-none": _format_test_accuracy,
    "ring-mnist-dual": _format_test_accuracy,
    "ring-mnist-pool": _format_pool_accuracy,
    "ring-fashion-mnist": _format_test_accuracy,
    "ring-cifar-10": _format_test_accuracy,
    "ring-ablations": _format_ablations,
    "ring-plateau": _format_plateau,
    "bits-ours": _format_integer_network,
    "bits-composer": _format_composer,
    "bits-simplify": _format_simplification,
    "bits-sygus": _format_sygus,
}
