"""Running an inferred rule beside its recording."""

from dataclasses import replace

import numpy as np
import pytest

from rulewright import life
from support.life_recordings import simulate_frames

UNKNOWN_STATE = 255


@pytest.fixture
def soup(rng):
    return life.make_soup(rng, (48, 48))


@pytest.mark.parametrize(
    ("rule", "stride", "edges"), [("B36/S125", 1, "dead"), ("345/2/4", 1, "wrap"), ("B368/S245", 2, "wrap")]
)
def test_replay_reproduces_recording(soup, rule, stride, edges):
    frames = simulate_frames(soup, rule, 8, stride, edges)
    replayed = life.infer(frames).replay_recording()
    is_known = replayed != UNKNOWN_STATE
    assert is_known[:, stride:-stride, stride:-stride].all()
    assert np.array_equal(replayed[is_known], frames[is_known])


def test_replay_follows_duplicates_skips_and_restarts(soup):
    frames = simulate_frames(soup, "B36/S125", 12)[[0, 1, 1, 2, 3, 5, 6, 7, 7, 8, 9, 10, 11, 0, 1, 2]]
    assert np.array_equal(life.infer(frames).replay_recording(), frames)


def test_replay_leaves_cells_beside_unknown_edges_and_unreadable_cells_unknown(soup):
    frames = simulate_frames(soup, "B36/S125", 8)[:, 4:-4, 4:-4].copy()
    frames[0, 20, 20] = UNKNOWN_STATE
    expected = frames.copy()
    expected[1, 19:22, 19:22] = UNKNOWN_STATE
    expected[1:, [0, -1]] = UNKNOWN_STATE
    expected[1:, :, [0, -1]] = UNKNOWN_STATE
    assert np.array_equal(life.infer(frames).replay_recording(), expected)


def test_replay_of_another_rule_differs(soup):
    frames = simulate_frames(soup, "B36/S23", 8)
    inference = replace(life.infer(frames), rule=life.Rule.parse("B3/S23"))
    assert np.array_equal(inference.replay_recording(5), simulate_frames(soup, "B3/S23", 5))


@pytest.mark.parametrize(
    ("number", "weights", "state_count"), [(110, (4, 2, 1), 2), (45, (4, 2, 1), 2), (777, (1, 1, 1), 3)]
)
def test_replay_reproduces_one_dimensional_recording(rng, number, weights, state_count):
    rows = [rng.integers(state_count, size=80)]
    for _ in range(30):
        digit_indices = np.dot(weights, [np.roll(rows[-1], shift) for shift in (1, 0, -1)])
        rows.append(number // state_count**digit_indices % state_count)
    assert np.array_equal(life.infer(np.array(rows)).replay_recording()[:, 0], rows)
