import pytest

from rulewright import life
from rulewright.life import Identity
from support.life_patterns import GLIDER_RLE

GLIDER_IDENTITY = Identity("spaceship", period=4, displacement=(1, 1), since=0)
PENTADECATHLON_PREDECESSOR_RLE = "10o!"  # becomes an oscillator of period 15 at generation 2


@pytest.mark.parametrize(
    ("rle", "rule", "expected"),
    [
        ("2o$2o!", "B3/S23", Identity("still life", period=1, displacement=(0, 0), since=0)),
        ("3o!", "B3/S23", Identity("oscillator", period=2, displacement=(0, 0), since=0)),
        (PENTADECATHLON_PREDECESSOR_RLE, "B3/S23", Identity("oscillator", period=15, displacement=(0, 0), since=2)),
        (GLIDER_RLE, "B3/S23", GLIDER_IDENTITY),
        ("bo2bo$o$o3bo$4o!", "B3/S23", Identity("spaceship", period=4, displacement=(-2, 0), since=0)),
        ("2o!", "B3/S23", Identity("empty", period=1, displacement=(0, 0), since=1)),
        ("b2o$2o$bo!", "B3/S23", Identity("none")),
        ("2A$2B!", "/2/3", Identity("spaceship", period=1, displacement=(0, -1), since=0)),
        (GLIDER_RLE, "B3/S23:P300,300", Identity("none")),
    ],
)
def test_identify_reports_kind_period_and_displacement(rle, rule, expected):
    assert life.identify(life.parse(rle, rule), 100) == expected


@pytest.mark.parametrize("side", [24, 25, 26, 27, 51])
def test_identify_detects_glider_that_wraps_around_torus(side):
    glider = life.parse(GLIDER_RLE, f"B3/S23:T{side},{side}")
    assert life.identify(glider, 100) == GLIDER_IDENTITY


def test_identify_requires_complete_period_within_run():
    glider = life.parse(GLIDER_RLE)
    assert life.identify(glider, 3).kind == "none"
    assert life.identify(glider, 4).kind == "spaceship"
    assert life.identify(life.parse(PENTADECATHLON_PREDECESSOR_RLE), 16).kind == "none"
