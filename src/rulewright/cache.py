"""A disk cache for results that are slow to compute, such as compiled kernels."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from rulewright.io.files import write_atomic

_CHECKSUM_BYTES = 32  # An entry is the SHA-256 of its content, followed by the content.
_FILE_NAME_LENGTH = 32


def get_cache_directory() -> Path:
    """Return `RULEWRIGHT_CACHE` if it is set, or else the platform's cache directory for Rulewright."""
    return Path(os.environ.get("RULEWRIGHT_CACHE") or user_cache_path("rulewright"))


def get_or_create(key: Iterable[object], create_content: Callable[[], bytes]) -> bytes:
    """Return the cached content for `key`, creating and storing it if the entry is missing or corrupt.

    Args:
        key: Everything that the content depends on. Keys are compared by the `repr` of their items.
        create_content: The function that computes the content.
    """
    key_hash = hashlib.sha256(repr(tuple(key)).encode()).hexdigest()
    path = get_cache_directory() / key_hash[:_FILE_NAME_LENGTH]
    content = _read_entry(path)
    if content is None:
        content = create_content()
        with suppress(OSError):  # An unwritable cache only costs time.
            write_atomic(path, hashlib.sha256(content).digest() + content)
    return content


def hash_package_source(module_name: str) -> str:
    """Hash the source of the top-level subpackage, such as `rulewright.life`, that contains `module_name`."""
    return _hash_subpackage(module_name.split(".")[1])


def _read_entry(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum = entry[:_CHECKSUM_BYTES]
    content = entry[_CHECKSUM_BYTES:]
    # Some entries are machine code, so a corrupt one must never be returned.
    return content if hashlib.sha256(content).digest() == checksum else None


@cache
def _hash_subpackage(name: str) -> str:
    source_paths = sorted(Path(__file__).with_name(name).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in source_paths)).hexdigest()
