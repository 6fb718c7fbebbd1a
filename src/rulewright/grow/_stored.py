"""The parts of a growing automaton that need no PyTorch: its grid, its seed cell, and growth from stored weights."""

from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.grow._preprocessing import MAX_SIZE
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model, translate_settings_errors
from rulewright.neural import Design, StoredAutomaton, derive_keys, deserialize_config

MODEL_KIND = "grow/organism"
ALPHA_CHANNEL = 3
RGBA_CHANNEL_COUNT = 4
DEFAULT_GROWTH_STEPS = 96
GRID_MARGIN = 8  # cells of padding around the image, so that the grid's edge does not affect growth


@final
class StoredGrowingAutomaton:
    """A growing automaton with fixed weights, on the CPU.

    Attributes:
        seed_state: The initial state, (height, width, channels).
    """

    def __init__(self, model_file: ModelFile) -> None:
        weights = dict(model_file.weights)
        with translate_settings_errors(MODEL_KIND):
            config = deserialize_config(model_file.settings, MODEL_KIND)
            self.seed_state = make_seed_state(weights.pop("picture"), config)
        self.automaton = StoredAutomaton(config, weights)

    def grow(self, steps: int = DEFAULT_GROWTH_STEPS, seed: int = 0) -> NDArray[np.uint8]:
        """Return the same RGBA image (height, width, 4) as `GrowingAutomaton.grow`."""
        return convert_state_to_rgba(self.automaton(self.seed_state[None], steps, derive_keys(1, seed))[0])


def load_stored(model: PathLike) -> StoredGrowingAutomaton:
    """Load a trained growing automaton to run on the CPU, without importing PyTorch.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "grow-ladybird".
    """
    return load_model(model, "grow", {MODEL_KIND: StoredGrowingAutomaton})


def make_seed_state(image: NDArray[np.float32], config: Design) -> NDArray[np.float32]:
    """Validate the arguments of `GrowingAutomaton`, and return a state (height, width, channels) with one alive cell.

    Of the cells with at least half of the image's peak alpha, the seed is the one nearest to the centre.
    """
    is_rgba = image.ndim == 3 and image.shape[2] == RGBA_CHANNEL_COUNT
    if not is_rgba or not all(1 <= side <= MAX_SIZE for side in image.shape[:2]):
        raise InputError(
            f"image must have shape (rows, columns, 4) with rows and columns in [1, {MAX_SIZE}], got {image.shape}"
        )
    if config.alive_channel != ALPHA_CHANNEL:
        raise InputError(f"alive_channel must be {ALPHA_CHANNEL} (alpha), got {config.alive_channel}")
    alpha = np.pad(image[..., ALPHA_CHANNEL], GRID_MARGIN)
    opaque_cells = np.argwhere(alpha >= alpha.max() / 2)
    # Doubling keeps the offsets integral when the centre lies between two cells.
    doubled_offsets = 2 * opaque_cells + 1 - alpha.shape
    row, column = opaque_cells[np.square(doubled_offsets).sum(1).argmin()]
    state = np.zeros((*alpha.shape, config.channels), np.float32)
    state[row, column, ALPHA_CHANNEL:] = 1
    return state


def convert_state_to_rgba(state: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Map a state (height, width, channels) to RGBA with straight (not premultiplied) alpha."""
    alpha = state[..., ALPHA_CHANNEL, None].clip(0, 1)
    rgb = state[..., :ALPHA_CHANNEL] / alpha.clip(min=1e-3)
    return quantise_to_uint8(np.concatenate([rgb, alpha], -1))


def quantise_to_uint8(colours: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Clamp `colours` to [0, 1] and scale them to [0, 255]."""
    return np.asarray((np.nan_to_num(colours).clip(0, 1) * 255).round(), np.uint8)
