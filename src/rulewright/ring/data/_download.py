"""Downloading the public datasets into the cache."""

import shutil
from pathlib import Path

from filelock import FileLock

from rulewright import cache
from rulewright.errors import InputError, add_error_location
from rulewright.ring.data._archives import ARCHIVE_SUFFIXES, extract_archive
from rulewright.ring.data._dataset import ImageDataset
from rulewright.ring.data._formats import read_binary_dataset
from rulewright.ring.data._http import download_file
from rulewright.ring.data._public import PUBLIC_DATASETS, add_public_metadata


def list_cached_datasets() -> list[str]:
    """Return the names of the public datasets that have already been downloaded."""
    return [name for name in PUBLIC_DATASETS if _get_dataset_directory(name).is_dir()]


def fetch_public_dataset(name: str) -> ImageDataset:
    """Read a public dataset from the cache, after downloading it if necessary."""
    directory = _get_dataset_directory(name)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if not directory.exists():
            return _download_dataset(name, directory)
        with add_error_location(directory):
            return _read_verified_dataset(directory, name, hint="delete this directory to download it again")


def _get_dataset_directory(name: str) -> Path:
    return cache.get_cache_directory() / "data" / name


def _download_dataset(name: str, directory: Path) -> ImageDataset:
    """Create `directory` atomically, once all files have been downloaded and their content verified.

    The staging directory outlives a failed or interrupted download, so that the next call resumes it.
    """
    public = PUBLIC_DATASETS[name]
    staging_directory = directory.with_suffix(".partial")
    staging_directory.mkdir(exist_ok=True)
    for file_name in public.file_names:
        if not (staging_directory / file_name).exists():
            download_file(public.base_url + file_name, staging_directory / file_name)
    try:
        _extract_archives(staging_directory, public.file_names)
        dataset = _read_verified_dataset(staging_directory, name, hint="its files have been discarded")
    except InputError as error:
        shutil.rmtree(staging_directory)
        raise InputError(
            f"failed to download {name} from {public.base_url} ({error}); run the command again, "
            "or pass the publisher's archive or a directory with its files"
        ) from None
    staging_directory.rename(directory)
    return dataset


def _extract_archives(directory: Path, file_names: tuple[str, ...]) -> None:
    for file_name in file_names:
        if file_name.endswith(ARCHIVE_SUFFIXES):
            with add_error_location(file_name):
                extract_archive(directory / file_name, directory)
            (directory / file_name).unlink()


def _read_verified_dataset(directory: Path, name: str, hint: str) -> ImageDataset:
    dataset = read_binary_dataset(directory)
    if dataset and dataset.train and dataset.test:
        dataset = add_public_metadata(dataset)
        if dataset.name == name:
            return dataset
    raise InputError(f"the content does not match the checksum of {name}; {hint}")
