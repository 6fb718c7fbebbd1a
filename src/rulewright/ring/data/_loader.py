"""Choosing the reader for a dataset name, directory or file."""

import tempfile
from dataclasses import replace
from pathlib import Path

from rulewright.errors import InputError
from rulewright.io.files import PathLike, translate_read_errors
from rulewright.ring._preprocessing import Preprocessor
from rulewright.ring.data._archives import ARCHIVE_SUFFIXES, extract_archive
from rulewright.ring.data._class_directories import SPLIT_DIRECTORY_NAMES, list_subdirectories, read_class_directories
from rulewright.ring.data._dataset import ImageDataset
from rulewright.ring.data._download import fetch_public_dataset
from rulewright.ring.data._formats import read_binary_dataset, read_idx_siblings
from rulewright.ring.data._public import PUBLIC_DATASETS, add_public_metadata

_CIFAR_ARCHIVE_PATTERN = "cifar-10-binary.tar*"


def read_data(source: PathLike, framing: Preprocessor | None = None) -> ImageDataset:
    """Read an image classification dataset into memory.

    Args:
        source: "mnist", "fashion-mnist" or "cifar-10", which is downloaded on first use; a directory of IDX or
            CIFAR-10 binary files; a directory with one subdirectory of images per class; a tar or zip archive of
            either; or one IDX file, which stands for the dataset that it belongs to.
        framing: The preprocessor for images in class subdirectories, such as `classifier.preprocessor`. By default
            they are letterboxed to 28 × 28 pixels.

    Returns:
        The class names, and the training and test images.
    """
    path = Path(source)
    if not path.is_dir() and (name := _match_dataset_name(source)):
        return fetch_public_dataset(name)
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{source}: is neither a directory, an archive nor one of {', '.join(PUBLIC_DATASETS)}")
    with translate_read_errors(source):
        return _read_directory(path, framing) if path.is_dir() else _read_file(path, framing)


def _read_directory(directory: Path, preprocessor: Preprocessor | None) -> ImageDataset:
    if dataset := read_binary_dataset(directory):
        return add_public_metadata(dataset)
    if archive_path := _find_archive(directory):
        return _read_archive(archive_path, preprocessor)
    return read_class_directories(directory, preprocessor)


def _read_file(path: Path, preprocessor: Preprocessor | None) -> ImageDataset:
    if dataset := read_idx_siblings(path):
        return add_public_metadata(dataset)
    return _read_archive(path, preprocessor)


def _match_dataset_name(source: PathLike) -> str | None:
    """Match a public dataset's name, ignoring case, hyphens and underscores."""
    normalised_source = str(source).lower().replace("-", "").replace("_", "")
    return next((name for name in PUBLIC_DATASETS if name.replace("-", "") == normalised_source), None)


def _find_archive(directory: Path) -> Path | None:
    """Return CIFAR-10's archive, or the only archive of a directory that has no class directories."""
    if cifar_paths := sorted(directory.glob(_CIFAR_ARCHIVE_PATTERN)):
        return cifar_paths[0]
    paths = [path for path in directory.glob("[!.]*") if path.name.lower().endswith(ARCHIVE_SUFFIXES)]
    return paths[0] if len(paths) == 1 and not list_subdirectories(directory, skipped=[]) else None


def _read_archive(path: Path, preprocessor: Preprocessor | None) -> ImageDataset:
    """Read a temporary extraction of the archive. Messages name its members as `path/MEMBER`."""
    with translate_read_errors(path), tempfile.TemporaryDirectory() as directory:
        extract_archive(path, Path(directory))
        try:
            dataset = _read_extracted_directory(Path(directory), preprocessor)
        except InputError as error:
            error.file = error.file and error.file.replace(directory, str(path))
            raise
    return replace(dataset, skipped=tuple(message.replace(directory, str(path)) for message in dataset.skipped))


def _read_extracted_directory(directory: Path, preprocessor: Preprocessor | None) -> ImageDataset:
    if dataset := read_binary_dataset(directory):
        return add_public_metadata(dataset)
    # Most archives wrap their content in one directory, which must not be mistaken for a class.
    subdirectories = list_subdirectories(directory, skipped=[])
    if len(subdirectories) == 1 and subdirectories[0].name.lower() not in SPLIT_DIRECTORY_NAMES:
        (wrapper_directory,) = subdirectories
        if list_subdirectories(wrapper_directory, skipped=[]):
            return _read_extracted_directory(wrapper_directory, preprocessor)
        if dataset := read_binary_dataset(wrapper_directory):
            return add_public_metadata(dataset)
    return read_class_directories(directory, preprocessor)
