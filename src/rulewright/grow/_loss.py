"""The training loss. Squared error alone trains far worse; each further term states the failure that it prevents."""

from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from rulewright.grow._model import GrowingAutomaton
from rulewright.grow._stored import ALPHA_CHANNEL, RGBA_CHANNEL_COUNT
from rulewright.neural import ALIVE_THRESHOLD

_GROWTH_SPEED = 0.6  # cells per step; at fire rate 0.5, position information still propagates this fast
_GROWTH_FRONT_WIDTH = 4  # cells over which the loss weight rises from 0 to 1

_BRIDGE_ALPHA = 0.5
_BRIDGE_WEIGHT = 20.0  # A few bridge cells must outweigh the hundreds of cells that cannot grow without them.
_MAX_MISSING_CELLS = 2  # With more opaque cells dead than this, the image counts as incomplete.

_BACKGROUND_WEIGHT = 0.5
_ENCODING_PERIODS = (6, 16)  # cells
_EPSILON = 1e-5  # keeps the gradient of the square root finite

_EIGHT_CONNECTIVITY = np.ones((3, 3))


@final
class GrowthLoss:
    """The loss for one target image.

    The term methods take states (..., height, width, channels) or their alpha channel, and return one value per cell,
    (..., height, width).
    """

    def __init__(self, model: GrowingAutomaton) -> None:
        self._target = model.target
        self._image_value_count = model.image.numel()

        alpha = self._target[..., ALPHA_CHANNEL].cpu().numpy()
        opaque_mask = alpha >= alpha.max() / 2
        bridge_mask = _connect_components(opaque_mask) & ~opaque_mask
        foreground_mask = bridge_mask | (alpha > ALIVE_THRESHOLD)
        background_mask = ~ndimage.binary_dilation(foreground_mask, _EIGHT_CONNECTIVITY)
        seed_alpha = model.make_seed_states(1)[0, ..., ALPHA_CHANNEL].cpu()
        positional_encoding = _make_positional_encoding(alpha.shape, image_side=max(model.image.shape[:2]))

        self._opaque_mask = torch.tensor(opaque_mask, device=self._target.device)
        self._bridge_mask = torch.tensor(bridge_mask).to(self._target)
        self._foreground_mask = torch.tensor(foreground_mask).to(self._target)
        self._background_mask = torch.tensor(background_mask).to(self._target)
        self._seed_distances = torch.tensor(ndimage.distance_transform_edt(seed_alpha == 0)).to(self._target)
        self._positional_encoding = torch.tensor(positional_encoding).to(self._target)

    def __call__(self, states: Tensor, ages: Tensor, position_weight: Tensor | None) -> Tensor:
        """Compute one loss per state.

        Args:
            states: (..., height, width, channels).
            ages: The number of steps since each state's seed, (...).
            position_weight: The scalar weight of the positional encoding term, or None to omit the term.

        Returns:
            The losses, (...).
        """
        alpha = states[..., ALPHA_CHANNEL]
        cell_losses = self._compute_colour_term(states) + self._compute_bridge_term(alpha)
        if position_weight is not None:
            cell_losses = cell_losses + self._compute_position_term(states, position_weight)
        cell_losses = cell_losses * self._compute_growth_front_weights(ages) + self._compute_background_term(alpha)
        # The square root prevents diverged states from dominating the gradient of nearly correct ones.
        return (cell_losses.sum((-2, -1)) / self._image_value_count + _EPSILON).sqrt()

    def _compute_colour_term(self, states: Tensor) -> Tensor:
        return (states[..., :RGBA_CHANNEL_COUNT] - self._target).square().sum(-1)

    def _compute_bridge_term(self, alpha: Tensor) -> Tensor:
        """Growth spreads only from alive cells, so gaps between components must be alive while any is missing."""
        missing_count = ((alpha < ALIVE_THRESHOLD) & self._opaque_mask).sum((-2, -1), keepdim=True)
        is_incomplete = missing_count > _MAX_MISSING_CELLS
        return _BRIDGE_WEIGHT * self._bridge_mask * is_incomplete * (_BRIDGE_ALPHA - alpha).relu().square()

    def _compute_position_term(self, states: Tensor, weight: Tensor) -> Tensor:
        """Regress the first hidden channels on a positional encoding.

        A cell in a uniform region has no other cue to its position, and without this term edges are off by one cell.
        """
        encoding_size = self._positional_encoding.shape[-1]
        hidden_channels = states[..., RGBA_CHANNEL_COUNT : RGBA_CHANNEL_COUNT + encoding_size]
        return weight * self._foreground_mask * (hidden_channels - self._positional_encoding).square().sum(-1)

    def _compute_growth_front_weights(self, ages: Tensor) -> Tensor:
        """Exclude the foreground cells beyond a front that expands from the seed at `_GROWTH_SPEED`.

        If the entire image counts from the first step, the automaton learns to grow too fast and cannot stop.
        """
        front_radii = _GROWTH_SPEED * ages[..., None, None]
        ramp = ((front_radii - self._seed_distances) / _GROWTH_FRONT_WIDTH).clamp(0, 1)
        return 1 - self._foreground_mask * (1 - ramp)

    def _compute_background_term(self, alpha: Tensor) -> Tensor:
        """An L1 penalty. Squared error barely penalises a small alpha, which is enough to keep the grid alive."""
        return _BACKGROUND_WEIGHT * self._background_mask * alpha.abs()


def _make_positional_encoding(grid_shape: tuple[int, ...], image_side: int) -> NDArray[np.float64]:
    """Return (height, width, 10): for both axes, a linear ramp and sinusoids that resolve single cells."""
    coordinates = np.indices(grid_shape).transpose(1, 2, 0)
    features = [(2 * coordinates - grid_shape) / image_side]
    for period in _ENCODING_PERIODS:
        phases = 2 * np.pi * coordinates / period
        features += [np.sin(phases) / 2, np.cos(phases) / 2]
    return np.concatenate(features, -1)


def _connect_components(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a copy of `mask` in which the shortest straight lines join all connected components."""
    connected = mask.copy()
    while True:
        component_ids, component_count = ndimage.label(connected, _EIGHT_CONNECTIVITY)
        if component_count <= 1:
            return connected
        # Join component 1 to the nearest cell of any other component.
        distances, nearest_cells = ndimage.distance_transform_edt(component_ids != 1, return_indices=True)
        candidate_distances = np.where(component_ids > 1, distances, np.inf)
        row, column = np.unravel_index(candidate_distances.argmin(), mask.shape)
        point_count = int(distances[row, column]) + 2
        line_points = np.linspace((row, column), nearest_cells[:, row, column], point_count)
        line_rows, line_columns = line_points.round().astype(int).T
        connected[line_rows, line_columns] = True
