"""Device selection and mixed precision."""

import os
import re
import textwrap
import warnings

import torch

from rulewright.errors import InputError, quote_truncated
from rulewright.native import get_target_cpu

_MAX_CAUSE_LENGTH = 120


def choose_device(name: str, *, prefer_cpu: bool = False) -> torch.device:
    """Resolve a device name, and check that the device works.

    Args:
        name: A PyTorch device name, or "auto" for CUDA if it works and the CPU otherwise. Under `torchrun`, "cuda"
            assigns the GPUs to the local ranks in round-robin order.
        prefer_cpu: Whether "auto" selects the CPU, for a job too small to repay a GPU's start-up and launch overhead.

    Raises:
        InputError: If the device is unknown or unavailable, or lacks float64, as "mps" does.
    """
    if name == "auto" and (prefer_cpu or not torch.cuda.is_available()):
        return torch.device("cpu")
    device_name = _assign_local_gpu() if name in ("auto", "cuda") else str(name)
    cause = _probe_device(device_name)
    if cause is None:
        return torch.device(device_name)
    message = f"device {quote_truncated(device_name)} is not available ({cause})"
    if name != "auto":
        raise InputError(f"{message}; try cpu")
    warnings.warn(f"{message}; using the CPU", stacklevel=1)
    return torch.device("cpu")


def _assign_local_gpu() -> str:
    """Return the name of this process's GPU."""
    if "LOCAL_RANK" not in os.environ or not torch.cuda.is_available():
        return "cuda"
    return f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"


def _probe_device(name: str) -> str | None:
    """Run a kernel and return its error message, or None. A GPU can be "available" though PyTorch has no kernels."""
    try:
        torch.ones(1, dtype=torch.float64, device=name).item()  # The optimizers and the proofs need float64.
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        first_sentence = re.split(r"\.\s|\n", str(error))[0]
        return textwrap.shorten(first_sentence, _MAX_CAUSE_LENGTH, placeholder="…")
    return None


def copy_to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy a CPU tensor to `device` without waiting for the work that is queued there.

    Args:
        tensor: A tensor on the CPU, of any shape.
        device: The destination. For the CPU, `tensor` itself is returned.
    """
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def get_autocast_dtype(device: torch.device) -> torch.dtype | None:
    """Return `torch.bfloat16` if `device` supports bfloat16 arithmetic, and None otherwise."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            supports_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        supports_bf16 = device.type == "cpu" and get_target_cpu().has("avx512bf16")
    return torch.bfloat16 if supports_bf16 else None


def autocast_bf16(device: torch.device) -> torch.autocast:
    """Return a bfloat16 autocast context, which is disabled if `device` does not support bfloat16 arithmetic."""
    enabled = get_autocast_dtype(device) is not None
    # With the cache enabled, a weight that was cast under `no_grad` could be reused where it needs a gradient.
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)
