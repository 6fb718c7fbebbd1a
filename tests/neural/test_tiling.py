import numpy as np

from rulewright.neural import Segmenter, _tiling
from support.neural_models import build_segmenter_file


def test_tiles_equal_one_rollout(monkeypatch, rng):
    automaton = Segmenter(build_segmenter_file()).automaton
    state = rng.normal(size=(23, 31, 8)).astype(np.float32)
    monkeypatch.setattr(_tiling, "_TILE_SIDE", 10)

    actual = _tiling.run_in_tiles(automaton, state, 4, np.copy, slice(1, 3))

    assert np.array_equal(actual, automaton(state[None], 4)[0, ..., 1:3])
