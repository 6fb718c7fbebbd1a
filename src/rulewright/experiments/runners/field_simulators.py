"""Finite-difference simulators for scoring `signals fit`. They share no code with `rulewright.signals`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[np.float64]

BOUNDARIES = ("periodic", "insulated", "fixed", "window")

_WINDOW_MARGIN = 12
_FIVE_POINT_KERNEL = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], float)
_NINE_POINT_KERNEL = np.array([[1, 4, 1], [4, 0, 4], [1, 4, 1]]) / 6


@final
class Grid:
    """The history of a simulation. Before tick 0, every field equals its initial state.

    Args:
        initial_state: Shape (channel_count, height, width).
        mode: The mode of `scipy.ndimage.correlate`.
        outside_values: For the mode "constant", each channel's value beyond the edges.
    """

    def __init__(self, initial_state: Array, mode: str, outside_values: Array) -> None:
        self.frames = [initial_state]
        self._mode = mode
        self._outside_values = outside_values

    def get_field(self, channel: int = 0, lag: int = 0) -> Array:
        field: Array = self.frames[max(0, len(self.frames) - 1 - lag)][channel]
        return field

    def compute_exchange(self, kernel: Array, channel: int = 0, lag: int = 0) -> Array:
        """Return the sum, weighted by `kernel`, of the neighbours `lag` ticks ago minus the cell now."""
        past_field = self.get_field(channel, lag)
        neighbours: Array = ndimage.correlate(past_field, kernel, mode=self._mode, cval=self._outside_values[channel])
        return neighbours - kernel.sum() * self.get_field(channel)


class System(NamedTuple):
    """A rule, and the range of its initial values.

    Attributes:
        compute_changes: Maps the history to the change of each channel.
        delays: The delay of each channel.
        radius: The largest distance that the rule reads.
        value_ranges: For each channel, its initial values where the initial pattern is −1 and where it is 1.
    """

    compute_changes: Callable[[Grid], list[Array]]
    delays: list[int]
    radius: int = 1
    value_ranges: tuple[tuple[float, float], ...] = ((-1, 1),)


@final
@dataclass(frozen=True)
class Simulation:
    """The frames (time, height, width, channel_count) of a setting with and without noise, and their units."""

    description: dict[str, Any]
    frames: NDArray[Any]
    exact_frames: Array
    offset: float
    scale: float


def simulate_setting(
    rng: np.random.Generator,
    family: str,
    noise_fraction: float,
    *,
    boundary: str,
    delay: int,
    side: int,
    frame_count: int,
) -> Simulation:
    """Simulate a random member of `family`, and record it in random units.

    Args:
        rng: The source of the coefficients, the initial state, the units and the noise.
        family: A key of `FAMILIES`.
        noise_fraction: The standard deviation of the noise, as a fraction of half of each channel's range.
        boundary: One of `BOUNDARIES`.
        delay: The delay in ticks per cell. With several channels, each other channel has a random delay up to it.
        side: The height and width of the frames.
        frame_count: The number of frames.
    """
    system = FAMILIES[family](rng, delay)
    margin = _WINDOW_MARGIN * (boundary == "window")
    pattern_name = str(rng.choice(list(_PATTERNS)))
    patterns = [_PATTERNS[pattern_name](rng, side + 2 * margin) for _ in system.value_ranges]
    pairs = zip(patterns, system.value_ranges, strict=True)
    initial_state = np.array([np.interp(pattern, (-1, 1), value_range) for pattern, value_range in pairs])
    first_tick = int(rng.choice([0, rng.integers(1, 11)]))
    frames = _run_system(rng, system, initial_state, boundary, first_tick + frame_count)[first_tick:]
    frames = np.moveaxis(frames[..., margin : margin + side, margin : margin + side], 1, -1)

    half_ranges = np.ptp(frames, axis=(0, 1, 2)) / 2
    noisy_frames = frames + noise_fraction * half_ranges * rng.standard_normal(frames.shape)
    units = str(rng.choice(["natural", "natural", "kelvin", "counts"]))
    offset, scale = {"natural": (0, 1), "kelvin": (300, 20), "counts": (20_000, 4000)}[units]
    recorded_frames = offset + scale * noisy_frames
    description = {
        "family": family,
        "radius": system.radius,
        "delays": system.delays,
        "boundary": boundary,
        "start": pattern_name,
        "first_tick": first_tick,
        "units": units,
        "noise": noise_fraction,
    }
    stored_frames = (
        recorded_frames.round().astype(np.uint16) if units == "counts" else recorded_frames.astype(np.float32)
    )
    return Simulation(description, stored_frames, offset + scale * frames, offset, scale)


def _run_system(rng: np.random.Generator, system: System, state: Array, boundary: str, frame_count: int) -> Array:
    """Return frames (frame_count, channel_count, height, width). Each kind of wall has two usual implementations."""
    modes = {"insulated": ["nearest", "mirror"], "fixed": ["constant", "held"]}.get(boundary, ["wrap"])
    mode = str(rng.choice(modes))
    outside_values = np.array([np.interp(rng.uniform(-0.5, 0.5), (-1, 1), pair) for pair in system.value_ranges])
    grid = Grid(state, "nearest" if mode == "held" else mode, outside_values)
    for _ in range(frame_count - 1):
        changes = np.array(system.compute_changes(grid))
        if mode == "held":
            changes[:, [0, -1], :] = 0
            changes[:, :, [0, -1]] = 0
        grid.frames.append(grid.frames[-1] + changes)
    return np.array(grid.frames)


def _create_random_pattern(rng: np.random.Generator, side: int) -> Array:
    pattern: Array = ndimage.gaussian_filter(rng.standard_normal((side, side)), rng.uniform(0.7, 3), mode="wrap")
    return np.asarray(pattern / np.abs(pattern).max())


def _create_spot_pattern(rng: np.random.Generator, side: int, is_sharp: bool) -> Array:
    rows, columns = np.indices((side, side))
    pattern = np.zeros((side, side))
    for _ in range(side * side // 250):
        distances = np.hypot(rows - rng.uniform(0, side), columns - rng.uniform(0, side)) / rng.uniform(2, 6)
        profile = distances < 1 if is_sharp else np.exp(-(distances**2))
        pattern += rng.choice([-1, 1]) * rng.uniform(0.4, 1) * profile
    return pattern.clip(-1, 1)


def _create_linear_system(kernel: Array, delay: int) -> System:
    return System(lambda grid: [grid.compute_exchange(kernel, lag=delay)], [delay])


def _create_five_point(rng: np.random.Generator, delay: int) -> System:
    return _create_linear_system(rng.uniform(0.04, 0.22) * _FIVE_POINT_KERNEL, delay)


def _create_nine_point(rng: np.random.Generator, delay: int) -> System:
    return _create_linear_system(rng.uniform(0.04, 0.25) * _NINE_POINT_KERNEL, delay)


def _create_anisotropic(rng: np.random.Generator, delay: int) -> System:
    along_x, along_y = rng.permutation([rng.uniform(0.02, 0.08), rng.uniform(0.12, 0.3)])
    skew = rng.choice([0, rng.uniform(-0.4, 0.4)]) * np.sqrt(along_x * along_y)
    return _create_linear_system(
        np.array([[skew, along_y, -skew], [along_x, 0, along_x], [-skew, along_y, skew]]), delay
    )


def _create_advection(rng: np.random.Generator, delay: int) -> System:
    """Upwind advection, with or without diffusion."""
    kernel = rng.choice([0, rng.uniform(0.02, 0.1)]) * _FIVE_POINT_KERNEL
    kernel[1, rng.choice([0, 2])] += rng.uniform(0.1, 0.35)
    kernel[rng.choice([0, 2]), 1] += rng.uniform(0, 0.2)
    return _create_linear_system(kernel, delay)


def _create_wave(rng: np.random.Generator, delay: int) -> System:
    """A leapfrog wave equation. Delay makes it unstable unless it is slow and damped."""
    kernel = rng.uniform(0.05, 0.4) / (1 + 3 * delay) ** 2 * _FIVE_POINT_KERNEL
    inertia = 1 - rng.uniform(0.15, 0.3) if delay else 1 - rng.choice([0, rng.uniform(0, 0.05)])

    def compute_changes(grid: Grid) -> list[Array]:
        return [inertia * (grid.get_field() - grid.get_field(lag=1)) + grid.compute_exchange(kernel, lag=delay)]

    return System(compute_changes, [delay])


def _create_reaction_diffusion(rng: np.random.Generator, delay: int) -> System:
    """The Fisher or the Allen-Cahn equation."""
    kernel = rng.uniform(0.05, 0.2) * _FIVE_POINT_KERNEL
    rate = rng.uniform(0.02, 0.12)
    exponent = int(rng.choice([2, 3]))

    def compute_changes(grid: Grid) -> list[Array]:
        return [grid.compute_exchange(kernel, lag=delay) + rate * (grid.get_field() - grid.get_field() ** exponent)]

    return System(compute_changes, [delay], value_ranges=((0, 0.6) if exponent == 2 else (-1, 1),))


def _create_rings(rng: np.random.Generator, delay: int) -> System:
    """Square rings with equal or decaying weights, each delayed by its distance, and a cubic reaction."""
    radius = int(rng.integers(2, 8))
    distances = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1]).max(axis=0)
    weights = (distances > 0) * rng.choice([1, rng.uniform(0.5, 0.9)]) ** distances
    weights = weights * rng.uniform(0.1, 0.45) / weights.sum()
    rate = rng.uniform(0.03, 0.15)

    def compute_changes(grid: Grid) -> list[Array]:
        exchanges = [
            grid.compute_exchange(weights * (distances == distance), lag=distance * delay)
            for distance in range(1, radius + 1)
        ]
        return [np.sum(exchanges, axis=0) + rate * (grid.get_field() - grid.get_field() ** 3)]

    return System(compute_changes, [delay], radius)


def _create_coupled_system(
    rng: np.random.Generator,
    delay: int,
    compute_reactions: Callable[..., list[Array]],
    value_ranges: tuple[tuple[float, float], ...],
) -> System:
    delays = rng.permutation([delay, *rng.integers(delay + 1, size=len(value_ranges) - 1)]).tolist()
    kernels = [rng.uniform(0.05, 0.18) * _FIVE_POINT_KERNEL for _ in delays]

    def compute_changes(grid: Grid) -> list[Array]:
        return [
            reaction + grid.compute_exchange(kernels[channel], channel, delays[channel])
            for channel, reaction in enumerate(compute_reactions(*grid.frames[-1]))
        ]

    return System(compute_changes, delays, value_ranges=value_ranges)


def _create_two_channels(rng: np.random.Generator, delay: int) -> System:
    """The Gray-Scott or the FitzHugh-Nagumo equations."""
    feed, kill, rate, recovery = rng.uniform((0.02, 0.05, 0.05, 0.01), (0.06, 0.065, 0.15, 0.05))
    if rng.integers(2):
        return _create_coupled_system(
            rng, delay, lambda u, v: [feed * (1 - u) - u * v * v, u * v * v - (feed + kill) * v], ((1, 0.4), (0, 0.45))
        )
    return _create_coupled_system(
        rng, delay, lambda u, v: [rate * (u - u**3 - v), recovery * (u - 0.5 * v + 0.1)], ((-1, 1), (-0.5, 0.5))
    )


def _create_three_channels(rng: np.random.Generator, delay: int) -> System:
    """May-Leonard competition between three species."""
    rate, weak, strong = rng.uniform((0.05, 0.3, 1.3), (0.2, 0.8, 2))

    def compute_reactions(u: Array, v: Array, w: Array) -> list[Array]:
        return [rate * a * (1 - a - weak * b - strong * c) for a, b, c in ((u, v, w), (v, w, u), (w, u, v))]

    return _create_coupled_system(rng, delay, compute_reactions, ((0, 0.8),) * 3)


_PATTERNS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "random": _create_random_pattern,
    "disks": lambda rng, side: _create_spot_pattern(rng, side, is_sharp=True),
    "bumps": lambda rng, side: _create_spot_pattern(rng, side, is_sharp=False),
}

FAMILIES: dict[str, Callable[[np.random.Generator, int], System]] = {
    "five-point": _create_five_point,
    "nine-point": _create_nine_point,
    "anisotropic": _create_anisotropic,
    "advection": _create_advection,
    "wave": _create_wave,
    "reaction-diffusion": _create_reaction_diffusion,
    "rings": _create_rings,
    "two channels": _create_two_channels,
    "three channels": _create_three_channels,
}
