"""Training on a GPU, where steps are replayed from CUDA graphs and metrics are read in groups."""

import numpy as np
import pytest
import torch

from rulewright import training
from support.automaton_training import TRAINERS, train_ring

pytestmark = pytest.mark.gpu

STEP_COUNT = 70


@pytest.mark.parametrize("name", TRAINERS)
def test_graph_replay_matches_eager_execution(name, monkeypatch):
    replayed_run = TRAINERS[name](STEP_COUNT)
    monkeypatch.setattr(
        training.CudaGraphFunction, "__call__", lambda self, *inputs, **constants: self._function(*inputs, **constants)
    )
    eager_run = TRAINERS[name](STEP_COUNT)
    assert [row["step"] for row in replayed_run.history] == list(range(1, STEP_COUNT + 1))
    assert [row["loss"] for row in replayed_run.history] == pytest.approx([row["loss"] for row in eager_run.history])


@pytest.mark.parametrize("name", TRAINERS)
def test_step_does_not_wait_for_device(name):
    observed_tasks = set()
    with training.register_step_callback(lambda task, *_: observed_tasks.add(task)):
        TRAINERS[name](STEP_COUNT)
    (task,) = observed_tasks
    task.run_step(1, torch.Generator().manual_seed(0))  # This may capture a graph.
    torch.cuda.set_sync_debug_mode("error")
    try:
        metrics = task.run_step(1, torch.Generator().manual_seed(0))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(value.is_cuda for value in metrics.values())


@pytest.mark.parametrize("name", ["ring", "grow"])
def test_resumed_run_equals_uninterrupted_run(name, tmp_path):
    expected_weights = TRAINERS[name](STEP_COUNT).model.weights
    assert TRAINERS[name](STEP_COUNT, out=tmp_path, minutes=1e-9).step == 1
    actual_weights = TRAINERS[name](STEP_COUNT, out=tmp_path).model.weights
    assert all(np.array_equal(actual_weights[key], expected) for key, expected in expected_weights.items())


def test_cpu_run_resumes_on_gpu_with_its_batch_size(tmp_path):
    train_ring(STEP_COUNT, out=tmp_path, device="cpu", minutes=1e-9)
    run = train_ring(STEP_COUNT, out=tmp_path, device="cuda")
    assert (run.resumed_at, run.finished, run.model.training["batch"]) == (1, True, 4)
