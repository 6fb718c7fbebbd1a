"""Progress bars on standard error, with the rate and the remaining time."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self, final

lazy from tqdm import tqdm

_START_DELAY_SECONDS = 1.0
_TERMINAL_REFRESH_SECONDS = 0.2
_LOG_FILE_REFRESH_SECONDS = 10.0

_bars_enabled = ContextVar("bars_enabled", default=False)
_update_callback = ContextVar[Callable[[], None] | None]("update_callback", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Enable progress bars inside a `with` block. Outside such a block the library prints nothing."""
    token = _bars_enabled.set(True)
    try:
        yield
    finally:
        _bars_enabled.reset(token)


@contextmanager
def register_update_callback(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever a job in the block reports progress. It can cancel the job by raising an exception."""
    token = _update_callback.set(callback)
    try:
        yield
    finally:
        _update_callback.reset(token)


@final
class Progress:
    """A context manager for a progress bar. The bar is created after one second, so short jobs never import tqdm.

    Args:
        label: The text before the bar.
        total: The number of work items.
        unit: The name of an item in the rate, with a leading space, such as " ticks".
    """

    def __init__(self, label: str, total: int, unit: str) -> None:
        self._label = label
        self._total = total
        self._unit = unit
        self._display_time = time.monotonic() + _START_DELAY_SECONDS
        self._is_enabled = False
        self._bar: Any = None

    def __enter__(self) -> Self:
        self._is_enabled = _bars_enabled.get()
        # Only the outermost job draws a bar, unless it has a single item and so shows no progress.
        _bars_enabled.set(self._is_enabled and self._total < 2)
        return self

    def __exit__(self, *_exception_info: object) -> None:
        _bars_enabled.set(self._is_enabled)
        if self._bar is not None:
            self._bar.close()

    def update(self, completed_count: int, postfix: str = "") -> None:
        """Set the number of completed items, and the text after the bar."""
        if (callback := _update_callback.get()) is not None:
            callback()
        if self._bar is not None:
            self._bar.set_postfix_str(postfix, refresh=False)
            self._bar.update(completed_count - self._bar.n)
        elif self._is_enabled and time.monotonic() > self._display_time:
            self._bar = self._create_bar(completed_count)

    def _create_bar(self, completed_count: int) -> Any:
        refresh_seconds = _TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else _LOG_FILE_REFRESH_SECONDS
        return tqdm(
            desc=self._label,
            total=self._total,
            initial=completed_count,
            unit=self._unit,
            leave=False,
            mininterval=refresh_seconds,
            delay=refresh_seconds,
        )


def track_progress[Item](items: Sequence[Item], label: str) -> Iterator[Item]:
    """Yield each of `items`, with a progress bar titled `label`."""
    with Progress(label, len(items), unit="") as progress:
        for index, item in enumerate(items):
            progress.update(index)
            yield item
