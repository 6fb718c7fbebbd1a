import gzip
import shutil
import struct

import numpy as np
import pytest

from rulewright import InputError, ring

DEFAULT_NAME_TEMPLATE = "{split}-{content}-idx{rank}-ubyte.gz"


def write_idx_dataset(directory, rng, name_template=DEFAULT_NAME_TEMPLATE, encode=gzip.compress):
    """Write the same 12 random images, in 3 classes, as both splits. Return the images."""
    directory.mkdir(parents=True, exist_ok=True)
    images = rng.integers(0, 256, (12, 28, 28), np.uint8)
    labels = np.arange(12, dtype=np.uint8) % 3
    for split in ("train", "t10k"):
        for content, array in (("images", images), ("labels", labels)):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            path = directory / name_template.format(split=split, content=content, rank=array.ndim)
            path.write_bytes(encode(header + array.tobytes()))
    return images


@pytest.mark.parametrize("name_template", ["{split}-{content}.idx{rank}-ubyte", DEFAULT_NAME_TEMPLATE])
@pytest.mark.parametrize("encode", [gzip.compress, bytes], ids=["gzip", "uncompressed"])
def test_idx_compression_is_detected_from_content(tmp_path, rng, name_template, encode):
    expected_images = write_idx_dataset(tmp_path / "MNIST/raw", rng, name_template, encode)

    dataset = ring.read_data(tmp_path)

    assert dataset.classes == ["0", "1", "2"]
    assert dataset.name is None
    assert np.array_equal(dataset.test.images[..., 0], expected_images)


def test_truncated_idx_file_is_rejected(tmp_path, rng):
    write_idx_dataset(tmp_path, rng, encode=lambda content: gzip.compress(content)[:-20])
    with pytest.raises(InputError, match=r"ubyte\.gz: .*truncated"):
        ring.read_data(tmp_path)


def test_pickled_cifar_is_rejected(tmp_path):
    (tmp_path / "data_batch_1").touch()
    with pytest.raises(InputError, match="binary version"):
        ring.read_data(tmp_path)


def test_idx_file_selects_its_dataset_in_a_directory_with_several(tmp_path, rng):
    expected_images = write_idx_dataset(tmp_path, rng, f"emnist-digits-{DEFAULT_NAME_TEMPLATE}")
    write_idx_dataset(tmp_path, rng, f"emnist-mnist-{DEFAULT_NAME_TEMPLATE}")
    with pytest.raises(InputError, match=r"several datasets \(emnist-digits-.* and emnist-mnist-"):
        ring.read_data(tmp_path)

    dataset = ring.read_data(tmp_path / "emnist-digits-train-images-idx3-ubyte.gz")
    assert np.array_equal(dataset.test.images[..., 0], expected_images)


@pytest.mark.parametrize("wrapper_name", [".", "gzip"])
def test_zip_of_idx_files_is_read(tmp_path, rng, wrapper_name):
    expected_images = write_idx_dataset(tmp_path / "content" / wrapper_name, rng)
    archive_path = shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "content")
    assert np.array_equal(ring.read_data(archive_path).train.images[..., 0], expected_images)
