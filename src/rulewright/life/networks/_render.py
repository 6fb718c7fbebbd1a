"""The preview image of a training run: 512 neighbourhoods, coloured by the network's prediction."""

import numpy as np

from rulewright.io.files import PathLike
from rulewright.io.images import upscale_nearest, write_png
from rulewright.life._enumeration import compute_next_states, enumerate_blocks
from rulewright.life._rule import Rule

_ROW_COUNT = 16
_COLUMN_COUNT = 32
_TILE_SIZE = 4  # three cells and a gap
_PIXELS_PER_CELL = 6

_BACKGROUND_COLOUR = (24, 27, 34)
# The colours of the first and the last state for each outcome.
_OUTCOME_COLOURS = np.array(
    [
        ((46, 51, 62), (140, 148, 163)),  # correctly predicted not alive: grey
        ((22, 84, 62), (94, 234, 170)),  # correctly predicted alive: green
        ((110, 28, 36), (255, 110, 110)),  # wrong: red
    ]
)
_WRONG_OUTCOME = 2


def draw_neighbourhood_chart(path: PathLike, target: Rule, wrong_indices: list[int]) -> None:
    """Write a PNG with a 3×3 tile for each neighbourhood, or if there are over 512, for wrong ones and a sample."""
    outcomes = (compute_next_states(target) == 1).astype(np.uint8)
    outcomes[wrong_indices] = _WRONG_OUTCOME
    shuffled_indices = np.random.default_rng(0).permutation(len(outcomes))
    order = np.argsort(outcomes[shuffled_indices] != _WRONG_OUTCOME, stable=True)
    indices = np.sort(shuffled_indices[order[: _ROW_COUNT * _COLUMN_COUNT]])
    palette_indices = 1 + target.states * outcomes[indices, None, None] + enumerate_blocks(target.states)[indices]
    state_colours = np.linspace(_OUTCOME_COLOURS[:, 0], _OUTCOME_COLOURS[:, 1], target.states, axis=1)
    palette = np.vstack([_BACKGROUND_COLOUR, state_colours.reshape(-1, 3)]).astype(np.uint8)

    tiles = np.pad(palette_indices, [(0, 0), (0, 1), (0, 1)])
    tiles = tiles.reshape(_ROW_COUNT, _COLUMN_COUNT, _TILE_SIZE, _TILE_SIZE)
    chart = tiles.swapaxes(1, 2).reshape(_ROW_COUNT * _TILE_SIZE, _COLUMN_COUNT * _TILE_SIZE)
    chart = np.pad(chart, (1, 0))
    write_png(path, upscale_nearest(chart, _PIXELS_PER_CELL), palette)
