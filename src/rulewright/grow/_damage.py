"""Damage masks. They have shape (count, height, width, 1), and multiplying a state by one erases its false cells."""

import math

import torch
from torch import Tensor

from rulewright.grow._model import GrowingAutomaton
from rulewright.grow._stored import ALPHA_CHANNEL
from rulewright.neural import ALIVE_THRESHOLD

# Cumulative probabilities of the shapes of random damage. The remainder are quadrants.
_HALF_PLANE_THRESHOLD = 0.45
_DISC_THRESHOLD = 0.8


def make_half_plane_masks(model: GrowingAutomaton, angles: Tensor, fractions: Tensor | float = 0.25) -> Tensor:
    """Make masks that erase everything on one side of a straight line.

    Args:
        model: The model whose target image is damaged.
        angles: The direction of each erased side, in radians clockwise from the right, (count,).
        fractions: The fraction of the image's total alpha to erase: a number, or one per mask (count,).

    Returns:
        Boolean masks (count, height, width, 1) on the model's device, false on the erased cells.
    """
    alpha = model.target[..., ALPHA_CHANNEL].cpu()
    rows, columns = _make_coordinate_grids(alpha)
    # Sort the cells by their projection on each direction, farthest first: (count, height × width).
    projections = (rows * angles.sin().view(-1, 1, 1) + columns * angles.cos().view(-1, 1, 1)).flatten(1)
    sorted_projections, cell_order = projections.sort(descending=True, stable=True)
    # The line passes through the cell at which the cumulative alpha reaches the requested fraction.
    cumulative_fractions = alpha.flatten()[cell_order].cumsum(1) / alpha.sum()
    boundary_indices = (cumulative_fractions < torch.as_tensor(fractions).view(-1, 1)).sum(1, keepdim=True)
    masks = projections < sorted_projections.gather(1, boundary_indices)
    return masks.view(-1, *alpha.shape, 1).to(model.image.device)


def sample_damage_masks(model: GrowingAutomaton, count: int, generator: torch.Generator) -> Tensor:
    """Return `count` masks, each of which erases a random half-plane, disc or quadrant."""
    shape_samples, angle_samples, size_samples = torch.rand(3, count, generator=generator)
    angles = 2 * math.pi * angle_samples
    discs = _sample_disc_masks(model, 0.2 + 0.55 * size_samples, generator)
    half_planes = make_half_plane_masks(model, angles, 0.1 + 0.4 * size_samples).cpu()
    quadrants = _make_quadrant_masks(model, angles).cpu()

    shape_samples = shape_samples.view(-1, 1, 1, 1)
    masks = torch.where(shape_samples < _DISC_THRESHOLD, discs, quadrants)
    masks = torch.where(shape_samples < _HALF_PLANE_THRESHOLD, half_planes, masks)
    return masks.to(model.image.device)


def _sample_disc_masks(model: GrowingAutomaton, relative_radii: Tensor, generator: torch.Generator) -> Tensor:
    """Erase discs around cells sampled by alpha. A relative radius of 1 gives the area of the image's foreground."""
    alpha = model.target[..., ALPHA_CHANNEL].cpu()
    rows, columns = _make_coordinate_grids(alpha)
    cell_weights = alpha.flatten().clamp(min=0)
    centre_indices = torch.multinomial(cell_weights, len(relative_radii), replacement=True, generator=generator)
    row_offsets = rows - rows.flatten()[centre_indices].view(-1, 1, 1)
    column_offsets = columns - columns.flatten()[centre_indices].view(-1, 1, 1)
    foreground_area = (alpha > ALIVE_THRESHOLD).sum()
    radii = relative_radii.view(-1, 1, 1) * math.sqrt(foreground_area / math.pi)
    return (row_offsets.square() + column_offsets.square() > radii.square())[..., None]


def _make_quadrant_masks(model: GrowingAutomaton, angles: Tensor) -> Tensor:
    """Erase the intersection of two perpendicular half-planes that each cover half of the image."""
    return make_half_plane_masks(model, angles, 0.5) | make_half_plane_masks(model, angles + math.pi / 2, 0.5)


def _make_coordinate_grids(grid: Tensor) -> tuple[Tensor, ...]:
    """Return the row and the column of each cell of `grid`, as two float tensors (height, width)."""
    height, width = grid.shape
    return torch.meshgrid(torch.arange(float(height)), torch.arange(float(width)), indexing="ij")
