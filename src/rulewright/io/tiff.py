"""Opening TIFF files with tifffile, which reads the sample types and channel counts that Pillow does not."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager

lazy import tifffile

from rulewright.errors import InputError
from rulewright.io.files import PathLike, translate_read_errors

TIFF_SUFFIXES = (".tif", ".tiff")


@contextmanager
def open_tiff(path: PathLike) -> Iterator[tifffile.TiffFile]:
    """Open a TIFF file. tifffile's exceptions become `InputError`, as do the errors that it only logs and skips."""

    def raise_logged_error(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise ValueError(record.getMessage())
        return False

    with translate_read_errors(path):
        tifffile.logger().addFilter(raise_logged_error)
        try:
            with tifffile.TiffFile(path) as tiff:
                yield tiff
        except InputError:
            raise
        except (ValueError, IndexError, KeyError, RuntimeError, ZeroDivisionError, struct.error) as error:
            raise InputError(f"is a damaged or unsupported TIFF file ({error})") from None
        finally:
            tifffile.logger().removeFilter(raise_logged_error)
