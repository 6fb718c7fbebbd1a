"""The thread pool that kernels run on."""

import os
import threading
from functools import cache
lazy from concurrent.futures import ThreadPoolExecutor

from rulewright.native._fork import register_fork_handlers

_submission_lock = threading.Lock()


def get_cpu_count() -> int:
    """Return the number of logical CPUs that this process may use."""
    return os.process_cpu_count() or 1


@cache
def get_thread_pool() -> ThreadPoolExecutor:
    """Return the process-wide thread pool, which has one thread per CPU."""
    return ThreadPoolExecutor(get_cpu_count())


def get_submission_lock() -> threading.Lock:
    """Return the lock to hold while submitting tasks that wait for each other.

    The pool runs tasks in submission order. Submitting a group's tasks together prevents the deadlock in which two
    groups each occupy part of the pool and wait at a barrier for their remaining threads.
    """
    return _submission_lock


def _discard_inherited_pool() -> None:
    global _submission_lock
    _submission_lock = threading.Lock()
    get_thread_pool.cache_clear()


register_fork_handlers(after_in_child=_discard_inherited_pool)
