"""A `ThreadGroup` job that worker processes can import."""

import numpy as np

from rulewright import native

THREAD_COUNT = 2

_kernel = native.Kernel("support.thread_group_kernel", "exchange_values")


def run_thread_group(failing_thread_index=-1):
    """Return the value that each thread received from the other: [11, 10], unless one fails."""
    group = native.ThreadGroup()
    values = np.zeros((2, THREAD_COUNT), np.int64)
    group.run(_kernel.bind(group.address, failing_thread_index, values), THREAD_COUNT)
    return values[1].tolist()
