"""One-dimensional rules from space-time images."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rulewright import InputError, life
from rulewright.experiments.runners.life_recording_automata import make_elementary_automaton
from support.life_recordings import draw_cells


def simulate_rows(advance, row, count):
    rows = [row]
    while len(rows) < count:
        rows.append(advance(rows[-1]))
    return np.stack(rows)


@pytest.mark.parametrize("number", [30, 45, 110])
def test_rule_is_read_from_captioned_diagram_with_grid_lines(tmp_path, number):
    rows = simulate_rows(make_elementary_automaton(number).advance_cells, np.eye(41, dtype=np.uint8)[20], 20)
    page = Image.new("RGB", (400, 230), "white")
    page.paste(draw_cells(rows, pitch=9, line_colour=(150, 150, 150)), (13, 40))
    ImageDraw.Draw(page).text((170, 8), f"rule {number}", "black", font_size=18)
    page.save(tmp_path / "diagram.png")
    inference = life.infer(tmp_path / "diagram.png")
    assert str(inference.rule) == f"W{number}"
    assert inference.is_conclusive


def test_totalistic_rule_is_read_from_array(rng):
    outcomes = np.array([777 // 3**total % 3 for total in range(7)])
    rows = simulate_rows(lambda row: outcomes[np.roll(row, 1) + row + np.roll(row, -1)], rng.integers(3, size=80), 30)
    assert str(life.infer(rows).rule) == "{777, {3, 1}, 1}"


def test_single_frame_of_two_dimensional_automaton_is_rejected(tmp_path, rng):
    draw_cells(life.soup_frames(rng, "B3/S23", size=32)[-1]).save(tmp_path / "frame.png")
    with pytest.raises(InputError, match="single"):
        life.infer(tmp_path / "frame.png")
