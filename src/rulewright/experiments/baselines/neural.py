"""Rollouts of the 8,768-parameter automaton in the fused engine, in PyTorch and in CAX, behind one interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import jax
lazy import torch
lazy from cax.core import ComplexSystem
lazy from cax.core.perceive import ConvPerceive
lazy from cax.core.update import ResidualUpdate
lazy from flax import nnx

lazy from rulewright.neural import Automaton

Rollout = Callable[[int, bool], object]  # Takes the number of steps, and whether to run the backward pass too.

FUSED_FLOAT32 = "ours"
FUSED_LOW_PRECISION = "ours, low precision"
FUSED_CONTENDERS = (FUSED_FLOAT32, FUSED_LOW_PRECISION)

_CHANNEL_COUNT = 16
_IMAGE_SIDE = 28


def make_initial_state(start: str, batch_size: int, side: int) -> NDArray[np.float32]:
    """Return (batch_size, side, side, 16) of "noise", or of an "image" in channel 0 as the ring classifier starts."""
    state = np.random.default_rng(0).random((batch_size, side, side, _CHANNEL_COUNT), np.float32)
    if start == "image":
        margins = ((side - _IMAGE_SIDE) // 2,) * 2
        image_mask = np.ones((_IMAGE_SIDE, _IMAGE_SIDE, 1), np.float32)
        state *= np.pad(image_mask, [margins, margins, (0, _CHANNEL_COUNT - 1)])
    return state


def build_torch_rollout(contender: str, state_array: NDArray[np.float32], device: str) -> Rollout:
    """Build a rollout from the words in the name `contender`.

    "compiled" applies `torch.compile` to the step, and "autotuned" adds its slowest and most thorough search.
    "autocast" keeps the state in float32, as the fused engine does. "all bf16" is faster and less accurate.
    """
    dtype = torch.bfloat16 if "all bf16" in contender else torch.float32
    automaton = Automaton().to(device, dtype)
    torch.nn.init.normal_(automaton.output_layer.weight, std=0.002)
    initial_state = torch.tensor(state_array).to(device, dtype)
    run_step: Callable[[torch.Tensor], torch.Tensor] = automaton.step
    if "compiled" in contender:
        mode = "max-autotune-no-cudagraphs" if "autotuned" in contender else None
        run_step = torch.compile(run_step, mode=mode, dynamic=False)

    def run_rollout(steps: int, backpropagate: bool) -> None:
        automaton.zero_grad()
        with torch.set_grad_enabled(backpropagate), torch.autocast(device, torch.bfloat16, "autocast" in contender):
            state = initial_state
            if contender in FUSED_CONTENDERS:
                state = automaton(state, steps, low_precision=contender == FUSED_LOW_PRECISION)
            else:
                for _ in range(steps):
                    state = run_step(state)
        if backpropagate:
            state.square().mean().backward()

    return run_rollout


def build_cax_rollout(state_array: NDArray[np.float32]) -> Rollout:
    class CaxAutomaton(ComplexSystem):  # type: ignore[misc]
        def __init__(self) -> None:
            sizes = {"channel_size": _CHANNEL_COUNT, "perception_size": 3 * _CHANNEL_COUNT, "rngs": nnx.Rngs(0)}
            self.perceive = ConvPerceive(padding="CIRCULAR", feature_group_count=_CHANNEL_COUNT, **sizes)
            self.update = ResidualUpdate(num_spatial_dims=2, hidden_layer_sizes=(128,), zeros_init=True, **sizes)

        def _step(self, state: Any, _input: Any = None) -> Any:
            return self.update(state, self.perceive(state))

    def compute_loss(automaton: CaxAutomaton, state: Any, steps: int) -> Any:
        return (automaton(state, num_steps=steps) ** 2).mean()

    automaton = CaxAutomaton()
    initial_state = jax.numpy.asarray(state_array)
    compute_gradients = nnx.jit(nnx.grad(compute_loss), static_argnums=2)

    def run_rollout(steps: int, backpropagate: bool) -> object:
        if backpropagate:
            return jax.block_until_ready(compute_gradients(automaton, initial_state, steps))
        return jax.block_until_ready(automaton(initial_state, num_steps=steps))

    return run_rollout
