"""The automatic choice between HashLife and a direct engine, by measuring both during the run.

HashLife's time can't be predicted from the pattern: it is often the slower engine at first, and then faster by orders
of magnitude. Both engines therefore run the pattern, one slice at a time, and the first to finish gives the result. The
one with the lower estimate of its remaining time is *preferred*, and the other has a budget of time.
"""

import math
from typing import final

from rulewright.life._direct_engines import create_direct_engine
from rulewright.life._engine import MAX_DIRECT_GENERATIONS, MemoryLimitError
from rulewright.life._pattern import Box, Pattern
from rulewright.life._timed_engine import TimedEngine
from rulewright.life.quadtree import TreePattern, is_listable
lazy from rulewright.life.hashlife import HashLifeEngine

_HASHLIFE_BUDGET_FRACTION = 0.2  # of the direct engine's estimated total time
_MAX_TIME_RATIO = 16  # of HashLife to the direct engine, whose estimate falls if the pattern settles
_DECISIVE_SPEEDUP = 8  # at which the direct engine has no budget, and no engine takes over at the memory limit
_MIN_BUDGET_PER_START = 3  # in multiples of the time to start an engine
_MIN_SETTLING_SPEEDUP = 4  # of the direct engine, after which HashLife may restart from its pattern
_FIRST_DIRECT_SLICE_LOG2 = 6  # in generations

# Rough costs, for decisions that precede a measurement.
_START_SECONDS = 0.002
_TREE_BUILDING_SECONDS_PER_CELL = 1e-7
_TREE_LISTING_SECONDS_PER_CELL = 5e-7
_DIRECT_SECONDS_PER_CELL_UPDATE = 5e-11


@final
class AutomaticEngine:
    """An `Engine` for the rules and grids that HashLife supports."""

    def __init__(self, pattern: Pattern, thread_count: int, max_bytes: int) -> None:
        self._hashlife = TimedEngine(lambda start: HashLifeEngine(start, max_bytes))
        self._direct = TimedEngine(lambda start: create_direct_engine(start, thread_count, max_bytes))
        self._start_generation = pattern.generation
        self._direct_cost_at_hashlife_start = 0.0  # in seconds per generation
        first = self._direct
        if isinstance(pattern, TreePattern):
            first = self._hashlife
            self._hashlife.seconds_per_generation = 0.0
            self._direct.seconds_per_generation = _DIRECT_SECONDS_PER_CELL_UPDATE * min(pattern.population, 1 << 62)
        self._start_seconds = _estimate_start_seconds(pattern.population, pattern.box, first is self._hashlife)
        first.start_engine(lambda: pattern)
        assert first.engine is not None
        self._leading_engine = first.engine  # the one with the higher generation

    @property
    def generation(self) -> int:
        """The generation number of the leading engine."""
        return self._leading_engine.generation

    def run_slice(self, max_generations: int) -> None:
        """Run one slice on one of the engines."""
        candidate = self._select_candidate(max_generations)
        if self._needs_start(candidate):
            # The population may have changed since the last estimate.
            population, box = self.compute_population_and_bounds()
            self._start_seconds = _estimate_start_seconds(population, box, candidate is self._direct)
            candidate = self._select_candidate(max_generations)
        try:
            if self._needs_start(candidate):
                candidate.start_engine(self.to_pattern)
                if candidate is self._hashlife:
                    self._direct_cost_at_hashlife_start = self._direct.seconds_per_generation
            self._run_candidate(candidate, self.generation + max_generations)
        except MemoryLimitError:
            other = self._direct if candidate is self._hashlife else self._hashlife
            if other.is_disabled or self._is_far_slower(other, candidate, max_generations):
                raise
            candidate.is_disabled = True
            candidate.engine = None

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box."""
        return self._leading_engine.compute_population_and_bounds()

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation."""
        return self._leading_engine.to_pattern()

    def _run_candidate(self, candidate: TimedEngine, end_generation: int) -> None:
        engine = candidate.engine
        assert engine is not None
        remaining_generations = end_generation - engine.generation
        if candidate is self._direct:
            # The first slices are short, because they delay HashLife's start.
            slice_log2 = max(_FIRST_DIRECT_SLICE_LOG2, (engine.generation - self._start_generation).bit_length())
            remaining_generations = min(remaining_generations, 1 << slice_log2, MAX_DIRECT_GENERATIONS)
        try:
            candidate.run_slice(remaining_generations)
        finally:
            if engine.generation > self.generation:
                self._leading_engine = engine

    def _select_candidate(self, remaining_generations: int) -> TimedEngine:
        hashlife = self._hashlife
        direct = self._direct
        if hashlife.is_disabled or direct.is_disabled:
            return hashlife if direct.is_disabled else direct
        if math.isinf(direct.seconds_per_generation):
            return direct
        if self._is_far_slower(direct, hashlife, remaining_generations):
            return hashlife

        direct_seconds = self._estimate_remaining_seconds(direct, remaining_generations)
        if self._estimate_remaining_seconds(hashlife, remaining_generations) < direct_seconds:
            return direct if self._has_budget(direct, hashlife.total_seconds / _MAX_TIME_RATIO) else hashlife
        # While the pattern settles, the direct engine's estimate is far too high.
        time_ratio = _HASHLIFE_BUDGET_FRACTION if direct.is_accelerating else _MAX_TIME_RATIO
        budget_seconds = min(
            _HASHLIFE_BUDGET_FRACTION * (direct.total_seconds + direct_seconds),
            time_ratio * (direct.total_seconds or self._start_seconds),
        )
        if direct.engine is None:  # A tree is listed only after HashLife has had as much time as that takes.
            budget_seconds = max(budget_seconds, self._start_seconds)
        return hashlife if self._has_budget(hashlife, budget_seconds) else direct

    def _is_far_slower(self, candidate: TimedEngine, other: TimedEngine, remaining_generations: int) -> bool:
        seconds = self._estimate_remaining_seconds(candidate, remaining_generations)
        other_seconds = self._estimate_remaining_seconds(other, remaining_generations)
        return math.isinf(seconds) or seconds > _DECISIVE_SPEEDUP * other_seconds

    def _has_budget(self, candidate: TimedEngine, budget_seconds: float) -> bool:
        required_seconds = _MIN_BUDGET_PER_START * self._start_seconds if self._needs_start(candidate) else 0.0
        return candidate.total_seconds + required_seconds < budget_seconds

    def _estimate_remaining_seconds(self, candidate: TimedEngine, remaining_generations: int) -> float:
        delay_seconds = self._start_seconds if self._needs_start(candidate) else self._estimate_lag_seconds(candidate)
        seconds_per_generation = candidate.seconds_per_generation
        if candidate is self._hashlife and candidate.engine is not None:
            # If HashLife lags, it was measured on a pattern that may have grown since.
            seconds_per_generation *= self._direct.estimate_slowdown_since(candidate.engine.generation)
        return delay_seconds + seconds_per_generation * remaining_generations

    def _needs_start(self, candidate: TimedEngine) -> bool:
        """Return whether `candidate` must start from the leading engine's pattern rather than continue its own."""
        if candidate.engine is None:
            return True
        lag_seconds = self._estimate_lag_seconds(candidate)
        if candidate is self._direct:
            return lag_seconds > self._start_seconds
        # A restart discards HashLife's cache. That is worthwhile only if it skips a chaotic phase that has ended.
        has_settled = _MIN_SETTLING_SPEEDUP * self._direct.seconds_per_generation < self._direct_cost_at_hashlife_start
        return has_settled and lag_seconds > self._start_seconds + 2 * candidate.seconds_since_start

    def _estimate_lag_seconds(self, candidate: TimedEngine) -> float:
        lag = self.generation - candidate.engine.generation if candidate.engine else 0
        return lag * candidate.seconds_per_generation if lag and candidate.seconds_since_start else 0.0


def _estimate_start_seconds(population: int, box: Box, is_from_tree: bool) -> float:
    """Estimate the time to copy a pattern from one engine to the other."""
    seconds_per_cell = _TREE_LISTING_SECONDS_PER_CELL if is_from_tree else _TREE_BUILDING_SECONDS_PER_CELL
    return _START_SECONDS + seconds_per_cell * population if is_listable(population, box) else math.inf
