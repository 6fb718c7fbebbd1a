"""The CPU that kernels are compiled for."""

import os
import platform
from functools import cache
from typing import NamedTuple

lazy from llvmlite import binding

from rulewright.native._threads import get_cpu_count


class TargetCpu(NamedTuple):
    """A CPU as LLVM describes it.

    Attributes:
        name: The microarchitecture, such as "znver3".
        features: Comma-separated feature flags, such as "+avx2,-avx512f".
    """

    name: str
    features: str

    def has(self, feature: str) -> bool:
        """Return whether the LLVM feature flag `feature`, such as "avx512f", is enabled."""
        return f"+{feature}" in self.features.split(",")


def get_target_cpu() -> TargetCpu:
    """Return the CPU to compile for: the host, or a generic AVX2 CPU if `RULEWRIGHT_CPU=avx2` is set.

    The override makes it possible to test and benchmark the AVX2 code on a machine with AVX-512.
    """
    return _detect_target_cpu(os.environ.get("RULEWRIGHT_CPU", ""))


def describe_machine() -> str:
    """Return a description to record with a benchmark result, such as "2 cores, znver3, AVX2"."""
    cpu = get_target_cpu()
    if cpu.has("avx512f"):
        instruction_set = "AVX-512"
    elif cpu.has("avx2"):
        instruction_set = "AVX2"
    else:
        instruction_set = platform.machine()
    return f"{get_cpu_count()} cores, {cpu.name}, {instruction_set}"


@cache
def _detect_target_cpu(override: str) -> TargetCpu:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    host_cpu = TargetCpu(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())
    if override == "avx2" and host_cpu.has("avx2"):
        return TargetCpu("x86-64-v3", "+avx2,+fma")
    return host_cpu
