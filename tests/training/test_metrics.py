"""The loop's handling of metrics that are read in groups, as they are on a GPU."""

import math

import numpy as np
import pytest

from rulewright.training import RunOptions, train
from rulewright.training._metrics import MetricQueue
from support.training import LinearRegressionTask


def train_with_transient_nan(nan_step):
    pending_faults = {nan_step: math.nan}
    return train(LinearRegressionTask(lambda step: pending_faults.pop(step, 0)), RunOptions())


@pytest.mark.parametrize("nan_step", [None, 24])
def test_deferred_reading_gives_same_history_and_weights(monkeypatch, nan_step):
    expected = train_with_transient_nan(nan_step)
    monkeypatch.setattr(MetricQueue, "can_defer_reading", lambda _: True)

    actual = train_with_transient_nan(nan_step)

    assert [(row["step"], row["loss"]) for row in actual.history] == [
        (row["step"], row["loss"]) for row in expected.history
    ]
    assert all(np.array_equal(actual.model.weights[name], weight) for name, weight in expected.model.weights.items())
