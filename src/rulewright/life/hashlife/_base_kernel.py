"""Loading the kernel that ends HashLife's recursion: it runs four leaves, and writes the leaf at their centre."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.cache import hash_package_source
from rulewright.life._rule import Rule
from rulewright.life.hashlife._layout import BIT_LEAF_LEVEL, BYTE_LEAF_LEVEL
from rulewright.life.rules import Offset
lazy from rulewright.life.hashlife._base_kernel_ir import generate_circuit_ir, generate_tree_ir


class BaseKernel(NamedTuple):
    """A function `(nw, ne, sw, se, output, generation_count, parity, rule_data)`, with its type of leaves."""

    address: int
    leaf_level: int
    is_packed: bool
    rule_data: NDArray[np.int32]


def load_base_kernel(rule: Rule) -> BaseKernel:
    """Return the kernel for a rule of range 1, generating it unless it is in the disk cache."""
    cpu = native.get_target_cpu()
    if rule.is_life_like and rule.states == 2:
        address = _load_circuit_kernel(tuple(phase.bits for phase in rule.phases), cpu)
        return BaseKernel(address, BIT_LEAF_LEVEL, is_packed=True, rule_data=np.zeros(0, np.int32))
    address = _load_tree_kernel(rule.tree.offsets, cpu)
    return BaseKernel(address, BYTE_LEAF_LEVEL, is_packed=False, rule_data=rule.tree.entries)


@lru_cache(maxsize=1024)
def _load_circuit_kernel(tables: tuple[int, ...], _cpu: native.TargetCpu) -> int:
    cache_key = __name__, hash_package_source(__name__), tables
    return native.load_entry_point(cache_key, lambda: generate_circuit_ir(tables))


@lru_cache
def _load_tree_kernel(offsets: tuple[Offset, ...], _cpu: native.TargetCpu) -> int:
    cache_key = __name__, hash_package_source(__name__), offsets
    return native.load_entry_point(cache_key, lambda: generate_tree_ir(offsets))
