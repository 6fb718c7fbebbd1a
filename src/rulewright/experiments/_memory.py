"""Measuring peak memory."""

import resource
import sys

_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024  # of `ru_maxrss`


def read_peak_megabytes(who: int = resource.RUSAGE_SELF) -> float:
    """Return the peak resident size of this process, or with `resource.RUSAGE_CHILDREN` of its largest child."""
    return convert_peak_to_megabytes(resource.getrusage(who).ru_maxrss)


def convert_peak_to_megabytes(peak: int) -> float:
    """Convert a value of `ru_maxrss`, whose unit depends on the platform."""
    return peak * _BYTES_PER_UNIT / 2**20
