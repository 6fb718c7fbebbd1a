"""The interface that `Universe` requires of an engine."""

from typing import Protocol, final

from rulewright.errors import InputError
from rulewright.life._pattern import Box, Pattern

MAX_DIRECT_GENERATIONS = 10**18  # in one slice of an engine other than HashLife


class Engine(Protocol):
    """A pattern in the representation of one algorithm. Between calls, it always holds a whole generation."""

    @property
    def generation(self) -> int:
        """The current generation number."""

    def run_slice(self, max_generations: int) -> None:
        """Work for some milliseconds, and advance `generation` by 0 to `max_generations`.

        Raises:
            MemoryLimitError: If the engine can't continue within its memory limit.
        """

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box."""

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation."""


@final
class MemoryLimitError(InputError):
    """A run needs more memory than its limit. The `Universe` still holds the last whole generation."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"the pattern needs more than the memory limit of {max_bytes >> 20:,} MB")
