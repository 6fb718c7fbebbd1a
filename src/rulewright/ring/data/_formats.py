"""The file formats of the public datasets: IDX for MNIST and Fashion-MNIST, and CIFAR-10's binary batches."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.io.files import translate_read_errors
from rulewright.io.text import read_text
from rulewright.ring._preprocessing import MAX_IMAGE_SIDE, Preprocessor
from rulewright.ring.data._dataset import MAX_IMAGES, ImageDataset, LabelledImages

# Where the official archives and common loaders put the files.
_SUBDIRECTORY_PATTERNS = ("cifar-10-batches-*", "raw", "*MNIST/raw")

_IDX_FILE_PATTERN = re.compile(
    r"(?P<prefix>|.*[-_])(?P<split>train|t10k|test)[-_](?P<content>images|labels)[-._]idx\d[-._]ubyte(\.gz)?",
    re.IGNORECASE,
)
_IDX_UINT8_MAGIC = 0x800  # The number of dimensions is added to this.
_GZIP_MAGIC = b"\x1f\x8b"

_CIFAR_TRAIN_PATTERN = re.compile(r"data_batch(_\d+)?\.bin", re.IGNORECASE)
_CIFAR_TEST_PATTERN = re.compile(r"test_batch(_\d+)?\.bin", re.IGNORECASE)
_CIFAR_SIDE = 32
_CIFAR_RECORD_BYTES = 1 + 3 * _CIFAR_SIDE**2  # a label, then the red, green and blue planes


def read_binary_dataset(root: Path) -> ImageDataset | None:
    """Read the IDX or CIFAR-10 files in `root` or a known subdirectory. Return None if there are none."""
    directories = [root]
    for pattern in _SUBDIRECTORY_PATTERNS:
        directories += sorted(root.glob(pattern))
    for directory in directories:
        paths = _list_files(directory)
        if dataset := _read_idx_dataset(paths) or _read_cifar_dataset(directory, paths):
            return dataset
    if any((directory / "data_batch_1").exists() for directory in directories):
        raise InputError(
            "contains the Python version of CIFAR-10, whose pickle files can run arbitrary code; use the binary version"
        )
    return None


def read_idx_siblings(path: Path) -> ImageDataset | None:
    """Read the IDX files beside `path` that have its prefix, such as "emnist-digits-", or None if it is not one."""
    prefix = _get_idx_prefix(path)
    if prefix is None:
        return None
    return _read_idx_dataset([sibling for sibling in _list_files(path.parent) if _get_idx_prefix(sibling) == prefix])


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.is_file() and not path.name.startswith("."))


def _get_idx_prefix(path: Path) -> str | None:
    match = _IDX_FILE_PATTERN.fullmatch(path.name)
    return match["prefix"] if match else None


def _count_classes(splits: list[LabelledImages]) -> int:
    return 1 + max(int(split.labels.max()) for split in splits)


def _read_idx_dataset(paths: list[Path]) -> ImageDataset | None:
    paths_by_split: dict[str, dict[str, Path]] = {"training": {}, "test": {}}
    for path in paths:
        if match := _IDX_FILE_PATTERN.fullmatch(path.name):
            split_name = "training" if match["split"].lower() == "train" else "test"
            content = match["content"].lower()
            previous_path = paths_by_split[split_name].get(content, path)
            if _get_idx_prefix(previous_path) != match["prefix"]:
                raise InputError(
                    f"contains several datasets ({previous_path.name} and {path.name}); "
                    "pass one extracted IDX file to select its dataset"
                )
            paths_by_split[split_name][content] = path
    test_set = _read_idx_split("test", paths_by_split["test"])
    train_set = _read_idx_split("training", paths_by_split["training"])

    splits = [split for split in (train_set, test_set) if split]
    if not splits:
        return None
    sides = {side for split in splits for side in split.images.shape[1:3]}
    if len(sides) > 1:
        raise InputError(f"images must be square and all of one size, got side lengths {sorted(sides)}")
    classes = [str(label) for label in range(_count_classes(splits))]
    return ImageDataset(classes, Preprocessor(sides.pop()), train_set, test_set)


def _read_idx_split(split_name: str, paths_by_content: dict[str, Path]) -> LabelledImages | None:
    if not paths_by_content:
        return None
    for content in ("images", "labels"):
        if content not in paths_by_content:
            raise InputError(f"the IDX file of {split_name} {content} is missing")
    images = _read_idx_file(paths_by_content["images"], dimension_count=3)
    labels = _read_idx_file(paths_by_content["labels"], dimension_count=1)
    if len(images) != len(labels):
        raise InputError(f"the {split_name} set has {len(images):,} images but {len(labels):,} labels")
    return LabelledImages(images[..., None], labels.astype(np.int64))


def _read_idx_file(path: Path, dimension_count: int) -> NDArray[np.uint8]:
    header = struct.Struct(f">{1 + dimension_count}I")
    expected_magic = _IDX_UINT8_MAGIC + dimension_count
    with translate_read_errors(path), path.open("rb") as file:
        # Browsers decompress some downloads without renaming them, so the suffix is not reliable.
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        try:
            magic, *shape = header.unpack(stream.read(header.size))
            if magic != expected_magic:
                raise InputError(f"the IDX magic number must be {expected_magic:#x}, got {magic:#x}")
            _validate_idx_shape(shape)
            byte_count = math.prod(shape)
            content = stream.read(byte_count + 1)  # The extra byte detects trailing data.
        except EOFError, zlib.error, struct.error:
            raise InputError("is corrupt or truncated") from None
        if len(content) != byte_count:
            raise InputError(f"does not contain the {byte_count:,} bytes of data that its header declares")
    return np.frombuffer(content, np.uint8).reshape(shape)


def _validate_idx_shape(shape: list[int]) -> None:
    image_count, *sides = shape
    if not 1 <= image_count <= MAX_IMAGES:
        raise InputError(f"the image count must be in [1, {MAX_IMAGES}], got {image_count}")
    if not all(2 <= side <= MAX_IMAGE_SIDE for side in sides):
        raise InputError(f"the image height and width must be in [2, {MAX_IMAGE_SIDE}], got {sides}")


def _read_cifar_dataset(directory: Path, paths: list[Path]) -> ImageDataset | None:
    train_set = _read_cifar_split([path for path in paths if _CIFAR_TRAIN_PATTERN.fullmatch(path.name)])
    test_set = _read_cifar_split([path for path in paths if _CIFAR_TEST_PATTERN.fullmatch(path.name)])
    splits = [split for split in (train_set, test_set) if split]
    if not splits:
        return None
    class_count = _count_classes(splits)
    names_path = directory / "batches.meta.txt"
    classes = read_text(names_path, max_megabytes=1).split() if names_path.is_file() else []
    if len(classes) < class_count:
        classes = [str(label) for label in range(class_count)]
    return ImageDataset(classes, Preprocessor(_CIFAR_SIDE, colours=3), train_set, test_set)


def _read_cifar_split(paths: list[Path]) -> LabelledImages | None:
    if not paths:
        return None
    records = np.concatenate([_read_cifar_records(path) for path in paths])
    planes = records[:, 1:].reshape(-1, 3, _CIFAR_SIDE, _CIFAR_SIDE)
    return LabelledImages(planes.transpose(0, 2, 3, 1).copy(), records[:, 0].astype(np.int64))


def _read_cifar_records(path: Path) -> NDArray[np.uint8]:
    """Return the file's content as (record_count, _CIFAR_RECORD_BYTES)."""
    with translate_read_errors(path):
        file_size = path.stat().st_size
        record_count, remainder = divmod(file_size, _CIFAR_RECORD_BYTES)
        if remainder or not 1 <= record_count <= MAX_IMAGES:
            raise InputError(
                f"is corrupt or truncated: expected 1 to {MAX_IMAGES:,} records of {_CIFAR_RECORD_BYTES:,} bytes, "
                f"got {file_size:,} bytes"
            )
        return np.fromfile(path, np.uint8).reshape(record_count, _CIFAR_RECORD_BYTES)
