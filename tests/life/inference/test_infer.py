import numpy as np
import pytest

from rulewright import life

LIFE = life.Rule.parse("B3/S23")


@pytest.mark.parametrize(("family", "rule_count"), [("counting", 100), ("Hensel", 20), ("MAP", 10)])
def test_infer_recovers_random_rules(rng, family, rule_count):
    for _ in range(rule_count):
        rule = life.make_random_rule(rng, family)
        inference = life.infer(life.soup_frames(rng, rule))
        assert inference.family == family
        assert inference.contradictions == 0
        assert np.array_equal(inference.rule.table[inference.decided], rule.table[inference.decided])
        assert len(inference.unseen) <= 2


@pytest.mark.parametrize("rule", ["B13/S012V", "B245/S3H", "W110", "B3/S23-a4ei6", "B38/S23"])
def test_infer_selects_simplest_family(rng, rule):
    assert str(life.infer(life.soup_frames(rng, rule)).rule) == rule


@pytest.mark.parametrize("rule", ["B3/S23", "B8/S", "B12345678/S01234567", "B06/S5", "B1/S1", "B2-a/S12"])
def test_infer_recovers_rule_and_noise_rate_from_noisy_frames(rng, rule):
    """Under several of these rules the soup dies out, so noise is more frequent than real neighbourhoods."""
    frames = life.soup_frames(rng, rule)
    flip_mask = life.make_soup(rng, frames.shape, density=0.01)
    inference = life.infer(frames ^ flip_mask)
    assert str(inference.rule) == rule
    assert inference.contradictions > 0
    assert inference.noise == pytest.approx(0.01, abs=0.004)


def test_infer_reports_single_flipped_cell(rng):
    frames = life.soup_frames(rng, LIFE)
    frames[-1, 30, 30] ^= 1
    inference = life.infer(frames)
    assert inference.rule == LIFE
    assert inference.contradictions == 1


@pytest.mark.parametrize("edges", ["wrap", "dead"])
def test_infer_detects_edges(rng, edges):
    assert life.infer(life.soup_frames(rng, LIFE, edges=edges)).edges == edges


def test_infer_ignores_edges_of_cropped_frames(rng):
    cropped_frames = life.soup_frames(rng, LIFE, size=80)[:, 8:-8, 8:-8]
    inference = life.infer(cropped_frames)
    assert inference.rule == LIFE
    assert inference.edges is None
    assert inference.contradictions == 0


def test_infer_lists_undetermined_conditions():
    blinker = np.pad([[1, 1, 1]], [(3, 3), (2, 2)])
    inference = life.infer([blinker, blinker.T, blinker])
    assert str(inference.rule) == "B3/S2"
    assert {"S3", "B4"} <= set(inference.unseen)
    assert "B3" not in inference.unseen
