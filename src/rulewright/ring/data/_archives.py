"""Extracting datasets from tar and zip archives."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

from rulewright.errors import InputError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")

_MAX_EXTRACTED_GIGABYTES = 16
_CHUNK_BYTES = 1 << 20


def extract_archive(path: Path, directory: Path) -> None:
    """Extract the archive at `path` into `directory`, and write nothing outside it.

    The format is detected from the content, because browsers decompress some downloads without renaming them.
    """
    try:
        if tarfile.is_tarfile(path):
            _extract_tar(path, directory)
        elif zipfile.is_zipfile(path):
            _extract_zip(path, directory)
        else:
            raise InputError("is not a tar or zip archive, or is truncated")
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(f"is a corrupt or truncated archive ({error})") from None
    except RuntimeError as error:  # zipfile raises this for encryption and unsupported compression methods.
        raise InputError(f"can't be extracted ({error})") from None


def _extract_tar(path: Path, directory: Path) -> None:
    extracted_bytes = 0

    def filter_member(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo:
        nonlocal extracted_bytes
        extracted_bytes += member.size
        _validate_extracted_size(extracted_bytes)
        return tarfile.data_filter(member, destination)

    with tarfile.open(path) as archive:
        archive.extractall(directory, filter=filter_member)
        # tarfile stops after the last member, but gzip verifies its checksum only at the end of the stream.
        while archive.fileobj.read(_CHUNK_BYTES):
            pass


def _extract_zip(path: Path, directory: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        _validate_extracted_size(sum(member.file_size for member in archive.infolist()))
        archive.extractall(directory)


def _validate_extracted_size(byte_count: int) -> None:
    if byte_count > _MAX_EXTRACTED_GIGABYTES << 30:
        raise InputError(f"must extract to at most {_MAX_EXTRACTED_GIGABYTES} GB, got {byte_count:,} bytes or more")
