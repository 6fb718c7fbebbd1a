"""Experiments on training small networks on Life-like rules, and on inferring rules from frames."""

import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from rulewright import life
from rulewright.progress import track_progress

type _Record = dict[str, Any]

_LIFE = "B3/S23"
_HELD_OUT_INDICES = frozenset(range(0, life.NEIGHBOURHOOD_COUNT, 8))  # the published validation split


def train_published_recipes(output_directory: Path, runs: list[_Record], seed_count: int, sizes: list[int]) -> _Record:
    """Train on Life with the published recipes.

    Args:
        output_directory: Where models are saved.
        runs: Each has a `net` and its `steps`. If it has `save_model`, its first exact network is saved and rolled out.
        seed_count: The number of seeds for each run.
        sizes: The grid sizes of the rollouts.
    """
    summary = {}
    all_rows = []
    for run in runs:
        net = run["net"]
        steps = run["steps"]
        label = f"{net}, {steps} steps"
        should_save = run.get("save_model", False)
        rows = []
        for seed in track_progress(range(seed_count), label):
            result = life.learn(_LIFE, net, published=True, steps=steps, seed=seed)
            row = {"net": net, "steps": steps, "seed": seed, **_score_published_run(result)}
            if should_save and result.proof.exact:
                model_path = output_directory / f"life-{net}.safetensors"
                result.run.model.save(model_path)
                row["wrong_cells"] = {size: _count_wrong_cells(model_path, size) for size in sizes}
                should_save = False
            rows.append(row)

        first_exact_steps = [row["first_exact_step"] for row in rows if row["correct"] == life.NEIGHBOURHOOD_COUNT]
        summary[label] = {
            "parameters": result.parameters,
            "exact_seeds": len(first_exact_steps),
            "fewest_correct": min(row["correct"] for row in rows),
            "median_first_exact_step": median(first_exact_steps) if first_exact_steps else None,
        }
        all_rows += rows
    return {"summary": summary, "rows": all_rows}


def _score_published_run(result: life.TrainingResult) -> _Record:
    proof = result.proof
    has_held_out_split = result.network.name != "stencil"  # The stencil trains on grids.
    exact_steps = (metrics["step"] for metrics in result.run.history if metrics["correct"] == proof.total)
    return {
        "correct": proof.correct,
        "held_out_correct": len(_HELD_OUT_INDICES.difference(proof.wrong)) if has_held_out_split else None,
        "first_exact_step": next(exact_steps, None),
        "margin": round(proof.margin, 3),
    }


def _count_wrong_cells(model_path: Path, size: int) -> int:
    _lookup_row, model_row, _engine_row = life.compare([model_path], size=size)
    return model_row.wrong_cells


def train_exact_networks(
    output_directory: Path, nets: list[str], rule_counts: dict[Any, int], seed: int, save_model: bool = False
) -> _Record:
    """Train each architecture on each set of rules until it is exact. The n-th rule of a set uses training seed n.

    Args:
        output_directory: Where the model is saved.
        nets: Architecture names, each optionally followed by " untied".
        rule_counts: The number of random rules from each family. A rule's name, such as "Life", repeats that rule.
        seed: The seed of the random rules.
        save_model: Whether to save the first "smallest" network.
    """
    life.learn(_LIFE, steps=1)  # PyTorch's first optimizer step spends a second on imports, which must not be timed.
    summary = {}
    all_rows = []
    for family, rule_count in rule_counts.items():
        rules = _sample_rules(family, rule_count, seed)
        for net in nets:
            label = f"{net} on {family}"
            rows = []
            for index in track_progress(range(rule_count), label):
                result, row = _time_training(rules[index], net, seed=index)
                rows.append(row)
                if save_model and net == "smallest" and index == 0:
                    result.run.model.save(output_directory / "life-smallest.safetensors")
            summary[label] = {
                "exact": sum(row["exact"] for row in rows),
                "of": rule_count,
                "parameters: least, median, most": _compute_min_median_max(row["parameters"] for row in rows),
                "seconds: least, median, most": _compute_min_median_max(row["seconds"] for row in rows),
            }
            all_rows += rows
    return {"summary": summary, "rows": all_rows}


def _sample_rules(family: Any, rule_count: int, seed: int) -> list[life.Rule]:
    if family not in ("counting", "Hensel", "MAP"):
        return [life.Rule.parse(family)] * rule_count
    rng = np.random.default_rng(seed)
    return [life.make_random_rule(rng, family) for _ in range(rule_count)]


def _time_training(rule: life.Rule, net: str, seed: int) -> tuple[life.TrainingResult, _Record]:
    """Train and prove a network, and return it with its row of results."""
    start_time = time.monotonic()
    result = life.learn(rule, net.removesuffix(" untied"), tied=not net.endswith(" untied"), seed=seed)
    is_exact = result.proof.exact
    seconds = time.monotonic() - start_time
    row = {
        "net": net,
        "rule": str(rule),
        "seed": seed,
        "exact": is_exact,
        "parameters": result.parameters,
        "seconds": round(seconds, 2),
    }
    return result, row


def _compute_min_median_max(values: Iterable[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered[0], median(ordered), ordered[-1]]


def infer_random_rules(_output_directory: Path, trials: list[_Record], seed: int) -> _Record:
    """Infer random rules from ten 64 × 64 frames of soup.

    Args:
        trials: Each has a rule `family`, a number of `rules`, and the fraction of observed cells that are `flipped`.
        seed: The seed of each trial's rules, soups and noise.
    """
    summary = {}
    mismatches = []
    for trial in trials:
        rng = np.random.default_rng(seed)
        outcome_counts = {"exact": 0, "wrong_only_where_it_said_unseen": 0, "wrong": 0}
        noise_estimates = []
        for _ in range(trial["rules"]):
            rule = life.make_random_rule(rng, trial["family"])
            frames = life.soup_frames(rng, rule)
            inference = life.infer(frames ^ life.make_soup(rng, frames.shape, trial["flipped"]))
            outcome = _classify_inference(inference, rule)
            outcome_counts[outcome] += 1
            noise_estimates.append(inference.noise)
            if outcome != "exact":
                mismatches.append(
                    {**trial, "rule": str(rule), "found": str(inference.rule), "unseen": inference.unseen}
                )
        label = f"{trial['family']}, {trial['flipped']:.0%} flipped"
        summary[label] = {**outcome_counts, "median_noise": round(median(noise_estimates), 4)}
    return {"summary": summary, "misses": mismatches}


def _classify_inference(inference: life.Inference, true_rule: life.Rule) -> str:
    assert isinstance(inference.rule, life.Rule), "two-dimensional frames must give a Rule"
    is_wrong = inference.rule.table != true_rule.table
    if not is_wrong.any():
        return "exact"
    return "wrong" if inference.decided[is_wrong].any() else "wrong_only_where_it_said_unseen"
