"""The endpoints of the Grow page."""

import threading
import time
from pathlib import PurePath
from typing import Literal, final

import numpy as np
from numpy.typing import NDArray

from rulewright import grow, training
from rulewright.errors import InputError, validate_integer
from rulewright.io.model_file import ModelFile
from rulewright.studio._payload import Payload, encode_array
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._result_cache import ResultCache

_BACKGROUND_MODES: tuple[Literal["auto", "keep", "remove"], ...] = ("auto", "keep", "remove")
_MAX_SIZE = 40  # A larger image needs more growth steps than a preview runs.
_MAX_STEPS = 8000
_TIMEOUT_MINUTES = 30
_PREVIEW_INTERVAL_SECONDS = 0.7
_MIN_SAVED_STEPS = 250  # An abandoned run that is shorter has learned too little to be listed.

_stop_events = ResultCache[threading.Event](capacity=4)


class _StopRequestedError(Exception):
    """Ends training from its step callback."""


@final
class _TrainingMonitor:
    """A step callback that streams what the model grows, and retains its latest weights."""

    def __init__(self, request: ApiRequest, step_count: int) -> None:
        self.stop_event = threading.Event()
        self.step = 0
        self.model_file: ModelFile | None = None
        self._request = request
        self._step_count = step_count
        self._losses: list[float] = []
        self._next_preview_time = 0.0

    def __call__(self, task: training.Task, step: int, metrics: training.Metrics) -> None:
        self._losses.append(metrics["loss"])
        should_stop = self.stop_event.is_set()
        if not (should_stop or step == self._step_count or time.monotonic() >= self._next_preview_time):
            return
        self.step = step
        self.model_file = task.to_model_file()
        preview = _serialize_image(grow.StoredGrowingAutomaton(self.model_file).grow())
        self._request.send_progress({"step": step, "loss": float(np.mean(self._losses)), "preview": preview})
        self._losses.clear()
        self._next_preview_time = time.monotonic() + _PREVIEW_INTERVAL_SECONDS
        if should_stop and step < self._step_count:
            raise _StopRequestedError


def train_automaton(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Train on the uploaded image and stream previews. A run that is stopped or abandoned is saved as unfinished."""
    size = request.get_field("size", int)
    step_count = request.get_field("steps", int)
    validate_integer("size", size, 4, _MAX_SIZE)
    validate_integer("steps", step_count, 1, _MAX_STEPS)
    background = request.get_choice("background", _BACKGROUND_MODES)
    name = PurePath(request.get_field("fileName", str)).stem
    monitor = _TrainingMonitor(request, step_count)

    def save_unfinished_model(model_file: ModelFile) -> Payload:
        return registry.add_trained_model(model_file, f"{name[:30]} (unfinished)")

    with request.open_upload() as path:
        target = grow.read_target_image(path, size, background)
        request.send_progress(
            {"trainingKey": _stop_events.add_result(monitor.stop_event), "target": _serialize_target(target)}
        )
        try:
            with training.register_step_callback(monitor):
                result = grow.learn(path, size=size, background=background, steps=step_count, minutes=_TIMEOUT_MINUTES)
        except _StopRequestedError:
            assert monitor.model_file is not None
            return {"model": save_unfinished_model(monitor.model_file), "stepCount": monitor.step, "score": None}
        except BaseException:  # Such as the cancellation when the user leaves the page.
            if monitor.model_file is not None and monitor.step >= _MIN_SAVED_STEPS:
                save_unfinished_model(monitor.model_file)
            raise
    run = result.run
    if run.failure:
        raise InputError(f"training failed at step {run.step:,}: {run.failure}")
    if not run.finished:
        return {"model": save_unfinished_model(run.model), "stepCount": run.step, "score": None}
    return {
        "model": registry.add_trained_model(run.model, name),
        "stepCount": run.step,
        "score": result.score._asdict(),
    }


def stop_training(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    _stop_events.get_result(request.get_field("trainingKey", str)).set()
    return {}


def _serialize_target(premultiplied: NDArray[np.float32]) -> Payload:
    alpha = premultiplied[..., 3:]
    rgba = np.concatenate([premultiplied[..., :3] / alpha.clip(min=1e-3), alpha], axis=-1)
    return _serialize_image((255 * rgba.clip(0, 1)).round().astype(np.uint8))


def _serialize_image(rgba: NDArray[np.uint8]) -> Payload:
    height, width, _ = rgba.shape
    return {"width": width, "height": height, "pixels": encode_array(rgba, np.uint8)}
