"""An engine with measurements of its speed, on which the automatic choice is based."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import final

from rulewright import native
from rulewright.life._engine import Engine
from rulewright.life._pattern import Pattern

_MAX_ACCELERATING_RATIO = 0.8


@final
@dataclass
class TimedEngine:
    """An engine with its measurements. `engine` is None until it starts, and after it has run out of memory."""

    create_engine: Callable[[Pattern], Engine]
    seconds_per_generation: float = math.inf
    engine: Engine | None = None
    total_seconds: float = 0.0
    seconds_since_start: float = 0.0
    seconds_since_progress: float = 0.0
    is_disabled: bool = False
    is_accelerating: bool = False  # whether a generation took clearly less time after the run's length last doubled
    # The seconds per generation at each doubling of the run's length, by generation number.
    _checkpoints: dict[int, float] = field(default_factory=lambda: {-1: math.inf})
    _checkpoint_generation_count: int = 0
    _generation_count: int = 0

    def start_engine(self, get_pattern: Callable[[], Pattern]) -> None:
        start_time = native.read_compile_free_clock()
        self.engine = None  # frees its memory
        self.engine = self.create_engine(get_pattern())
        self.total_seconds += native.read_compile_free_clock() - start_time
        self.seconds_since_start = 0.0
        self.seconds_since_progress = 0.0

    def run_slice(self, max_generations: int) -> None:
        assert self.engine is not None
        start_generation = self.engine.generation
        start_time = native.read_compile_free_clock()
        self.engine.run_slice(max_generations)
        seconds = native.read_compile_free_clock() - start_time
        self.total_seconds += seconds
        self.seconds_since_start += seconds
        self.seconds_since_progress += seconds
        if generation_count := self.engine.generation - start_generation:
            self.seconds_per_generation = self.seconds_since_progress / generation_count
            self.seconds_since_progress = 0.0
            self._update_trend(generation_count, self.engine.generation)
        else:
            # An unfinished step gives a lower bound. Only HashLife has steps.
            lower_bound = self.seconds_since_progress / getattr(self.engine, "step_size", max_generations)
            self.seconds_per_generation = max(self.seconds_per_generation, lower_bound)

    def estimate_slowdown_since(self, generation: int) -> float:
        """Return the factor, at least 1, by which the time of a generation has grown since `generation`."""
        earlier_seconds = next((seconds for end, seconds in self._checkpoints.items() if end >= generation), math.inf)
        return max(self.seconds_per_generation / earlier_seconds, 1.0) if 0 < earlier_seconds < math.inf else 1.0

    def _update_trend(self, generation_count: int, generation: int) -> None:
        self._generation_count += generation_count
        if self._generation_count >= 2 * self._checkpoint_generation_count:
            previous_seconds = next(reversed(self._checkpoints.values()))
            self.is_accelerating = self.seconds_per_generation < _MAX_ACCELERATING_RATIO * previous_seconds
            self._checkpoints[generation] = self.seconds_per_generation
            self._checkpoint_generation_count = self._generation_count
