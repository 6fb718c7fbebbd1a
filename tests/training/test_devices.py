"""Device selection and its fallbacks. Tests without the `gpu` marker replace PyTorch's view of the hardware."""

import os
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import distributed

from rulewright import InputError, signals, training
from rulewright.io.model_file import ModelFile
from rulewright.neural import Automaton
from rulewright.training import _distributed

TIMEOUT_SECONDS = 240
NO_KERNEL_ERROR = RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")
NO_FLOAT64_ERROR = TypeError(
    "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64."
)

# SOAP's first steps amplify rounding errors, so runs are compared under SGD.
GROW_SCRIPT = """
import sys
import numpy as np, torch
from rulewright import grow, training

training.Soap = lambda parameters, **_: torch.optim.SGD([dict(params=parameters, lr_multiplier=1e4)])
image = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
assert grow.learn(image, steps=12, batch=int(sys.argv[1]), out=sys.argv[2]).run.finished
assert torch.cuda.max_memory_allocated(training.choose_device("auto")) > 100_000
"""


@pytest.fixture
def mock_accelerator(monkeypatch):
    """A function that simulates `gpu_count` GPUs, on which creating a float64 tensor raises `error` if it is set."""

    def install_mock(gpu_count=1, error=None):
        def create_ones(size, dtype=None, device="cpu"):
            if error and device != "cpu" and dtype == torch.float64:
                raise error
            return torch.full((size,), 1, dtype=dtype)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu_count > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
        monkeypatch.setattr(torch, "ones", create_ones)

    return install_mock


def test_auto_selects_working_gpu(mock_accelerator):
    mock_accelerator()
    assert training.choose_device("auto") == torch.device("cuda")


def test_auto_falls_back_to_cpu_without_kernels(mock_accelerator):
    mock_accelerator(error=NO_KERNEL_ERROR)
    with pytest.warns(UserWarning, match="no kernel image.*using the CPU"):
        assert training.choose_device("auto") == torch.device("cpu")


@pytest.mark.parametrize(
    ("name", "error", "expected_cause"), [("cuda", NO_KERNEL_ERROR, "no kernel"), ("mps", NO_FLOAT64_ERROR, "float64")]
)
def test_unusable_device_is_rejected_with_its_cause(mock_accelerator, name, error, expected_cause):
    mock_accelerator(error=error)
    with pytest.raises(InputError, match=f"^device '{name}' is not available .*{expected_cause}.*; try cpu$"):
        training.choose_device(name)


@pytest.mark.parametrize(("gpu_count", "local_rank", "expected_index"), [(1, 1, 0), (2, 1, 1), (2, 2, 0)])
def test_local_ranks_share_gpus(mock_accelerator, monkeypatch, gpu_count, local_rank, expected_index):
    mock_accelerator(gpu_count)
    monkeypatch.setenv("LOCAL_RANK", str(local_rank))
    assert training.choose_device("auto") == torch.device("cuda", expected_index)


@pytest.mark.parametrize(("other_gpu_id", "expected_group"), [("first", None), ("second", "nccl")])
def test_nccl_is_used_only_with_distinct_gpus(monkeypatch, other_gpu_id, expected_group):
    def gather_ids(gpu_ids, local_id):
        gpu_ids[:] = [local_id, other_gpu_id]

    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid="first"))
    monkeypatch.setattr(distributed, "is_nccl_available", lambda: True)
    monkeypatch.setattr(distributed, "all_gather_object", gather_ids)
    monkeypatch.setattr(distributed, "new_group", lambda backend: backend)
    assert _distributed._get_device_group.__wrapped__(torch.device("cuda")) == expected_group


@pytest.mark.parametrize(("major_version", "expected_dtype"), [(7, None), (8, torch.bfloat16)])
def test_emulated_bf16_is_not_used(mock_accelerator, monkeypatch, major_version, expected_dtype):
    mock_accelerator()
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(major=major_version))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)
    assert training.get_autocast_dtype(torch.device("cuda")) == expected_dtype


def test_signals_stays_on_cpu_under_auto(mock_accelerator):
    mock_accelerator()
    student = signals.load("signals-student", device="auto").rule.__self__
    assert student.hidden_layer.weight.is_cpu


def run_grow_script(directory, batch_size, run_name, launcher=(), **environment):
    """Train in a child process. Return the output layer's weights, and the standard error output."""
    script_path = directory / "train.py"
    script_path.write_text(GROW_SCRIPT)
    command = [sys.executable, *launcher, script_path, str(batch_size), directory / run_name]
    process = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert process.returncode == 0, process.stderr
    return ModelFile.load(directory / run_name).weights["automaton.second.weight"], process.stderr


@pytest.mark.gpu
def test_two_processes_on_one_gpu_match_one_process(tmp_path):
    first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    expected, _ = run_grow_script(tmp_path, 4, "single")
    actual, _ = run_grow_script(tmp_path, 2, "distributed", torchrun, CUDA_VISIBLE_DEVICES=first_gpu)
    assert np.linalg.norm(actual - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.gpu
def test_training_without_c_compiler_uses_reference_step(tmp_path):
    environment = {"CC": str(tmp_path / "missing-compiler"), "TRITON_CACHE_DIR": str(tmp_path / "empty-cache")}
    weights, error_output = run_grow_script(tmp_path, 4, "run", **environment)
    assert error_output.count("Triton cannot build its driver") == 1
    assert np.abs(weights).max() > 0


@pytest.mark.gpu
def test_auto_uses_fused_engine_on_gpu():
    device = training.choose_device("auto")
    assert device.type == "cuda"
    state = Automaton().to(device)(torch.zeros(1, 8, 8, 16, device=device), 1)
    is_supported_gpu = torch.cuda.get_device_capability(device) >= (8, 0)
    assert ("RolloutSegment" in state.grad_fn.name()) == is_supported_gpu
    assert (training.get_autocast_dtype(device) == torch.bfloat16) == is_supported_gpu


@pytest.mark.gpu
def test_cpu_engine_rejects_gpu_state():
    with pytest.raises(InputError, match="needs a state on the CPU, got cuda:0"):
        Automaton().cuda()(torch.zeros(1, 8, 8, 16, device="cuda"), 1, engine="cpu")
