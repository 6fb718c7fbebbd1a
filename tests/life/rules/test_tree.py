import numpy as np
import pytest

from rulewright import life
from rulewright.errors import InputError
from rulewright.life import Rule, RuleTree


@pytest.mark.parametrize("rule_string", ["B3/S23", "345/2/4", "B2/S1V", "B2-a/S12", "2/23/256", "W110"])
def test_tree_of_life_like_rule_gives_same_generation(rng, rule_string):
    rule = Rule.parse(rule_string)
    cells = rng.choice([0, 1, rule.states - 1, rule.states // 2], (2, 20, 20))
    assert np.array_equal(life.step(cells, Rule.from_tree(rule.tree, "Copy")), life.step(cells, rule))


def test_tree_from_table_reads_cells_at_offsets(rng):
    table = rng.integers(0, 3, (3, 3, 3))
    tree = RuleTree.from_table(table, [(1, -1), (0, 0), (-1, 0)])
    cells = rng.integers(0, 3, (9, 9))
    expected = table[np.roll(cells, (-1, 1), axis=(0, 1)), cells, np.roll(cells, 1, axis=0)]
    assert np.array_equal(life.step(cells, Rule.from_tree(tree, "Random")), expected)


def test_equivalent_trees_are_equal_and_omit_unused_corners(rng):
    table = rng.integers(0, 3, (3, 3))
    tree = RuleTree.from_table(table, [(0, 0), (0, 1)])
    assert tree == RuleTree.from_table(np.stack([table.T] * 3), [(1, 1), (0, 1), (0, 0)])
    assert tree != RuleTree.from_table(table, [(0, 0), (0, -1)])
    assert len(tree.offsets) == 5


def test_rule_file_round_trips_with_colours():
    rule = Rule.parse("WireWorld")
    copy = Rule.from_rule_file(rule.to_rule_file("Wires"))
    assert (copy, copy.colours, str(copy)) == (rule, rule.colours, "Wires")


@pytest.mark.parametrize(
    ("table", "offsets", "expected_message"),
    [([0, 2], [(0, 0)], r"in \[0, 1\]"), ([0, 1], [(0, 1)], "including"), ([0], [(0, 0)], "state count")],
)
def test_invalid_table_is_rejected(table, offsets, expected_message):
    with pytest.raises(InputError, match=expected_message):
        RuleTree.from_table(table, offsets)
