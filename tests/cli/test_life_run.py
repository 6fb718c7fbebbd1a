import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from rulewright import life
from rulewright.io.model_file import ModelFile

R_PENTOMINO = Path(__file__).parents[2] / "examples" / "r-pentomino.rle"
GLIDER_RLE = "bo$2bo$3o!"


def test_run_identifies_glider(command):
    Path("glider").write_text(GLIDER_RLE)
    assert "period 4, moving (1, 1) at c/4" in command("life", "run", "glider", "-g", 8, "--identify").stdout


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["missing.rle"], "missing.rle: can't be read"),
        (["invalid.rle"], "invalid.rle, line 2: '?'"),
        (["."], "can't be read"),
        ([R_PENTOMINO, "--rule", "B9/S"], "'B9/S'"),
        ([R_PENTOMINO, "--grid", "T2,2"], "larger than the grid"),
        ([R_PENTOMINO, "--model", "missing"], "life-mlp"),
        ([R_PENTOMINO, "--model", "invalid.rle"], "invalid.rle: is not a safetensors file"),
        ([R_PENTOMINO, "--model", "truncated"], "truncated: is not a safetensors file, or is damaged"),
        ([R_PENTOMINO, "--model", "mislabelled"], "mislabelled: weights do not match"),
        ([R_PENTOMINO, "--every", 2], "only .gif and .npy"),
    ],
)
def test_run_reports_invalid_input_and_writes_nothing(command, arguments, expected_message):
    Path("invalid.rle").write_text("x = 1, y = 1\no?!")
    replace(ModelFile.load("life-mlp"), kind="life/bert").save("mislabelled")
    Path("truncated").write_bytes(Path("mislabelled").read_bytes()[:-9])
    initial_paths = set(Path().iterdir())

    assert expected_message in command.run_expecting_error("life", "run", *arguments, "-g", 1, "--out", "out.rle")
    assert set(Path().iterdir()) == initial_paths


def test_run_overwrites_output_only_with_force(command):
    arguments = ("life", "run", R_PENTOMINO, "-g", 1, "--out", "out.rle")
    Path("out.rle").write_text("existing")
    assert "--force" in command.run_expecting_error(*arguments)
    assert Path("out.rle").read_text() == "existing"

    command(*arguments, "--force")
    assert life.read("out.rle").generation == 1


def test_run_with_warm_cache_skips_heavy_imports(command):
    arguments = ("life", "run", R_PENTOMINO, "-g", "9", "--model", "mlp")
    command(*arguments)  # caches the proof and the kernel on disk

    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rulewright", *arguments], capture_output=True, text=True, check=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported_modules
    assert imported_modules.isdisjoint({"torch", "numba", "matplotlib"})
