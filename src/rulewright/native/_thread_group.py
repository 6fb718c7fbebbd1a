"""Running one kernel call on several threads that can synchronize at barriers."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, final

import numpy as np

from rulewright.native._abi import ENTRY_POINT_NAME, EXCEPTION_MESSAGE, EXCEPTION_RESULT, EntryPoint
from rulewright.native._compiler import load_entry_point
from rulewright.native._kernel import BoundKernel
from rulewright.native._memory import CACHE_LINE_BYTES, allocate_aligned_zeros
from rulewright.native._system import find_openmp, get_yield_function_address
from rulewright.native._threads import get_submission_lock, get_thread_pool

_WORD_BYTES = 8

# The byte offsets of the words in a group's control block, which compiled code accesses by address.
THREAD_COUNTER_OFFSET = 0  # The number of threads that have acquired an index.
CANCELLED_OFFSET = 8  # Nonzero if threads must stop waiting at barriers.
YIELD_FUNCTION_OFFSET = 16  # The address of the system function that yields the CPU to another thread.
_KERNEL_OFFSET = 24  # The address of the kernel's entry point.
_ARGUMENTS_OFFSET = 32  # The address of the kernel's packed arguments.
BARRIERS_OFFSET = CACHE_LINE_BYTES  # One arrival counter per barrier, each on its own cache line.

# The function that each thread runs. If the kernel raises an exception, it cancels the group: OpenMP discards return
# values, and the other threads would wait at a barrier for the one that failed.
_THREAD_MAIN_IR = f"""
define i64 @{ENTRY_POINT_NAME}(ptr %control_block) {{
    %kernel_slot = getelementptr i8, ptr %control_block, i64 {_KERNEL_OFFSET}
    %arguments_slot = getelementptr i8, ptr %control_block, i64 {_ARGUMENTS_OFFSET}
    %kernel = load ptr, ptr %kernel_slot
    %arguments = load ptr, ptr %arguments_slot
    %result = call i64 %kernel(ptr %arguments)
    %failed = icmp eq i64 %result, {EXCEPTION_RESULT}
    br i1 %failed, label %cancel, label %exit
cancel:
    %cancelled_slot = getelementptr i8, ptr %control_block, i64 {CANCELLED_OFFSET}
    store atomic i64 1, ptr %cancelled_slot release, align {_WORD_BYTES}
    br label %exit
exit:
    ret i64 %result
}}"""


@final
class ThreadGroup:
    """Runs a kernel on several threads at once, all with the same arguments.

    Args:
        barrier_count: The number of independent barriers.

    Attributes:
        address: The address of the control block. The kernel passes it to `jit.acquire_thread_index` and
            `jit.wait_at_barrier`.
    """

    def __init__(self, barrier_count: int = 1) -> None:
        byte_count = BARRIERS_OFFSET + barrier_count * CACHE_LINE_BYTES
        self._control_block = allocate_aligned_zeros((byte_count // _WORD_BYTES,), np.int64)
        self.address = self._control_block.ctypes.data

    def run(self, kernel: BoundKernel, thread_count: int) -> None:
        """Call `kernel` once on each thread, and wait until all calls have returned.

        Args:
            kernel: The result of `Kernel.bind`.
            thread_count: The number of threads including the calling one, in [1, `get_cpu_count()`].

        Raises:
            RuntimeError: The kernel raised an exception on any thread.
        """
        self._control_block.fill(0)
        if thread_count == 1:
            kernel()
            return
        self._control_block[YIELD_FUNCTION_OFFSET // _WORD_BYTES] = get_yield_function_address()
        self._control_block[_KERNEL_OFFSET // _WORD_BYTES] = kernel.entry_address
        self._control_block[_ARGUMENTS_OFFSET // _WORD_BYTES] = ctypes.addressof(kernel.words)
        if openmp := find_openmp(thread_count):
            openmp.GOMP_parallel(_load_thread_main(), ctypes.c_void_p(self.address), thread_count, 0)
        else:
            self._run_on_thread_pool(thread_count)
        if self._control_block[CANCELLED_OFFSET // _WORD_BYTES]:
            raise RuntimeError(EXCEPTION_MESSAGE)

    def _run_on_thread_pool(self, thread_count: int) -> None:
        thread_main = _load_thread_main()
        futures = []
        try:
            with get_submission_lock():
                for _ in range(thread_count - 1):
                    futures.append(get_thread_pool().submit(thread_main, self.address))
            thread_main(self.address)
            for future in futures:
                future.result()
        except BaseException:
            self._control_block[CANCELLED_OFFSET // _WORD_BYTES] = 1
            for future in futures:
                future.exception()  # Waits for the thread, which is still using the caller's arrays.
            raise


@cache
def _load_thread_main() -> Callable[[Any], int]:
    return EntryPoint(load_entry_point((__name__,), lambda: _THREAD_MAIN_IR))
