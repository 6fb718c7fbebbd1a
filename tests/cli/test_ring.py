from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits

from support.ring import shorten_baseline_training

TRANSPARENT = (0, 0, 0, 0)


def render_digit(digit, text_colour, background_colour, font_size):
    """Draw `digit` off centre, on a canvas that is much larger than it."""
    image = Image.new("RGBA", (3 * font_size, 2 * font_size), background_colour)
    position = (font_size // 5, font_size // 3)
    ImageDraw.Draw(image).text(position, digit, text_colour, ImageFont.load_default(font_size))
    return image


def write_digit_dataset(root):
    """Save scikit-learn's digits 0, 1 and 2 as dark-on-light PNGs, in one subdirectory per class."""
    class_names = ("zero", "one", "two")
    for class_name in class_names:
        (root / class_name).mkdir(parents=True)
    digits = load_digits(n_class=len(class_names))
    for index, (pixels, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        image = Image.fromarray((255 - 15 * pixels).astype(np.uint8))
        image.save(root / class_names[label] / f"{index}.png")


@pytest.mark.parametrize(
    ("text_colour", "background_colour", "font_size"),
    [("black", "white", 300), ("white", "black", 24), ("navy", TRANSPARENT, 90), ("white", TRANSPARENT, 60)],
)
def test_classify_handles_any_colours_and_size(command, text_colour, background_colour, font_size):
    digits = list("0123456789")
    paths = [f"{digit}.png" for digit in digits]
    for digit, path in zip(digits, paths, strict=True):
        render_digit(digit, text_colour, background_colour, font_size).save(path)

    assert command.run_json("ring", "classify", *paths)["labels"] == digits


@pytest.mark.parametrize(("image_count", "should_detect_gpu"), [(3, False), (257, True)])
def test_classify_looks_for_a_gpu_only_for_many_images(command, monkeypatch, image_count, should_detect_gpu):
    is_cuda_available = mock.Mock(return_value=False)
    monkeypatch.setattr(torch.cuda, "is_available", is_cuda_available)
    render_digit("3", "black", "white", 24).save("3.png")
    command("ring", "classify", *["3.png"] * image_count, "--steps", 1)
    assert is_cuda_available.called == should_detect_gpu


def test_classify_says_none_for_letters_and_symbols(command):
    for index, character in enumerate("K#7"):
        render_digit(character, "black", "white", 90).save(f"{index}.png")

    result = command.run_json("ring", "classify", "0.png", "1.png", "2.png")

    assert result["none"] == [True, True, False]
    assert result["sure"] == [False, False, True]
    assert "none" in command("ring", "classify", "0.png").stdout


def test_classify_writes_an_animation(command):
    paths = [f"{digit}.png" for digit in "0234"]  # The second row of panels is incomplete.
    for path in paths:
        render_digit(path[0], "black", "white", 40).save(path)

    command("ring", "classify", *paths, "--out", "rollouts.gif")

    with Image.open("rollouts.gif") as animation:
        assert animation.n_frames > 40


def test_classify_rejects_a_blank_image(command):
    Image.new("L", (50, 50), "white").save("blank.png")
    assert "blank.png: is blank" in command.run_expecting_error("ring", "classify", "blank.png")


def test_eval_rejects_classes_that_the_model_lacks(command):
    for class_name in ("one", "two"):
        Path("digits", class_name).mkdir(parents=True)
        render_digit("1", "black", "white", 24).save(f"digits/{class_name}/0.png")

    assert "no class 'one'" in command.run_expecting_error("ring", "eval", "digits")


def test_train_eval_and_fine_tune_on_class_directories(command, monkeypatch):
    shorten_baseline_training(monkeypatch)
    write_digit_dataset(Path("digits"))
    train_arguments = ("ring", "train", "digits", "--half", "--batch=2")

    result = command.run_json(*train_arguments, "--steps=170", "--out=run")
    assert result["accuracy"] > 0.85
    assert np.sum(result["confusion"]) == result["images"]
    assert result["baselines"].keys() == {"logistic regression", "CNN"}
    assert Path(result["gif"]).exists()

    evaluation = command.run_json("ring", "eval", "digits", "--model=run", "--limit=60")
    assert evaluation["accuracy"] > 0.85

    fine_tuning = command.run_json(*train_arguments, "--recipe=pool", "--from=run", "--steps=5", "--out=pool")
    assert fine_tuning["finished"]
