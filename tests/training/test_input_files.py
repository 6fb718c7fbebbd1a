"""A run directory never replaces a file that the run reads, even with --force."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulewright import InputError, grow, life
from rulewright.io.model_file import ModelFile


def write_noise_image(path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)).save(path)
    return path


def assert_input_is_unchanged(command, input_path, *arguments):
    expected_content = Path(input_path).read_bytes()
    assert "would replace the input" in command.run_expecting_error(*arguments, "--steps=1", "--force")
    assert Path(input_path).read_bytes() == expected_content


@pytest.mark.parametrize("name", ["picture.png", "curve.png", "growth.gif"])
def test_grow_keeps_its_image(command, name):
    path = write_noise_image(f"run/{name}")
    assert_input_is_unchanged(command, path, "grow", path.absolute(), "--out=run")


def test_grow_keeps_target_of_symbolic_link(command):
    path = write_noise_image("run/picture.png")
    Path("link.png").symlink_to(path)
    assert_input_is_unchanged(command, path, "grow", "link.png", "--out=run")


def test_grow_keeps_file_of_pillow_image(tmp_path):
    path = write_noise_image(tmp_path / "picture.png")
    with Image.open(path) as image, pytest.raises(InputError, match="would replace the input"):
        grow.learn(image, steps=1, out=tmp_path, force=True)


def test_ring_keeps_dataset_image(command):
    for name in ("a/1.png", "a/picture.png", "b/1.png", "b/2.png"):
        write_noise_image(f"data/{name}")
    assert_input_is_unchanged(command, "data/a/picture.png", "ring", "train", "data", "--out=data/a")


def test_fine_tuning_keeps_initial_model(command):
    for name in ("a/1.png", "a/2.png", "b/1.png", "b/2.png"):
        write_noise_image(f"data/{name}")
    ModelFile.load("ring-mnist").save("run/model.safetensors")
    assert_input_is_unchanged(command, "run/model.safetensors", "ring", "train", "data", "--from=run", "--out=run")


def test_file_read_before_the_call_is_not_an_input(tmp_path):
    ModelFile.load("life-mlp").save(tmp_path / "model.safetensors")
    life.load(tmp_path)
    life.learn("B36/S23", "mlp", out=tmp_path, minutes=0, force=True)
    assert ModelFile.load(tmp_path).settings["rule"] == "B36/S23"
