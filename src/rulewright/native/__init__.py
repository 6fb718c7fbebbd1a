"""Compiled kernels: machine code that is cached on disk and loaded without importing Numba."""

from rulewright.native._abi import ENTRY_POINT_NAME
from rulewright.native._clock import read_compile_free_clock
from rulewright.native._compiler import load_entry_point
from rulewright.native._kernel import Kernel
from rulewright.native._memory import allocate_aligned_zeros
from rulewright.native._target import TargetCpu, describe_machine, get_target_cpu
from rulewright.native._thread_group import ThreadGroup
from rulewright.native._threads import get_cpu_count, get_thread_pool

__all__ = [
    "ENTRY_POINT_NAME",
    "Kernel",
    "TargetCpu",
    "ThreadGroup",
    "allocate_aligned_zeros",
    "describe_machine",
    "get_cpu_count",
    "get_target_cpu",
    "get_thread_pool",
    "load_entry_point",
    "read_compile_free_clock",
]
