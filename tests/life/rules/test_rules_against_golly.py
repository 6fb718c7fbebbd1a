"""Rule tables, built-in rules, Larger than Life and bounded grids, tested against bgolly."""

import pytest

from rulewright import life
from rulewright.experiments.baselines import golly
from rulewright.life import Rule

pytestmark = pytest.mark.golly

SYMMETRIES = {
    ("Moore", 8): ["none", "rotate4", "rotate8", "reflect_horizontal", "rotate4reflect", "rotate8reflect", "permute"],
    ("vonNeumann", 4): ["rotate4", "reflect_horizontal", "rotate4reflect", "permute"],
    ("hexagonal", 6): ["rotate2", "rotate3", "rotate6", "rotate6reflect", "permute"],
    ("oneDimensional", 2): ["none", "reflect", "permute"],
}
GRIDS = ["P66,20", "T66,20", "T0,20", "T66+5,20", "T66,20-3", "K66*,20", "K66,20", "K66*+3,20", "K66,20*-1", "C66,20"]


def assert_soup_matches_golly(directory, cells, rule_string, generations):
    """Golly reads `rule_string` as it is given, and not its canonical form."""
    start = life.Pattern.from_array(cells, Rule.parse(rule_string, [directory]))
    path = directory / "start.rle"
    path.write_text(life.to_rle(start).replace(str(start.rule), rule_string))
    expected = golly.run_pattern(path, generations, golly.select_algorithm(start.rule, path))
    assert expected.top_left
    assert golly.EncodedPattern.from_pattern(life.run(start, generations)) == expected


@pytest.mark.parametrize(
    ("neighbourhood", "neighbour_count", "symmetries"),
    [(*key, symmetries) for key, names in SYMMETRIES.items() for symmetries in names],
)
def test_random_table_matches_golly(tmp_path, monkeypatch, rng, neighbourhood, neighbour_count, symmetries):
    lines = ["@RULE Random", "@TABLE", "n_states:3", f"neighborhood:{neighbourhood}", f"symmetries:{symmetries}"]
    lines += ["var b={2,1}", "var a={0,1,2}", *(f"var any{index}={{a}}" for index in range(neighbour_count + 1))]
    lines.append(",".join("0" * (neighbour_count + 2)))
    for _ in range(8):
        inputs = [rng.choice(["0", "1", "2", "a", "b", *[f"any{index}"] * 4]) for index in range(neighbour_count + 1)]
        lines.append(",".join([*inputs, rng.choice(sorted({"0", "1", "2"} | ({"a", "b"} & set(inputs))))]))
    (tmp_path / "Random.rule").write_text("\n".join(lines) + "\n")
    monkeypatch.setattr(golly, "_RULE_DIRECTORY", f"{tmp_path}/")
    assert_soup_matches_golly(tmp_path, rng.integers(0, 3, (60, 60)), "Random", 1)


def test_golly_runs_written_rule_file(tmp_path, monkeypatch, rng):
    (tmp_path / "Written.rule").write_text(Rule.parse("2a3/2-c/5").to_rule_file("Written"))
    monkeypatch.setattr(golly, "_RULE_DIRECTORY", f"{tmp_path}/")
    assert_soup_matches_golly(tmp_path, rng.integers(0, 3, (30, 30)), "Written", 5)


@pytest.mark.parametrize("name", ["WireWorld", "LifeHistory", "BriansBrain"])
def test_built_in_rule_equals_golly_file(name):
    assert Rule.parse(name).tree == Rule.read(golly.PATTERN_DIRECTORY.parent / "Rules" / f"{name}.rule").tree


@pytest.mark.parametrize(("name", "state_count"), [("JvN29", 29), ("Nobili32", 32)])
def test_von_neumann_rule_matches_golly(tmp_path, rng, name, state_count):
    assert_soup_matches_golly(tmp_path, rng.integers(0, state_count, (400, 400)), name, 1)


@pytest.mark.parametrize("rule_string", [f"Ed-rep:{grid}" for grid in GRIDS] + ["B013/S23:C66,20", "345/2/4:K66*,20"])
def test_bounded_grid_matches_golly(tmp_path, rng, rule_string):
    assert_soup_matches_golly(tmp_path, rng.integers(0, 2, (20, 66)), rule_string, 21)


@pytest.mark.parametrize("grid", ["T21+4,21", "K21*+1,21", "K22*+1,21", "C21,21", "S21"])
def test_corners_of_bounded_grid_match_golly(tmp_path, rng, grid):
    """Under this parity rule, any wrong neighbour changes the result."""
    assert_soup_matches_golly(tmp_path, rng.integers(0, 2, (21, 21)), f"B1357/S02468:{grid}", 9)


@pytest.mark.parametrize(
    "rule_string",
    [
        "5,34,45,34,58",
        "R5,C0,M1,S55..121,B50..60,NM:T50,0",
        "R3,C4,M0,S5..12,B5..9,NN:T50,10",
        "R4,C0,M1,S20..38,B20..31,NC:P50,40",
        "R2,C0,M1,S5..9,B0..3,NM:T50,40",
    ],
)
def test_larger_than_life_matches_golly(tmp_path, rng, rule_string):
    assert_soup_matches_golly(tmp_path, rng.integers(0, 2, (10, 50)), rule_string, 6)
