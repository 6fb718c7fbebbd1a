"""Small finite-difference simulations for the tests of `signals.fit`, independent of the library."""

import numpy as np
from scipy import ndimage

LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], float)


def create_smooth_field(side=24, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((side, side)), 1, mode="wrap")
    return field / np.abs(field).max()


def simulate_field(compute_change, frame_count=24, side=24):
    """Return frames (frame_count, side, side). `compute_change` takes the list of frames so far."""
    frames = [create_smooth_field(side)]
    for _ in range(frame_count - 1):
        frames.append(frames[-1] + compute_change(frames))
    return np.array(frames)


def simulate_diffusion(frame_count=24, side=24, rate=0.15, mode="wrap", outside_value=0.0):
    return simulate_field(
        lambda frames: rate * ndimage.correlate(frames[-1], LAPLACIAN, mode=mode, cval=outside_value), frame_count, side
    )


def apply_stencil(field, stencil=LAPLACIAN):
    return ndimage.correlate(field, np.array(stencil, float), mode="wrap")


def get_past_frame(frames, lag):
    return frames[max(0, len(frames) - 1 - lag)]


def add_noise(frames, sigma=0.01):
    return frames + np.random.default_rng(7).normal(0, sigma, frames.shape)
