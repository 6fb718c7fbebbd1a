"""Untrained models of dynamics and segmentation, and small data sets for them."""

import numpy as np
import torch
from PIL import Image

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.neural import Automaton, Design
from rulewright.neural._weights import get_automaton_weights
from rulewright.neural.dynamics import _forecaster, _stencil_fit, _train
from rulewright.neural.dynamics._encoding import FieldFormat, StateLayout
from rulewright.neural.segmentation import _segmenter
from support.plots import skip_loss_curves


def build_random_weights(config, example_channel_count, weight_scale):
    with training.fork_seeded_rng(0):
        automaton = Automaton(config)
        torch.nn.init.normal_(automaton.output_layer.weight, std=weight_scale)
    example = np.random.default_rng(0).normal(size=(12, 10, example_channel_count)).astype(np.float32)
    return {**get_automaton_weights(automaton), "example": example}


def build_forecaster_file(channel_count=2, history=1, boundaries=("periodic", "zero"), mean=3, scale=2, gain=0.02):
    config = Design(8, 14, wrap=False)
    field_count = channel_count * history
    statistics = ([float(value)] * field_count for value in (mean, scale, mean - 4 * scale, mean + 4 * scale))
    field_format = FieldFormat(history, boundaries, *statistics)
    settings = _forecaster.serialize_settings(config, field_format, StateLayout(3, 2, field_count))
    return ModelFile("neural/dynamics", settings, build_random_weights(config, field_count, gain))


def build_segmenter_file(mask_values=([0], [255]), downscale=1):
    config = Design(8, 16, wrap=False)
    image_format = _segmenter.ImageFormat(downscale, [0.5], [0.25], list(mask_values))
    settings = _segmenter.serialize_settings(config, image_format, 3)
    return ModelFile("neural/segmentation", settings, build_random_weights(config, 1, 0.3))


def shorten_training(monkeypatch):
    monkeypatch.setattr(_stencil_fit, "_TRIAL_ITERATIONS", 1)
    monkeypatch.setattr(_stencil_fit, "_PATCH_COUNT_RANGE", (3, 3))
    monkeypatch.setattr(_train, "find_divergence", lambda *_: None)
    skip_loss_curves(monkeypatch)


def simulate_diffusion(rng, frame_count=12, side=16, **padding):
    """Return frames (time, side, side) in kelvin. `padding` has the arguments of `np.pad` for the ghost cells."""
    frames = [rng.normal(300, 10, (side, side))]
    for _ in range(frame_count - 1):
        padded = np.pad(frames[-1], 1, **padding or {"mode": "wrap"})
        neighbour_sum = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        frames.append(0.8 * frames[-1] + 0.05 * neighbour_sum)
    return np.array(frames)


def draw_squares(rng, count=5, side=16):
    """Return noisy uint8 images of a bright square, and their Boolean masks."""
    masks = np.zeros((count, side, side), bool)
    for mask, (top, left) in zip(masks, rng.integers(side - 6, size=(count, 2)), strict=True):
        mask[top : top + 6, left : left + 6] = True
    return rng.normal(80 + 80 * masks, 15).clip(0, 255).astype(np.uint8), masks


def write_segmentation_data(root, images, masks):
    for name, arrays in (("images", images), ("masks", masks)):
        (root / name).mkdir(parents=True)
        for index, array in enumerate(arrays):
            Image.fromarray(array).save(root / name / f"{index}.png")
