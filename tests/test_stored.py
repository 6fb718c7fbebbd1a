"""Backward compatibility with the models and run directories of earlier releases.

The files in `stored/` were written by those releases and must never be regenerated.
"""

import json
import math
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from rulewright import bits, grow, life, ring, signals
from rulewright.io.model_file import ModelFile

STORED_DIRECTORY = Path(__file__).with_name("stored") / "format-1"
EXPECTED_OUTPUTS = json.loads((STORED_DIRECTORY / "expected.json").read_text())


def make_test_array(*shape):
    """Return uint8 values that do not depend on any library's random number generator."""
    return (np.arange(math.prod(shape)) ** 2 % 251).reshape(shape).astype(np.uint8)


RING_IMAGES = ring.LabelledImages(make_test_array(12, 28, 28, 1), np.arange(12) % 2)
RING_DATASET = ring.ImageDataset(["x", "y"], ring.Preprocessor(), RING_IMAGES, test=None)

# For each stored run directory, the call that created it.
TRAINING_CALLS = {
    "life-mlp": partial(life.learn, "B36/S23", "mlp"),
    "life-bert": partial(life.learn, "B36/S23", "bert"),
    "life-stencil": partial(life.learn, "B36/S23", "stencil"),
    "life-smallest": partial(life.learn, "B36/S23", "smallest"),
    "signals-student": partial(signals.learn, "through-time"),
    "ring": partial(ring.learn, RING_DATASET, half=True),
    "grow": partial(grow.learn, make_test_array(6, 6, 3), batch=1),
    "bits": partial(bits.learn, size=8, blocks=1, left=4, right=4, own=4),
}


def compute_life_output(path):
    return life.prove(path).logits[::50]


def compute_signals_output(path):
    states, neighbour_means = np.linspace(-1, 1, 10, dtype=np.float32).reshape(2, 5)
    return signals.load(path).rule(states, neighbour_means)


def compute_ring_output(path):
    return ring.load(path)(torch.tensor(RING_IMAGES.images[:3]))


def compute_grow_output(path):
    model = grow.load(path)
    keys = torch.zeros(1, dtype=torch.int64)
    final_states = model.automaton(model.make_seed_states(1), 8, keys)
    return final_states.sum(dim=(0, 1, 2))


def compute_bits_output(path):
    """Use the first of 40 input pairs as the query, and the other pairs with their sums as the examples."""
    network = bits.load(path)
    inputs = make_test_array(40, 2).astype(np.uint64)
    input_bits = network.to_bit_tensor(inputs, 8)
    output_bits = network.to_bit_tensor(inputs.sum(axis=1)[None], 8)
    return network(input_bits[:, 1:], output_bits[..., 1:], input_bits[:, :1])[0]


OUTPUT_FUNCTIONS = {
    "life": compute_life_output,
    "signals": compute_signals_output,
    "ring": compute_ring_output,
    "grow": compute_grow_output,
    "bits": compute_bits_output,
}


@pytest.mark.parametrize("name", EXPECTED_OUTPUTS)
def test_stored_model_reproduces_recorded_output(name):
    compute_output = OUTPUT_FUNCTIONS[name.split("-")[0]]
    with torch.no_grad():
        output = compute_output(STORED_DIRECTORY / name)
    assert np.allclose(np.ravel(output), EXPECTED_OUTPUTS[name], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", TRAINING_CALLS)
def test_resume_restores_step_and_weights(name, tmp_path):
    stored_model = ModelFile.load(STORED_DIRECTORY / name)
    run_directory = shutil.copytree(STORED_DIRECTORY / name, tmp_path / name)
    resume_training = partial(TRAINING_CALLS[name], out=run_directory)

    restored_run = resume_training(minutes=0).run
    assert restored_run.resumed_at == stored_model.training["steps_run"] > 0
    for tensor_name, expected in stored_model.weights.items():
        assert np.array_equal(restored_run.model.weights[tensor_name], expected), tensor_name

    continued_run = resume_training(minutes=1e-9).run  # Any positive time limit allows one step.
    assert continued_run.step == restored_run.step + 1
