import pytest

from rulewright import life
from rulewright.errors import InputError


def test_board_becomes_grid_with_centred_cells():
    pattern = life.parse("#MCell 4.20\n#GAME Generations\n#RULE 2/3/30\n#BOARD 9x8\n#WRAP 1\n#D A\n#L 4.Aa\n#L B$4.C")
    assert str(pattern.rule) == "2/3/30:T9,8"
    assert pattern.box == life.Box(-1, -1, 2, 2)
    assert pattern.states.tolist() == [1, 26, 3]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ("#GAME Vote for Life\n#RULE 46789\n#L A", "line 3: the MCell game must be .* got 'Vote for Life'"),
        ("#GAME Life\n#RULE 23/3\n", "truncated"),
        ("#L A$\n#L A?", r"line 3: '\?'"),
        ("#L A$\nAA", "line 3: expected a keyword"),
        ("#DIV #NOISE,act=1\n#L A", "diversities"),
    ],
)
def test_unsupported_or_malformed_file_is_rejected(body, expected_message):
    with pytest.raises(InputError, match=expected_message):
        life.parse(f"#MCell 4.20\n{body}")
