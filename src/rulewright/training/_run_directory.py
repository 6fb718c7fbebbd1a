"""The run directory: its files, its lock, and the checks that prevent overwriting another run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, final

from filelock import FileLock, Timeout

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, write_atomic, write_csv
from rulewright.io.inputs import reject_input_overwrite
from rulewright.io.model_file import FORMAT_VERSION, MODEL_FILE_NAME, ModelFile
from rulewright.io.plots import plot_curves
from rulewright.training._checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from rulewright.training._task import Metrics, Task

_SETTINGS_FILE_NAME = "settings.json"
_CHECKPOINT_FILE_NAME = "checkpoint.safetensors"
_METRICS_FILE_NAME = "metrics.csv"
_PLOT_FILE_NAME = "curve.png"
_PREVIEW_FILE_NAME = "picture.png"
_LOCK_FILE_NAME = ".lock"
_RUN_FILE_NAMES = (
    _CHECKPOINT_FILE_NAME,
    MODEL_FILE_NAME,
    _METRICS_FILE_NAME,
    _PLOT_FILE_NAME,
    _PREVIEW_FILE_NAME,
    _SETTINGS_FILE_NAME,
)
_TEMPORARY_FILE_PATTERN = ".partial-*"  # Left behind by an atomic write whose process was killed.
_OVERWRITE_HINT = "use another --out, or --force to replace it"


@final
class RunDirectory:
    """The files of one run. Writing requires the lock that `lock_run_directory` acquires."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def prepare_files(self, settings: dict[str, Any], task_file_names: tuple[str, ...], force: bool) -> None:
        """Write `settings` for a new run, or check that they equal those of the existing run.

        `force` deletes the standard run files and `task_file_names`. Other files are never deleted, and it is an
        error if one of the run's files is also its input.
        """
        existing_names = [name for name in (*task_file_names, *_RUN_FILE_NAMES) if (self.path / name).exists()]
        for name in existing_names:
            reject_input_overwrite(self.path / name)
        for temporary_path in list(self.path.glob(_TEMPORARY_FILE_PATTERN)):
            reject_input_overwrite(temporary_path)
            temporary_path.unlink()
        # The round trip turns tuples into lists, so that the values compare equal to those read from the file.
        settings = json.loads(json.dumps({"format_version": FORMAT_VERSION, **settings}))
        if existing_names and not force:
            self._check_settings(settings, existing_names[0])
            return
        for name in existing_names:
            (self.path / name).unlink()
        write_atomic(self.path / _SETTINGS_FILE_NAME, json.dumps(settings, indent=2) + "\n")

    def load_checkpoint(self) -> Checkpoint | None:
        """Return the run's checkpoint, or None for a new run."""
        if (self.path / _CHECKPOINT_FILE_NAME).exists():
            return read_checkpoint(self.path / _CHECKPOINT_FILE_NAME)
        if (self.path / MODEL_FILE_NAME).exists():
            raise InputError(f"{self.path}: contains a model but no checkpoint; use --force to restart training")
        return None

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self.path / _CHECKPOINT_FILE_NAME, checkpoint)

    def write_artifacts(self, task: Task, model: ModelFile, history: list[Metrics]) -> None:
        """Write the model, metrics, plot and preview. All of them can be regenerated from the checkpoint."""
        model.save(self.path / MODEL_FILE_NAME)
        write_csv(self.path / _METRICS_FILE_NAME, history)
        if history:
            _plot_history(self.path / _PLOT_FILE_NAME, history)
        task.write_preview(self.path / _PREVIEW_FILE_NAME)

    def read_settings(self) -> dict[str, Any]:
        """Return the stored run settings, which are empty if the file is missing or damaged."""
        try:
            return dict(json.loads((self.path / _SETTINGS_FILE_NAME).read_bytes()))
        except OSError, ValueError, TypeError:
            return {}

    def _check_settings(self, settings: dict[str, Any], existing_name: str) -> None:
        stored_settings = self.read_settings()
        if not stored_settings:
            raise InputError(f"contains {existing_name} but no run settings; {_OVERWRITE_HINT}")
        all_keys = settings.keys() | stored_settings.keys()
        changed_keys = sorted(key for key in all_keys if settings.get(key) != stored_settings.get(key))
        if changed_keys:
            raise InputError(f"contains a run with other settings ({', '.join(changed_keys)}); {_OVERWRITE_HINT}")


@contextmanager
def lock_run_directory(
    path: PathLike, settings: dict[str, Any], task_file_names: tuple[str, ...], force: bool
) -> Iterator[RunDirectory]:
    """Create the directory if necessary, prepare its files, and hold its lock until the block exits."""
    directory = RunDirectory(path)
    with add_error_location(path):
        if directory.path.exists() and not directory.path.is_dir():
            raise InputError("is a file, but --out must be a run directory")
        directory.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(directory.path / _LOCK_FILE_NAME).acquire(timeout=0)
        except Timeout:
            raise InputError("is locked by another run that is still in progress") from None
    with lock:
        with add_error_location(path):
            directory.prepare_files(settings, task_file_names, force)
        yield directory


def _plot_history(path: Path, history: list[Metrics]) -> None:
    """Plot one panel per metric. Validation metrics are present only in the rows of checkpoint steps."""
    metric_names = dict.fromkeys(name for row in history for name in row if name not in ("step", "seconds"))
    panels = {}
    for name in metric_names:
        steps = [row["step"] for row in history if name in row]
        values = [row[name] for row in history if name in row]
        panels[name] = {name: (steps, values)}
    plot_curves(path, panels, "step")
