"""The CPU engine's interface to PyTorch."""

from typing import final

import torch
from torch import Tensor

from rulewright.neural._config import Design
from rulewright.neural._engine import Engine, PaddedWeights
from rulewright.neural.cpu._array_engine import ArrayEngine, ArrayWeights, Tape, get_padded_sizes


@final
class CpuEngine(Engine):
    """Passes the memory of tensors to an `ArrayEngine`, on as many threads as PyTorch is configured to use."""

    def __init__(self, config: Design, weights: PaddedWeights, low_precision: bool) -> None:
        array_weights = ArrayWeights(*(tensor.detach().numpy() for tensor in weights))
        self._engine = ArrayEngine(config, array_weights, low_precision, torch.get_num_threads())

    @staticmethod
    def get_padded_sizes(config: Design) -> tuple[int, int]:
        return get_padded_sizes(config)

    def run_forward(
        self, initial_state: Tensor, keys: Tensor, steps: int, record_tape: bool, share_cells: bool
    ) -> tuple[Tensor, Tape | None]:
        final_state, tape = self._engine.run_forward(
            initial_state.numpy(), keys.numpy(), steps, record_tape, share_cells
        )
        return torch.from_numpy(final_state), tape

    def run_backward(self, tape: Tape, grad_final_state: Tensor) -> tuple[Tensor, PaddedWeights]:
        grad_state, grad_weights = self._engine.run_backward(tape, grad_final_state.numpy())
        return torch.from_numpy(grad_state), PaddedWeights(*map(torch.from_numpy, grad_weights))
