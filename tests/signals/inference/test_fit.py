import numpy as np
import pytest

from rulewright import signals
from rulewright.experiments.runners.signals import _run_fit_trial
from rulewright.signals import Medium
from support.fields import (
    LAPLACIAN,
    add_noise,
    apply_stencil,
    create_smooth_field,
    get_past_frame,
    simulate_diffusion,
    simulate_field,
)


@pytest.mark.parametrize("expanding", [False, True])
def test_fit_recovers_rule_and_schedule_from_large_field(expanding):
    medium = Medium(radius=3, delay=1, expanding=expanding)
    frames = signals.roll_out(signals.islands(116), 15, medium)  # Large enough to be cropped.
    fit = signals.fit(frames, most_radius=4, most_delay=2)
    assert fit.medium == medium
    assert fit.rivals == []
    assert str(fit.rule) == "− 0.100 s + 0.220 m − 0.120 s^3"


def test_fit_lists_alternatives_for_uniform_field():
    frames = signals.roll_out(np.full((16, 16), 0.01), 40, Medium(radius=2, delay=0))
    assert signals.fit(frames, most_radius=3, most_delay=0).rivals


def test_fit_lists_media_with_too_long_a_lag_as_untested():
    frames = signals.roll_out(signals.islands(16), 8, Medium())
    assert Medium(radius=6, delay=4) in signals.fit(frames).untested


NEIGHBOURS = LAPLACIAN.clip(min=0)


@pytest.mark.parametrize(
    ("compute_change", "expected_delay", "expected_terms"),
    [
        (lambda frames: 0.15 * apply_stencil(frames[-1]), 0, "+ 0.150 ∇²(u)"),
        (
            lambda frames: apply_stencil(frames[-1], [[0.03, 0.12, 0.03], [0.12, -0.6, 0.12], [0.03, 0.12, 0.03]]),
            0,
            "+ 0.120 ∇²(u) + 0.030 diag(u)",
        ),
        (lambda frames: 0.3 * (np.roll(frames[-1], 1, axis=1) - frames[-1]), 0, "+ 0.150 ∂xx(u) − 0.300 ∂x(u)"),
        (
            lambda frames: frames[-1] - get_past_frame(frames, 1) + 0.25 * apply_stencil(frames[-1]),
            0,
            "+ 0.250 ∇²(u) − 1.000 (u(t−1) − u)",
        ),
        (
            lambda frames: 0.1 * (apply_stencil(get_past_frame(frames, 6), NEIGHBOURS) - 4 * frames[-1]),
            6,  # Beyond the initial limit.
            "+ 0.100 ∇²[delay 6](u)",
        ),
    ],
    ids=["five-point", "nine-point", "drift", "wave", "delayed"],
)
def test_fit_recovers_stencil(compute_change, expected_delay, expected_terms):
    fit = signals.fit(simulate_field(compute_change), most_radius=2)
    assert (fit.status, fit.medium, fit.boundary) == ("accepted", Medium(1, expected_delay), "periodic")
    assert sorted(str(fit.rule).split()) == sorted(f"u(t+1) = u {expected_terms}".split())


def test_fit_widens_radius_limit():
    frames = signals.roll_out(signals.islands(32), 15, Medium(radius=4, delay=0))
    assert signals.fit(frames, most_radius=2, most_delay=1).medium == Medium(radius=4, delay=0)


def test_fit_finds_delay_of_each_channel():
    frames = [np.stack([create_smooth_field(seed=seed) for seed in range(2)], axis=-1)]
    for _ in range(23):
        u, v = np.moveaxis(frames[-1], -1, 0)
        delayed_exchange = apply_stencil(get_past_frame(frames, 2)[..., 1], NEIGHBOURS) - 4 * v
        changes = [0.1 * apply_stencil(u) + 0.1 * (u - u**3 - v), 0.15 * delayed_exchange + 0.05 * u]
        frames.append(frames[-1] + np.stack(changes, axis=-1))
    fit = signals.fit(frames, most_radius=2, most_delay=3)
    assert (fit.status, fit.structures, fit.medium) == ("accepted", [(1, 0), (1, 2)], Medium(1, 2))


def test_fit_is_unbiased_on_noisy_camera_counts():
    exact_counts = 2000 + 1000 * simulate_diffusion(frame_count=36, side=40)
    fit = signals.fit(add_noise(exact_counts, sigma=10).round().astype(np.uint16))
    assert (fit.status, fit.medium) == ("accepted", Medium(1, 0))
    assert list(fit.rule.equations[0].values()) == pytest.approx([0.15], rel=0.02)
    assert fit.noise == pytest.approx(10, rel=0.1)
    forecast_errors = fit.forecast.predicted[:, 0] - exact_counts[-fit.forecast_frames :]
    assert forecast_errors.std() < 3


def test_fit_is_undetermined_if_field_is_one_fourier_mode():
    # Every radius and delay has a coefficient that gives the same exponential decay.
    frames = 0.95 ** np.arange(24)[:, None, None] * np.sin(np.arange(24) * np.pi / 6) * np.ones((24, 1))
    assert not signals.fit(frames, most_radius=2, most_delay=1).is_acceptable


def simulate_varying_diffusion():
    rates = np.linspace(0.02, 0.22, 24)
    return simulate_field(lambda frames: rates * apply_stencil(frames[-1]))


def simulate_change_in_held_out_frames():
    return simulate_field(lambda frames: (0.15 if len(frames) < 20 else -0.02) * apply_stencil(frames[-1]))


@pytest.mark.parametrize(
    ("simulate_frames", "expected_failure"),
    [
        (simulate_varying_diffusion, "times that expected from the noise"),
        (simulate_change_in_held_out_frames, "does not beat persistence"),
        (simulate_change_in_held_out_frames, "that were not fitted"),
    ],
)
def test_fit_rejects_field_outside_model(simulate_frames, expected_failure):
    fit = signals.fit(simulate_frames(), most_radius=1, most_delay=1, time_axis=0)
    assert (fit.status, fit.boundary) == ("rejected", "undetermined")
    assert any(expected_failure in failure for failure in fit.failures)


def test_fit_tries_last_axis_as_time():
    fit = signals.fit(np.moveaxis(simulate_diffusion(frame_count=12, side=14), 0, -1), most_radius=2, most_delay=1)
    assert (fit.status, fit.medium, fit.time_axis) == ("accepted", Medium(1, 0), 2)


def test_overdamped_equation_does_not_hide_a_delay():
    """The rule contains |s|. Without that term, inertia fits better than the true delay of 1."""
    row = _run_fit_trial(58, noise_sigma=0.01, seed=2027)
    assert (row["rule"], row["found"]) == ("logistic", [3, 1])


def test_noisy_overdamped_equation_is_not_accepted():
    """The true delay is 3, and inertia with a delay of 2 fits as well."""
    row = _run_fit_trial(58, noise_sigma=0.01, seed=2030)
    assert row["verdict"] == "named as a rival" and row["status"] == "undetermined"
