"""Reading step metrics in groups, because each read from a GPU waits for all the work that is queued on it."""

import time
from dataclasses import dataclass
from typing import final

from torch import Tensor

from rulewright.training._distributed import all_reduce_metrics
from rulewright.training._task import Metrics, StepMetrics

_MAX_QUEUED_STEPS = 50  # Bounds the work that is lost to a divergence, and the delay of the progress bar.


@final
@dataclass
class StepRecord:
    step: int  # The number of completed steps.
    timestamp: float  # From `time.monotonic`, when the host had issued the step.
    metrics: Metrics
    has_validation_metrics: bool = False


@final
class MetricQueue:
    """The metrics of the steps that have not been read yet."""

    def __init__(self) -> None:
        self._entries: list[tuple[int, float, StepMetrics]] = []

    def append_step(self, step: int, metrics: StepMetrics) -> None:
        self._entries.append((step, time.monotonic(), metrics))

    def can_defer_reading(self) -> bool:
        """Return whether the latest metrics are on a GPU, and the queue is not yet full."""
        _, _, latest_metrics = self._entries[-1]
        is_on_gpu = any(isinstance(value, Tensor) and value.is_cuda for value in latest_metrics.values())
        return is_on_gpu and len(self._entries) < _MAX_QUEUED_STEPS

    def read_records(self, validation_metrics: Metrics) -> list[StepRecord]:
        """Empty the queue, average its metrics over all processes, and add `validation_metrics` to the last step."""
        records = [
            StepRecord(step, timestamp, all_reduce_metrics({name: float(value) for name, value in metrics.items()}))
            for step, timestamp, metrics in self._entries
        ]
        self._entries.clear()
        if validation_metrics:
            records[-1].metrics |= validation_metrics
            records[-1].has_validation_metrics = True
            records[-1].timestamp = time.monotonic()
        return records
