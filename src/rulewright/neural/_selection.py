"""Selecting a fused engine. Each `_find_*` function returns the requirement that is not met, or None."""

import importlib.util
import subprocess
import warnings
from functools import cache

import torch
from torch import Tensor
lazy import triton

from rulewright.errors import InputError, quote_truncated
from rulewright.neural._config import Design
from rulewright.neural._engine import Engine
from rulewright.neural.cpu import CpuEngine
lazy from rulewright.neural.gpu import TritonEngine

_ENGINE_NAMES = ("auto", "plain", "cpu", "triton")

# The Triton kernels keep a cell's features in registers and index a sample in 32 bits. They also write one gradient
# for each chunk of hidden units, so wide networks are left to PyTorch's matrix products.
_MAX_TRITON_CHANNELS = 32
_MAX_TRITON_HIDDEN = 256
_MAX_TRITON_CELLS = 1 << 24
_MIN_TRITON_CAPABILITY = (8, 0)  # for bf16 and TF32


def select_engine(name: str, config: Design, state: Tensor, unmet_requirement: str | None) -> type[Engine] | None:
    """Return the engine class, or None for the reference step, which supports every module, device and dtype.

    `unmet_requirement` is one that all fused engines share, or None if all of those are met.
    """
    if name not in _ENGINE_NAMES:
        raise InputError(f"engine must be one of {', '.join(_ENGINE_NAMES)}, got {quote_truncated(name)}")
    if name == "plain":
        return None
    use_cpu = name == "cpu" or (name == "auto" and state.is_cpu)
    if unmet_requirement is None:
        unmet_requirement = _find_cpu_requirement(state) if use_cpu else _find_triton_requirement(config, state)
    if unmet_requirement is None:
        return CpuEngine if use_cpu else TritonEngine
    if name == "auto":
        return None
    raise InputError(f"engine {name!r} needs {unmet_requirement}; use 'auto' or 'plain'")


def _find_cpu_requirement(state: Tensor) -> str | None:
    return None if state.is_cpu else f"a state on the CPU, got {state.device}"


def _find_triton_requirement(config: Design, state: Tensor) -> str | None:
    cell_count = state.shape[1:3].numel()
    if config.channels > _MAX_TRITON_CHANNELS or config.hidden > _MAX_TRITON_HIDDEN or cell_count > _MAX_TRITON_CELLS:
        return (
            f"channels <= {_MAX_TRITON_CHANNELS}, hidden <= {_MAX_TRITON_HIDDEN} and at most {_MAX_TRITON_CELLS:,} "
            f"cells, got {config.channels}, {config.hidden} and {cell_count:,}"
        )
    if not importlib.util.find_spec("triton"):
        return "the package triton, which is not installed"
    if state.is_cpu and triton.knobs.runtime.interpret:
        return None
    if not state.is_cuda:
        return f"a state on a CUDA device, got {state.device}"
    capability = torch.cuda.get_device_capability(state.device)
    if capability < _MIN_TRITON_CAPABILITY:
        return f"compute capability >= {_MIN_TRITON_CAPABILITY}, got {capability}"
    return None if _can_load_triton_driver() else "a C compiler and Python's header files"


@cache
def _can_load_triton_driver() -> bool:
    """Triton builds its driver module from C source on first use, so it can be installed and yet unusable."""
    try:
        triton.runtime.driver.active.get_current_target()
    except (RuntimeError, OSError, AssertionError, ImportError, subprocess.CalledProcessError) as error:
        warnings.warn(f"the fused GPU engine is disabled, as Triton cannot build its driver: {error}", stacklevel=1)
        return False
    return True
