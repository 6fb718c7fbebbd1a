from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulewright import life
from support.json_schema import describe_json
from support.life_recordings import draw_cells, save_gif, simulate_frames
from support.plots import skip_loss_curves

COLOURS = ((0, 0, 0), (255, 255, 255), (0, 80, 255))


@pytest.fixture
def frames(command, rng):
    """The frames of `run.gif`, which show every case of a three-state rule."""
    frames = simulate_frames(life.make_soup(rng, (48, 48), 0.6) * np.tri(48, k=12, dtype=np.uint8), "12/34/3", 12)
    save_gif("run.gif", [draw_cells(cells, COLOURS, 4, (60, 60, 60)) for cells in frames])
    return frames


def test_infer_writes_cells_overlay_and_rule(command, frames):
    arguments = ("life", "infer", "run.gif", "--out", "cells.npy", "--out", "grid.png", "--out", "Mine.rule")
    output = command.run_json(*arguments)
    assert output.items() >= {"rule": "12/34/3", "states": 3, "colours": ["#000000", "#ffffff", "#0050ff"]}.items()
    assert describe_json(output["grid"]) == {
        **dict.fromkeys(("left", "top", "cell_width", "cell_height"), "float"),
        **dict.fromkeys(("column_count", "row_count"), "int"),
    }
    assert np.array_equal(np.load("cells.npy"), frames)
    assert life.Rule.read("Mine.rule").tree == life.Rule.parse("12/34/3").tree
    with Image.open("grid.png") as overlay:
        assert overlay.size == (576, 576)
    assert "already exists" in command.run_expecting_error(*arguments)


def test_recording_leads_to_proved_network(command, frames, monkeypatch):
    skip_loss_curves(monkeypatch)
    output = command("life", "learn", "run.gif", "--out", "model").stdout
    assert "48 × 48 cells of 4 × 4 pixels" in output
    assert "Exact: 19,683 of 19,683 neighbourhoods agree with 12/34/3" in output


def test_overlay_of_array_is_rejected(command, rng):
    np.save("frames.npy", life.soup_frames(rng, "B3/S23"))
    assert "requires frames that are images" in command.run_expecting_error(
        "life", "infer", "frames.npy", "--out", "a.png"
    )
    assert not Path("a.png").exists()


@pytest.mark.parametrize(
    ("pattern", "rule", "stride"),
    [
        ("soup.npy", "B36/S23:T32,32", 1),
        ("soup.npy", "B36/S23:T32,32", 2),
        ("soup.npy", "345/2/4", 1),
        ("xq4_153", "B3/S23", 1),
        ("xq4_153", "B3/S23", 4),
        ("xq4_153", "B3/S23", 5),
    ],
)
def test_infer_reads_animation_written_by_run(command, rng, pattern, rule, stride):
    np.save("soup.npy", life.make_soup(rng, (32, 32), 0.4))
    timing_options = ("-g", str(12 * stride), "--every", str(stride))
    command("life", "run", pattern, "--rule", rule, *timing_options, "--scale", "4", "--out", "run.gif")
    inference = life.infer("run.gif")
    assert str(inference.rule) == rule.partition(":")[0]
    assert inference.generations_per_frame == stride
    assert inference.problems == ()
