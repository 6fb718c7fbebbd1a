import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulewright.io.model_file import resolve_model_path


@pytest.fixture
def input_files(command):
    Path("glider.rle").write_text("bo$2bo$3o!")
    Path("link.rle").symlink_to("glider.rle")
    Path("table.py").write_text("a,y\n1,2\n2,4\n3,6\n")
    np.save("field.npy", np.zeros((9, 16, 16)))
    Image.new("L", (8, 8)).save("digit.gif")
    Path("run").mkdir()
    shutil.copy(resolve_model_path("life-mlp"), "run/model.safetensors")
    shutil.copy(resolve_model_path("life-mlp"), "sweep.png")


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "life run glider.rle -g 4 --out glider.rle",
        "life run link.rle -g 4 --out run/../glider.rle",
        "life run glider.rle -g 4 --model sweep.png --out sweep.png",
        "signals run --start field.npy --out field.npy",
        "signals fit field.npy --out field.npy",
        "signals sweep --model sweep.png",
        "ring classify digit.gif --out digit.gif",
        "bits solve table.py --out table.py",
        "bits solve --oracle ./table.py --inputs 1 --out table.py",
        "export run --html run/model.safetensors",
    ],
)
def test_force_never_overwrites_an_input(command, input_files, command_line):
    expected_files = read_all_files()
    assert "is both an input and the output" in command.run_expecting_error(*command_line.split(), "--force")
    assert read_all_files() == expected_files
