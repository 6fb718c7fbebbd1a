"""Atomic writes, overwrite protection, and reading files with errors that name them."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tokenize import TokenError
from typing import Any

lazy import numpy as np
lazy from numpy.typing import DTypeLike, NDArray

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.inputs import record_input_file

PathLike = str | os.PathLike[str]

_SORT_KEY_DIGITS = 30

# The outputs of the current command, each with whether it may overwrite an existing file.
_reserved_paths = ContextVar[Mapping[Path, bool]]("reserved_paths", default=frozendict())


@contextmanager
def translate_read_errors(path: PathLike) -> Iterator[Path]:
    """Yield `path`. Convert an `OSError` in the block to an `InputError`, and add `path` to any `InputError`.

    Every reader uses this, so it also rejects an input that the current command is about to overwrite.
    """
    reject_reserved_input(path)
    record_input_file(path)
    with add_error_location(path):
        try:
            yield Path(path)
        except OSError as error:
            raise InputError(f"can't be read ({error.strerror or error})") from error


def reject_reserved_input(path: PathLike) -> None:
    """Raise `InputError` if `path` is the same file as a reserved output, under any name or link."""
    for output_path in _reserved_paths.get():
        with suppress(OSError), add_error_location(path):  # A file that does not exist is not overwritten.
            if output_path.samefile(path):
                raise InputError("is both an input and the output; --force never overwrites an input")


def read_npy(path: PathLike) -> NDArray[Any]:
    """Memory-map a .npy file, so that the caller can check its shape before loading it."""
    with translate_read_errors(path):
        try:
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))
        except (ValueError, OverflowError, SyntaxError, TokenError) as error:
            raise InputError(f"is truncated or is not a numeric .npy array ({error})") from None


@contextmanager
def replace_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path in the directory of `path`, and rename it to `path` if the block succeeds."""
    target_path = Path(path)
    target_path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target_path.with_name(f".partial-{os.urandom(4).hex()}{target_path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target_path in _reserved_paths.get():
            _validate_output_path(target_path, force=_reserved_paths.get()[target_path])
        temporary_path.replace(target_path)
    except OSError as error:
        if error.filename in (None, str(temporary_path)):  # The error for a full disk has no file name.
            error.strerror = f"can't be written ({error.strerror or error})"
            error.filename = str(target_path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomic(path: PathLike, content: bytes | str) -> None:
    """Replace the file at `path` with `content`. Text is encoded as UTF-8."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_csv(path: PathLike, rows: Sequence[Mapping[str, float]]) -> None:
    """Write a CSV file with a column for each key of any row, in order of first appearance."""
    column_names = list(dict.fromkeys(name for row in rows for name in row))
    with replace_atomically(path) as temporary_path, temporary_path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, column_names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_npy(path: PathLike, shape: tuple[int, ...], dtype: DTypeLike, rows: Iterable[NDArray[Any]]) -> None:
    """Stream a .npy file of `shape` from `rows`, its slices along the first axis, so that it need not fit in memory."""
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for row in rows:
            file.write(row.tobytes())


@contextmanager
def reserve_output_paths(*paths: PathLike | None, force: bool) -> Iterator[None]:
    """Raise `InputError` if any of `paths` exists, unless `force` is set. Paths that are None are ignored.

    The check runs on entry, before any work is done. It runs again when the block writes each file, in case another
    process has created it since. Even with `force`, the block must not read any of `paths`, so reserve them before
    reading the inputs.
    """
    output_paths = tuple(Path(path) for path in paths if path is not None)
    for path in output_paths:
        _validate_output_path(path, force)
    token = _reserved_paths.set({**_reserved_paths.get(), **dict.fromkeys(output_paths, force)})
    try:
        yield
    finally:
        _reserved_paths.reset(token)


def match_suffix(path: PathLike, suffixes: Collection[str]) -> str:
    """Return the first of `suffixes` that the file name ends in, ignoring case, or raise `InputError`."""
    file_name = Path(path).name
    for suffix in suffixes:
        if file_name.lower().endswith(suffix):
            return suffix
    allowed = ", ".join(suffixes)
    if len(suffixes) > 1:
        allowed = f"one of {allowed}"
    with add_error_location(path):
        raise InputError(f"the file name must end in {allowed}, got {quote_truncated(Path(path).suffix)}")


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort `paths` ignoring case, with numbers compared by value, so that "2" precedes "10".

    This order assigns the class labels of a data set, so stored runs depend on it. Other characters are compared by
    code point, whereas natsort would normalize accented letters.
    """
    return sorted(paths, key=_compute_natural_sort_key)


def _compute_natural_sort_key(path: Path) -> tuple[list[str], Path]:
    tokens = re.split(r"(\d+)", str(path).lower())
    return [token.zfill(_SORT_KEY_DIGITS) if token.isdigit() else token for token in tokens], path


def _validate_output_path(path: Path, force: bool) -> None:
    with add_error_location(path):
        if path.is_dir():
            raise InputError("is a directory, but the output must be a file")
        if path.exists() and not force:
            raise InputError("already exists; pass --force to overwrite it")
