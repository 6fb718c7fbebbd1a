"""Handlers for `os.fork`, whose child inherits the parent's locks and thread pools, but only the calling thread."""

import os
import sys
from collections.abc import Callable


def register_fork_handlers(**handlers: Callable[[], object]) -> None:
    """Call `os.register_at_fork`, except on Windows, which cannot fork."""
    if sys.platform != "win32":
        os.register_at_fork(**handlers)
