"""The linear variables that a fitted rule reads: weighted sums of one channel over neighbours and past ticks.

A variable is a sum of components. Each component applies a kernel, whose cells all lie at one Chebyshev distance, to
the frame at one lag. The kernel at distance d has the lag d × delay, as in the published model.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[Any]  # float32 or float64


class Kernel(NamedTuple):
    """Weights on the cells at `distance`. An "orbit" is the symmetric copies of (`distance`, `minor_offset`)."""

    shape: str
    distance: int = 0
    minor_offset: int = 0


class Component(NamedTuple):
    """`weight` times `kernel`, applied to the frame `lag` ticks before the current one."""

    kernel: Kernel
    lag: int
    weight: float


class Variable(NamedTuple):
    """A linear function of one channel's frames.

    Attributes:
        channel: The index of the channel.
        shape: One of `VARIABLE_SHAPES`.
        radius: The largest distance that the variable reads.
        delay: The lag per cell of distance, or the lag of a "cell".
        centre: Whether to subtract the "current" or the "delayed" centre cell so that the weights sum to 0, or "none".
        minor_offset: The smaller coordinate of an "orbit".
    """

    channel: int
    shape: str = "cell"
    radius: int = 0
    delay: int = 0
    centre: str = "none"
    minor_offset: int = 0


KernelReader = Callable[[int, Kernel, int], FloatArray]  # (channel, kernel, lag) -> the kernel's sum at each cell

CELL_KERNEL = Kernel("cell")
CENTRES = ("none", "current", "delayed")

# The weight at the offset (y, x), for a kernel's minor offset. Every kernel is even or odd along each axis.
_KERNEL_WEIGHTS: dict[str, Callable[[int, int, int], float]] = {
    "cell": lambda y, x, minor: 1,
    "ring": lambda y, x, minor: 1,
    "orbit": lambda y, x, minor: min(abs(y), abs(x)) == minor,
    "xx": lambda y, x, minor: y == 0,
    "yy": lambda y, x, minor: x == 0,
    "x": lambda y, x, minor: np.sign(x) * (y == 0) / 2,
    "y": lambda y, x, minor: np.sign(y) * (x == 0) / 2,
    "xy": lambda y, x, minor: np.sign(x * y) * (abs(x) == abs(y)) / 4,
    "x-diagonal": lambda y, x, minor: np.sign(x) * (abs(x) == abs(y)) / 4,
    "y-diagonal": lambda y, x, minor: np.sign(y) * (abs(x) == abs(y)) / 4,
}
# Weighted means of all rings up to the radius. A cell at distance d has the weight d ** exponent.
_RING_MEAN_EXPONENTS = {"mean": 0, "inverse-mean": -1, "inverse-square-mean": -2}
# Means of the cells whose norm of this order is at most the radius.
_NORM_MEAN_ORDERS = {"diamond-mean": 1, "disk-mean": 2}

VARIABLE_SHAPES = (*_KERNEL_WEIGHTS, "previous", *_RING_MEAN_EXPONENTS, *_NORM_MEAN_ORDERS)


@cache
def list_taps(kernel: Kernel) -> tuple[tuple[int, int, float], ...]:
    """Return the (row offset, column offset, weight) of each cell that `kernel` reads."""
    compute_weight = _KERNEL_WEIGHTS[kernel.shape]
    offsets = product(range(-kernel.distance, kernel.distance + 1), repeat=2)
    ring = [(y, x) for y, x in offsets if max(abs(y), abs(x)) == kernel.distance]
    return tuple((y, x, float(weight)) for y, x in ring if (weight := compute_weight(y, x, kernel.minor_offset)))


@cache
def list_components(variable: Variable) -> tuple[Component, ...]:
    """Return the components whose sum is `variable`."""
    components = _list_neighbour_components(variable)
    total_weight = sum(map(sum_weights, components))
    if variable.centre != "none" and total_weight:
        centre_lag = variable.delay if variable.centre == "delayed" else 0
        components.append(Component(CELL_KERNEL, centre_lag, -total_weight))
    return tuple(components)


@cache
def sum_weights(component: Component) -> float:
    """Return the value of `component` on a field of ones."""
    return component.weight * sum(weight for _, _, weight in list_taps(component.kernel))


def apply_kernel(frames: FloatArray, kernel: Kernel, margin: int) -> FloatArray:
    """Return the sums of `kernel` on `frames` (..., height, width), without the outer `margin` cells of each side."""
    height, width = frames.shape[-2:]

    def shift_frames(y: int, x: int) -> FloatArray:
        return frames[..., margin + y : height - margin + y, margin + x : width - margin + x]

    taps = list_taps(kernel)
    total = np.zeros(shift_frames(0, 0).shape, frames.dtype)
    for y, x, weight in taps:
        (np.add if weight > 0 else np.subtract)(total, shift_frames(y, x), out=total)
    total *= abs(taps[0][2])  # All taps of a kernel have the same magnitude.
    return total


def evaluate_variable(variable: Variable, read_kernel: KernelReader) -> FloatArray:
    """Return the values of `variable`, in the shape that `read_kernel` returns."""
    first, *others = list_components(variable)
    total = first.weight * read_kernel(variable.channel, first.kernel, first.lag)
    for kernel, lag, weight in others:
        total += weight * read_kernel(variable.channel, kernel, lag)
    return total


def _list_neighbour_components(variable: Variable) -> list[Component]:
    shape = variable.shape
    distances = range(1, variable.radius + 1)
    if shape in ("cell", "previous"):
        return [Component(CELL_KERNEL, variable.delay if shape == "cell" else 1, 1.0)]
    if shape in _KERNEL_WEIGHTS:
        return [Component(Kernel(shape, variable.radius, variable.minor_offset), variable.radius * variable.delay, 1.0)]
    if shape in _RING_MEAN_EXPONENTS:
        weights = {Kernel("ring", distance): distance ** _RING_MEAN_EXPONENTS[shape] for distance in distances}
    else:
        order = _NORM_MEAN_ORDERS[shape]
        orbits = [Kernel("orbit", distance, index) for distance in distances for index in range(distance + 1)]
        weights = {
            orbit: 1 for orbit in orbits if orbit.distance**order + orbit.minor_offset**order <= variable.radius**order
        }
    components = [Component(kernel, kernel.distance * variable.delay, weight) for kernel, weight in weights.items()]
    total_weight = sum(map(sum_weights, components))
    return [component._replace(weight=component.weight / total_weight) for component in components]
