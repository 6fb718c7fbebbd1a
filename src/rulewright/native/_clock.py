"""A monotonic clock that excludes the time spent compiling kernels."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class _ClockState(NamedTuple):
    paused_seconds: float = 0.0  # The total of all completed pauses.
    pause_start_time: float | None = None  # None while the clock is running.


_state = _ClockState()  # Replaced as a whole, so that other threads never read a partial update.


def read_compile_free_clock() -> float:
    """Return monotonic time in seconds, minus the time spent compiling.

    With deadlines on this clock, a run with an empty kernel cache gets the same time budget as later runs.
    """
    paused_seconds, pause_start_time = _state
    current_time = time.monotonic() if pause_start_time is None else pause_start_time
    return current_time - paused_seconds


@contextmanager
def pause_clock() -> Iterator[None]:
    """Stop the clock until the block exits. Calls must not overlap."""
    global _state
    start_time = time.monotonic()
    _state = _ClockState(_state.paused_seconds, pause_start_time=start_time)
    try:
        yield
    finally:
        _state = _ClockState(_state.paused_seconds + time.monotonic() - start_time)
