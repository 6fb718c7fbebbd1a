"""Patterns as people paste and edit them. Each is read completely or rejected; no part is dropped silently."""

from contextlib import suppress

import pytest

from rulewright import InputError, life
from rulewright.life import Box
from support.life_patterns import GLIDER_CELLS

REPLICATOR = "2b3o$bo2bo$o3bo$o2bo$3o!"  # It has 24 cells after 12 generations of B36/S23, and 32 under Life.
REPLICATOR_ROWS = "..OOO\n.O..O\nO...O\nO..O.\nOOO..\n"
GLIDER_GUN = (
    "x = 36, y = 9, rule = B3/S23\n24bo11b$22bobo11b$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o14b$2o8b"
    "o3bob2o4bobo11b$10bo5bo7bo11b$11bo3bo20b$12b2o!"
)


@pytest.mark.parametrize(
    "text",
    [
        f"Try this x = 5, y = 5, rule = B36/S23\n{REPLICATOR}",
        f"[code]x = 5, y = 5, rule = B36/S23\n{REPLICATOR}[/code]",
        f"#C x = 5, y = 5, rule = B36/S23\n{REPLICATOR}",
        f"#N Replicator #O N. Thompson x = 5, y = 5, rule = B36/S23 {REPLICATOR}",
        f"x = 5, y = 5, rule = B36/S23 {REPLICATOR}",
        f"x = 5, y = 5, h = 0, v = 0, rule = B36/S23\n{REPLICATOR}",
        f"x = 5, y = 5, rule = HighLife\n{REPLICATOR}",
        f"x = 5, y = 5, rule = B36/S23Super\n{REPLICATOR}",
        f"y = 5, x = 5, rule = B36/S23\n{REPLICATOR}",
        f"rule = B36/S23\nx = 5, y = 5\n{REPLICATOR}",
        f"x = 5, y = 5\n#r 23/36\n{REPLICATOR}",
        f"x = 5, y = 5\n{REPLICATOR}\n#r 23/36",
        f"  #r23/36\n{REPLICATOR}",
        f"#r B36 / S23 (HighLife)\n{REPLICATOR}",
        f"#R -2 -2\n#R HighLife\n{REPLICATOR}",
        f"#r 23/36\n#C Rule: B3/S23 destroys it\nx = 5, y = 5, rule = B36/S23\n{REPLICATOR}",
        f"!Rule: B36/S23\n{REPLICATOR_ROWS}",
        f"#R 23/36\n{REPLICATOR_ROWS}",
        f"! x = 5, y = 5, rule = B36/S23\n{REPLICATOR_ROWS}",
    ],
)
def test_declared_rule_is_applied(text):
    pattern = life.parse(text)
    assert str(pattern.rule) == "B36/S23"
    assert life.run(pattern, 12).population == 24


@pytest.mark.parametrize(
    "text",
    [
        ".#.\n..#\n###",
        "# Glider\n.#.\n..#\n###\n",
        " #\n  #\n###",
        " O\n  O\nOOO\n",
        ". O .\n. . O\nO O O",
        "  !Name: Glider\n  .O\n  ..O\n  OOO",
        "########\n# Glider\n#\n########\n.O\n..O\nOOO",
        "!It is centred at x = 1, y = 1\n!Rule: a cell with three neighbours is born\n.O\n..O\nOOO",
        "#Life 1.05\n#P 0 0\n *\n  *\n***",
        f"x = 3, y = 3\nbo$2bo$3o!\n#C A related pattern:\n#r 23/36\nx = 5, y = 5\n{REPLICATOR}",
        "#Life 1.06\n#\n1 0\n2 1\n0 2\n1 2\n2 2",
        ".*\n#P 2 1\n*\n#P 0 2\n***",
        "#C It also moves in B36/S23.\nbo$2bo$3o!\nIt starts at x = 0, y = 0.",
        "x = 3, y = 3\nbo$2bo$3o",
        "x = 5, y = 3, rule = LifeSuper\n.A2B$2.CN$AEID!",
        "x = 3, y = 3, rule = R1,C0,M1,S3..4,B3..3,NM\nbo$2bo$3o!",
    ],
)
def test_glider_variants_parse_as_glider(text):
    pattern = life.parse(text)
    assert pattern.to_array().tolist() == GLIDER_CELLS
    assert str(pattern.rule) == "B3/S23"


@pytest.mark.parametrize(
    ("text", "expected_cells"),
    [
        ("....\n##..\n##..\n....\n", [[1, 1], [1, 1]]),
        ("##\n##", [[1, 1], [1, 1]]),
        ("##\n\n.#", [[1, 1], [0, 0], [0, 1]]),
        ("OOO O\nO", [[1, 1, 1, 0, 1], [1, 0, 0, 0, 0]]),
        ("x = 3, y = 3\nb2o$2o$bo\n", [[0, 1, 1], [1, 1, 0], [0, 1, 0]]),
        ("xq4_153\n", [[1, 1, 1], [0, 0, 1], [0, 1, 0]]),
        ("xs4_1w1y11z1", [[1, 0, 0, 1, 0, 0, 0, 0, 0, 1], *[[0] * 10] * 4, [1] + [0] * 9]),
    ],
)
def test_every_row_is_read(text, expected_cells):
    assert life.parse(text).to_array().tolist() == expected_cells


def test_offset_line_positions_rows():
    assert life.parse("! a block\n3k2h@!\nOO\nOO\n").box == Box(left=-2, top=-3, width=2, height=2)


def test_cxrle_comment_applies_after_header():
    pattern = life.parse("x = 1, y = 1\n#CXRLE Pos=4,5 Gen=1,200\no!")
    assert (pattern.box.left, pattern.box.top, pattern.generation) == (4, 5, 1200)


def test_no_truncated_prefix_parses_as_another_pattern():
    expected = life.parse(GLIDER_GUN)
    for length in range(len("x ="), len(GLIDER_GUN)):
        with suppress(InputError):
            assert life.parse(GLIDER_GUN[:length]).has_same_cells(expected), length


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("x = 36, y = 9\n24bo11b$22bobo11b$2o8b\n", "line 2: .*only 3 of the 9 rows"),
        ("x = 3, y = 3\nbo$2bo$\n#C The end!", "only 2 of the 3 rows"),
        ("x = 4, y = 2\n4o$ob\n", "last row ends after 2 of 4 cells"),
        ("2o\nb2o", "no header and no '\\$'"),
        ("x = 3, y = 3\nbo$2b#$\n3o!", "line 2: '#' is not a valid"),
        ("x = 1, y = 1, r = B36/S23\no!", "line 1: the header"),
        ("#r 23/36\nx = 1, y = 1, rule = B3/S23\no!", "line 1: rule '23/36' conflicts with 'B3/S23' on line 2"),
        ("!Rule: NoSuchRule\nOO", "line 1: rule 'NoSuchRule'"),
        (f"A replicator in B36/S23\n{REPLICATOR}", "line 1: mentions the rule 'B36/S23'"),
        ("x = 3, y = 3\nbo$!\n2bo$3o!", "line 3: .*after the terminating"),
        (f"{REPLICATOR}\nx = 1, y = 1\no!", "line 1: .*before the header"),
        ("x = 2, y = 2\n!Name: Block\nOO\nOO", "line 3: is a plaintext row"),
        ("#CXRLE Gen=1e6\no!", "generation number must be an integer"),
        ("#CXRLE Pos=4\no!", "position must have the form"),
        ("x = 2, y = 1, rule = LifeSuper\nHF!", "state 8 is not supported"),
        ("##.\n.OO", "line 1: .*could be a comment or a row"),
        ("# Glider\n#\n.#.\n..#\n###", "line 2: .*could be a comment or a row"),
        ("#.?\n.#.", "line 1"),
        ("oxo\noox\nxxx", "line 1: the rows mix 'o' and 'x'"),
        ("bob\nbbo\nooo", "line 1: .*not the start"),
        ("__O\nOOO", "line 1: .*not the start"),
        (".O.\n. O\nOOO", "line 2"),
        ("OO\n3k@!\nOO", "line 2: the offset"),
        ("xq4_153\nxs4_33", "single apgcode"),
    ],
)
def test_incomplete_or_ambiguous_text_is_rejected(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        life.parse(text)


def test_rule_override_resolves_conflicting_declarations():
    assert str(life.parse("#r 23/36\nx = 1, y = 1, rule = B3/S23\no!", "B2/S").rule) == "B2/S"
