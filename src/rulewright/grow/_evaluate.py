"""Measuring growth, long-term stability and regeneration."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from rulewright.grow._damage import make_half_plane_masks
from rulewright.grow._model import GrowingAutomaton
from rulewright.neural import sample_keys

REGENERATION_STEPS = 200

_STABILITY_STEPS = 5000
_TRIAL_COUNT = 8
_MIN_MSE = 1e-10  # caps the PSNR at 100 dB


class Score(NamedTuple):
    """Peak signal-to-noise ratios in dB. Each is the minimum over eight rollouts.

    Attributes:
        psnr: At the end of growth, which is step 96 for an image of up to 40 cells.
        psnr_lasting: At step 5,000.
        psnr_healed: 200 steps after a straight cut erased a quarter of the image, from a different side in each
            rollout.
    """

    psnr: float
    psnr_lasting: float
    psnr_healed: float


@torch.no_grad()
def score(organism: GrowingAutomaton, seed: int = 0, lasting: int = _STABILITY_STEPS) -> Score:
    """Measure how accurately a model grows, maintains and regenerates its image.

    Args:
        organism: A trained model.
        seed: The seed of the random cell updates.
        lasting: The step at which `psnr_lasting` is measured.

    Returns:
        The three PSNR values, in dB.
    """
    keys = sample_keys(_TRIAL_COUNT, torch.Generator().manual_seed(int(seed)))
    seed_states = organism.make_seed_states(_TRIAL_COUNT)
    grown_states, long_run_states = organism.automaton(seed_states, [organism.growth_steps, lasting], keys)

    angles = torch.arange(_TRIAL_COUNT) * 2 * math.pi / _TRIAL_COUNT
    damaged_states = grown_states * make_half_plane_masks(organism, angles)
    regenerated_states = organism.automaton(damaged_states, REGENERATION_STEPS, keys + lasting)
    return Score(
        psnr=compute_min_psnr(organism, grown_states),
        psnr_lasting=compute_min_psnr(organism, long_run_states),
        psnr_healed=compute_min_psnr(organism, regenerated_states),
    )


def compute_min_psnr(model: GrowingAutomaton, states: Tensor) -> float:
    """Return the lowest PSNR, in dB, among `states` (batch, height, width, channels)."""
    max_mse = model.compute_mse(states).max()
    return float(-10 * max_mse.clamp(min=_MIN_MSE).log10())
