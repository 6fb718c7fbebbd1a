"""The bit-sliced simulation of many rules, against `life.step`."""

import numpy as np
import pytest

from rulewright import life
from rulewright.life._neighbourhoods import get_outer_totalistic_family
from rulewright.life.inference._families import LifeLikeFamily
from rulewright.life.inference._strides import _Search
from support.life_recordings import simulate_frames


@pytest.mark.parametrize(("state_count", "suffix", "stride"), [(2, "", 1), (2, "", 3), (2, "V", 2), (4, "H", 3)])
def test_error_counts_match_the_reference(rng, state_count, suffix, stride):
    family = LifeLikeFamily(get_outer_totalistic_family(suffix), state_count)
    bits = 1 << np.arange(family.binary_group_count)
    rules = 2 * rng.integers(bits[-1], size=21, dtype=np.uint32)
    windows, targets = rng.integers(state_count, size=(2, 2, 12, 13), dtype=np.uint8)
    inner = ..., slice(stride, -stride), slice(stride, -stride)
    is_checked = life.make_soup(rng, targets[inner].shape, 0.8).astype(np.uint8)

    expected = []
    for rule_bits in rules:
        rule = family.build_rule(family.encode_liveness(rule_bits & bits != 0))
        outcomes = np.stack([simulate_frames(window, rule, 2, stride)[1] for window in windows])
        expected.append(((outcomes != targets)[inner] & is_checked).sum())
    actual = _Search(state_count, suffix, stride).count_errors(rules, windows, targets[inner], is_checked)
    assert actual.tolist() == expected
