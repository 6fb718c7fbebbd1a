"""Experiments on the network that infers integer rules."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from rulewright import bits
from rulewright.experiments.runners.curves import concatenate_curves

type _Record = dict[str, Any]

_VALIDATION_METRIC = "development accuracy"
_ABLATION_QUERY_COUNT = 48


def train_in_stages(
    output_directory: Path,
    model_name: str,
    stages: list[_Record],
    holdout: str,
    widths: list[int],
    net: str = "ours",
    query_count: int = 200,
) -> _Record:
    """Train a network, and score it. An interrupted experiment resumes.

    Args:
        output_directory: Where the stages' run directories and the final model are saved.
        model_name: The final model's file name, without its suffix.
        stages: The `TrainingConfig` fields of each stage. A stage starts from the weights of the one before it.
        holdout: The set of held-out rules to score on.
        widths: The word widths to score at.
        net: The architecture.
        query_count: The number of queries for each rule.
    """
    previous_directory = None
    runs = []
    for index, stage in enumerate(stages):
        run_directory = output_directory / f"stage-{index}"
        result = bits.learn(net, bits.TrainingConfig(**stage), start=previous_directory, seed=index, out=run_directory)
        runs.append(result.run)
        previous_directory = run_directory
    result.run.model.save(output_directory / f"{model_name}.safetensors")

    summary_rows = []
    rule_rows = []
    for width in widths:
        summary, rule_scores = bits.evaluate(result.network, holdout, width=width, questions=query_count)
        summary_rows += [{"bits": width, **score.to_dict()} for score in summary]
        rule_rows += [{"bits": width, **score.to_dict()} for score in rule_scores]
    return {"summary": summary_rows, "curve": concatenate_curves(runs, _VALIDATION_METRIC), "rules": rule_rows}


def score_generated_rules(
    _output_directory: Path,
    model: str,
    baseline_model: str,
    operation_counts: list[int],
    rule_count: int,
    seed: int,
    query_count: int,
) -> _Record:
    """Score two bundled models on `rule_count` generated test rules of each of `operation_counts`, at 32 bits."""
    rules_by_size = bits.generate_rules(dict.fromkeys(operation_counts, rule_count), seed, "sealed")
    rules = list(chain(*rules_by_size.values()))
    scores = bits.score_rules(bits.load(model), rules, questions=query_count, seed=seed)
    baseline_network = bits.load(baseline_model)
    baseline_scores = bits.score_rules(baseline_network, rules, questions=query_count, seed=seed, use_control=False)

    def summarize_group(name: str, indices: slice) -> _Record:
        baseline_accuracy = bits.average_scores(name, baseline_scores[indices]).model
        return {**bits.average_scores(name, scores[indices]).to_dict(), baseline_model: baseline_accuracy}

    summary = [
        summarize_group(f"{count} operations", slice(index * rule_count, (index + 1) * rule_count))
        for index, count in enumerate(operation_counts)
    ]
    rule_rows = [summarize_group(rule, slice(index, index + 1)) for index, rule in enumerate(rules)]
    return {"summary": [*summary, summarize_group("all", slice(None))], "rules": rule_rows}


def compare_routers(
    output_directory: Path, steps: int, rule_count: int, example_count: int, designs: dict[str, _Record]
) -> _Record:
    """Train a router of each design briefly, and score it on generated validation rules beside no router.

    Args:
        output_directory: Where the run directories are saved.
        steps: The number of training steps.
        rule_count: The number of rules for each number of operations from 2 to 5.
        example_count: The number of examples of each rule.
        designs: For each name, the sizes to pass to `learn`.
    """
    rules = list(chain(*bits.generate_rules(dict.fromkeys(range(2, 6), rule_count), seed=0).values()))

    def score_network(network: bits.Network) -> float:
        options = {"examples": example_count, "questions": _ABLATION_QUERY_COUNT}
        return bits.average_scores("all", bits.score_rules(network, rules, use_control=False, **options)).model

    rows: list[_Record] = [{"design": "no router", "accuracy": score_network(bits.load("bits-ours")), "registers": 0.0}]
    for name, sizes in designs.items():
        config = replace(bits.PRESETS["composer"], steps=steps)
        result = bits.learn("composer", config, out=output_directory / name, **sizes)
        register_accuracy = result.run.history[-1][_VALIDATION_METRIC]
        rows.append({"design": name, "accuracy": score_network(result.network), "registers": register_accuracy})
    return {"summary": rows}


def run_ablations(output_directory: Path, variants: dict[str, _Record]) -> _Record:
    """Train variants of the network, and score them on the validation rules at 32 bits.

    Args:
        output_directory: Where the run directories are saved.
        variants: For each name, `TrainingConfig` fields, and optionally the `net` and `sizes` to pass to `learn`.
    """
    rows = []
    curves = {}
    for name, variant in variants.items():
        config_fields = dict(variant)
        net = config_fields.pop("net", "ours")
        sizes = config_fields.pop("sizes", {})
        config = bits.TrainingConfig(**config_fields)
        result = bits.learn(net, config, out=output_directory / name, **sizes)

        summary, _ = bits.evaluate(result.network, questions=_ABLATION_QUERY_COUNT)
        common_score, pair_score = summary[:2]
        curves[name] = concatenate_curves([result.run], _VALIDATION_METRIC)
        row = {
            "design": name,
            "parameters": result.network.parameter_count,
            "steps": config.steps,
            "seconds": curves[name]["seconds"][-1],
            "everyday": common_score.model,
            "pairs": pair_score.model,
            "untrained": common_score.untrained,
            "lookup": common_score.lookup,
        }
        rows.append(row)
    return {"summary": rows, "curves": curves}
