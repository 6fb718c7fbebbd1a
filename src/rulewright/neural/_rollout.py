"""Presenting a fused engine's rollout to autograd."""

import math
from itertools import pairwise
from typing import Any, final

import torch
from torch import Tensor

from rulewright.errors import InputError
from rulewright.neural._config import MAX_SEGMENT_VALUES
from rulewright.neural._engine import Engine, PaddedWeights


def run_fused_rollout(
    engine: Engine, weights: PaddedWeights, state: Tensor, output_steps: list[int], keys: Tensor
) -> list[Tensor]:
    """Return the state after each number of steps in `output_steps`."""
    needs_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (state, *weights))
    step_count = output_steps[-1]
    first_taped_step = max(0, step_count - engine.get_max_tape_bytes() // state.nbytes) if needs_gradient else 0
    # Steps that don't fit on the tape are checkpointed about every sqrt(n) steps, which minimises memory.
    checkpoint_steps = range(0, first_taped_step, math.isqrt(first_taped_step) + 1)
    interruptible_steps = range(0, step_count, 1 + MAX_SEGMENT_VALUES // state.numel())
    boundaries = sorted({0, first_taped_step, *output_steps, *checkpoint_steps, *interruptible_steps})

    states = {0: state}
    for start, stop in pairwise(boundaries):
        record_tape = needs_gradient and start >= first_taped_step
        share_cells = not (needs_gradient and states[start].requires_grad)
        states[stop] = _RolloutSegment.apply(
            engine, keys + start, stop - start, record_tape, share_cells, states[start], *weights
        )
    return [states[step] for step in output_steps]


@final
class _RolloutSegment(torch.autograd.Function):
    """Consecutive steps as one autograd operation."""

    @staticmethod
    def forward(
        ctx: Any,
        engine: Engine,
        keys: Tensor,
        steps: int,
        record_tape: bool,
        share_cells: bool,
        initial_state: Tensor,
        *_weights: Tensor,
    ) -> Tensor:
        final_state, ctx.tape = engine.run_forward(initial_state.detach(), keys, steps, record_tape, share_cells)
        ctx.engine = engine
        ctx.steps = steps
        ctx.share_cells = share_cells
        ctx.save_for_backward(initial_state, keys)
        return final_state

    @staticmethod
    def backward(ctx: Any, grad_final_state: Tensor) -> tuple[Tensor | None, ...]:
        # `once_differentiable` would let a gradient penalty or a Hessian silently treat these gradients as constants.
        if torch.is_grad_enabled():
            raise InputError("create_graph=True needs engine='plain', as fused engines have no second derivative")
        tape = ctx.tape
        ctx.tape = None  # The graph may outlive this call by a whole training step.
        if tape is None:
            initial_state, keys = ctx.saved_tensors
            _, tape = ctx.engine.run_forward(initial_state.detach(), keys, ctx.steps, True, ctx.share_cells)
        grad_initial_state, grad_weights = ctx.engine.run_backward(tape, grad_final_state)
        return None, None, None, None, None, None if ctx.share_cells else grad_initial_state, *grad_weights
