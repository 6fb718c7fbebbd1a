"""Recording the files that a job reads, so that its output never replaces one of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rulewright.errors import InputError

# None outside `track_input_files`.
_input_paths = ContextVar[set[Path] | None]("input_paths", default=None)


@contextmanager
def track_input_files() -> Iterator[None]:
    """Record the files that the block or the decorated function reads. A nested block shares the outer record."""
    outer_paths = _input_paths.get()
    token = _input_paths.set(set() if outer_paths is None else outer_paths)
    try:
        yield
    finally:
        _input_paths.reset(token)


def record_input_file(path: str | os.PathLike[str]) -> None:
    """Mark `path` as an input of the enclosing `track_input_files` block, if there is one."""
    input_paths = _input_paths.get()
    if input_paths is not None:
        input_paths.add(Path(path))


def reject_input_overwrite(output_path: Path) -> None:
    """Raise `InputError` if `output_path` is a recorded input, under any name or link."""
    if not output_path.exists():
        return
    for input_path in _input_paths.get() or ():
        if input_path.exists() and input_path.samefile(output_path):
            raise InputError(f"the output would replace the input {input_path}; use another --out")
