import numpy as np
import pytest

from rulewright import life
from rulewright.life import Box, Pattern, Rule, Universe

BOSCO_RULE = "R5,C0,M1,S34..58,B34..45,NM"
GROWING_RULE = "R2,C3,S1-3,6,B1,4-5"


@pytest.mark.parametrize("neighbourhood", "MNC2H+X*#B")
def test_run_matches_reference_on_every_grid(rng, neighbourhood):
    rule = Rule.parse(f"R3,C3,S2-5,8,B3-4,9,N{neighbourhood}")
    assert Rule.parse(str(rule)) == rule
    cells = np.pad(life.make_soup(rng, (9, 20), 0.2), ((3, 20), (25, 2)))
    for grid, edges, padding in [("T47,32", "wrap", 0), ("P47,32", "dead", 0), ("", "dead", 24)]:
        expected = np.pad(cells, padding)
        end = life.run(expected, 8, rule.with_grid(grid))
        for _ in range(8):
            expected = life.step(expected, rule, edges)
        assert expected.any()
        assert np.array_equal(end.to_array(None if grid else Box(0, 0, *expected.shape[::-1])), expected)


def test_counts_above_16_bits_do_not_overflow():
    """Only the centre of the square has the whole square in its neighbourhood."""
    end = life.run(np.ones((261, 261)), 1, "R130,C0,M1,S68121..68121,B68121..68121,NM")
    assert (end.population, end.box) == (1, Box(130, 130, 1, 1))


def test_region_grows_with_pattern_until_memory_limit():
    universe = Universe(Pattern.from_array([[1]], GROWING_RULE), memory_megabytes=1)
    universe.advance(50)
    expected = np.pad([[1]], 100)
    for _ in range(50):
        expected = life.step(expected, GROWING_RULE, "dead")
    assert np.array_equal(universe.to_pattern().to_array(), expected)
    with pytest.raises(life.MemoryLimitError):
        universe.advance(1000)
    assert universe.to_pattern().box.width == 1 + 4 * universe.generation


def test_empty_pattern_stays_empty():
    assert life.run([[1]], 10**15, BOSCO_RULE).population == 0


@pytest.mark.parametrize("rule_string", ["5,34,45,34,58", "Bugs", "r5,c2,s33-57,b34-45"])
def test_notations_give_same_outcomes(rule_string):
    assert np.array_equal(Rule.parse(rule_string).definition.outcomes, Rule.parse(BOSCO_RULE).definition.outcomes)
