"""The growing automaton, its stored schema and its loader."""

from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training
from rulewright.grow._preprocessing import DEFAULT_SIZE
from rulewright.grow._stored import (
    ALPHA_CHANNEL,
    DEFAULT_GROWTH_STEPS,
    GRID_MARGIN,
    MODEL_KIND,
    RGBA_CHANNEL_COUNT,
    convert_state_to_rgba,
    make_seed_state,
)
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.neural import Automaton, Design, derive_keys, deserialize_config, serialize_config

_DEFAULT_CONFIG = Design(fire_rate=0.5, alive_channel=ALPHA_CHANNEL, wrap=False, limit=4.0)


@final
class GrowingAutomaton(nn.Module):
    """A neural automaton together with the image that it grows.

    States are (batch, height, width, channels). Their first four channels are premultiplied RGBA.

    Args:
        image: Premultiplied RGBA in [0, 1], (rows, columns, 4), with at most 128 cells a side.
        config: The automaton's options. `alive_channel` must be 3.

    Attributes:
        image: The image, as a buffer. It determines the seed cell, the loss and the scores, but is never an input of
            the automaton.
    """

    image: Tensor
    seed_state: Tensor

    def __init__(self, image: NDArray[np.float32], config: Design = _DEFAULT_CONFIG) -> None:
        super().__init__()
        self.seed_state = nn.Buffer(torch.from_numpy(make_seed_state(image, config)), persistent=False)
        self.automaton = Automaton(config)
        self.image = nn.Buffer(torch.tensor(image, dtype=torch.float32))
        training.register_stored_names(self, image="picture")

    @property
    def target(self) -> Tensor:
        """The image, padded to the size of the grid: (height, width, 4)."""
        return functional.pad(self.image, (0, 0, GRID_MARGIN, GRID_MARGIN, GRID_MARGIN, GRID_MARGIN))

    @property
    def growth_steps(self) -> int:
        """The number of steps allowed for growth: 96, or proportionally more for an image of over 40 cells."""
        longer_side = max(self.image.shape[:2])
        return max(DEFAULT_GROWTH_STEPS, round(DEFAULT_GROWTH_STEPS * longer_side / DEFAULT_SIZE))

    def make_seed_states(self, batch_size: int) -> Tensor:
        """Return initial states (batch_size, height, width, channels) with a single alive cell."""
        return self.seed_state.repeat(batch_size, 1, 1, 1)

    def compute_mse(self, states: Tensor) -> Tensor:
        """Map states (..., height, width, channels) to their mean squared RGBA errors (...).

        Errors are summed over the grid but divided by the size of the image. So growth in the margin counts as error,
        and an empty margin does not lower the mean.
        """
        squared_errors = (states[..., :RGBA_CHANNEL_COUNT] - self.target).square()
        return squared_errors.sum((-3, -2, -1)) / self.image.numel()

    @torch.no_grad()
    def grow(self, steps: int = DEFAULT_GROWTH_STEPS, seed: int = 0) -> NDArray[np.uint8]:
        """Run the automaton from its seed cell.

        Args:
            steps: The number of automaton steps.
            seed: The seed of the random cell updates.

        Returns:
            The grid as uint8 RGBA with straight (not premultiplied) alpha, (height, width, 4).
        """
        state = self.automaton(self.make_seed_states(1), steps, torch.from_numpy(derive_keys(1, seed)))[0]
        return convert_state_to_rgba(state.cpu().numpy())

    def to_model_file(self) -> ModelFile:
        """Return the settings, weights and image, ready to be saved."""
        return ModelFile(MODEL_KIND, serialize_config(self.automaton.config), training.get_weights(self))


def load(model: PathLike, device: str = "cpu") -> GrowingAutomaton:
    """Load a trained growing automaton.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "grow-ladybird".
        device: A PyTorch device name, or "auto".

    Returns:
        The model, on `device`.
    """
    torch_device = training.choose_device(device)
    return load_model(model, "grow", {MODEL_KIND: restore_model}).to(torch_device)


def restore_model(model_file: ModelFile) -> GrowingAutomaton:
    """Build the model that `model_file` describes and load its weights."""
    return training.restore_module(
        model_file,
        lambda: GrowingAutomaton(model_file.weights["picture"], deserialize_config(model_file.settings, MODEL_KIND)),
    )
