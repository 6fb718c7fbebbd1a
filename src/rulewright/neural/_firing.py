"""Which cells fire: a hash of the sample's key, the step and the cell index, so that all engines agree.

`hash_cell` uses only integer operators and stays below 2^63, so the same source runs on PyTorch tensors, under Numba
and under Triton.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HASH_RANGE = 2**32


def compute_fire_threshold(fire_rate: float) -> int:
    """Return the value of `hash_cell` below which a cell fires, for a `fire_rate` in (0, 1]."""
    return round(fire_rate * HASH_RANGE)


def derive_keys(batch_size: int, seed: int = 0) -> NDArray[np.int64]:
    """Return the keys (batch_size,) that `sample_keys` draws from a new generator with `seed`, without PyTorch."""
    # Both libraries use MT19937. PyTorch draws two words for each key, and keeps the second.
    words = np.random.RandomState(int(seed) % HASH_RANGE).randint(HASH_RANGE, size=2 * batch_size, dtype=np.uint32)
    return words[1::2].astype(np.int64)


def hash_cell(key: "Any", cell_index: "Any") -> "Any":  # noqa: UP037 (quoted, since Triton would look the name up)
    """Return a pseudorandom integer below 2^32. `key` increases by one each step; `cell_index` is row-major.

    The multipliers of the mixing rounds are from Chris Wellons' hash prospector.
    """
    bits = (key & 0xFFFFFFFF) * 0x2C1B3C6D & 0xFFFFFFFF
    bits = (bits ^ bits >> 15) * 0x297A2D39 + cell_index & 0xFFFFFFFF
    bits = (bits ^ bits >> 16) * 0x21F0AAAD & 0xFFFFFFFF
    bits = (bits ^ bits >> 15) * 0x735A2D97 & 0xFFFFFFFF
    return bits ^ bits >> 15
