"""Simulated fields for the dynamics experiment. Each trajectory is (time, height, width, channels)."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float64]


def simulate_system(name: str, seed: int, frame_count: int, side: int) -> Field:
    """Return `frame_count` frames of `side` × `side` cells of the system `name`, from a random initial state."""
    return SYSTEMS[name](np.random.default_rng(seed), frame_count, side)


def _simulate_gray_scott(rng: np.random.Generator, frame_count: int, side: int, periodic: bool = True) -> Field:
    def compute_rates(state: Field) -> Field:
        u, v = state
        reaction = u * v * v
        u_rate = 0.16 * _compute_laplacian(u, periodic) - reaction + 0.035 * (1 - u)
        v_rate = 0.08 * _compute_laplacian(v, periodic) + reaction - 0.095 * v
        return np.stack([u_rate, v_rate])

    is_seeded = np.zeros((side, side))
    for top, left in rng.integers(side - 6, size=(6, 2)):
        is_seeded[top : top + 6, left : left + 6] = 1
    state = np.stack([1 - 0.5 * is_seeded, 0.25 * is_seeded]) + 0.02 * rng.random((2, side, side))
    return _integrate_frames(state, lambda state: state + compute_rates(state), frame_count, substep_count=10)


def _simulate_fitzhugh_nagumo(rng: np.random.Generator, frame_count: int, side: int) -> Field:
    def advance_state(state: Field) -> Field:
        u, v = state
        return np.asarray(
            state + 0.05 * np.stack([_compute_laplacian(u) + u - u**3 / 3 - v, 0.08 * (u + 0.3 - 0.8 * v)])
        )

    state = np.stack([_sample_smooth_field(rng, side), 0.4 * _sample_smooth_field(rng, side)])
    return _integrate_frames(state, advance_state, frame_count, substep_count=10)


def _simulate_wave(rng: np.random.Generator, frame_count: int, side: int, channel_count: int = 2) -> Field:
    """The channels are displacement and velocity. Waves travel one cell per frame, without damping."""

    def advance_state(state: Field) -> Field:
        velocity = state[1] + 0.25 * _compute_laplacian(state[0])
        return np.stack([state[0] + 0.25 * velocity, velocity])

    state = np.stack([_sample_smooth_field(rng, side), np.zeros((side, side))])
    return _integrate_frames(state, advance_state, frame_count, substep_count=4)[..., :channel_count]


def _simulate_advection(rng: np.random.Generator, frame_count: int, side: int) -> Field:
    """A temperature in kelvin drifts by (0.7, 1.3) cells per frame and diffuses slowly. The solution is spectral."""
    row_wavenumbers, column_wavenumbers = _compute_wavenumbers(side)
    exponent = -1j * (0.7 * row_wavenumbers + 1.3 * column_wavenumbers)
    exponent -= 0.02 * (row_wavenumbers**2 + column_wavenumbers**2)
    spectrum = np.fft.fft2(300 + 10 * _sample_smooth_field(rng, side))
    times = np.arange(frame_count)[:, None, None]
    return np.fft.ifft2(spectrum * np.exp(exponent * times)).real[..., None]


def _integrate_frames(
    state: Field, advance_state: Callable[[Field], Field], frame_count: int, substep_count: int
) -> Field:
    """Record `state` (channels, height, width) once every `substep_count` solver steps."""
    frames = []
    for _ in range(frame_count):
        frames.append(np.moveaxis(state, 0, -1))
        for _ in range(substep_count):
            state = advance_state(state)
    return np.stack(frames)


def _compute_laplacian(field: Field, periodic: bool = True) -> Field:
    padded = np.pad(field, 1, "wrap" if periodic else "edge")
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * field


def _compute_wavenumbers(side: int) -> tuple[Field, Field]:
    wavenumbers = np.asarray(2 * np.pi * np.fft.fftfreq(side), np.float64)
    return wavenumbers[:, None], wavenumbers[None]


def _sample_smooth_field(rng: np.random.Generator, side: int) -> Field:
    """Return periodic noise of unit variance, blurred by a Gaussian with a standard deviation of 2.5 cells."""
    row_wavenumbers, column_wavenumbers = _compute_wavenumbers(side)
    gains = np.exp(-(2.5**2) * (row_wavenumbers**2 + column_wavenumbers**2) / 2)
    field = np.fft.ifft2(np.fft.fft2(rng.standard_normal((side, side))) * gains).real
    return np.asarray(field / field.std())


SYSTEMS: dict[str, Callable[[np.random.Generator, int, int], Field]] = {
    "Gray-Scott": _simulate_gray_scott,
    "Gray-Scott with walls": partial(_simulate_gray_scott, periodic=False),
    "FitzHugh-Nagumo": _simulate_fitzhugh_nagumo,
    "wave": _simulate_wave,
    "wave, displacement only": partial(_simulate_wave, channel_count=1),
    "advection": _simulate_advection,
}
