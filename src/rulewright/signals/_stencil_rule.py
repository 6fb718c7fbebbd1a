"""A fitted rule: an equation for each channel, with the channels' units and the boundary conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple, final

import numpy as np

from rulewright.errors import InputError
from rulewright.signals._edges import PERIODIC_EDGES, Edges, constrain_edges
from rulewright.signals._equations import Medium
from rulewright.signals._formula import CHANNEL_NAMES, define_operators, format_equations, format_published_form
from rulewright.signals._stencils import (
    FloatArray,
    Kernel,
    KernelReader,
    Variable,
    apply_kernel,
    evaluate_variable,
    list_components,
)
from rulewright.signals._terms import Equation, evaluate_equation

_PUBLISHED_RANGE = 1.1  # The published model's values are in [-1, 1], and noise may exceed that.


class Channel(NamedTuple):
    """The units of one channel. Equations use normalized values: (value − `offset`) / `scale`.

    Attributes:
        offset: The value that is normalized to 0.
        scale: The difference that is normalized to 1.
        minimum: The lowest recorded value.
        background: The median of the first frame.
        maximum: The highest recorded value.
        lower_limit: The normalized value below which the channel is clamped.
        upper_limit: The normalized value above which the channel is clamped.
    """

    offset: float = 0.0
    scale: float = 1.0
    minimum: float = -1.0
    background: float = 0.0
    maximum: float = 1.0
    lower_limit: float = -math.inf
    upper_limit: float = math.inf


@final
@dataclass(frozen=True, eq=False)
class StencilRule:
    """The change per tick of each channel, as a sum of terms. It prints as equations in the data's units.

    A rule that depends only on a cell's state s and its neighbour mean m can also be called as f(s, m).
    """

    equations: tuple[Equation, ...]
    channels: tuple[Channel, ...] = (Channel(),)
    edges: Edges = PERIODIC_EDGES

    @cached_property
    def variables(self) -> set[Variable]:
        """The variables that any term reads."""
        return {factor.variable for equation in self.equations for term in equation for factor in term}

    @cached_property
    def margin(self) -> int:
        """The number of cells that the rule needs beyond each side."""
        return max([1, *(variable.radius for variable in self.variables)])

    @cached_property
    def max_lag(self) -> int:
        """The age in ticks of the oldest frame that the rule reads."""
        return max([0, *(component.lag for variable in self.variables for component in list_components(variable))])

    @cached_property
    def has_published_form(self) -> bool:
        """Whether the rule is a function f(s, m) of one channel in [-1, 1], with no walls."""
        channel, *other_channels = self.channels
        means = {variable._replace(centre="none") for variable in self.variables - {Variable(0)}}
        has_delayed_centre = any(variable.centre == "delayed" for variable in self.variables)
        has_single_mean = len(means) <= 1 and all(mean.shape == "mean" for mean in means) and not has_delayed_centre
        is_in_range = not channel.offset and channel.scale <= _PUBLISHED_RANGE
        has_walls = any(edge.mode not in ("wrap", "open") for edge in self.edges)
        return has_single_mean and is_in_range and not other_channels and not has_walls

    def __call__(self, state: FloatArray, neighbour_mean: FloatArray) -> FloatArray:
        """Return the update f(s, m) for `state` and `neighbour_mean`, which have the same shape."""
        if not self.has_published_form:
            raise InputError(
                "the rule must be a function f(s, m) of one channel in [-1, 1] on a torus; this fitted rule has "
                "other terms, units or edges, so only `signals run` can use it"
            )
        scale = self.channels[0].scale

        def read_variable(variable: Variable) -> FloatArray:
            if variable.shape == "cell":
                return state / scale
            return np.asarray((neighbour_mean - state if variable.centre == "current" else neighbour_mean) / scale)

        return scale * evaluate_equation(self.equations[0], read_variable) + np.zeros_like(state)

    def __str__(self) -> str:
        """Format as the right side of f(s, m) if `has_published_form`, and otherwise as a line for each channel."""
        scales = [channel.scale for channel in self.channels]
        if self.has_published_form:
            return format_published_form(self.equations[0], scales[0])
        return format_equations(self.equations, scales)

    def format_lines(self) -> list[str]:
        """Return the equations, followed by the definitions of their symbols."""
        if self.has_published_form:
            return [f"f(s, m) = {self}"]
        offsets = [
            f"{name} is the recorded value minus {channel.offset:g}"
            for name, channel in zip(CHANNEL_NAMES, self.channels, strict=False)
            if channel.offset
        ]
        return [*str(self).splitlines(), *(f"  {line}" for line in offsets + define_operators(self.variables))]

    def compute_changes(self, read_kernel: KernelReader) -> list[FloatArray]:
        """Return the normalized change of each channel, before clamping."""
        read_variable = cache(partial(evaluate_variable, read_kernel=cache(read_kernel)))
        return [
            evaluate_equation(equation, read_variable) + np.zeros_like(read_variable(Variable(channel)))
            for channel, equation in enumerate(self.equations)
        ]

    def compute_residuals(self, frames: FloatArray) -> FloatArray:
        """Subtract the prediction from each update of `frames` after the first `max_lag`.

        Args:
            frames: Shape (frame_count, channel_count, ..., height, width), normalized.

        Returns:
            Shape (frame_count − max_lag − 1, channel_count, ..., height − 2 margin, width − 2 margin).
        """

        def read_kernel(channel: int, kernel: Kernel, lag: int) -> FloatArray:
            return apply_kernel(frames[self.max_lag - lag : -1 - lag, channel], kernel, self.margin)

        interior = frames[self.max_lag :, ..., self.margin : -self.margin, self.margin : -self.margin]
        return np.asarray(np.diff(interior, axis=0) - np.stack(self.compute_changes(read_kernel), axis=1))

    def compute_next_frame(self, history: Sequence[FloatArray]) -> FloatArray:
        """Return the normalized frame (channel_count, height, width) that follows `history`.

        Args:
            history: At least the last `max_lag + 1` frames, each padded by `margin` cells.
        """

        def read_kernel(channel: int, kernel: Kernel, lag: int) -> FloatArray:
            return apply_kernel(history[-1 - lag][channel], kernel, self.margin)

        frame = history[-1][:, self.margin : -self.margin, self.margin : -self.margin]
        next_frame = frame + np.stack(self.compute_changes(read_kernel))
        for values, channel in zip(next_frame, self.channels, strict=True):
            values.clip(channel.lower_limit, channel.upper_limit, out=values)
        constrain_edges(next_frame, frame, self.edges)
        return np.asarray(next_frame)

    def adapt_to_medium(self, medium: Medium) -> StencilRule:
        """Return the rule with the delay of `medium`. A delay other than the rule's own applies to all channels."""
        if medium.radius != self.margin:
            raise InputError(f"radius must be {self.margin}, that of the fitted stencil, got {medium.radius}")
        if medium.expanding and not self.has_published_form:
            raise InputError("schedule must be fixed for this fitted rule, got expanding")
        delay = medium.delay
        if delay == max([0, *(variable.delay for variable in self.variables)]):
            return self

        def replace_variable(variable: Variable) -> Variable:
            return variable._replace(delay=delay) if variable.radius or variable.delay else variable

        equations: list[Equation] = [{} for _ in self.equations]
        for equation, new_equation in zip(self.equations, equations, strict=True):
            for term, coefficient in equation.items():
                new_term = tuple(factor._replace(variable=replace_variable(factor.variable)) for factor in term)
                new_equation[new_term] = new_equation.get(new_term, 0) + coefficient
        return replace(self, equations=tuple(equations))


def normalize_frames(frames: FloatArray, channels: Sequence[Channel]) -> FloatArray:
    """Convert `frames` (..., channel_count, height, width) from the data's units."""
    offsets, scales = _get_units(channels)
    return np.asarray((frames - offsets) / scales)


def denormalize_frames(frames: FloatArray, channels: Sequence[Channel]) -> FloatArray:
    """Convert `frames` (..., channel_count, height, width) to the data's units."""
    offsets, scales = _get_units(channels)
    return np.asarray(frames * scales + offsets)


def _get_units(channels: Sequence[Channel]) -> FloatArray:
    """Return the offsets and the scales, stacked to (2, channel_count, 1, 1)."""
    return np.transpose([(channel.offset, channel.scale) for channel in channels])[..., None, None]
