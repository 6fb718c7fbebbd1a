import numpy as np
import pytest

from rulewright.experiments.runners.dynamics_systems import simulate_system
from rulewright.neural.dynamics._analysis import infer_boundaries, infer_history
from support.neural_models import simulate_diffusion


@pytest.mark.parametrize(
    ("mode", "expected"), [("wrap", "periodic"), ("edge", "insulated"), ("reflect", "mirrored"), ("constant", "zero")]
)
def test_boundary_of_diffusion(rng, mode, expected):
    frames = simulate_diffusion(rng, mode=mode)[..., None]
    assert infer_boundaries(frames, 1) == (expected, expected)


def test_window_has_open_boundaries_on_its_cropped_axis(rng):
    assert infer_boundaries(simulate_diffusion(rng, side=24)[:, 4:20, :, None], 1) == ("open", "periodic")


def test_constant_edges_are_fixed(rng):
    frames = np.pad(simulate_diffusion(rng, mode="constant"), ((0, 0), (1, 1), (1, 1))) + 5
    assert infer_boundaries(frames[..., None], 1) == ("fixed", "fixed")


@pytest.mark.parametrize(("system", "expected"), [("wave", 1), ("wave, displacement only", 2), ("advection", 1)])
def test_history(system, expected):
    assert infer_history(simulate_system(system, 0, 30, 24)) == expected
