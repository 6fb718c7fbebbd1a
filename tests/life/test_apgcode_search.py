import numpy as np
import pytest

from rulewright import life
from support.life_patterns import GLIDER_RLE

PULSAR_APGCODE = "xp3_co9nas0san9oczgoldlo0oldlogz1047210127401"


def identify_apgcode(pattern, generations=40):
    return life.find_apgcode(pattern, life.identify(pattern, generations))


@pytest.mark.parametrize(
    "apgcode", ["xs4_33", "xs7_2596", "xp2_7", "xp15_4r4z4r4", "xq4_153", "xq4_6frc", PULSAR_APGCODE]
)
def test_apgcode_is_independent_of_phase_and_orientation(apgcode):
    cells = life.run(life.parse(apgcode), 1).to_array()
    assert identify_apgcode(life.Pattern.from_array(np.rot90(cells))) == apgcode


@pytest.mark.parametrize("gap", [2, 3, 4, 39, 40, 41, 80])
def test_apgcode_with_gap_parses_to_same_shape(gap):
    """Any orientation of two distant blocks may have the shortest code."""
    blocks = life.parse(f"2o{gap}b2o$2o{gap}b2o!")
    cells = life.parse(identify_apgcode(blocks)).to_array()
    assert blocks.to_array().tolist() in (cells.tolist(), cells.T.tolist())


@pytest.mark.parametrize("rule", ["LifeHistory", "B3/S23:T9,9", "B3/S23:K30*,30"])
def test_glider_has_same_apgcode_with_annotations_and_edges(rule):
    assert identify_apgcode(life.parse(GLIDER_RLE, rule), 20) == "xq4_153"


@pytest.mark.parametrize(("rle", "rule"), [("b2o$2o$bo!", "Life"), ("2A$2B!", "/2/3"), ("6o!", "B/S2:T6,6")])
def test_pattern_without_apgcode_gives_none(rle, rule):
    assert identify_apgcode(life.parse(rle, rule)) is None


def test_catalogue_address_gives_cells_and_rule():
    pattern = life.parse("https://catagolue.example/object/xq4_153/b36s23")
    assert (pattern.population, str(pattern.rule)) == (5, "B36/S23")
