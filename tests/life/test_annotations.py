import numpy as np
import pytest

from rulewright import life
from rulewright.errors import InputError

BOUNDARY_RLE = "x = 3, y = 1, rule = LifeSuper\nIAF!"


@pytest.mark.parametrize("base_rule", ["B36/S23", "B2-a/S12", "B2/S34H"])
def test_live_cells_of_history_rule_follow_base_rule(rng, base_rule):
    start = life.Pattern.from_array(rng.integers(0, 6, (20, 20)), f"{base_rule}History")
    end = life.remove_annotations(life.run(start, 9))
    assert str(end.rule) == base_rule
    assert end.has_same_cells(life.run(start.to_array() % 2, 9, base_rule))


def test_history_file_keeps_its_states_unless_rule_has_two():
    text = "x = 3, y = 1, rule = LifeHistory\nCBE!"
    assert life.parse(text).to_array().tolist() == [[3, 2, 5]]
    assert life.parse(text, "HighLife").to_array().tolist() == [[1, 0, 1]]


def test_super_file_with_boundary_runs_under_history_rule():
    pattern = life.parse(BOUNDARY_RLE)
    assert str(pattern.rule) == "LifeHistory"
    assert np.array_equal(pattern.to_array(), [[1, 1, 6]])
    assert life.remove_annotations(pattern) is pattern
    with pytest.raises(InputError, match="boundary cells"):
        life.parse(BOUNDARY_RLE, "B3/S23")
