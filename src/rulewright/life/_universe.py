"""`Universe`: a pattern that advances in place, on the engine that suits it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, Self, final, get_args

from rulewright import native
from rulewright.errors import InputError, validate_integer
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._automatic_engine import AutomaticEngine
from rulewright.life._direct_engines import create_direct_engine
from rulewright.life._engine import MAX_DIRECT_GENERATIONS, Engine
from rulewright.life._pattern import Box, Pattern
from rulewright.life._rule import Rule
from rulewright.life.rules import LargerThanLife
from rulewright.progress import Progress
lazy from rulewright.life.hashlife import HashLifeEngine

Algorithm = Literal["auto", "hashlife", "tiles"]

MAX_GENERATIONS = 10**300
DEFAULT_MEMORY_MEGABYTES = 2048


@final
class Universe:
    """A pattern in an engine's own representation. It advances in place, so many short runs are cheap.

    Args:
        pattern: The initial pattern, which also gives the rule, grid and generation number.
        threads: The maximum number of threads; by default one for each core.
        algorithm: "hashlife" for patterns that repeat in space or time, "tiles" to compute every generation, or
            "auto" for whichever proves faster during the run.
        memory_megabytes: The memory limit of an engine.

    Attributes:
        rule: The rule, including the grid.
    """

    @convert_scalar_arguments
    def __init__(
        self,
        pattern: Pattern,
        threads: int | None = None,
        *,
        algorithm: Algorithm = "auto",
        memory_megabytes: int = DEFAULT_MEMORY_MEGABYTES,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads must be >= 1, got {threads}")
        validate_integer("memory_megabytes", memory_megabytes, 1)
        # The kernels have no bounds checks, so validate the states and coordinates against the rule.
        pattern = pattern.with_rule(pattern.rule)
        self.rule = pattern.rule
        universe_type: Callable[..., Self] = type(self)
        self._create_copy = partial(
            universe_type, threads=threads, algorithm=algorithm, memory_megabytes=memory_megabytes
        )
        cpu_count = native.get_cpu_count()
        create_engine = _select_engine(pattern.rule, algorithm)
        self._engine = create_engine(pattern, min(threads or cpu_count, cpu_count), memory_megabytes << 20)
        self._max_slice_generations = (
            MAX_DIRECT_GENERATIONS if create_engine is create_direct_engine else MAX_GENERATIONS
        )

    @convert_scalar_arguments
    def advance(self, generations: int) -> None:
        """Run the pattern in place. After either exception below, the universe holds the last whole generation.

        Args:
            generations: The number of generations to run, in [0, 10^300].

        Raises:
            MemoryLimitError: If the pattern outgrows the memory limit.
            KeyboardInterrupt: On Ctrl-C.
        """
        if not 0 <= generations <= MAX_GENERATIONS:
            raise InputError(f"generations must be in [0, 10^300], got {generations}")
        end_generation = self.generation + generations
        with Progress("running", generations, " generations") as progress:
            while remaining_generations := end_generation - self.generation:
                progress.update(generations - remaining_generations)
                with _defer_interrupt():
                    self._engine.run_slice(min(remaining_generations, self._max_slice_generations))

    @property
    def generation(self) -> int:
        """The current generation number."""
        return int(self._engine.generation)

    @property
    def population(self) -> int:
        """The number of cells whose state is not 0."""
        return self.compute_population_and_bounds()[0]

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box. This is faster than `to_pattern`, which may list every cell."""
        return self._engine.compute_population_and_bounds()

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation as a `Pattern`."""
        return self._engine.to_pattern()

    def __reduce__(self) -> tuple[Callable[[Pattern], Self], tuple[Pattern]]:
        """Pickle and copy the pattern, because the engine's state holds addresses that are valid in one object only."""
        return self._create_copy, (self.to_pattern(),)


def _select_engine(rule: Rule, algorithm: Algorithm) -> Callable[[Pattern, int, int], Engine]:
    if algorithm not in get_args(Algorithm):
        raise InputError(f"algorithm must be one of {', '.join(get_args(Algorithm))}, got {algorithm!r}")
    has_range_one = not isinstance(rule.definition, LargerThanLife)
    supports_hashlife = has_range_one and rule.has_stable_background and not rule.grid.is_bounded
    if algorithm == "hashlife":
        if not supports_hashlife:
            raise InputError(
                f"HashLife requires the 3×3 neighbourhood, a stable background and the unbounded plane, got {rule}; "
                "use the algorithm auto or tiles"
            )
        return lambda pattern, _thread_count, max_bytes: HashLifeEngine(pattern, max_bytes)
    return AutomaticEngine if algorithm == "auto" and supports_hashlife else create_direct_engine


@contextmanager
def _defer_interrupt() -> Iterator[None]:
    """Handle Ctrl-C only after the block, so that it can't leave an engine's arrays half updated."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    received_signals = []
    signal.signal(signal.SIGINT, lambda *arguments: received_signals.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if received_signals:
        handler(*received_signals[0])
