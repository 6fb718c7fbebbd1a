import math
import signal

import numpy as np
import pytest

from rulewright import InputError, life
from rulewright.io.model_file import ModelFile
from rulewright.training import RunOptions, train
from support.training import LinearRegressionTask, make_interrupted_task


def get_losses(result):
    return [row["loss"] for row in result.history]


def test_training_reduces_loss(reference_run):
    _, result = reference_run
    losses = get_losses(result)
    assert losses[-1] < losses[0] / 100


def test_resumed_run_equals_uninterrupted_run(reference_run, tmp_path):
    reference_directory, reference_result = reference_run
    options = RunOptions(out=tmp_path)
    for interrupt_step in (3, 25, 39):
        with pytest.raises(KeyboardInterrupt):
            train(make_interrupted_task(interrupt_step), options)

    result = train(LinearRegressionTask(), options)

    assert result.resumed_at == 30
    assert get_losses(result) == get_losses(reference_result)
    assert (tmp_path / "model.safetensors").read_bytes() == (reference_directory / "model.safetensors").read_bytes()


@pytest.mark.parametrize("network_name", ["bert", "smallest"])
def test_run_resumes_after_time_limit(tmp_path, network_name):
    suspended = life.learn("B3/S23", network_name, out=tmp_path, minutes=1e-4)
    assert not suspended.run.finished

    resumed = life.learn("B3/S23", network_name, out=tmp_path)
    uninterrupted = life.learn("B3/S23", network_name)
    assert resumed.run.finished
    assert np.array_equal(resumed.proof.logits, uninterrupted.proof.logits)


def train_until_sigint(directory, signal_step):
    def send_sigint(step):
        if step == signal_step:
            signal.raise_signal(signal.SIGINT)
        return 0

    # A shell starts background jobs with SIGINT ignored, and only the default handler is deferred.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            train(LinearRegressionTask(send_sigint), RunOptions(out=directory))
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize("signal_step", [12, 39], ids=["intermediate step", "last step"])
def test_sigint_is_deferred_until_current_step_is_saved(tmp_path, signal_step):
    train_until_sigint(tmp_path, signal_step)
    assert ModelFile.load(tmp_path).training["steps_run"] == signal_step + 1
    assert train(LinearRegressionTask(), RunOptions(out=tmp_path)).resumed_at == signal_step + 1


def test_seed_determines_weights():
    def train_bias(seed):
        return train(LinearRegressionTask(), RunOptions(seed=seed)).model.weights["bias"]

    bias = train_bias(seed=1)
    assert np.array_equal(bias, train_bias(seed=1))
    assert not np.array_equal(bias, train_bias(seed=2))


def test_rollback_recovers_from_transient_nan():
    pending_faults = {24: math.nan}
    task = LinearRegressionTask(lambda step: pending_faults.pop(step, 0))

    result = train(task, RunOptions())

    assert not pending_faults
    assert result.finished
    assert result.failure is None
    assert [row["step"] for row in result.history] == list(range(1, 41))
    losses = get_losses(result)
    assert losses[-1] < losses[0] / 50


def test_persistent_nan_aborts_run_at_last_checkpoint(tmp_path):
    task = LinearRegressionTask(lambda step: math.nan if step == 24 else 0)

    result = train(task, RunOptions(out=tmp_path))

    assert not result.finished
    assert result.step == 20
    assert "not finite at step 25" in result.failure
    assert all(np.isfinite(array).all() for array in ModelFile.load(tmp_path).weights.values())


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"seed": -1}, "seed must be an integer in [0, 2^63), got -1"),
        ({"minutes": -1}, "minutes must be >= 0, got -1"),
        ({"minutes": math.nan}, "minutes must be >= 0, got nan"),
    ],
)
def test_invalid_option_is_rejected(options, expected_message):
    with pytest.raises(InputError) as error:
        RunOptions(**options)
    assert str(error.value) == expected_message
