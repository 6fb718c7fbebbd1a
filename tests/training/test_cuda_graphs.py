"""Checks on the CPU that the functions which a GPU replays as CUDA graphs never exchange data with the host."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rulewright import training
from support.automaton_training import TRAINERS


class HostAccessRecorder(TorchDispatchMode):
    """Records the operations that read a value on the host, or whose output shape depends on values."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in (torch.ops.aten.index.Tensor, torch.ops.aten.index_put_.default):
            needs_host = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            needs_host = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
        if needs_host:
            self.operations.append(operation)
        return operation(*args, **(kwargs or {}))


def test_recorder_detects_scalar_reads_and_mask_indexing():
    values = torch.arange(3)
    with HostAccessRecorder() as recorder:
        values[values > 0].sum().item()
    assert len(recorder.operations) == 2


@pytest.mark.parametrize("name", TRAINERS)
def test_captured_functions_do_not_access_host(name, monkeypatch):
    recorders = []
    call_function = training.CudaGraphFunction.__call__

    def record_call(*args, **kwargs):
        with HostAccessRecorder() as recorder:
            recorders.append(recorder)
            return call_function(*args, **kwargs)

    monkeypatch.setattr(training.CudaGraphFunction, "__call__", record_call)
    TRAINERS[name](2, device="cpu")
    assert recorders
    assert [operation for recorder in recorders for operation in recorder.operations] == []
