"""The engine and file formats, tested against Golly's bgolly."""

from dataclasses import replace

import numpy as np
import pytest

from rulewright import life
from rulewright.experiments.baselines import golly
from rulewright.experiments.runners.life_rules import compare_with_golly
from rulewright.life._neighbourhoods import get_hensel_family
from support.life_patterns import GLIDER_RLE

pytestmark = pytest.mark.golly

HENSEL_SHAPE_COUNT = 51
MAX_BUNDLED_FILE_BYTES = 3000
RANDOM_MAP_RULE = "random MAP"
RULES = [
    "B3/S23",
    "B3/S23:T31,20",
    "B3/S23:P31,20",
    "B3/S23:T0,21",
    "B36/S23:P33,0",
    "B13/S012V",
    "B245/S3H",
    "W30",
    "345/2/4",
    "234/34678/30:T40,40",
    "2a3/2-c/5",
    "B0123478/S34678:P40,40",
    "MAPbAoxFg",
    RANDOM_MAP_RULE,
]


def assert_run_matches_golly(path, generations):
    start = life.read(path)
    expected = golly.run_pattern(path, generations, golly.select_algorithm(start.rule, path), start.generation)
    assert golly.EncodedPattern.from_pattern(life.run(start, generations)) == expected


def test_small_bundled_files_match_golly():
    """The experiment life-golly compares all files. Each Generations file would compile a kernel of its own."""
    paths = [path for path in golly.list_bundled_patterns() if path.stat().st_size < MAX_BUNDLED_FILE_BYTES]
    verdicts = {
        path.name: compare_with_golly(path, generations=19)
        for path in paths
        if path.parent.name != "Generations" and path.suffix not in (".zip", ".lua", ".gz")
    }
    assert len(verdicts) >= 150
    assert {name: verdict for name, verdict in verdicts.items() if not verdict.startswith("same cells")} == {}


@pytest.mark.parametrize("suffix", [".rle", ".mc"])
@pytest.mark.parametrize("rule", RULES)
def test_golly_reads_written_file_at_same_position(tmp_path, rng, rule, suffix):
    if rule == RANDOM_MAP_RULE:
        live_probabilities = np.linspace(0, 0.6, 512)  # 0 for the empty neighbourhood, which excludes B0
        rule = life.Rule.from_table(rng.random(512) < live_probabilities)
    soup = life.Pattern.from_array(life.make_soup(rng, (17, 25)), rule)
    start = life.run(soup.translate(-3, 1), 3)
    path = tmp_path / f"start{suffix}"
    life.write(path, start)

    loaded_by_golly = golly.run_pattern(path, 0, golly.select_algorithm(start.rule, path), start.generation)
    assert loaded_by_golly == golly.EncodedPattern.from_pattern(start)
    # Golly 3.3 flips a MAP rule vertically when it loads it from a macrocell file, but not from RLE.
    if not (suffix == ".mc" and str(rule).startswith("MAP")):
        assert_run_matches_golly(path, 45)


@pytest.mark.parametrize("rule", ["B03/S23", "B0124-k/S1c25", "B01/S2V", "B013/S2H:T30,30", "B03/S23:P30,30"])
@pytest.mark.parametrize("generation", [0, 7])
def test_alternating_background_matches_golly(tmp_path, rng, rule, generation):
    soup = life.Pattern.from_array(life.make_soup(rng, (20, 20)), rule)
    path = tmp_path / "start.rle"
    life.write(path, replace(soup, generation=generation))
    assert_run_matches_golly(path, 21)


@pytest.mark.parametrize("bit", range(HENSEL_SHAPE_COUNT.bit_length()))
def test_hensel_letters_match_golly(tmp_path, rng, bit):
    """Each rule has the shapes whose index has `bit` set, so at least one rule distinguishes any two shapes."""
    birth_labels = get_hensel_family().labels[:HENSEL_SHAPE_COUNT]
    conditions = "".join(label.removeprefix("B") for index, label in enumerate(birth_labels) if index >> bit & 1)
    rle = life.to_rle(life.Pattern.from_array(life.make_soup(rng, (64, 64))))
    path = tmp_path / "start.rle"
    path.write_text(rle.replace("B3/S23", f"B{conditions}/S{conditions}"))
    assert_run_matches_golly(path, 1)


@pytest.mark.parametrize("header", ["x = 3, y = 3", "x = 8, y = 5", "x = 0, y = 0", "x = 40, y = 3"])
def test_default_position_on_bounded_grid_matches_golly(tmp_path, header):
    path = tmp_path / "start.rle"
    path.write_text(f"{header}, rule = B3/S23:P13,10\n{GLIDER_RLE}\n")
    assert_run_matches_golly(path, 6)
