"""The API for writing kernels: the `jit` decorator, thread synchronization, and intrinsics that Numba lacks.

Importing this module imports Numba, so only modules that `native.Kernel` loads on a cache miss should import it.

All operands and results of the intrinsics are 64-bit integers. Kernels call them without the `builder` parameter, as
in `atomic_add(address, 1)`.
"""

from typing import Any

from llvmlite import ir

from rulewright.native._memory import CACHE_LINE_BYTES
from rulewright.native._numba_internals import define_integer_intrinsic, jit
from rulewright.native._thread_group import (
    BARRIERS_OFFSET,
    CANCELLED_OFFSET,
    THREAD_COUNTER_OFFSET,
    YIELD_FUNCTION_OFFSET,
)

__all__ = [
    "acquire_thread_index",
    "atomic_add",
    "atomic_load",
    "atomic_max",
    "bit_length",
    "call_address",
    "count_ones",
    "count_trailing_zeros",
    "jit",
    "load_uint32",
    "load_word",
    "prefetch_address",
    "store_uint8",
    "store_uint32",
    "store_word",
    "unsigned_remainder",
    "wait_at_barrier",
]

_SPINS_BEFORE_YIELD = 2000
_INT8 = ir.IntType(8)
_INT32 = ir.IntType(32)
_ZERO_IS_POISON = ir.IntType(1)(False)  # The flag of LLVM's `ctlz` and `cttz`. False defines their result for 0.


def _emit_word_pointer(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, address.type.as_pointer())


@define_integer_intrinsic
def call_address(builder: Any, address: Any, *arguments: Any) -> Any:
    """Call the C function at `address` with `arguments`, and return its result."""
    function_type = ir.FunctionType(address.type, [address.type] * len(arguments))
    return builder.call(builder.inttoptr(address, function_type.as_pointer()), arguments)


@define_integer_intrinsic
def load_word(builder: Any, address: Any) -> Any:
    """Return the word at `address`."""
    return builder.load(_emit_word_pointer(builder, address))


@define_integer_intrinsic
def store_word(builder: Any, address: Any, value: Any) -> Any:
    """Set the word at `address`, and return `value`."""
    builder.store(value, _emit_word_pointer(builder, address))
    return value


@define_integer_intrinsic
def prefetch_address(builder: Any, address: Any) -> Any:
    """Start to load the cache line at `address`, which need not be valid, and return `address`."""
    pointer = builder.inttoptr(address, _INT8.as_pointer())
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
    intrinsic = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
    builder.call(intrinsic, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # for reading, into all levels, as data
    return address


@define_integer_intrinsic
def store_uint8(builder: Any, address: Any, value: Any) -> Any:
    """Set the byte at `address`, and return `value`."""
    builder.store(builder.trunc(value, _INT8), builder.inttoptr(address, _INT8.as_pointer()))
    return value


@define_integer_intrinsic
def load_uint32(builder: Any, address: Any) -> Any:
    """Return the unsigned 32-bit integer at `address`."""
    return builder.zext(builder.load(builder.inttoptr(address, _INT32.as_pointer())), address.type)


@define_integer_intrinsic
def store_uint32(builder: Any, address: Any, value: Any) -> Any:
    """Set the unsigned 32-bit integer at `address`, and return `value`."""
    builder.store(builder.trunc(value, _INT32), builder.inttoptr(address, _INT32.as_pointer()))
    return value


@define_integer_intrinsic
def atomic_load(builder: Any, address: Any) -> Any:
    """Return the word at `address`, with acquire ordering."""
    return builder.load_atomic(_emit_word_pointer(builder, address), "acquire", align=8)


@define_integer_intrinsic
def atomic_add(builder: Any, address: Any, increment: Any) -> Any:
    """Add `increment` to the word at `address`, and return the word's previous value."""
    return builder.atomic_rmw("add", _emit_word_pointer(builder, address), increment, "acq_rel")


@define_integer_intrinsic
def atomic_max(builder: Any, address: Any, value: Any) -> Any:
    """Set the word at `address` to the signed maximum of itself and `value`, and return its previous value."""
    return builder.atomic_rmw("max", _emit_word_pointer(builder, address), value, "acq_rel")


@define_integer_intrinsic
def count_ones(builder: Any, word: Any) -> Any:
    """Return the number of set bits in `word`."""
    return builder.ctpop(word)


@define_integer_intrinsic
def count_trailing_zeros(builder: Any, word: Any) -> Any:
    """Return the index of the lowest set bit in `word`, or 64 if it is 0."""
    return builder.cttz(word, _ZERO_IS_POISON)


@define_integer_intrinsic
def bit_length(builder: Any, word: Any) -> Any:
    """Return `int.bit_length` of `word` interpreted as unsigned."""
    return builder.sub(word.type(64), builder.ctlz(word, _ZERO_IS_POISON))


@define_integer_intrinsic
def unsigned_remainder(builder: Any, dividend: Any, divisor: Any) -> Any:
    """Return `dividend % divisor` with both interpreted as unsigned. `divisor` must not be 0."""
    return builder.urem(dividend, divisor)


@jit
def acquire_thread_index(group_address: int) -> int:
    """Return a unique index in [0, thread count). Each thread must call this once per `ThreadGroup.run`.

    Args:
        group_address: `ThreadGroup.address`.
    """
    return atomic_add(group_address + THREAD_COUNTER_OFFSET, 1)


@jit
def wait_at_barrier(group_address: int, barrier_index: int, thread_count: int) -> None:
    """Block until `thread_count` threads have reached the barrier, or the group is cancelled.

    Args:
        group_address: `ThreadGroup.address`.
        barrier_index: In [0, `barrier_count`). A barrier may be reused any number of times.
        thread_count: The number of threads that use this barrier.
    """
    if thread_count > 1:
        # The counter is never reset, so each use of the barrier completes at the next multiple of `thread_count`.
        counter_address = group_address + BARRIERS_OFFSET + barrier_index * CACHE_LINE_BYTES
        generation = atomic_add(counter_address, 1) // thread_count
        release_count = (generation + 1) * thread_count
        spin_count = 0
        while atomic_load(counter_address) < release_count and not atomic_load(group_address + CANCELLED_OFFSET):
            spin_count += 1
            if spin_count > _SPINS_BEFORE_YIELD:
                call_address(atomic_load(group_address + YIELD_FUNCTION_OFFSET))
