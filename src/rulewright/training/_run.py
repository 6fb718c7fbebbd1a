"""The state of a training run, and its transitions: resume, step, rollback, checkpoint and completion."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
import torch

from rulewright.errors import InputError
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile
from rulewright.io.scalars import convert_scalar_fields
from rulewright.training._checkpoint import Checkpoint, clone_state
from rulewright.training._distributed import all_reduce_any, all_reduce_metrics, get_global_batch_size, is_main_process
from rulewright.training._metrics import MetricQueue, StepRecord
from rulewright.training._run_directory import RunDirectory, lock_run_directory
from rulewright.training._task import Metrics, State, Task

_MAX_RETRIES = 8  # Per checkpoint.
_MAX_HISTORY_ROWS = 2000  # Rows with validation metrics are additional.
_ARTIFACT_INTERVAL_SECONDS = 60


@final
@dataclass(frozen=True)
class RunOptions:
    """The options that every training command shares.

    Args:
        seed: The random seed, in [0, 2^63).
        out: The run directory, or None to write no files.
        minutes: The time limit of this call, or None for no limit. Repeating the call resumes the run.
        force: Whether to delete an existing run in `out` and restart.
    """

    seed: int = 0
    out: PathLike | None = None
    minutes: float | None = None
    force: bool = False

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        if not (isinstance(self.seed, int) and 0 <= self.seed < 2**63):
            raise InputError(f"seed must be an integer in [0, 2^63), got {self.seed!r}")
        if self.minutes is not None and not self.minutes >= 0:  # Also rejects NaN.
            raise InputError(f"minutes must be >= 0, got {self.minutes}")


@final
@dataclass(frozen=True)
class RunResult:
    """The result of a call to `train`.

    Attributes:
        model: The model after `step` steps.
        step: The number of completed steps, including those of earlier calls.
        finished: Whether the run reached its last step or stopped early. False after a timeout or a failure.
        history: The rows of `metrics.csv`: `step`, `seconds` and the task's metrics.
        resumed_at: The step at which this call started: 0 for a new run, `step` for one that was already finished.
        failure: Why the run was aborted, or None. An aborted run keeps the state of its last checkpoint.
    """

    model: ModelFile
    step: int
    finished: bool
    history: list[Metrics]
    resumed_at: int
    failure: str | None = None


@final
class Run:
    """A task's progress, and the latest checkpoint to which it can be rolled back.

    `directory` is None if the run writes no files, and in every process but the main one.
    """

    def __init__(
        self, task: Task, settings: dict[str, Any], directory: RunDirectory | None, checkpoint: Checkpoint
    ) -> None:
        self.step = checkpoint.step
        self.finished = checkpoint.finished
        self.failure: str | None = None
        self.metric_queue = MetricQueue()
        self._task = task
        self._settings = settings
        self._directory = directory
        self._checkpoint = checkpoint
        self._rollback_count = checkpoint.rollback_count
        self._history = list(checkpoint.history)
        self._resumed_at = checkpoint.step
        self._previous_seconds = checkpoint.history[-1]["seconds"] if checkpoint.history else 0.0
        self._start_time = time.monotonic()
        self._last_artifact_time = self._start_time

    def execute_step(self) -> None:
        """Run the task's next step, and add its metrics to `metric_queue`."""
        metrics = self._task.run_step(self.step, self._create_step_generator())
        self.step += 1
        self.finished = self.step == self._task.steps or self._task.should_stop_early()
        self.metric_queue.append_step(self.step, metrics)

    def run_validation(self) -> Metrics:
        """Return the validation metrics averaged over all processes. Their values may end the run early."""
        metrics = all_reduce_metrics(self._task.compute_validation_metrics())
        self.finished = self.finished or self._task.should_stop_early()
        return metrics

    def roll_back(self, reason: str) -> None:
        """Return to the latest checkpoint, and set `failure` if its retries are exhausted."""
        checkpoint = self._checkpoint
        self._rollback_count += 1
        if self._rollback_count - checkpoint.rollback_count > _MAX_RETRIES:
            self.failure = f"{reason} at step {self.step}, after {_MAX_RETRIES} retries from step {checkpoint.step}"
        self._task.load_state_dict(clone_state(checkpoint.state))
        self.step = checkpoint.step
        self.finished = False
        self._history = list(checkpoint.history)

    def record_metrics(self, record: StepRecord) -> None:
        """Append a row to the history at regular intervals, at the last step, and after each validation."""
        interval = math.ceil(self._task.steps / _MAX_HISTORY_ROWS)
        is_last_step = self.finished and record.step == self.step
        if record.has_validation_metrics or is_last_step or record.step % interval == 0:
            seconds = self._previous_seconds + record.timestamp - self._start_time
            self._history.append({"step": record.step, "seconds": round(seconds, 3), **record.metrics})

    def save_checkpoint(self, state: State) -> None:
        """Make `state` the rollback target and write it. Artifacts are rewritten only periodically."""
        self._checkpoint = Checkpoint(state, self.step, self._rollback_count, history=list(self._history))
        if self._directory is None or self.finished:  # `write_final_files` saves a finished run.
            return
        self._directory.save_checkpoint(self._checkpoint)
        if time.monotonic() - self._last_artifact_time > _ARTIFACT_INTERVAL_SECONDS:
            self.write_artifacts()

    def write_artifacts(self) -> None:
        """Write the model, metrics, plot and preview."""
        if self._directory is not None:
            self._directory.write_artifacts(self._task, self._build_model_file(), self._history)
        self._last_artifact_time = time.monotonic()

    def write_final_files(self) -> None:
        if self._directory is None:
            return
        self.write_artifacts()
        self._task.write_final_artifacts(self._directory.path)
        # The checkpoint is written last, so that a run marked as finished always has all of its files.
        state = clone_state(self._task.state_dict())
        checkpoint = Checkpoint(state, self.step, self._rollback_count, self.finished, self._history)
        self._directory.save_checkpoint(checkpoint)

    def build_result(self) -> RunResult:
        return RunResult(
            model=self._build_model_file(),
            step=self.step,
            finished=self.finished,
            history=self._history,
            resumed_at=self._resumed_at,
            failure=self.failure,
        )

    def _build_model_file(self) -> ModelFile:
        return replace(self._task.to_model_file(), training={**self._settings, "steps_run": self.step})

    def _create_step_generator(self) -> torch.Generator:
        """Derive the step's generator from counters, so that a checkpoint needs no generator state.

        The rollback count is included so that a retry draws different random numbers.
        """
        seed_sequence = np.random.SeedSequence([self._settings["seed"], self.step, self._rollback_count])
        return torch.Generator().manual_seed(int(seed_sequence.generate_state(1)[0]))


def choose_batch_size(options: RunOptions, device: torch.device, cpu_size: int, gpu_size: int) -> int:
    """Return the default batch size of each process.

    Args:
        options: If these resume a run, its batch size is kept, so that a run can move between devices.
        device: The device that trains.
        cpu_size: The default on a CPU.
        gpu_size: The default on any other device.
    """
    if options.out is not None and not options.force:
        stored_size = RunDirectory(options.out).read_settings().get("batch")
        if isinstance(stored_size, int):
            return max(1, stored_size // get_global_batch_size(1))
    return cpu_size if device.type == "cpu" else gpu_size


@contextmanager
def open_run(task: Task, options: RunOptions) -> Iterator[Run]:
    """Resume the run in `options.out` or start a new one. The directory stays locked until the block exits."""
    settings = {**task.settings, "seed": options.seed}
    with ExitStack() as stack:
        directory = None
        checkpoint = None
        if options.out is not None:
            # Every process must learn whether locking failed, or the others would wait for the main one forever.
            with _propagate_failure(f"{options.out}: the main process could not open this run directory"):
                if is_main_process():
                    lock = lock_run_directory(options.out, settings, task.files, options.force)
                    directory = stack.enter_context(lock)
            checkpoint = _load_shared_checkpoint(options.out)

        if checkpoint is not None:
            task.load_state_dict(clone_state(checkpoint.state))
        else:
            checkpoint = Checkpoint(clone_state(task.state_dict()))
            if directory is not None:
                directory.save_checkpoint(checkpoint)
        yield Run(task, settings, directory, checkpoint)


@contextmanager
def _propagate_failure(message: str) -> Iterator[None]:
    """If the block raises in any process, raise `InputError(message)` in all of the others."""
    try:
        yield
    except BaseException:
        all_reduce_any(True)
        raise
    if all_reduce_any(False):
        raise InputError(message)


def _load_shared_checkpoint(path: PathLike) -> Checkpoint | None:
    """Load the checkpoint in each process, and check that all of them resume from the same step."""
    checkpoint = RunDirectory(path).load_checkpoint()
    step = 0 if checkpoint is None else checkpoint.step
    mean_step = all_reduce_metrics({"step": step})["step"]
    if all_reduce_any(mean_step != step):
        raise InputError(f"{path}: to resume, all processes must have access to the same run directory")
    return checkpoint
