import pytest

from rulewright import life


@pytest.mark.parametrize("size", [16, 64])
def test_bundled_models_roll_out_exactly_except_untuned_table(size):
    rows = {row.name: row for row in life.compare(size=size)}
    untuned_row = rows.pop("life-llm-untuned-table")
    assert untuned_row.wrong_cells > 0
    assert not untuned_row.glider

    assert len(rows) == 7
    for row in rows.values():
        assert row.correct == 512
        assert row.glider
        assert row.wrong_cells == 0


@pytest.mark.parametrize("rule", ["B36/S23", "B03/S23", "B0123478/S01234678"])
def test_only_baselines_are_exact_under_another_rule(rule):
    lookup_row, network_row, engine_row = life.compare(["smallest"], rule, size=20)
    assert lookup_row.wrong_cells == 0
    assert engine_row.wrong_cells == 0
    assert network_row.correct < 512
    assert network_row.wrong_cells > 0
