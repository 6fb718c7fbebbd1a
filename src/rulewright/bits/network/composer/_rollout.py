"""Alternating the router and the instruction set: each round's results are operands of the later rounds."""

from dataclasses import dataclass
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright.bits.network._layers import normalize_tokens
from rulewright.bits.network.composer._instructions import (
    CONSTANT_COUNT,
    Words,
    execute_instructions,
    make_initial_registers,
)
from rulewright.bits.network.composer._router import Router, RouterState
from rulewright.bits.network.composer._statistics import (
    RESIDUAL_COUNT,
    compute_residuals,
    correlate_residuals,
    describe_outputs,
    describe_registers,
    prepare_inputs,
)

MAX_EXAMPLE_COUNT = 128


@final
@dataclass(frozen=True)
class Wiring:
    """The shape of a rollout.

    Attributes:
        round_count: The number of rounds, which bounds the depth of a composition.
        head_count: The number of instructions in a round.
        feedback: Whether the router sees the statistics of results, and not only those of a and b.
    """

    round_count: int = 8
    head_count: int = 8
    feedback: bool = True


@final
class Rollout:
    """The registers of a batch of rules, and the router's embeddings of them.

    Args:
        router: The learned weights.
        wiring: The number of instructions in a round, and what the router sees of their results.
        inputs: (2, examples) a and b, with an even number of examples.
        outputs: (rules, examples) each rule's outputs.
        width: The word width in bits.

    Attributes:
        registers: (rules, registers, examples).
    """

    def __init__(self, router: Router, wiring: Wiring, inputs: Words, outputs: Words, width: int) -> None:
        self._router = router
        self._wiring = wiring
        self._inputs = prepare_inputs(inputs, width)
        self._outputs = outputs
        self.registers = make_initial_registers(inputs, len(outputs), width)
        self._instructions = router.arities.new_zeros(len(outputs), 0, 4)
        self._rule_embeddings = router.output_embedding(self._to_tensor(describe_outputs(outputs, self._inputs)))

        words = np.ascontiguousarray(self.registers[:, CONSTANT_COUNT:])
        self._residuals = compute_residuals(words, outputs, width)
        self._correlations = correlate_residuals(self._residuals, words, width)
        statistics = describe_registers(words, self._residuals, outputs, self._inputs)
        self._embeddings = normalize_tokens(router.statistics_embedding(self._to_tensor(statistics)))

    def compute_state(self) -> RouterState:
        """Run the router on the present registers."""
        correlations = self._to_tensor(self._correlations)
        state: RouterState = self._router(
            self._embeddings, self._rule_embeddings, correlations, self._instructions, self._wiring.head_count
        )
        return state

    def run_round(self, state: RouterState) -> None:
        """Execute the instructions that `state` selects, and append their results to the registers."""
        width = self._inputs.width
        instructions = self._router.select_instructions(state, self._wiring.head_count)
        results = execute_instructions(self.registers, instructions.cpu().numpy(), width)
        self.registers = np.concatenate([self.registers, results], axis=1)
        self._instructions = torch.cat([self._instructions, instructions], dim=1)

        old_count = self._embeddings.shape[1]
        words = self.registers[:, CONSTANT_COUNT:]
        correlations = np.zeros((len(words), RESIDUAL_COUNT, words.shape[1], words.shape[1]), np.float32)
        correlations[:, :, :old_count, :old_count] = self._correlations
        residuals = compute_residuals(results, self._outputs, width)
        statistics = describe_registers(results, residuals, self._outputs, self._inputs)
        if self._wiring.feedback:
            correlations[:, :, :old_count, old_count:] = correlate_residuals(self._residuals, results, width)
            correlations[:, :, old_count:] = correlate_residuals(residuals, words, width)
        else:
            statistics[:] = 0
        self._correlations = correlations
        self._residuals = np.concatenate([self._residuals, residuals], axis=1)
        embeddings = self._router.embed_results(self._to_tensor(statistics), instructions, self._embeddings)
        self._embeddings = torch.cat([self._embeddings, embeddings], dim=1)

    def retain_rules(self, state: RouterState, rule_indices: list[int]) -> RouterState:
        """Discard all other rules of the batch, and return the rest of `state`."""
        indices = torch.tensor(rule_indices, device=self._embeddings.device)
        self.registers = self.registers[rule_indices]
        self._outputs = self._outputs[rule_indices]
        self._residuals = self._residuals[rule_indices]
        self._correlations = self._correlations[rule_indices]
        self._instructions = self._instructions[indices]
        self._embeddings = self._embeddings.index_select(0, indices)
        self._rule_embeddings = self._rule_embeddings.index_select(0, indices)
        return RouterState(*(tensor.detach()[indices] for tensor in state))

    def _to_tensor(self, values: NDArray[np.float32]) -> Tensor:
        return torch.as_tensor(values, device=self._router.arities.device)
