"""The neural automaton. `Automaton.step` is the reference implementation that every fused engine is tested against."""

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.errors import InputError
from rulewright.neural._config import ALIVE_THRESHOLD, FILTER_COUNT, Design
from rulewright.neural._engine import pad_weights
from rulewright.neural._firing import HASH_RANGE, compute_fire_threshold, hash_cell
from rulewright.neural._fusability import find_unmet_requirement
from rulewright.neural._rollout import run_fused_rollout
from rulewright.neural._selection import select_engine
from rulewright.training import register_stored_names

_INACTIVITY_MARGIN = 0.02  # how far below zero a hidden unit's input must be to count as inactive
_GRADIENT_FILTER_SCALE = 3


class Automaton(nn.Module):
    """A grid of cells that all run one small network. States are (batch, height, width, channels).

    The output layer starts at zero, so an untrained automaton leaves a state unchanged.

    To change the rule, override `step` or a method that it calls, replace a layer, or register hooks on one. Rollouts
    then call `step`, as they do under `torch.compile`, `torch.func` transforms and forward-mode differentiation.

    Args:
        config: The sizes and options; by default `Design()`.
    """

    def __init__(self, config: Design | None = None) -> None:
        super().__init__()
        self.config = config or Design()
        filters = _build_initial_filters(self.config.channels)
        self.filters: Tensor = nn.Parameter(filters) if self.config.learned_perception else nn.Buffer(filters)
        self.hidden_layer = nn.Linear(FILTER_COUNT * self.config.channels, self.config.hidden)
        self.output_layer = nn.Linear(self.config.hidden, self.config.channels)
        nn.init.zeros_(self.output_layer.weight)
        nn.init.zeros_(self.output_layer.bias)
        register_stored_names(self, hidden_layer="first", output_layer="second")

    def scale_gradient_filters(self) -> None:
        """Amplify the Sobel filters before training: spatial gradients are small, and tell a cell its position."""
        self.filters.data[1:] *= _GRADIENT_FILTER_SCALE

    def has_builtin_rule(self) -> bool:
        """Return whether the configuration and the weights alone define this automaton, with no user-defined code."""
        state = self.filters.detach().new_zeros(1, 1, 1, self.config.channels)
        return type(self) is Automaton and find_unmet_requirement(self, self.config, _RULE_METHODS, state) is None

    def perceive(self, state: Tensor) -> Tensor:
        """Apply each channel's three 3×3 filters to `state`, and return (batch, height, width, 3 × channels)."""
        padded_state = self._pad_border(state)
        # PyTorch runs three depthwise convolutions several times as fast as one with three outputs a channel.
        responses = [
            functional.conv2d(padded_state, filters[:, None], groups=self.config.channels) for filters in self.filters
        ]
        return torch.cat([response.permute(0, 2, 3, 1) for response in responses], -1)

    def step(self, state: Tensor, keys: Tensor | None = None) -> Tensor:
        """Advance one step.

        Args:
            state: (batch, height, width, channels).
            keys: (batch,) int64 seeds that decide which cells fire. They matter only at a fire rate below 1.

        Returns:
            The next state, of the same shape.
        """
        config = self.config
        hidden = self.hidden_layer(self.perceive(state)).relu()
        next_state: Tensor = state + self.output_layer(hidden)
        if config.limit is not None:
            next_state = functional.hardtanh(next_state, -config.limit, config.limit)
        if config.fire_rate < 1:
            next_state = next_state.where(self._compute_fire_mask(state, keys), state)
        if config.alive_channel is not None:
            was_alive = self.compute_alive_mask(state)
            next_state = next_state.where(was_alive, state)
            next_state = next_state.where(was_alive & self.compute_alive_mask(next_state), 0)
        if config.frozen:
            first_frozen = config.writable_channels
            next_state = torch.cat([next_state[..., :first_frozen], state[..., first_frozen:]], -1)
        return next_state

    def compute_activity_loss(self, state: Tensor) -> Tensor:
        """Return a scalar that is 0 only if no cell of `state` changes and no hidden unit is close to activating."""
        preactivations: Tensor = self.hidden_layer(self.perceive(state))
        return (preactivations + _INACTIVITY_MARGIN).relu().mean() + self.output_layer.bias.abs().mean()

    def compute_alive_mask(self, state: Tensor) -> Tensor:
        """Return (batch, height, width, 1): whether any cell of the 3×3 exceeds 0.1 in the alive channel."""
        above_threshold = (state[..., self.config.alive_channel, None] > ALIVE_THRESHOLD).to(state.dtype)
        return functional.max_pool2d(self._pad_border(above_threshold), 3, stride=1).permute(0, 2, 3, 1) > 0

    def forward(
        self,
        state: Tensor,
        steps: int | Sequence[int],
        keys: Tensor | None = None,
        *,
        low_precision: bool = False,
        engine: Literal["auto", "plain", "cpu", "triton"] = "auto",
    ) -> Tensor:
        """Run a rollout.

        Args:
            state: The initial state, (batch, height, width, channels).
            steps: The number of steps, or a non-decreasing sequence of step numbers.
            keys: (batch,) int64 seeds that decide which cells fire; by default from PyTorch's global generator. To
                continue a rollout with the same random sequence, add the number of steps taken to the keys.
            low_precision: Lets a fused engine round the inputs of both layers to bf16 where that is faster. States
                and sums stay float32.
            engine: "plain" repeats `step`; "auto" selects a fused engine if one computes the same result. Second
                derivatives by `create_graph=True` need "plain".

        Returns:
            The final state or, for a sequence, the states at those steps: (len(steps), batch, height, width, channels).

        Raises:
            InputError: If an argument is invalid, or `engine` names a fused engine that cannot run this rollout.
        """
        output_steps = list(map(operator.index, steps if isinstance(steps, Sequence) else [steps]))
        self.config.validate_state_shape(tuple(state.shape))
        if not output_steps or any(later < earlier for earlier, later in pairwise([0, *output_steps])):
            raise InputError(f"steps must be >= 0 and in non-decreasing order, got {steps}")
        keys = self._prepare_keys(state, keys)

        unmet_requirement = find_unmet_requirement(self, self.config, _RULE_METHODS, state)
        engine_class = select_engine(engine, self.config, state, unmet_requirement)
        if engine_class is None:
            states = self._run_reference_rollout(state, output_steps, keys)
        else:
            padded_sizes = engine_class.get_padded_sizes(self.config)
            weights = pad_weights(self.config, self.filters, self.hidden_layer, self.output_layer, padded_sizes)
            fused_engine = engine_class(self.config, weights, low_precision)
            states = run_fused_rollout(fused_engine, weights, state, output_steps, keys)
        return torch.stack(states) if isinstance(steps, Sequence) else states[0]

    def _run_reference_rollout(self, state: Tensor, output_steps: list[int], keys: Tensor) -> list[Tensor]:
        states = []
        for start, stop in pairwise([0, *output_steps]):
            for step in range(start, stop):
                state = self.step(state, keys + step)
            states.append(state)
        return states

    def _prepare_keys(self, state: Tensor, keys: Tensor | None) -> Tensor:
        """Return validated keys on the device of `state`."""
        batch_size = len(state)
        if keys is None and self.config.fire_rate == 1:
            return state.new_zeros(batch_size, dtype=torch.int64)
        if keys is None:
            keys = sample_keys(batch_size)
        if keys.shape != (batch_size,) or keys.dtype != torch.int64:
            raise InputError(f"keys must be int64 of shape ({batch_size},), got {keys.dtype} {tuple(keys.shape)}")
        return keys.to(state.device)

    def _pad_border(self, state: Tensor) -> Tensor:
        """Return (batch, channels, height + 2, width + 2), the axis order of PyTorch's layers."""
        if not self.config.wrap:
            return functional.pad(state, (0, 0, 1, 1, 1, 1)).permute(0, 3, 1, 2)
        # PyTorch's circular padding would not keep the channels-last memory layout.
        padded_rows = torch.cat([state[:, -1:], state, state[:, :1]], 1)
        return torch.cat([padded_rows[:, :, -1:], padded_rows, padded_rows[:, :, :1]], 2).permute(0, 3, 1, 2)

    def _compute_fire_mask(self, state: Tensor, keys: Tensor | None) -> Tensor:
        batch_size, height, width, _ = state.shape
        if keys is None:
            keys = sample_keys(batch_size).to(state.device)
        cell_indices = torch.arange(height * width, device=state.device).view(height, width, 1)
        random_values: Tensor = hash_cell(keys.view(-1, 1, 1, 1), cell_indices)
        return random_values < compute_fire_threshold(self.config.fire_rate)


# The methods that a fused engine replaces. They are read on import, so that a later patch of the class is detected.
_RULE_METHODS = (
    Automaton.step,
    Automaton.perceive,
    Automaton.compute_alive_mask,
    Automaton._pad_border,
    Automaton._compute_fire_mask,
    Automaton._run_reference_rollout,
)


def sample_keys(batch_size: int, generator: torch.Generator | None = None) -> Tensor:
    """Draw the seeds that decide which cells fire.

    Args:
        batch_size: The number of samples.
        generator: The source of randomness; by default PyTorch's global generator.

    Returns:
        (batch_size,) int64, on the CPU.
    """
    return torch.randint(HASH_RANGE, (batch_size,), generator=generator)


def _build_initial_filters(channel_count: int) -> Tensor:
    """Return identity, horizontal Sobel and vertical Sobel filters for each channel: (3, channel_count, 3, 3)."""
    sobel = torch.outer(torch.tensor([1.0, 2.0, 1.0]), torch.tensor([-1.0, 0.0, 1.0])) / 8
    identity = functional.pad(torch.ones(1, 1), (1, 1, 1, 1))
    return torch.stack([identity, sobel, sobel.T])[:, None].repeat(1, channel_count, 1, 1)
