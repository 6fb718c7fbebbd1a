"""Pickled results, NumPy integers as arguments, and automatic device selection."""

import pickle

import numpy as np
import pytest
import torch

from rulewright import life
from support.life_networks import PARAMETER_COUNTS
from support.life_patterns import GLIDER_RLE, make_blinker_frames
from support.plots import skip_loss_curves


def copy_by_pickling(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("net", PARAMETER_COUNTS)
def test_training_result_survives_pickling(net):
    result = life.learn(life.infer(make_blinker_frames()), net, steps=1)
    restored = copy_by_pickling(result)
    assert np.array_equal(restored.proof.logits, copy_by_pickling(result.proof).logits)
    assert restored.proof.undetermined == result.proof.undetermined
    assert life.serialize_network(restored.network).weights.keys() == result.run.model.weights.keys()


def test_pattern_results_survive_pickling():
    glider = life.parse(GLIDER_RLE, "B3/S23:T8,8")
    assert life.to_rle(copy_by_pickling(glider)) == life.to_rle(glider)
    for result in (life.identify(glider, 8), life.infer(make_blinker_frames()), life.compare(["mlp"], size=8)):
        assert copy_by_pickling(result) == result


def test_unpickled_universe_continues_independently():
    glider = life.parse(GLIDER_RLE)
    universe = life.Universe(glider)
    universe.advance(3)
    restored = copy_by_pickling(universe)
    restored.advance(4)
    assert life.to_rle(restored.to_pattern()) == life.to_rle(life.run(glider, 7))
    assert universe.generation == 3


def test_learn_accepts_numpy_integers(tmp_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    life.learn("B3/S23", seed=np.int64(1), steps=np.int64(2), out=tmp_path)
    assert np.array_equal(life.prove(tmp_path).logits, life.learn("B3/S23", seed=1, steps=2).proof.logits)


@pytest.mark.parametrize("integer", [np.int64, np.uint8])
def test_run_accepts_numpy_integers(tmp_path, integer):
    rule = life.Rule.from_table(life.Rule.parse("Life").table, integer(2))
    glider = life.parse(GLIDER_RLE, rule, grid=life.Grid(integer(16), integer(16), wraps=True))
    end = life.run(life.run(glider, integer(200), threads=integer(1)), integer(200))
    assert end.generation == 400
    assert type(end.generation) is int
    assert life.identify(glider, integer(8)).period == 4
    life.write_run(tmp_path / "run.npy", glider, integer(250), every=integer(50))
    life.write_run(tmp_path / "run.gif", glider, integer(100), scale=integer(20))
    assert np.load(tmp_path / "run.npy").shape == (6, 16, 16)
    assert life.compare(["mlp"], size=integer(8), seed=integer(1))[1].wrong_cells == 0


def test_auto_device_keeps_small_networks_on_cpu(monkeypatch):
    network = life.learn("B3/S23", steps=1).network  # PyTorch's lazy imports must precede the mock.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    life.compare({"mlp": network}, size=8, device="auto")
    untrained_network = life.learn("B3/S23", minutes=0, device="auto").network
    for result in (network, untrained_network, life.load("mlp", "auto")):
        assert next(result.parameters()).device.type == "cpu"
