"""The endpoints of the Life page and the comparison page."""

from typing import Any

import numpy as np
import torch

from rulewright import life, training
from rulewright.errors import InputError
from rulewright.studio._payload import Payload, encode_bit_string
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio._serialize import serialize_life_rule

_COMPARISON_GRID_SIZES = (16, 32, 64, 128, 256)
_GRID_SIZES = (*_COMPARISON_GRID_SIZES, 512)
_MAX_PATTERN_SIZE = max(_GRID_SIZES) // 2  # The rest of the grid is its margin.
_TRAINABLE_NETWORKS = ("mlp", "bert", "stencil")
_TRAINING_TIMEOUT_MINUTES = 0.5
_LIFE_RULE = "B3/S23"
_BASELINE_TITLES = {"lookup": "Lookup table (no network)", "compiled": "Compiled engine (no network)"}


def parse_rule(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    return serialize_life_rule(life.require_two_states(request.get_field("rule", str)))


def parse_pattern(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Return an uploaded pattern's cells in row-major order, and its rule, which is `rule` if it states none."""
    default_rule = life.Rule.parse(request.get_field("rule", str)) if "rule" in request else _LIFE_RULE
    with request.open_upload() as path:
        pattern = life.remove_annotations(life.read(path, default_rule=default_rule))
    box = pattern.box
    if not pattern.population:
        raise InputError("the pattern must have at least 1 live cell, got 0")
    if max(box.width, box.height) > _MAX_PATTERN_SIZE:
        raise InputError(
            f"the pattern's width and height must be at most {_MAX_PATTERN_SIZE}, got {box.width:,} × {box.height:,}"
        )
    return {
        **serialize_life_rule(life.require_two_states(pattern.rule)),
        "width": box.width,
        "cells": pattern.to_array(box).ravel().tolist(),
    }


def run_language_model_step(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Advance a grid by one generation. `cells` is a bit string in both the request and the result."""
    size = request.get_choice("size", _GRID_SIZES)
    cells = request.get_field("cells", str)
    if len(cells) != size * size:
        raise InputError(f"cells must have length {size * size} for size={size}, got {len(cells)}")
    grid = np.array([cell == "1" for cell in cells]).reshape(size, size)
    language_model = registry.load_language_model(request.get_field("model", str))
    return {"cells": encode_bit_string(language_model.predict_next_generation(grid))}


def train_network(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Train a new network on a rule, stream its loss and its current rule table, and save it."""

    def report_progress(task: Any, step: int, metrics: training.Metrics) -> None:
        report_interval = 1 + step // 12  # The table changes most in the first steps.
        if step % report_interval != 0:
            return
        with torch.no_grad():
            table = task.network.compute_logits(task.neighbourhoods) > 0
        request.send_progress({"step": step, "loss": metrics["loss"], "modelTable": encode_bit_string(table)})

    rule = request.get_field("rule", str)
    network_name = request.get_choice("network", _TRAINABLE_NETWORKS)
    with training.register_step_callback(report_progress):
        result = life.learn(rule, network_name, minutes=_TRAINING_TIMEOUT_MINUTES)
    return {"trainedModel": registry.add_trained_model(result.run.model, f"{result.network.rule} {network_name}")}


def compare_models(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Compare all Life models, except the user's language models, which would take too long."""
    networks = {
        key: registry.load_life_network(key)
        for key in registry.titles["life"]
        if registry.is_bundled(key) or not registry.load_payload(key)["baseModel"]
    }
    size = request.get_choice("size", _COMPARISON_GRID_SIZES)
    titles = registry.titles["life"] | _BASELINE_TITLES
    rows = [
        {
            "title": titles[comparison.name],
            "isLanguageModel": comparison.name in networks and bool(networks[comparison.name].base),
            "parameterCount": comparison.parameters,
            "correctCount": comparison.correct,
            "preservesGlider": comparison.glider,
            "incorrectCellCount": comparison.wrong_cells,
            "secondsPerGeneration": comparison.seconds,
        }
        for comparison in life.compare(networks, _LIFE_RULE, size)
    ]
    return {"rows": rows}
