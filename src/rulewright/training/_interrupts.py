"""Deferral of SIGINT and SIGTERM until the current training step has been checkpointed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_DEFAULT_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


@contextmanager
def defer_signals(enabled: bool) -> Iterator[list[int]]:
    """Defer the first SIGINT or SIGTERM until the block exits. A second signal takes effect immediately.

    Args:
        enabled: If False, no handlers are installed.

    Yields:
        A list to which the number of the deferred signal is appended when it arrives.
    """
    pending_signals: list[int] = []
    deferred_signals = _list_deferrable_signals() if enabled else []

    def restore_handlers() -> None:
        for signal_number in deferred_signals:
            signal.signal(signal_number, _DEFAULT_HANDLERS[signal_number])

    def handle_signal(signal_number: int, _frame: object) -> None:
        pending_signals.append(signal_number)
        restore_handlers()

    for signal_number in deferred_signals:
        signal.signal(signal_number, handle_signal)
    try:
        yield pending_signals
    finally:
        restore_handlers()
    if pending_signals:
        signal.raise_signal(pending_signals[0])


def _list_deferrable_signals() -> list[int]:
    """Only the main thread may install handlers, and a handler that the application installed is never replaced."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [number for number, handler in _DEFAULT_HANDLERS.items() if signal.getsignal(number) == handler]
