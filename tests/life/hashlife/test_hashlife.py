"""HashLife, tested against the reference implementation `life.step` and against the tile engine."""

import copy

import numpy as np
import pytest

from rulewright import InputError, life
from rulewright.life import Box, Pattern, Rule, Universe
from rulewright.life.hashlife import _engine, _store
from rulewright.life.rules import MOORE_OFFSETS, VON_NEUMANN_OFFSETS, RuleTree
from support.life_patterns import GLIDER_RLE, GOSPER_GUN_RLE

RULES = ["B3/S23", "B2-a/S12", "W110", "345/2/4", "23/3/256", "B013568/S01", "B0123478/S34678"]


def assert_matches_reference(rng, rule):
    expected = (life.make_soup(rng, (30, 61)) * rng.integers(1, min(rule.states, 4), (30, 61))).astype(np.uint8)
    region = Box(left=-20, top=40, width=61, height=30)
    universe = Universe(Pattern.from_array(expected, rule).translate(region.left, region.top), algorithm="hashlife")
    for generations in (1, 1, 8, 3, 2, 64, 0, 29):
        region = region.expand(generations)
        expected = np.pad(expected, generations)
        for generation in range(universe.generation, universe.generation + generations):
            expected = life.step(expected, rule.phases[generation % len(rule.phases)], "dead")
        universe.advance(generations)
        pattern = Pattern.from_array(expected, rule).translate(region.left, region.top)
        assert universe.to_pattern().has_same_cells(pattern)
        assert universe.compute_population_and_bounds() == (pattern.population, pattern.box)


@pytest.mark.parametrize("rule_string", RULES)
def test_life_like_rule_matches_reference(rng, rule_string):
    assert_matches_reference(rng, Rule.parse(rule_string))


@pytest.mark.parametrize("offsets", [VON_NEUMANN_OFFSETS, MOORE_OFFSETS])
def test_random_rule_table_matches_reference(rng, offsets):
    table = rng.integers(0, 3, (3,) * len(offsets))
    table.flat[0] = 0
    assert_matches_reference(rng, Rule.from_tree(RuleTree.from_table(table, offsets), "Random"))


@pytest.mark.parametrize("rule_string", ["B3/S23", "345/2/4"])
def test_suspension_and_garbage_collection_preserve_cells(rng, monkeypatch, rule_string):
    collection_modes = []
    collect_garbage = _store._collect_garbage

    def record_collection(*arguments):
        collection_modes.append(arguments[-1])
        return collect_garbage(*arguments)

    monkeypatch.setattr(_store, "_collect_garbage", record_collection)
    monkeypatch.setattr(_engine, "_SLICE_WORK", 500)
    start = Pattern.from_array(life.make_soup(rng, (200, 200)), rule_string)
    generations = 2000 if start.rule.states == 2 else 100
    actual = life.run(start, generations, algorithm="hashlife", memory_megabytes=2)
    assert actual.has_same_cells(life.run(start, generations, algorithm="tiles"))
    assert len(collection_modes) >= 2


def test_memory_limit_leaves_whole_generation(rng):
    start = Pattern.from_array(life.make_soup(rng, (40, 40)), "B2/S")
    universe = Universe(start, algorithm="hashlife", memory_megabytes=1)
    with pytest.raises(life.MemoryLimitError, match="memory limit of 1 MB"):
        universe.advance(10**6)
    assert 0 < universe.generation < 10**6
    assert universe.to_pattern().has_same_cells(life.run(start, universe.generation, algorithm="tiles"))


def test_glider_position_exceeds_64_bits():
    end = life.run(life.parse(GLIDER_RLE), 4 * 10**30, algorithm="hashlife")
    assert (end.population, end.box, end.generation) == (5, Box(10**30, 10**30, 3, 3), 4 * 10**30)
    assert np.array_equal(end.to_array(), life.parse(GLIDER_RLE).to_array())
    with pytest.raises(InputError, match="beyond ±2\\^60"):
        end.translate(1, 1)


def test_gun_population_exceeds_64_bits():
    period_count = 10**25
    assert life.run(life.parse(GOSPER_GUN_RLE), 30 * period_count).population == 36 + 5 * period_count


def test_copy_continues_independently():
    universe = Universe(life.parse(GOSPER_GUN_RLE), algorithm="hashlife")
    universe.advance(30 * 10**9)
    duplicate = copy.deepcopy(universe)
    duplicate.advance(30)
    assert (universe.population, duplicate.population) == (36 + 5 * 10**9, 41 + 5 * 10**9)


def test_empty_pattern_stays_empty():
    assert life.run(life.parse("o!"), 10**100, algorithm="hashlife").population == 0
    assert life.run(np.zeros((1, 1)), 5, algorithm="hashlife").generation == 5


def test_bounded_grid_is_rejected():
    with pytest.raises(InputError, match=r"HashLife requires .* got B3/S23:T8,8"):
        life.run(life.parse(GLIDER_RLE, "B3/S23:T8,8"), 1, algorithm="hashlife")
