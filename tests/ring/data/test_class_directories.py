import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from rulewright import InputError, ring


@pytest.fixture
def dataset_directory(tmp_path):
    """Two classes with three greyscale images each, in different sizes and formats."""
    root = tmp_path / "pets"
    for class_name, colour in (("cat", "black"), ("Dog", "silver")):
        (root / class_name).mkdir(parents=True)
        for index, extension in enumerate(("png", "JPG", "webp")):
            Image.new("RGB", (40 + 90 * index, 50), colour).save(root / class_name / f"{index}.{extension}")
    return root


def test_invalid_and_hidden_files_are_reported_and_skipped(dataset_directory):
    invalid_names = [".DS_Store", "cat/Thumbs.db", "cat/._0.png", "Dog/broken.png"]
    truncated_png = (dataset_directory / "cat/0.png").read_bytes()[:50]
    for name in invalid_names:
        (dataset_directory / name).write_bytes(truncated_png)
    (dataset_directory / "__MACOSX").mkdir()

    dataset = ring.read_data(dataset_directory)

    assert dataset.classes == ["cat", "Dog"]
    assert dataset.train.images.shape == (6, 28, 28, 1)
    for name in invalid_names:
        assert any(name in message for message in dataset.skipped)
    assert [len(split) for split in dataset.split_train_validation()] == [4, 2]


def test_one_colour_image_makes_the_dataset_rgb(dataset_directory):
    Image.new("RGB", (9, 9), "red").save(dataset_directory / "cat/red.png")
    assert ring.read_data(dataset_directory).train.images.shape == (7, 28, 28, 3)


def test_train_and_test_directories_become_splits(dataset_directory, tmp_path):
    for split_name in ("Train", "test"):
        shutil.copytree(dataset_directory, tmp_path / "splits" / split_name)

    dataset = ring.read_data(tmp_path / "splits")

    assert dataset.classes == ["cat", "Dog"]
    assert len(dataset.train) == 6
    assert len(dataset.test) == 6


def test_single_class_is_rejected(command, dataset_directory):
    shutil.rmtree(dataset_directory / "cat")
    assert "2 to 36 classes" in command.run_expecting_error("ring", "train", dataset_directory, "--out", "run")


def test_37_classes_are_rejected(command, dataset_directory):
    for index in range(35):
        shutil.copytree(dataset_directory / "Dog", dataset_directory / f"class-{index}")
    assert "at most 36 class" in command.run_expecting_error("ring", "train", dataset_directory, "--out", "run")


def write_tiff_classes(root, arrays_by_class):
    for class_name, array in arrays_by_class.items():
        (root / class_name).mkdir()
        tifffile.imwrite(root / class_name / "image.tif", array, photometric="minisblack")


@pytest.mark.parametrize(
    ("dtype", "dark_value", "light_value", "expected_levels"),
    [(np.uint16, 240, 4095, [15, 255]), (np.float32, 0.04, 0.8, [10, 204]), (np.float32, 290.0, 310.0, [0, 255])],
    ids=["12-bit", "unit-float", "kelvin"],
)
def test_all_files_and_later_images_share_one_scale(tmp_path, dtype, dark_value, light_value, expected_levels):
    write_tiff_classes(
        tmp_path, {"a": np.full((30, 30), dark_value, dtype), "b": np.full((30, 30), light_value, dtype)}
    )

    dataset = ring.read_data(tmp_path)

    assert dataset.train.images[:, 14, 14, 0].tolist() == expected_levels
    restored = ring.Preprocessor.from_settings(dataset.preprocessor.to_settings())
    assert np.array_equal(restored.preprocess_image(tmp_path / "a/image.tif"), dataset.train.images[0])


def test_version_1_model_of_12_bit_files_still_gets_dark_inputs():
    preprocessor = ring.Preprocessor.from_settings(
        {"side": 28, "colours": 1, "style": "whole", "background": 0.0, "gain": 10.0}
    )
    assert preprocessor.preprocess_image(np.full((28, 28), 4095, np.uint16)).max() == 16


def test_36_classes_of_8_channels_train_and_classify(tmp_path, rng):
    write_tiff_classes(tmp_path, {f"class-{index}": rng.random((8, 30, 30), np.float32) for index in range(36)})
    for path in list(tmp_path.glob("*/image.tif")):
        shutil.copy(path, path.with_name("copy.tif"))

    classifier = ring.learn(tmp_path, ring.Recipe(steps=1, batch=1, glimpses=1), half=True, device="cpu").classifier

    assert classifier.preprocessor.colours == 8
    assert classifier.circle_masks.sum(0).max() == 1
    assert classifier.circle_masks.sum((1, 2)).min() >= 9
    assert ring.classify(classifier, [tmp_path / "class-0/image.tif"]).shape == (1, 36)
    with pytest.raises(InputError, match="must have 8 channels, got 3"):
        ring.classify(classifier, [Image.new("RGB", (9, 9))])
