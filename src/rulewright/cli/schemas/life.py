"""The `--json` objects of `rulewright life`."""

from collections.abc import Sequence
from typing import Any

lazy from rulewright import life
lazy from rulewright.training import RunResult

MAX_LISTED_WRONG_COUNT = 512


def serialize_undetermined_cases(cases: life.UndeterminedCases) -> dict[str, Any]:
    """The keys that `life run --model` and `life prove` share with `life infer`."""
    return {"unseen": len(cases.labels), "unseen_cases": cases.labels}


def serialize_proof(proof: life.Proof, parameter_count: int) -> dict[str, Any]:
    """`life prove`."""
    return {
        "exact": proof.exact,
        "correct": proof.correct,
        "total": proof.total,
        "margin": proof.margin,
        "parameters": parameter_count,
        "rule": str(proof.rule),
        "target": str(proof.target),
        **serialize_undetermined_cases(proof.undetermined),
        "wrong": [
            {
                "case": index,
                "cells": proof.format_neighbourhood(index),
                "expected": int(proof.expected_states[index]),
                "logit": proof.get_logit(index),
            }
            for index in proof.wrong[:MAX_LISTED_WRONG_COUNT]
        ],
    }


def serialize_sampled_evaluation(wrong_cell_count: int, parameter_count: int) -> dict[str, Any]:
    """The replacement for `serialize_proof` when a network can't be proved."""
    return {
        "correct": None,
        "rule": None,
        "exact": False,
        "total": life.NEIGHBOURHOOD_COUNT,
        "parameters": parameter_count,
        "wrong_cells": wrong_cell_count,
    }


def serialize_inference(inference: life.Inference) -> dict[str, Any]:
    """`life infer`."""
    recording = inference.recording
    return {
        "rule": str(inference.rule),
        "family": inference.family,
        "unseen": len(inference.unseen),
        "unseen_neighbourhoods": inference.unseen_neighbourhoods,
        "transitions": inference.transitions,
        "contradictions": inference.contradictions,
        "noise": inference.noise,
        "edges": inference.edges,
        "alive": inference.alive,
        "unseen_cases": inference.unseen,
        "states": inference.states,
        "generations_per_frame": inference.generations_per_frame,
        "update_probability": inference.update_probability,
        "frames": len(recording.cells),
        "skips": inference.skips,
        "jumps": inference.jumps,
        "known_rule": inference.known_rule,
        "alternative_rule": None if inference.alternative_rule is None else str(inference.alternative_rule),
        "grid": None if recording.grid is None else recording.grid._asdict(),
        "colours": [f"#{bytes(colour).hex()}" for colour in recording.colours],
        "notes": recording.notes,
        "problems": inference.problems,
    }


def serialize_training(evaluation: dict[str, Any], run: RunResult, inference: life.Inference | None) -> dict[str, Any]:
    """`life learn`. `evaluation` is a serialized proof or sampled evaluation; its "rule" overrides the inferred one."""
    inference_fields = {} if inference is None else serialize_inference(inference)
    return {**inference_fields, **evaluation, "steps": run.step, "finished": run.finished}


def serialize_comparison(size: int, rows: Sequence[life.ModelComparison]) -> dict[str, Any]:
    """`life compare`."""
    return {
        "size": size,
        "rungs": [
            {
                "name": row.name,
                "parameters": row.parameters,
                "correct": row.correct,
                "glider": row.glider,
                "wrong_cells": row.wrong_cells,
                "seconds": row.seconds,
            }
            for row in rows
        ],
    }
