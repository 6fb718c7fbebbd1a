"""Functions of the operating system, and of the OpenMP runtime that PyTorch loads."""

import ctypes
import sys
from functools import cache
lazy import multiprocessing

from rulewright.native._fork import register_fork_handlers

_SYSTEM_LIBRARY_NAME = "kernel32" if sys.platform == "win32" else None  # None selects the process's own symbols.
_YIELD_FUNCTION_NAME = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
_OMP_PAUSE_SOFT = 1  # Releases the threads, and keeps settings such as their number.


@cache
def get_yield_function_address() -> int | None:
    """Return the address of the system function that yields the CPU to another thread."""
    return ctypes.cast(_load_system_library()[_YIELD_FUNCTION_NAME], ctypes.c_void_p).value


def find_openmp(thread_count: int) -> ctypes.CDLL | None:
    """Return the OpenMP runtime that PyTorch has loaded, if it is guaranteed to provide `thread_count` threads.

    OpenMP's threads spin for milliseconds after each PyTorch operation, so a separate pool would compete with them
    for cores.
    """
    library = _load_system_library()
    if not hasattr(library, "GOMP_parallel") or library.omp_get_dynamic() or library.omp_in_parallel():
        return None
    max_thread_count = min(library.omp_get_thread_limit(), library.omp_get_max_threads())
    if thread_count > max_thread_count or library.omp_get_max_active_levels() == 0:
        return None
    # The parent may have forked before this module was imported, and so without releasing its OpenMP threads.
    return None if _is_forked_worker() else library


def _is_forked_worker() -> bool:
    return multiprocessing.parent_process() is not None and multiprocessing.get_start_method() == "fork"


def _release_openmp_threads() -> None:
    """In a forked child, GNU OpenMP would wait forever for the parent's threads. It restarts them when needed."""
    library = _load_system_library()
    if hasattr(library, "omp_pause_resource_all"):
        library.omp_pause_resource_all(_OMP_PAUSE_SOFT)


@cache
def _load_system_library() -> ctypes.CDLL:
    return ctypes.CDLL(_SYSTEM_LIBRARY_NAME)


register_fork_handlers(before=_release_openmp_threads)
