"""Search results that later requests refer to by key."""

import secrets
import threading
from typing import final

from rulewright.errors import InputError


@final
class ResultCache[Result]:
    """Holds the `capacity` most recently used results.

    Repeating a search would be slow, and one that reaches its timeout could return another result than the page shows.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._results: dict[str, Result] = {}  # The least recently used is first.
        self._lock = threading.Lock()

    def add_result(self, result: Result) -> str:
        """Store `result` and return its key."""
        key = secrets.token_hex(16)
        with self._lock:
            self._results[key] = result
            if len(self._results) > self._capacity:
                del self._results[next(iter(self._results))]
        return key

    def get_result(self, key: str) -> Result:
        with self._lock:
            if key not in self._results:
                raise InputError("the server no longer has this result; run the search again")
            self._results[key] = self._results.pop(key)
            return self._results[key]
