"""The automatic choice of engine: on simulated engines with a simulated clock, and on the real ones."""

import math
from dataclasses import dataclass, replace

import pytest

from rulewright import life, native
from rulewright.life import _automatic_engine
from support.life_patterns import GLIDER_RLE, GOSPER_GUN_RLE

SLICE_SECONDS = 0.005


@dataclass
class SimulatedClock:
    seconds: float = 0.0


class SimulatedEngine:
    """An engine that needs `get_seconds(n)` for its first n generations, and fails beyond `max_generation`."""

    step_size = 1

    def __init__(self, clock, get_seconds, max_generation, pattern):
        self.clock = clock
        self.get_seconds = get_seconds
        self.max_generation = max_generation
        self.start = pattern
        self.generation = pattern.generation
        self.seconds = 0.0

    def run_slice(self, max_generations):
        if self.generation >= self.max_generation:
            raise life.MemoryLimitError(1 << 20)
        elapsed = self.generation - self.start.generation
        count = 1
        while count < max_generations and self.get_seconds(elapsed + count) - self.get_seconds(elapsed) < SLICE_SECONDS:
            count = min(2 * count, max_generations)
        # A step that is longer than two slices is suspended.
        remaining_seconds = self.get_seconds(elapsed + count) - self.seconds
        seconds = min(remaining_seconds, 2 * SLICE_SECONDS)
        self.seconds += seconds
        self.clock.seconds += seconds
        if seconds == remaining_seconds:
            self.generation += count

    def compute_population_and_bounds(self):
        return self.start.population, self.start.box

    def to_pattern(self):
        return replace(self.start, generation=self.generation)


@pytest.fixture
def simulate_run(monkeypatch):
    def run_simulated_engines(generations, get_direct_seconds, get_hashlife_seconds, max_generations=(math.inf,) * 2):
        clock = SimulatedClock()
        monkeypatch.setattr(native, "read_compile_free_clock", lambda: clock.seconds)
        for name, get_seconds, max_generation in zip(
            ("create_direct_engine", "HashLifeEngine"),
            (get_direct_seconds, get_hashlife_seconds),
            max_generations,
            strict=True,
        ):
            settings = clock, get_seconds, max_generation
            monkeypatch.setattr(
                _automatic_engine, name, lambda pattern, *_, settings=settings: SimulatedEngine(*settings, pattern)
            )
        universe = life.Universe(life.parse(GLIDER_RLE))
        universe.advance(generations)
        assert universe.generation == generations
        return clock.seconds

    return run_simulated_engines


@pytest.mark.parametrize(
    ("get_direct_seconds", "get_hashlife_seconds"),
    [
        pytest.param(lambda n: 1e-5 * n, lambda n: 1e-3 * n, id="chaotic"),
        pytest.param(lambda n: 1e-15 * n**3, lambda n: 2e-15 * n**3, id="explosive"),
        pytest.param(lambda n: 1e-5 * n, lambda n: 1.2e-5 * n, id="nearly-equal"),
        pytest.param(lambda n: 1e-5 * n, lambda n: 0.5e-5 * n, id="hashlife-twice-as-fast"),
        pytest.param(lambda n: 1e-4 * n, lambda n: 1e-3 * min(n, 1000), id="periodic-after-slow-start"),
        pytest.param(lambda n: 1e-9 * n**2, lambda n: 0.05 * math.log1p(n), id="growing"),
        pytest.param(lambda n: 0.1 * math.log1p(n), lambda n: 10 * math.log1p(n), id="settling"),
    ],
)
@pytest.mark.parametrize("generations", [10**5, 2 * 10**5])
def test_time_is_near_that_of_better_engine(simulate_run, get_direct_seconds, get_hashlife_seconds, generations):
    best_seconds = min(get_direct_seconds(generations), get_hashlife_seconds(generations))
    assert simulate_run(generations, get_direct_seconds, get_hashlife_seconds) <= 1.5 * best_seconds


@pytest.mark.parametrize("max_generations", [(50_000, math.inf), (math.inf, 0)])
def test_run_continues_if_one_engine_reaches_memory_limit(simulate_run, max_generations):
    assert simulate_run(10**5, lambda n: 1e-5 * n, lambda n: 2e-5 * n, max_generations) < 2.5


def test_memory_limit_of_far_faster_engine_ends_run(simulate_run):
    with pytest.raises(life.MemoryLimitError):
        simulate_run(10**12, lambda n: 1e-5 * n, lambda n: 0.05 * math.log1p(n), (math.inf, 10**9))


def test_short_runs_continue_after_long_one():
    universe = life.Universe(life.parse(GOSPER_GUN_RLE))
    for period_count in (1, 10**9, 1, 1000):
        universe.advance(30 * period_count)
        assert universe.population == 36 + 5 * universe.generation // 30
