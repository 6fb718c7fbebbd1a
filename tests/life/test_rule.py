from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewright import InputError, life
from rulewright.life import Rule
from rulewright.life._neighbourhoods import get_hensel_family

LIFE_MAP = "MAPARYXfhZofugWaH7oaIDogBZofuhogOiAaIDogIAAgAAWaH7oaIDogGiA6ICAAIAAaIDogIAAgACAAIAAAAAAAA"


@pytest.mark.parametrize(
    "text", ["b3/s23", "23/3", "S23/B3", "B3S23", " B3 / S23 ", "Life", "23/3/2", "B3/23", LIFE_MAP, f"{LIFE_MAP}=="]
)
def test_parse_accepts_every_notation_for_life(text):
    assert str(Rule.parse(text)) == "B3/S23"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B2", "B2/S"),
        ("/2", "B2/S"),
        ("B2ceikn/S12", "B2-a/S12"),
        ("B2cek3i_S12cei", "B2cek3i/S12cei"),
        ("B4-qjrtwz/S", "B4aceikny/S"),
        ("B2-aceikn3/S", "B3/S"),
        ("b13/s012v", "B13/S012V"),
        ("B2/S/C3", "/2/3"),
        ("Day & Night", "B3678/S34678"),
        ("Brian's Brain", "/2/3"),
        ("R1,C3,M0,S1..2,B2..2,NN", "12/2/3V"),
        ("w110", "W110"),
        ("B3/S23:t64", "B3/S23:T64,64"),
        ("B3/S23:P0,0", "B3/S23"),
    ],
)
def test_str_returns_canonical_form(text, expected):
    assert str(Rule.parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("B9/S23", r"neighbour count must be in \[0, 8\], got 9"),
        ("B5/S2V", r"neighbour count must be in \[0, 4\], got 5"),
        ("B1a/S", "1a is not a valid condition"),
        ("B2a/S2H", "Hensel letters require the Moore neighbourhood"),
        ("", "invalid syntax"),
        ("W31", "must be even"),
        ("MAPabc", "base64"),
        ("2/3/257", r"state count must be in \[2, 256\], got 257"),
        ("2/03/4", "Generations rules with B0"),
        ("NoSuchRule", "rule 'NoSuchRule': no rule table of this name"),
        ("R5,C0,M1,S34..58,B34..45,NM:K40*,20", "plane or a torus"),
        ("R501,C0,M1,S34..58,B34..45,NM", r"range must be in \[1, 500\], got 501"),
        ("R2,C2,S3,B26", r"in \[0, 25\], got 26"),
        ("R2,C2,S3,B4,N@891891", "neighbourhood must be one of"),
        ("R2,B4", "must have the form"),
        ("345/2/4History", "History requires a two-state rule"),
        ("B3/S23:K40*,20*", "only one side of a Klein bottle"),
        ("B3/S23:K40*,20+1", "must be on its twisted side"),
        ("B3/S23:T30+7,20+1", "only one side of a torus"),
        ("B3/S23:C30,0", "joined on all four sides"),
        ("B3/S23:S30,20", "must be equal"),
        ("B3/S23:T9999999999,2", "grid width and height must be in"),
    ],
)
def test_parse_error_names_cause(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Rule.parse(text)


@pytest.mark.parametrize("family", ["counting", "Hensel", "MAP"])
def test_random_rule_round_trips_through_string(rng, family):
    for _ in range(50):
        rule = life.make_random_rule(rng, family)
        assert Rule.parse(str(rule)) == rule


@given(st.text("BSbs/_-:0123456789aceHVTPW,MAP", max_size=14))
def test_arbitrary_text_round_trips_or_raises_input_error(text):
    with suppress(InputError):
        rule = Rule.parse(text)
        assert Rule.parse(str(rule)) == rule


def test_hensel_family_has_51_shapes_per_centre_state():
    assert len(get_hensel_family().labels) == 2 * 51


def test_step_matches_neighbour_count_definition(rng):
    cells = life.make_soup(rng, (9, 14))
    block_sums = sum(np.roll(cells, (dy, dx), axis=(0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
    neighbour_counts = block_sums - cells
    expected = (neighbour_counts == 3) | ((neighbour_counts == 2) & (cells == 1))
    assert np.array_equal(life.step(cells, "B3/S23"), expected)
