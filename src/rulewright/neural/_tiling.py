"""Running an automaton on a grid of any size in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.neural._stored import StoredAutomaton

_TILE_SIDE = 512


def run_in_tiles(
    automaton: StoredAutomaton,
    inputs: NDArray[Any],
    steps: int,
    make_state: Callable[[NDArray[Any]], NDArray[np.float32]],
    output_channels: slice,
) -> NDArray[np.float32]:
    """Compute the same as one rollout on the whole grid. Tiles overlap by the `steps` cells that a signal can travel.

    Args:
        automaton: An automaton without `wrap`, `alive_channel` or a fire rate below 1.
        inputs: (height, width, input channels).
        steps: The number of steps.
        make_state: Maps a tile of `inputs` to its initial state (rows, columns, channels).
        output_channels: The channels of the final state to return.

    Returns:
        (height, width, output channels).
    """
    height, width = inputs.shape[:2]
    output_count = len(range(automaton.config.channels)[output_channels])
    outputs = np.empty((height, width, output_count), np.float32)
    for row_slices, column_slices in product(_split_axis(height, steps), _split_axis(width, steps)):
        source, interior, target = zip(row_slices, column_slices, strict=True)
        final_state = automaton(make_state(inputs[source])[None], steps)[0]
        outputs[target] = final_state[*interior, output_channels]
    return outputs


def _split_axis(size: int, halo: int) -> Iterator[tuple[slice, slice, slice]]:
    """Yield each tile's range with its halo, the range of its interior within that, and its range without the halo."""
    for start in range(0, size, _TILE_SIDE):
        stop = min(size, start + _TILE_SIDE)
        halo_start = max(0, start - halo)
        yield slice(halo_start, stop + halo), slice(start - halo_start, stop - halo_start), slice(start, stop)
