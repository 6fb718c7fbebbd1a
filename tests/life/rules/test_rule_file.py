import pytest

from rulewright import life
from rulewright.errors import InputError
from rulewright.life import Rule

TABLE_HEADER = "@RULE Drift\n@TABLE\nn_states:3\nneighborhood:oneDimensional\nsymmetries:none\n"
DRIFT_RULE = f"{TABLE_HEADER}var a={{0,1,2}}\nvar b={{a}}\nvar c=b\na,b,c,b # copy the west neighbour\n"
DRIFT_PATTERN = "x = 2, y = 1, rule = Drift\nAB!\n"
TREE_HEADER = "@RULE Drift\n@TREE\nnum_states=2\nnum_neighbors=4\n"


def assert_pattern_drifts(pattern):
    end = life.run(pattern, 3)
    assert (end.x.tolist(), end.states.tolist()) == ([3, 4], [1, 2])


@pytest.mark.parametrize("file_name", ["Drift.rule", "drift.RULE"])
def test_rule_file_is_found_beside_pattern(tmp_path, file_name):
    (tmp_path / file_name).write_text("\N{BYTE ORDER MARK}" + DRIFT_RULE, newline="\r\n")
    (tmp_path / "pattern.rle").write_text(DRIFT_PATTERN)
    assert_pattern_drifts(life.read(tmp_path / "pattern.rle"))


def test_rule_file_takes_precedence_over_built_in_rule(tmp_path):
    (tmp_path / "WireWorld.rule").write_text(DRIFT_RULE)
    assert_pattern_drifts(life.parse(DRIFT_PATTERN.replace("Drift", "WireWorld"), rule_directories=[tmp_path]))


def test_rule_name_is_never_used_as_path(tmp_path):
    (tmp_path / "Drift.rule").write_text(DRIFT_RULE)
    with pytest.raises(InputError, match="invalid syntax"):
        Rule.parse(f"../{tmp_path.name}/Drift", [tmp_path])


@pytest.mark.parametrize("text", [DRIFT_PATTERN + DRIFT_RULE, f"{DRIFT_RULE}\n#C Drifts east.\n{DRIFT_PATTERN}"])
def test_rule_pasted_with_pattern_is_used(text):
    assert_pattern_drifts(life.parse(text))


def test_first_matching_transition_applies_and_other_cells_keep_their_state():
    rule = Rule.from_rule_file(f"{TABLE_HEADER}0102\n0,{{1,2}},0,1\n")
    assert life.step([[1, 0, 0, 2, 0, 0]], rule).tolist() == [[1, 2, 0, 2, 1, 0]]


def test_colours_apply_gradient_then_single_states():
    rule = Rule.from_rule_file(f"{DRIFT_RULE}@COLORS\n0 0 255 0 200 0 gradient\n2 1 2 3 almost black\n9 0 0 0\n")
    assert rule.colours == ((48, 48, 48), (0, 0, 255), (1, 2, 3))


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("@TABLE\n", "must start with @RULE"),
        ("@RULE Drift\n@COLORS\n", "no @TABLE or @TREE"),
        ("@RULE Drift\n@TABLE\n0,0,0,0", "line 3: @TABLE must start with n_states"),
        (TABLE_HEADER.replace("oneDimensional", "Margolus"), "line 4: neighborhood must be"),
        (TABLE_HEADER.replace("none", "rotate4"), "symmetries must be one of none, reflect, permute"),
        (TABLE_HEADER.replace(":3", ":300"), "line 3: state count"),
        (f"{TABLE_HEADER}0,1,0", "line 6: a transition must have 4 entries"),
        (f"{TABLE_HEADER}0,1,0,1,2", "line 6: a transition must have 4 entries"),
        (f"{TABLE_HEADER}0,1,3,1", r"line 6: expected a state in \[0, 2\]"),
        (f"{TABLE_HEADER}0,1,a,1", "defined variable, got 'a'"),
        (f"{TABLE_HEADER}var a={{1,2}}\n0,1,0,a", "line 7: the next state must be"),
        (f"{TREE_HEADER}num_nodes=2\n1 0 1", "num_nodes is 2, but @TREE has 1"),
        (f"{TREE_HEADER}num_nodes=1\n1 0 2", r"line 6: .* a state in \[0, 1\], got 2"),
        (f"{TREE_HEADER}num_nodes=2\n1 0 1\n3 0 0", "line 7: .* a node of depth 2"),
        (f"{TREE_HEADER}num_nodes=1\n1 0 1", "last node of @TREE must have depth 5"),
    ],
)
def test_malformed_rule_file_error_names_file_and_cause(tmp_path, text, expected_message):
    (tmp_path / "Drift.rule").write_text(text)
    with pytest.raises(InputError, match=rf"Drift\.rule.*{expected_message}"):
        Rule.parse("Drift", [tmp_path])


def test_table_that_expands_past_limit_is_rejected():
    header = "@RULE Large\n@TABLE\nn_states:256\nneighborhood:Moore\nsymmetries:none\n"
    variables = "".join(f"var {name}={{{','.join(map(str, range(256)))}}}\n" for name in "abc")
    with pytest.raises(InputError, match="line 9: the table must expand to at most 1,000,000 transitions"):
        Rule.from_rule_file(f"{header}{variables}0,a,a,b,b,c,c,0,0,1")
