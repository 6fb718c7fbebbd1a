"""Frames that are not one generation apart."""

import numpy as np
import pytest

from rulewright import life
from support.life_patterns import GLIDER_CELLS
from support.life_recordings import simulate_frames


@pytest.fixture
def soup(rng):
    return life.make_soup(rng, (48, 48))


def test_duplicate_frames_and_final_pause_are_ignored(soup, rng):
    frames = simulate_frames(soup, "B36/S125", 10)
    inference = life.infer(frames.repeat(rng.integers(2, 4, len(frames)), axis=0))
    assert str(inference.rule) == "B36/S125"
    assert inference.is_conclusive
    assert inference.jumps == ()


@pytest.mark.parametrize("rule", ["B36/S125", "B2-a3/S12i4", "345/2/4"])
def test_restart_and_skipped_generation_are_told_apart(soup, rule):
    frames = simulate_frames(soup, rule, 12)
    inference = life.infer(frames[[0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2]])
    assert inference.rule == life.Rule.parse(rule)
    assert (inference.skips, inference.jumps, inference.problems) == ((3,), (10,), ())


def test_change_of_rule_is_not_conclusive(soup):
    first_frames = simulate_frames(soup, "B36/S125", 20)
    inference = life.infer(np.concatenate([first_frames, simulate_frames(first_frames[-1], "B2/S", 5)[1:]]))
    assert str(inference.rule) == "B36/S125"
    assert "the rule changes" in inference.problems[0]


@pytest.mark.parametrize(("rule", "stride"), [("B368/S245", 2), ("B36/S125", 3), ("B13/S012V", 2), ("B3/S23", 11)])
def test_generations_per_frame_are_found(soup, rule, stride):
    inference = life.infer(simulate_frames(soup, rule, 6, stride))
    assert str(inference.rule) == rule
    assert inference.generations_per_frame == stride
    assert inference.contradictions == 0


def test_sparse_frames_two_generations_apart_leave_cases_undetermined():
    inference = life.infer(simulate_frames(np.pad(GLIDER_CELLS, 10), "B3/S23", 12, stride=2))
    assert inference.generations_per_frame == 2
    assert "B8" in inference.unseen
    assert np.array_equal(inference.rule.table[inference.decided], life.Rule.parse("Life").table[inference.decided])


@pytest.mark.parametrize(("rule", "probability"), [("B36/S125", 0.3), ("B2-a3/S12i4", 0.8), ("345/2/4", 0.5)])
def test_update_probability_is_found(soup, rng, rule, probability):
    frames = [soup]
    for _ in range(30):
        frames.append(np.where(rng.random(soup.shape) < probability, life.step(frames[-1], rule), frames[-1]))
    inference = life.infer(frames)
    assert inference.rule == life.Rule.parse(rule)
    assert inference.update_probability == pytest.approx(probability, abs=0.02)
    assert inference.contradictions == 0


def test_unrelated_frames_are_not_blamed_on_noise(rng):
    inference = life.infer(life.make_soup(rng, (6, 12, 12), 0.2))
    assert "generations apart or out of order" in inference.problems[0]
    assert not inference.is_conclusive


def test_rare_missed_updates_are_not_taken_for_noise(soup, rng):
    frames = [soup.astype(np.uint8)]
    for _ in range(20):
        frames.append(np.where(rng.random(soup.shape) < 0.93, life.step(frames[-1], "B3/S23"), frames[-1]))
    inference = life.infer(np.stack(frames))
    assert inference.update_probability == pytest.approx(0.93, abs=0.02)
    assert inference.contradictions == 0
