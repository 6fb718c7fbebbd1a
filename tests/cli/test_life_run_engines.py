"""The options of `life run` for long runs and animations, and how such a run ends."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulewright import life
from rulewright.life.engine import TileEngine
from support.json_schema import describe_json
from support.life_patterns import GLIDER_RLE, GOSPER_GUN_RLE

R_PENTOMINO = Path(__file__).parents[2] / "examples" / "r-pentomino.rle"


def read_last_frame(path):
    with Image.open(path) as animation:
        animation.seek(animation.n_frames - 1)
        return np.asarray(animation.convert("L")) > 128


@pytest.mark.parametrize("algorithm", ["auto", "HashLife", "tiles"])
def test_algorithms_agree(command, algorithm):
    assert command.run_json("life", "run", R_PENTOMINO, "-g", 1103, "--algorithm", algorithm)["population"] == 116


@pytest.mark.parametrize(
    ("text", "expected"),
    [("3e9", 3 * 10**9), ("1.5E3", 1500), ("3,000", 3000), ("3_000", 3000), ("30^20", 30**20), ("30**2", 900)],
)
def test_generations_accept_common_notations(command, text, expected):
    Path("gun.rle").write_text(GOSPER_GUN_RLE)
    result = command.run_json("life", "run", "gun.rle", "-g", text)
    assert (result["generation"], result["population"]) == (expected, 36 + expected // 6)


@pytest.mark.parametrize(
    "options", [["-g", "-1"], ["-g", "1.5"], ["-g", "1,5"], ["-g", "1e301"], ["-g", 1, "--viewport", "0,0,0,5"]]
)
def test_invalid_option_is_rejected(command, options):
    assert "must be" in command("life", "run", R_PENTOMINO, *options, status=2).stderr


@pytest.mark.parametrize("algorithm", ["auto", "hashlife", "tiles"])
def test_memory_limit_reports_and_saves_last_generation(command, algorithm):
    options = "--rule", "B23/S23", "--algorithm", algorithm, "--memory", 1, "--out", "end.mc", "--json"
    output = command("life", "run", R_PENTOMINO, "-g", "1e9", *options, status=1)
    result = json.loads(output.stdout)
    assert result["stopped"] == "memory limit"
    assert f"Stopped at generation {result['generation']:,}" in output.stderr
    expected = life.run(life.read(R_PENTOMINO), result["generation"], "B23/S23", algorithm="tiles")
    assert result["population"] == expected.population > 1000
    assert life.read("end.mc").has_same_cells(expected)


@pytest.mark.parametrize("path", ["end.rle", "run.gif"])
def test_interrupt_reports_last_whole_generation(command, monkeypatch, path):
    run_slice = TileEngine.run_slice

    def run_interrupted_slice(engine, _max_generations):
        signal.raise_signal(signal.SIGINT)
        run_slice(engine, 3)

    monkeypatch.setattr(TileEngine, "run_slice", run_interrupted_slice)
    output = command("life", "run", R_PENTOMINO, "-g", 1000, "--out", path, status=130)
    assert "Interrupted at generation 3" in output.stderr
    assert "9 cells at generation 3" in output.stdout
    assert [entry.name for entry in Path().iterdir()] == ([path] if path == "end.rle" else [])


def test_gif_reports_skipped_generations_and_has_visible_cells(command):
    output = command("life", "run", R_PENTOMINO, "-g", 1103, "--every", 400, "--out", "run.gif").stdout
    assert "one every 400 generations" in output
    assert "omits cells" in output
    assert read_last_frame("run.gif").sum() == (116 - 6 * 5) * 4**2  # Six gliders have left the viewport.


def test_gif_follows_spaceship(command):
    Path("glider.rle").write_text(GLIDER_RLE)
    result = command.run_json("life", "run", "glider.rle", "-g", "1e30", "--every", 10**30 // 4, "--out", "run.gif")
    assert describe_json(result["animation"]) == {
        "frames": "int",
        "generations_per_frame": "int",
        "viewport": {"left": "int", "top": "int", "width": "int", "height": "int"},
        "cropped": "bool",
        "follows_pattern": "bool",
        "cells_per_pixel": "int",
    }
    assert (result["animation"]["follows_pattern"], result["animation"]["cropped"]) == (True, False)
    assert read_last_frame("run.gif").sum() == 5 * 4**2


def test_viewport_selects_cells(command):
    Path("glider.rle").write_text(GLIDER_RLE)
    command("life", "run", "glider.rle", "-g", 4, "--viewport", "1,3,3,1", "--out", "row.npy")
    assert np.load("row.npy").tolist() == [[1, 1, 1]]
