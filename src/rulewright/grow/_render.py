"""Rendering growth, damage and regeneration."""

import numpy as np
import torch
from torch import Tensor

from rulewright.grow._damage import make_half_plane_masks
from rulewright.grow._evaluate import REGENERATION_STEPS
from rulewright.grow._model import GrowingAutomaton
from rulewright.grow._stored import ALPHA_CHANNEL, quantise_to_uint8
from rulewright.io.files import PathLike
from rulewright.io.images import Frame, upscale_nearest, write_gif, write_png
from rulewright.neural import sample_keys

_MAX_FRAME_SIDE = 336  # pixels
_BACKGROUND_LEVEL = 0.94  # light grey, so that white cells are visible
_DAMAGE_ANGLE = -0.6  # radians; erases the upper right
_FRAME_MILLISECONDS = 40
_PAUSE_FRAME_COUNT = 8
_STEPS_PER_FRAME = 2
_FAST_FORWARD_STEPS_PER_FRAME = 8


def film(organism: GrowingAutomaton, path: PathLike, seed: int = 0) -> None:
    """Write a GIF in which the image grows, loses a quarter to a straight cut, and regenerates.

    Args:
        organism: A trained model.
        path: The output file.
        seed: The seed of the random cell updates.
    """
    growth, regeneration = _simulate_growth_and_regeneration(organism, seed)
    # Little changes once regeneration has run for as long as growth did.
    fast_forward_start = len(growth)
    states = list(growth[::_STEPS_PER_FRAME])
    states += [growth[-1]] * _PAUSE_FRAME_COUNT
    states += [regeneration[0]] * _PAUSE_FRAME_COUNT
    states.extend(regeneration[:fast_forward_start:_STEPS_PER_FRAME])
    states.extend(regeneration[fast_forward_start::_FAST_FORWARD_STEPS_PER_FRAME])
    write_gif(path, map(_render_state, states), milliseconds=_FRAME_MILLISECONDS)


def write_preview_image(model: GrowingAutomaton, path: PathLike) -> None:
    """Write a PNG with five panels: the target, and the partly grown, grown, damaged and regenerated state."""
    growth, regeneration = _simulate_growth_and_regeneration(model, seed=0)
    states = [model.target, growth[len(growth) // 4], growth[-1], regeneration[0], regeneration[-1]]
    write_png(path, np.concatenate([_render_state(state) for state in states], axis=1))


@torch.no_grad()
def _simulate_growth_and_regeneration(model: GrowingAutomaton, seed: int) -> tuple[Tensor, Tensor]:
    """Return every state of both phases, each as (steps + 1, height, width, channels)."""
    keys = sample_keys(1, torch.Generator().manual_seed(int(seed)))
    growth = model.automaton(model.make_seed_states(1), range(model.growth_steps + 1), keys)
    damaged_states = growth[-1] * make_half_plane_masks(model, torch.tensor([_DAMAGE_ANGLE]))
    regeneration = model.automaton(damaged_states, range(REGENERATION_STEPS + 1), keys + model.growth_steps)
    return growth[:, 0], regeneration[:, 0]


def _render_state(state: Tensor) -> Frame:
    """Composite a state (height, width, channels) over the background, and upscale it."""
    alpha = state[..., ALPHA_CHANNEL, None].clamp(0, 1)
    rgb = state[..., :ALPHA_CHANNEL] + _BACKGROUND_LEVEL * (1 - alpha)
    scale = max(1, _MAX_FRAME_SIDE // max(state.shape[:2]))
    return upscale_nearest(quantise_to_uint8(rgb.cpu().numpy()), scale)
