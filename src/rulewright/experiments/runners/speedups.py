"""Statistics of speedups for result files."""

from collections.abc import Iterable
from statistics import median


def summarize_speedups(speedups: Iterable[float]) -> dict[str, float]:
    """Return the columns of a summary row, for the speedups over a baseline on each of some patterns."""
    ordered = sorted(speedups)
    return {
        "patterns": len(ordered),
        "minimum ×": ordered[0],
        "10th percentile ×": ordered[len(ordered) // 10],
        "median ×": median(ordered),
        "maximum ×": ordered[-1],
        "at least 2× on": sum(speedup >= 2 for speedup in ordered),
        "slower on": sum(speedup < 1 for speedup in ordered),
    }
