import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from rulewright import life
from support.life_recordings import draw_cells, save_gif, simulate_frames
from support.neural_models import build_forecaster_file, build_segmenter_file


def list_imported_modules(arguments):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rulewright", *arguments], capture_output=True, text=True, check=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported_modules
    return imported_modules


@pytest.mark.parametrize(
    "command_line",
    [
        "ring classify digit.png --out rollout.gif --force",
        "export ring-mnist --html page.html --force",
        "export grow-ladybird --html page.html --force",
        "neural run digit.png --model segmenter.safetensors --out mask.png --force",
        "neural run digit.png --model forecaster.safetensors --out frames.npy --force",
        "export forecaster.safetensors --html page.html --force",
    ],
)
def test_stored_automaton_skips_heavy_imports(command, command_line):
    image = Image.new("L", (60, 60), 255)
    ImageDraw.Draw(image).line([(30, 10), (30, 50)], 0, 5)
    image.save("digit.png")
    build_segmenter_file().save("segmenter.safetensors")
    build_forecaster_file(channel_count=1, mean=128, scale=100).save("forecaster.safetensors")
    arguments = command_line.split()
    command(*arguments)  # caches the kernel on disk

    assert list_imported_modules(arguments).isdisjoint({"torch", "numba", "scipy", "matplotlib"})


def test_life_infer_skips_heavy_imports(tmp_path, rng):
    frames = simulate_frames(life.make_soup(rng, (64, 64), 0.5), "B3/S23", 6, stride=2)
    path = save_gif(tmp_path / "run.gif", [draw_cells(cells) for cells in frames])
    assert list_imported_modules(["life", "infer", path]).isdisjoint({"torch", "numba", "scipy", "llvmlite.binding"})
