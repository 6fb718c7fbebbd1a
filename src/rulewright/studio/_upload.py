"""Uploaded files, which are written to disk because the library's readers take paths."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from rulewright.errors import InputError
from rulewright.io.images import open_image
from rulewright.io.tiff import TIFF_SUFFIXES, open_tiff

# An image takes about 12 bytes a pixel to decode, however small its file is. A JPEG is decoded at a reduced size.
_MAX_MEGAPIXELS = 25
_MAX_JPEG_MEGAPIXELS = 52
_MAX_TIFF_VALUES_PER_PIXEL = 4
_MAX_NAME_LENGTH = 80
_SUFFIX_PATTERN = re.compile(r"\.[a-z0-9]{1,12}")


@contextmanager
def write_temporary_upload(content: bytes, file_name: str) -> Iterator[Path]:
    """Yield a temporary file that has `content` and the suffix of `file_name`. Errors name `file_name`."""
    suffix = PurePath(file_name).suffix.lower()
    display_name = file_name[:_MAX_NAME_LENGTH]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "upload" + (suffix if _SUFFIX_PATTERN.fullmatch(suffix) else ""))
        path.write_bytes(content)
        try:
            _validate_image_size(path)
            yield path
        except InputError as error:
            if error.file or str(path) in error.cause:
                error.file = display_name
            error.cause = error.cause.removeprefix(f"{path}: ").replace(str(path), display_name)
            raise


def _validate_image_size(path: Path) -> None:
    """Read only the header. A file that is not a valid image is left for the handler's reader to judge."""
    max_megapixels = _MAX_MEGAPIXELS
    try:
        if path.suffix in TIFF_SUFFIXES:
            with open_tiff(path) as tiff:
                page = tiff.series[0].keyframe
                pixel_count = max(page.imagewidth * page.imagelength, tiff.series[0].size / _MAX_TIFF_VALUES_PER_PIXEL)
        else:
            with open_image(path) as image:
                pixel_count = image.width * image.height
                if image.format in ("JPEG", "MPO"):
                    max_megapixels = _MAX_JPEG_MEGAPIXELS
    except InputError:
        return
    if pixel_count > max_megapixels * 1e6:
        raise InputError(f"{path}: must have at most {max_megapixels} megapixels, got {pixel_count / 1e6:.1f}")
