from random import Random

import pytest

from rulewright import bits
from rulewright.bits.network._auxiliary_targets import ALL_TARGETS
from rulewright.bits.network._episodes import is_held_out, parse_rule, sample_training_rule
from rulewright.bits.network._rule_families import RULE_FAMILIES
from rulewright.bits.network._splits import SPLITS

DISGUISED_HELD_OUT_RULES = (
    "b < a ? a + ~b + 1 : b + a",  # a > b ? a - b : a + b
    "(a + 1) * b",  # a * b + b
    "max(a, b) - min(a, b)",  # distance(a, b)
    "b >> (a & 7)",  # a >> (b & 7), with the inputs swapped
    "(a ^ 1) + 3",  # the operator pair (+, ^)
)
TRAINING_RULES = ("a + b", "a * b", "a > b ? a : a + b")


@pytest.mark.parametrize("width", [6, 16, 32])
def test_rewritten_held_out_rule_is_detected(width):
    for text in DISGUISED_HELD_OUT_RULES:
        assert is_held_out(parse_rule(text, width)), text
    for text in TRAINING_RULES:
        assert not is_held_out(parse_rule(text, width)), text


@pytest.mark.parametrize("width", [6, 8, 16, 32])
def test_no_auxiliary_target_is_held_out(width):
    for text in ALL_TARGETS:
        assert not is_held_out(parse_rule(text, width)), text


def test_each_split_has_24_common_rules():
    assert {len(split.common_rules) for split in SPLITS.values()} == {24}


@pytest.mark.parametrize("width", [6, 11, 32])
def test_every_family_yields_rules_within_width(rng, width):
    for family in RULE_FAMILIES:
        rule = sample_training_rule(family, width, Random(width))
        outputs = rule(*bits.sample_uniform_inputs(rng, 2, 9, width))
        assert outputs.max() < 2**width, family
