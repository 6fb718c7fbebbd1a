"""What every part's `learn` guarantees to a program that calls it: NumPy arguments, threads and pickling."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch

from rulewright import InputError, bits, grow, life, ring, signals
from rulewright.errors import add_error_location
from rulewright.neural import Design

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 28, 28, 1), np.uint8)
DATASET = ring.ImageDataset(["x", "y"], ring.Preprocessor(), ring.LabelledImages(IMAGES, np.arange(4) % 2), None)

# Each takes the value 1, as a Python or NumPy integer, and uses it for every integer argument.
TRAINERS = {
    "life": lambda value: life.learn("B3/S23", "bert", steps=value, seed=value),
    "signals": lambda value: signals.learn(medium=signals.Medium(value, value), steps=value, seed=value),
    "ring": lambda value: ring.learn(
        DATASET,
        ring.Recipe(steps=value, batch=value, glimpses=value, sobel=False),
        half=value == 1,
        seed=value,
        device="cpu",
    ),
    "grow": lambda value: grow.learn(
        IMAGES[0, ..., 0], size=4 * value, steps=value, batch=value, seed=value, device="cpu"
    ),
    # One step and its validation take seconds, so this only initializes the network.
    "bits": lambda value: bits.learn(
        recipe=bits.TrainingConfig(steps=value), size=16 * value, seed=value, device="cpu", minutes=0
    ),
}


@cache
def get_reference_result(part):
    return TRAINERS[part](1)


def assert_equal_weights(actual, expected):
    np.testing.assert_equal(actual.run.model.weights, expected.run.model.weights)


@pytest.mark.parametrize("part", TRAINERS)
def test_numpy_integers_give_same_model_file(part, tmp_path):
    TRAINERS[part](np.int64(1)).run.model.save(tmp_path / "actual")
    get_reference_result(part).run.model.save(tmp_path / "expected")
    assert (tmp_path / "actual").read_bytes() == (tmp_path / "expected").read_bytes()


@pytest.mark.parametrize(
    ("config_class", "arguments"),
    [
        (Design, {"channels": np.uint8(8), "fire_rate": np.float32(0.5), "wrap": np.False_}),
        (ring.Recipe, {"steps": np.int32(5), "rate": np.float32(0.25), "flip": np.True_}),
        (signals.Medium, {"radius": np.uint8(200), "delay": np.array(2), "expanding": np.True_}),
    ],
)
def test_config_stores_python_scalars(config_class, arguments):
    expected = config_class(**{name: value.item() for name, value in arguments.items()})
    assert repr(config_class(**arguments)) == repr(expected)


def test_concurrent_calls_give_same_weights_and_leave_global_generator_unchanged():
    parts = ["life", "life", "signals", "ring", "ring", "bits"]
    expected_rng_state = torch.get_rng_state()
    with ThreadPoolExecutor(len(parts)) as executor:
        results = list(executor.map(lambda part: TRAINERS[part](1), parts))
    assert torch.equal(torch.get_rng_state(), expected_rng_state)
    for part, result in zip(parts, results, strict=True):
        assert_equal_weights(result, get_reference_result(part))


@pytest.mark.parametrize("pickler", [pickle, ForkingPickler], ids=["pickle", "multiprocessing"])
@pytest.mark.parametrize(("part", "attribute"), [("ring", "classifier"), ("grow", "organism"), ("signals", "student")])
def test_result_survives_pickling(pickler, part, attribute):
    expected = get_reference_result(part)
    actual = pickler.loads(pickler.dumps(expected))
    assert_equal_weights(actual, expected)
    # Shared memory could not be received from a worker process that has exited.
    assert not any(parameter.is_shared() for parameter in getattr(actual, attribute).parameters())
    torch.testing.assert_close(getattr(actual, attribute).state_dict(), getattr(expected, attribute).state_dict())


def test_input_error_keeps_location_when_pickled():
    with pytest.raises(InputError) as error_info, add_error_location("table.csv"):
        raise InputError("is empty", line=3)
    assert str(pickle.loads(pickle.dumps(error_info.value))) == "table.csv, line 3: is empty"
