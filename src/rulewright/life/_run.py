"""Running a pattern, either to its final generation or frame by frame."""

from collections.abc import Iterator

from numpy.typing import ArrayLike

from rulewright.errors import InputError
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._pattern import Pattern
from rulewright.life._rule import LIFE, Rule
from rulewright.life._universe import DEFAULT_MEMORY_MEGABYTES, Algorithm, Universe
from rulewright.progress import Progress


def run(
    start: Pattern | ArrayLike,
    generations: int,
    rule: Rule | str | None = None,
    threads: int | None = None,
    *,
    algorithm: Algorithm = "auto",
    memory_megabytes: int = DEFAULT_MEMORY_MEGABYTES,
) -> Pattern:
    """Run a pattern with a compiled engine.

    Args:
        start: A pattern, or an array of states of shape (height, width).
        generations: The number of generations to run, in [0, 10^300].
        rule: Replaces the pattern's rule and grid. An array runs under B3/S23 by default.
        threads: The maximum number of threads; by default one for each core.
        algorithm: "hashlife", "tiles", or "auto" for whichever proves faster.
        memory_megabytes: The memory limit of an engine.

    Returns:
        The pattern `generations` generations after `start`.
    """
    if not isinstance(start, Pattern):
        pattern = Pattern.from_array(start, rule or LIFE)
    elif rule is not None:
        pattern = start.with_rule(rule)
    else:
        pattern = start
    universe = Universe(pattern, threads, algorithm=algorithm, memory_megabytes=memory_megabytes)
    universe.advance(generations)
    return universe.to_pattern()


@convert_scalar_arguments
def iterate_generations(
    start: Pattern, generations: int, every: int = 1, threads: int | None = None
) -> Iterator[Universe]:
    """Run a pattern, pausing at regular intervals.

    Args:
        start: The initial pattern.
        generations: The total number of generations to run.
        every: The number of generations between frames.
        threads: The maximum number of threads; by default one for each core.

    Yields:
        The same `Universe` each time: at the start, after each `every` generations, and at the end.
    """
    if every < 1:
        raise InputError(f"every must be >= 1, got {every}")
    yield from advance_by_frames(Universe(start, threads), generations, every)


def advance_by_frames(universe: Universe, generations: int, every: int) -> Iterator[Universe]:
    """Yield `universe` now, after each `every` generations, and after `generations` generations."""
    yield universe
    with Progress("recording", generations, " generations") as progress:
        for elapsed in range(0, generations, every):
            universe.advance(min(every, generations - elapsed))
            progress.update(elapsed)
            yield universe
