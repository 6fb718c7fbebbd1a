import numpy as np
import pytest

from rulewright import signals
from support.fields import add_noise, apply_stencil, simulate_diffusion, simulate_field


def simulate_held_edges():
    return simulate_field(lambda frames: np.pad(0.15 * apply_stencil(frames[-1])[1:-1, 1:-1], 1))


def simulate_copied_edges():
    return simulate_field(
        lambda frames: np.pad((frames[-1] + 0.15 * apply_stencil(frames[-1]))[1:-1, 1:-1], 1, "edge") - frames[-1]
    )


def simulate_cylinder():
    return simulate_field(lambda frames: 0.15 * apply_stencil(np.pad(frames[-1], ((1, 1), (0, 0)), "edge"))[1:-1])


@pytest.mark.parametrize(
    ("frames", "expected_boundary"),
    [
        (simulate_diffusion(mode="nearest"), "insulated"),
        (simulate_diffusion(mode="mirror"), "insulated"),
        (simulate_copied_edges(), "insulated"),
        (simulate_diffusion(mode="constant", outside_value=0.4), "fixed"),
        (simulate_held_edges(), "fixed"),
        (simulate_cylinder(), "mixed"),
    ],
    ids=["nearest", "mirror", "copied", "constant", "held", "cylinder"],
)
def test_walls_are_named_and_forecast_exactly(frames, expected_boundary):
    fit = signals.fit(frames)
    assert (fit.status, fit.boundary) == ("accepted", expected_boundary)
    assert fit.forecast_error < 1e-5


def test_noisy_window_is_named():
    fit = signals.fit(add_noise(simulate_diffusion(side=48)[:, 5:37, 9:45], sigma=0.003))
    assert (fit.status, fit.boundary) == ("accepted", "window")


def test_boundary_is_undetermined_if_nothing_reaches_it():
    fit = signals.fit(signals.roll_out(signals.pulse(32, 2), 9, signals.Medium(radius=1, delay=0)))
    assert (fit.status, fit.boundary) == ("accepted", "undetermined")
