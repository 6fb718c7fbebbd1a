"""Experiments on a language model as a Life network."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rulewright import life

type _Record = dict[str, Any]

_SOUP_DENSITY = 0.28  # as published


def train_cell_mode(output_directory: Path, base: str, rules: list[str]) -> _Record:
    """Score `base` untuned, and fine-tuned on each rule with and without the rule in the prompt.

    For the first rule, this saves the bundled models: the adapter, its proved table and the untuned model's table.
    """
    untuned_network = life.LanguageModel(life.Rule.parse(rules[0]), base)
    untuned_proof = life.prove(untuned_network)
    _save_table(untuned_network, untuned_proof, output_directory / "life-llm-untuned-table.safetensors")
    rows = [{"rule": rules[0], "prompt": "rules, untuned", **_score_proof(untuned_network, untuned_proof)}]

    for rule in rules:
        for with_rules in (True, False):
            run_directory = output_directory / f"{rule.replace('/', '')}-{with_rules}"
            result = life.learn(rule, "llm", base=base, with_rules=with_rules, out=run_directory)
            assert isinstance(result.network, life.LanguageModel)
            row = {
                "rule": rule,
                "prompt": "rules" if with_rules else "none",
                **_score_proof(result.network, result.proof),
                **_get_training_cost(result),
            }
            rows.append(row)
            if rule == rules[0] and with_rules:
                result.run.model.save(output_directory / "life-llm.safetensors")
                _save_table(result.network, result.proof, output_directory / "life-llm-table.safetensors")
    return {"summary": rows}


def _build_table(network: life.LanguageModel, proof: life.Proof) -> life.ProvedTable:
    table = life.ProvedTable(network.rule, network.base, network.parameter_count)
    table.logits.copy_(torch.tensor(proof.logits))
    return table


def _save_table(network: life.LanguageModel, proof: life.Proof, path: Path) -> None:
    provenance = {"proved from": {"base": network.base, "mode": network.mode, "with_rules": network.with_rules}}
    model_file = life.serialize_network(_build_table(network, proof))
    replace(model_file, training=provenance).save(path)


def _score_proof(network: life.LanguageModel, proof: life.Proof) -> _Record:
    _lookup_row, table_row, _engine_row = life.compare({"": _build_table(network, proof)}, size=8)
    return {"correct": proof.correct, "glider kept": table_row.glider, "plays": str(proof.rule)}


def _get_training_cost(result: life.TrainingResult) -> _Record:
    return {"steps": result.run.step, "seconds": result.run.history[-1]["seconds"]}


def train_grid_modes(output_directory: Path, base: str, sizes: list[int], generations: int, steps: int) -> _Record:
    """Fine-tune `base` on Life in both grid modes, and roll out a soup of each size, none of which training sees."""
    rows = []
    for mode in ("grid", "published-grid"):
        result = life.learn("B3/S23", "llm", base=base, mode=mode, steps=steps, out=output_directory / mode)
        assert isinstance(result.network, life.LanguageModel)
        untuned_scores = _score_rollouts(life.LanguageModel(base=base, mode=mode), sizes[:1], generations)
        tuned_scores = _score_rollouts(result.network, sizes, generations)
        rows.append({"mask": mode, "model": "untuned", **untuned_scores})
        rows.append({"mask": mode, "model": "tuned", **tuned_scores, **_get_training_cost(result)})
    return {"summary": rows}


def _score_rollouts(network: life.LanguageModel, sizes: list[int], generations: int) -> _Record:
    scores = {"proved right": life.prove(network).correct if network.is_provable else None}
    for size in sizes:
        scores[f"wrong cells at {size}²"] = _count_wrong_cells(network, size, generations)
    return scores


@torch.no_grad()
def _count_wrong_cells(network: life.LanguageModel, size: int, generations: int) -> int:
    expected = life.make_soup(np.random.default_rng(size), (size, size), _SOUP_DENSITY)
    actual = expected
    wrong_cell_count = 0
    for _ in range(generations):
        actual = (network.in_one_pass(torch.tensor(actual)) > 0).numpy().astype(np.uint8)
        expected = life.step(expected, network.rule)
        wrong_cell_count += int((actual != expected).sum())
    return wrong_cell_count


@torch.no_grad()
def benchmark_generation(_output_directory: Path, size: int, sampled_cell_count: int) -> _Record:
    """Time one generation of the bundled model against a forward pass for each cell, extrapolated from a sample."""
    network = life.load("life-llm")
    assert isinstance(network, life.LanguageModel)
    cells = life.make_soup(np.random.default_rng(0), (size, size), _SOUP_DENSITY)
    network.predict_next_generation(cells[:3, :3])  # The first call also checks that the model supports packing.

    start_time = time.perf_counter()
    next_cells = network.predict_next_generation(cells)
    packed_seconds = time.perf_counter() - start_time

    indices = life.compute_neighbourhood_indices(cells, "wrap").ravel().astype(np.intp)
    start_time = time.perf_counter()
    baseline_states = [
        bool(network.compute_unpacked_logits(indices[cell : cell + 1]) > 0) for cell in range(sampled_cell_count)
    ]
    baseline_seconds = (time.perf_counter() - start_time) * cells.size / sampled_cell_count

    summary = {
        "ours, seconds": packed_seconds,
        "a pass a cell, seconds": baseline_seconds,
        "times as fast": baseline_seconds / packed_seconds,
        "distinct cases": len(set(indices)),
        "same answers": baseline_states == next_cells.ravel()[:sampled_cell_count].tolist(),
    }
    return {"summary": summary}
