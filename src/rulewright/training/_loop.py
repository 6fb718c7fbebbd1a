"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rulewright.errors import validate_integer
from rulewright.progress import Progress
from rulewright.training._checkpoint import clone_state
from rulewright.training._distributed import all_reduce_any
from rulewright.training._interrupts import defer_signals
from rulewright.training._metrics import StepRecord
from rulewright.training._run import Run, RunOptions, RunResult, open_run
from rulewright.training._task import Metrics, State, Task

StepCallback = Callable[[Task, int, Metrics], None]

_step_callback = ContextVar[StepCallback | None]("step_callback", default=None)


def train(task: Task, options: RunOptions) -> RunResult:
    """Train until the task finishes, the time limit expires, or rollbacks fail to prevent divergence.

    If `options.out` contains an unfinished run with the same settings, training resumes from its checkpoint.

    Args:
        task: The model, optimizer and step function to train.
        options: The seed, run directory and time limit.

    Returns:
        The model, the metric history and the status of the run.

    Raises:
        InputError: If `task.steps` is less than 1, or the run directory is locked or contains a different run.
    """
    validate_integer("steps", task.steps, 1)
    with open_run(task, options) as run:
        if run.finished:
            return run.build_result()
        with defer_signals(enabled=options.out is not None) as pending_signals:
            _execute_steps(task, run, options.minutes, pending_signals)
            if pending_signals and not run.finished:
                run.write_artifacts()  # The final ones take seconds to render, and resuming will replace them.
            else:
                run.write_final_files()
        return run.build_result()


def _execute_steps(task: Task, run: Run, minutes: float | None, pending_signals: list[int]) -> None:
    """Advance `run` until it finishes or fails, `minutes` have passed, or a signal is pending."""
    deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
    should_suspend = minutes == 0
    with Progress("training", task.steps, " steps") as progress:
        while not (run.finished or run.failure or should_suspend):
            run.execute_step()

            should_suspend = all_reduce_any(bool(pending_signals) or time.monotonic() >= deadline)
            is_checkpoint_step = run.finished or should_suspend or run.step % task.checkpoint_every == 0
            if not is_checkpoint_step and run.metric_queue.can_defer_reading():
                continue
            validation_metrics = run.run_validation() if is_checkpoint_step else {}
            state = clone_state(task.state_dict()) if is_checkpoint_step else {}
            records = run.metric_queue.read_records(validation_metrics)

            if divergence_reason := _detect_divergence(task, records, state):
                run.roll_back(divergence_reason)
                continue

            for record in records:
                run.record_metrics(record)
            if is_checkpoint_step:
                run.save_checkpoint(state)
            for record in records:
                _report_step(task, record.step, record.metrics, progress)


@contextmanager
def register_step_callback(callback: StepCallback) -> Iterator[None]:
    """Observe every call to `train` inside the block.

    Args:
        callback: Called after each successful step with the task, the number of completed steps and the metrics.
            On a GPU the calls may come in groups, when the task is already some steps further.
    """
    token = _step_callback.set(callback)
    try:
        yield
    finally:
        _step_callback.reset(token)


def _detect_divergence(task: Task, records: list[StepRecord], state: State) -> str | None:
    """Return the reason for a rollback, or None. `state` is empty except at checkpoint steps."""
    if not all(math.isfinite(value) for record in records for value in record.metrics.values()):
        return "the loss was not finite"
    if not all(tensor.isfinite().all() for tensor in state.values()):
        return "the weights were not finite"
    return next(filter(None, (task.detect_divergence(record.metrics) for record in records)), None)


def _report_step(task: Task, step: int, metrics: Metrics, progress: Progress) -> None:
    if (callback := _step_callback.get()) is not None:
        callback(task, step, metrics)
    progress.update(step, " ".join(f"{name} {value:.3g}" for name, value in metrics.items()))
