"""A restricted automaton with the form of a discretised PDE: a linear 3×3 stencil plus a pointwise network.

It has only a few hundred weights, so Gauss-Newton fits it to a precision that gradient descent does not reach, and its
form generalises from one trajectory. `copy_to_automaton` then expresses it exactly as an `Automaton`.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, final

import torch
from torch import Tensor
from torch.nn import functional

from rulewright.neural._config import FILTER_COUNT
from rulewright.neural._model import Automaton

_DIFFERENCES = torch.tensor([[0.0, 1.0, 0.0], [-0.5, 0.0, 0.5], [1.0, -2.0, 1.0]])  # of order 0, 1 and 2
# The derivative orders along y and x of the filters. The nine span all 3×3 stencils.
_FILTER_ORDERS = ((0, 0), (0, 1), (1, 0), (0, 2), (2, 0), (1, 1), (1, 2), (2, 1), (2, 2))
_FILTERS = torch.stack([torch.outer(_DIFFERENCES[y], _DIFFERENCES[x]) for y, x in _FILTER_ORDERS])
# Higher derivatives get smaller steps, so the fit uses them only where the data require it.
_FILTER_SCALES = torch.tensor([1, 1, 1, 0.5, 0.5, 0.5, 0.1, 0.1, 0.05])
_LAPLACIAN_FILTERS = slice(3, 5)
_PREFERRED_MAX_CHANNELS = 16  # of an exported page


class _Weights(NamedTuple):
    stencil: Tensor  # (channels, channels, filters): the coefficient of each filtered input in each output
    hidden: Tensor  # (units, fields + 1), with the bias last
    output: Tensor  # (fields, units + 1), likewise


@final
@dataclass(frozen=True)
class StencilModel:
    """Functions of one flat vector of weights. States are (batch, channels, height, width).

    Args:
        field_count: The number of channels of a frame. The pointwise network reads and writes only these.
        has_latents: Whether each field has a latent channel, zero at the start of a frame. It widens the effective
            stencil, as a 3×3 derivative is only accurate to second order.
        unit_count: The number of hidden units of the pointwise network.
        steps: The number of steps per frame. Each step removes one cell from every edge.
    """

    field_count: int
    has_latents: bool
    unit_count: int
    steps: int

    @property
    def channel_count(self) -> int:
        return 2 * self.field_count if self.has_latents else self.field_count

    @property
    def copy_count(self) -> int:
        """The number of copies of the channels in the equivalent automaton. Two give derivatives up to the second."""
        return 3 if 3 * self.channel_count <= _PREFERRED_MAX_CHANNELS else 2

    @property
    def cost(self) -> int:
        """A number that is proportional to the time of `compute_jacobian`."""
        return self.channel_count**2 * sum(map(math.prod, self._shapes)) * self.steps

    @property
    def _filters(self) -> Tensor:
        return (_FILTERS * _FILTER_SCALES[:, None, None])[: FILTER_COUNT * self.copy_count]

    @property
    def _shapes(self) -> tuple[tuple[int, ...], ...]:
        """The shapes of `_Weights`."""
        return (
            (self.channel_count, self.channel_count, FILTER_COUNT * self.copy_count),
            (self.unit_count, self.field_count + 1),
            (self.field_count, self.unit_count + 1),
        )

    def sample_weights(self, frames: Tensor, generator: torch.Generator) -> Tensor:
        """Return weights that leave a frame unchanged. Each unit's threshold passes through a cell of `frames`."""
        flat_weights = torch.zeros(sum(map(math.prod, self._shapes)))
        weights = self._split_weights(flat_weights)
        cells = frames.movedim(1, -1).flatten(0, 2)
        points = cells[torch.randint(len(cells), (self.unit_count,), generator=generator)]
        directions = functional.normalize(torch.randn(points.shape, generator=generator))
        weights.hidden[:] = torch.cat([directions, -(directions * points).sum(1, keepdim=True)], 1)
        # Each step replaces a latent channel with the Laplacian of its field.
        for field, latent in enumerate(range(self.field_count, self.channel_count)):
            weights.stencil[latent, latent, 0] = -self.steps
            weights.stencil[latent, field, _LAPLACIAN_FILTERS] = self.steps
        return flat_weights

    def predict_frames(self, flat_weights: Tensor, frames: Tensor) -> Tensor:
        """Return the frames that follow `frames` (batch, fields, height, width)."""
        weights = self._split_weights(flat_weights)
        states = self._pad_channels(frames)
        for _ in range(self.steps):
            states, _ = self._run_step(weights, states)
        return states[:, : self.field_count]

    def compute_jacobian(self, flat_weights: Tensor, frame: Tensor) -> Tensor:
        """Differentiate `predict_frames` of one frame (fields, height, width) in forward mode.

        Returns:
            (fields, output height, output width, weights). `torch.func.jacfwd` gives the same, but evaluates the
            pointwise network once for every weight.
        """
        weights = self._split_weights(flat_weights)
        state = self._pad_channels(frame)
        tangents = state.new_zeros(*state.shape, len(flat_weights))
        for _ in range(self.steps):
            next_state, activations = self._run_step(weights, state[None])
            tangents = self._propagate_tangents(weights, tangents, activations[0])
            self._add_weight_derivatives(weights, tangents, state, activations[0])
            state = next_state[0]
        return tangents[: self.field_count]

    @torch.no_grad()
    def copy_to_automaton(self, flat_weights: Tensor, automaton: Automaton) -> None:
        """Make `automaton` compute this model, on states that start with one copy of the channels per three filters.

        Its remaining channels and hidden units are left for training, and their output weights must be zero.
        """
        weights = self._split_weights(flat_weights.to(automaton.filters.device))
        channel_count = self.channel_count
        field_count = self.field_count
        copy_count = self.copy_count
        copied_count = copy_count * channel_count
        used_count = self.unit_count + 2 * channel_count

        filters = _FILTERS[: len(self._filters)].unflatten(0, (copy_count, FILTER_COUNT)).transpose(0, 1)
        automaton.filters[:, :copied_count] = filters.repeat_interleave(channel_count, 1)

        # The stencil's output passes through two units per channel, as x = relu(x) - relu(-x).
        stencil = weights.stencil * _FILTER_SCALES[: len(self._filters)].to(weights.stencil)
        linear_rows = stencil.unflatten(2, (copy_count, FILTER_COUNT)).permute(0, 3, 2, 1).flatten(2)
        hidden_weight = automaton.hidden_layer.weight[:used_count].zero_().unflatten(1, (FILTER_COUNT, -1))
        hidden_weight[: self.unit_count, 0, :field_count] = weights.hidden[:, :-1]
        hidden_weight[self.unit_count :, :, :copied_count] = torch.cat([linear_rows, -linear_rows])
        automaton.hidden_layer.bias[:used_count] = functional.pad(weights.hidden[:, -1], (0, 2 * channel_count))

        identity = torch.eye(channel_count).to(stencil)
        output = functional.pad(weights.output, (0, 0, 0, channel_count - field_count))
        output_weight = torch.cat([output[:, :-1], identity, -identity], 1)
        automaton.output_layer.weight[:copied_count, :used_count] = output_weight.repeat(copy_count, 1) / self.steps
        automaton.output_layer.bias[:copied_count] = output[:, -1].repeat(copy_count) / self.steps

    def compute_kernels(self, flat_weights: Tensor) -> Tensor:
        """Map weights (..., count) to the linear part of a step, with the identity: (..., channels, channels, 3, 3)."""
        return self._combine_filters(self._split_weights(flat_weights).stencil)

    def _combine_filters(self, stencil: Tensor) -> Tensor:
        identity = torch.eye(self.channel_count)[..., None, None] * _FILTERS[0]
        kernels: Tensor = identity + torch.tensordot(stencil, self._filters, 1) / self.steps
        return kernels

    def _split_weights(self, flat_weights: Tensor) -> _Weights:
        """Return views of the last axis of `flat_weights`."""
        parts = flat_weights.split([math.prod(shape) for shape in self._shapes], -1)
        return _Weights(*(part.unflatten(-1, shape) for part, shape in zip(parts, self._shapes, strict=True)))

    def _pad_channels(self, fields: Tensor) -> Tensor:
        """Append zeros for the latent channels to (..., fields, height, width)."""
        return functional.pad(fields, (0, 0, 0, 0, 0, self.channel_count - self.field_count))

    def _run_step(self, weights: _Weights, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next states, and the hidden activations (batch, height - 2, width - 2, units)."""
        centres = states[:, : self.field_count, 1:-1, 1:-1].movedim(1, -1)
        activations = functional.linear(centres, weights.hidden[:, :-1], weights.hidden[:, -1]).relu_()
        rates = functional.linear(activations, weights.output[:, :-1], weights.output[:, -1]).movedim(-1, 1)
        next_states = functional.conv2d(states, self._combine_filters(weights.stencil))
        next_states[:, : self.field_count] += rates / self.steps
        return next_states, activations

    def _propagate_tangents(self, weights: _Weights, tangents: Tensor, activations: Tensor) -> Tensor:
        """Multiply tangents (channels, height, width, weights) by the derivative of a step by its state."""
        channel_count, height, width, weight_count = tangents.shape
        kernels = self._combine_filters(weights.stencil)
        unit_slopes = torch.einsum("ou,ui->oiu", weights.output[:, :-1], weights.hidden[:, :-1]) / self.steps
        slopes = torch.einsum("oiu,yxu->oiyx", unit_slopes, activations.sign())
        result = tangents.new_zeros(channel_count, height - 2, width - 2, weight_count)
        for source, tangent in enumerate(tangents):
            # A depthwise, channels-last convolution over the weights is several times as fast as a batched one.
            image = tangent[None].permute(0, 3, 1, 2)
            for target in range(channel_count):
                depthwise_kernel = kernels[target, source].expand(weight_count, 1, 3, 3)
                result[target] += functional.conv2d(image, depthwise_kernel, groups=weight_count)[0].permute(1, 2, 0)
                if max(source, target) < self.field_count:
                    result[target].addcmul_(tangent[1:-1, 1:-1], slopes[target, source, ..., None])
        return result

    def _add_weight_derivatives(self, weights: _Weights, tangents: Tensor, state: Tensor, activations: Tensor) -> None:
        """Add the derivative of one step by the weights to `tangents`, in place."""
        parts = self._split_weights(tangents)
        responses = functional.conv2d(state[:, None], self._filters[:, None]).permute(2, 3, 0, 1) / self.steps
        inputs = functional.pad(state[: self.field_count, 1:-1, 1:-1].movedim(0, -1), (0, 1), value=1) / self.steps
        gated_inputs = (activations.sign()[..., None] * inputs[..., None, :]).flatten(2)
        outputs = functional.pad(activations, (0, 1), value=1) / self.steps
        for channel in range(self.channel_count):
            parts.stencil[channel, :, :, channel] += responses
        for field in range(self.field_count):
            gains = weights.output[field, :-1].repeat_interleave(self.field_count + 1)
            parts.hidden[field].flatten(2).addcmul_(gated_inputs, gains)
            parts.output[field, :, :, field] += outputs
