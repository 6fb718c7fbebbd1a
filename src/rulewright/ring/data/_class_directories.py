"""Reading image files from one subdirectory per class.

Several functions take `skipped`, a list to which they append one message per ignored file.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import sort_naturally
from rulewright.ring._geometry import MAX_CLASSES
from rulewright.ring._preprocessing import Preprocessor
from rulewright.ring.data._dataset import MAX_IMAGES, ImageDataset, LabelledImages
from rulewright.ring.data._image_files import preprocess_files

# In order of preference.
_TRAIN_DIRECTORY_NAMES = ("train", "training")
_TEST_DIRECTORY_NAMES = ("test", "testing", "val", "valid", "validation")
SPLIT_DIRECTORY_NAMES = frozenset((*_TRAIN_DIRECTORY_NAMES, *_TEST_DIRECTORY_NAMES))

_HIDDEN_PREFIXES = (".", "__", "@")  # as in .ipynb_checkpoints, __MACOSX and @eaDir


def read_class_directories(root: Path, preprocessor: Preprocessor | None) -> ImageDataset:
    """Read `root/CLASS/*`, or `root/train/CLASS/*` and `root/test/CLASS/*`.

    Args:
        root: The dataset's directory.
        preprocessor: Applied to each file. If None, images are letterboxed to 28 × 28 pixels, and have the files'
            channels, or one if all of them are greyscale.
    """
    skipped: list[str] = []
    train_directories, test_directories = _find_class_directories(root, skipped)
    classes = [directory.name for directory in train_directories or test_directories]
    if not classes:
        raise InputError("contains neither one subdirectory of images per class, nor MNIST or CIFAR-10 files")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"must have at most {MAX_CLASSES} class directories, got {len(classes)}")
    for directory in test_directories:
        if directory.name not in classes:
            raise InputError(f"class {quote_truncated(directory.name)} has test images but no training images")

    train_files = _list_files(train_directories, skipped)
    test_files = _list_files(test_directories, skipped)
    paths = [path for files in (train_files, test_files) for class_paths in files.values() for path in class_paths]
    if len(paths) > MAX_IMAGES:
        raise InputError(f"must contain at most {MAX_IMAGES:,} files, got {len(paths):,}")
    preprocessor, images = preprocess_files(paths, preprocessor, skipped)
    train_set = _assemble_split(train_files, classes, images)
    test_set = _assemble_split(test_files, classes, images)
    return ImageDataset(classes, preprocessor, train_set, test_set, skipped=tuple(skipped))


def _find_class_directories(root: Path, skipped: list[str]) -> tuple[list[Path], list[Path]]:
    """Return the class directories of the training set and of the test set."""
    subdirectories = {path.name.lower(): path for path in list_subdirectories(root, skipped)}
    has_only_splits = subdirectories.keys() <= SPLIT_DIRECTORY_NAMES
    if not has_only_splits:
        return list(subdirectories.values()), []

    def list_split_classes(split_names: tuple[str, ...]) -> list[Path]:
        for name in split_names:
            if name in subdirectories:
                return list_subdirectories(subdirectories[name], skipped)
        return []

    return list_split_classes(_TRAIN_DIRECTORY_NAMES), list_split_classes(_TEST_DIRECTORY_NAMES)


def list_subdirectories(directory: Path, skipped: list[str]) -> list[Path]:
    """Return the subdirectories that are not hidden, in label order."""
    subdirectories = []
    for path in sort_naturally(directory.iterdir()):
        if path.name.startswith(_HIDDEN_PREFIXES):
            skipped.append(f"{path}: is hidden")
        elif not path.is_dir():
            skipped.append(f"{path}: is not in a class directory")
        else:
            subdirectories.append(path)
    return subdirectories


def _list_files(class_directories: list[Path], skipped: list[str]) -> dict[str, list[Path]]:
    """Return the regular files that are not hidden, by class name."""
    files: dict[str, list[Path]] = {directory.name: [] for directory in class_directories}
    for directory in class_directories:
        for path in sort_naturally(path for path in directory.rglob("*") if not path.is_dir()):
            if any(name.startswith(_HIDDEN_PREFIXES) for name in path.relative_to(directory).parts):
                skipped.append(f"{path}: is hidden")
            elif not path.is_file():
                skipped.append(f"{path}: is not a regular file")
            else:
                files[directory.name].append(path)
    return files


def _assemble_split(
    files: dict[str, list[Path]], classes: list[str], images: dict[Path, NDArray[np.uint8]]
) -> LabelledImages | None:
    split_images = []
    labels = []
    for name, paths in files.items():
        class_images = [images[path] for path in paths if path in images]
        if not class_images:
            raise InputError(f"class directory {quote_truncated(name)} contains no readable image")
        split_images += class_images
        labels += [classes.index(name)] * len(class_images)
    return LabelledImages(np.stack(split_images), np.array(labels)) if files else None
