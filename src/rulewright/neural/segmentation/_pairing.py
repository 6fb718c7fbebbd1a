"""Finding images and their masks in directories."""

import re
from pathlib import Path

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, sort_naturally, translate_read_errors
from rulewright.io.frames import FRAME_SUFFIXES

_IMAGE_WORDS = "images?|imgs?|inputs?"
_MASK_WORDS = "masks?|labels?|annotations?|segmentations?|segs?|gt|ground[ _-]?truth|targets?"
# Matches "masks" and "train_masks".
_DIRECTORY_PATTERN = r"(?:.*[ _-])?(?:{})"
# A word that distinguishes the name of a mask from that of its image, as in "007_mask" or "img007".
_AFFIX_PATTERN = re.compile(
    rf"^(?:{_IMAGE_WORDS}|{_MASK_WORDS})(?![a-z])[ _.-]*|[ _.-]+(?:{_IMAGE_WORDS}|{_MASK_WORDS})$"
)


def has_mask_directory(path: PathLike) -> bool:
    """Return whether `path`, or one of its subdirectories, has a subdirectory with a name such as "masks"."""
    return Path(path).is_dir() and bool(_find_dataset_roots(Path(path)))


def find_image_files(directory: PathLike) -> list[Path]:
    """Return the images in `directory` and its subdirectories in natural order, without hidden files."""
    with translate_read_errors(directory) as root:
        if not root.is_dir():
            raise InputError("is not a directory")
        paths = [
            path
            for path in root.rglob("*")
            if path.suffix.lower() in FRAME_SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
        ]
        if not paths:
            raise InputError(f"has no images; their file names must end in one of {', '.join(FRAME_SUFFIXES)}")
    return sort_naturally(paths)


def pair_files(data: PathLike, masks: PathLike | None) -> list[tuple[Path, Path]]:
    """Return the path of each image with that of its mask.

    Args:
        data: The directory of images if `masks` is given. Otherwise it, or each of its subdirectories such as "train"
            and "test", has a subdirectory of images and one of masks.
        masks: The directory of masks, or None.
    """
    if masks is not None:
        return _pair_directories(Path(data), Path(masks))
    pairs = []
    with add_error_location(data):
        roots = _find_dataset_roots(Path(data)) if Path(data).is_dir() else []
        if not roots:
            raise InputError("must be a directory with the subdirectories 'images' and 'masks'")
    for root in roots:
        image_directories = _find_subdirectories(root, _IMAGE_WORDS)
        mask_directories = _find_subdirectories(root, _MASK_WORDS)
        if len(image_directories) != len(mask_directories):
            names = ", ".join(path.name for path in image_directories + mask_directories)
            raise InputError(f"{root}: must have a directory of images for each of masks, got {names}; use --masks")
        for image_directory, mask_directory in zip(image_directories, mask_directories, strict=True):
            pairs += _pair_directories(image_directory, mask_directory)
    return pairs


def _find_dataset_roots(directory: Path) -> list[Path]:
    if _find_subdirectories(directory, _MASK_WORDS):
        return [directory]
    return [path for path in _list_subdirectories(directory) if _find_subdirectories(path, _MASK_WORDS)]


def _find_subdirectories(directory: Path, words: str) -> list[Path]:
    pattern = re.compile(_DIRECTORY_PATTERN.format(words), re.IGNORECASE)
    return [path for path in _list_subdirectories(directory) if pattern.fullmatch(path.name)]


def _list_subdirectories(directory: Path) -> list[Path]:
    with translate_read_errors(directory):
        paths = [path for path in directory.iterdir() if not path.name.startswith((".", "__MACOSX"))]
        return sort_naturally(path for path in paths if path.is_dir())


def _pair_directories(image_directory: Path, mask_directory: Path) -> list[tuple[Path, Path]]:
    images = _index_by_name(image_directory)
    masks = _index_by_name(mask_directory)
    for name, path in images.items():
        if name not in masks:
            raise InputError(f"{path}: has no mask of the same name in {mask_directory}")
    for name, path in masks.items():
        if name not in images:
            raise InputError(f"{path}: has no image of the same name in {image_directory}")
    return [(path, masks[name]) for name, path in images.items()]


def _index_by_name(directory: Path) -> dict[Path, Path]:
    """Key each image by its relative path without letter case, file suffix or affix."""
    paths: dict[Path, Path] = {}
    for path in find_image_files(directory):
        relative_path = Path(str(path.relative_to(directory)).lower())
        name = relative_path.parent / _AFFIX_PATTERN.sub("", relative_path.stem)
        if name in paths:
            raise InputError(f"{path}: can't be paired, because {paths[name].name} has the same name")
        paths[name] = path
    return paths
