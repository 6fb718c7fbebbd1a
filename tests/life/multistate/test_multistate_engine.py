import numpy as np
import pytest

from rulewright import life
from rulewright.errors import InputError
from rulewright.life import Box, Pattern, Rule, RuleTree, Universe
from rulewright.life.rules import MOORE_OFFSETS, VON_NEUMANN_OFFSETS
from support.life_patterns import GLIDER_RLE


def make_random_table_rule(rng, offsets, background_state=0):
    table = rng.integers(0, 3, (3,) * len(offsets))
    table.flat[0] = background_state
    return Rule.from_tree(RuleTree.from_table(table, offsets), "Random")


def pad_joined_cells(cells, grid):
    rows = range(-1, grid.height + 1)
    columns = range(-1, grid.width + 1)
    return np.array([[cells[grid.find_joined_cell(column, row)[::-1]] for column in columns] for row in rows])


@pytest.mark.parametrize("offsets", [MOORE_OFFSETS, VON_NEUMANN_OFFSETS])
def test_unbounded_run_matches_reference(rng, offsets):
    rule = make_random_table_rule(rng, offsets)
    expected = np.pad(rng.integers(0, 3, (70, 50)), 20)
    universe = Universe(Pattern.from_array(expected, rule).translate(-60, -60), algorithm="tiles")
    universe.advance(20)
    for _ in range(20):
        expected = life.step(expected, rule)
    end = universe.to_pattern()
    assert np.array_equal(end.to_array(Box(-60, -60, 90, 110)), expected)
    assert universe.compute_population_and_bounds() == (np.count_nonzero(expected), end.box)


@pytest.mark.parametrize("background_state", [0, 1])
@pytest.mark.parametrize("grid", ["T62,63", "T1,2", "T125-7,3", "T3,64+1", "K1*,5", "K64*+1,3", "C63,2", "S63", "S1"])
def test_joined_edges_match_reference(rng, grid, background_state):
    rule = make_random_table_rule(rng, MOORE_OFFSETS, background_state).with_grid(grid)
    shape = rule.grid.height, rule.grid.width
    expected = np.where(rng.random(shape) < 0.3, rng.integers(1, 3, shape), 0).astype(np.uint8)
    end = life.run(expected, 5, rule)
    for _ in range(5):
        expected = rule.tree.compute_next_states(pad_joined_cells(expected, rule.grid))
    assert np.array_equal(end.to_array(), expected)


def test_unstable_background_requires_bounded_grid(rng):
    with pytest.raises(InputError, match="needs a bounded grid"):
        life.run([[1]], 1, make_random_table_rule(rng, VON_NEUMANN_OFFSETS, background_state=2))


def test_spaceship_releases_tiles_that_it_leaves():
    glider = life.parse(GLIDER_RLE, "B3/S23:K2000000*,2000000")
    universe = Universe(glider, memory_megabytes=1)
    universe.advance(100_000)
    assert universe.to_pattern().has_same_cells(glider.translate(25_000, 25_000))


def test_memory_limit_leaves_whole_generation():
    start = life.parse(GLIDER_RLE, "LifeHistory")
    universe = Universe(start, algorithm="tiles", memory_megabytes=1)
    with pytest.raises(life.MemoryLimitError):
        universe.advance(100_000)
    unlimited = Universe(start, algorithm="tiles")
    unlimited.advance(universe.generation)
    assert universe.generation > 0
    assert universe.to_pattern().has_same_cells(unlimited.to_pattern())
