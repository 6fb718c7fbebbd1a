"""The interface that all integer networks implement."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rulewright.bits.network._config import ROUND_COUNT
from rulewright.training import count_parameters


class Network(nn.Module, ABC):
    """Predicts a hidden rule's outputs for query inputs from examples of the rule, refining them over eight rounds.

    Bits are encoded as ±1 and lie along the first axis, least significant first. All rules of a batch have the same
    inputs.

    Attributes:
        name: The architecture's name, as `learn` takes it.
        encoder_names: The submodules that compute the features from which the rounds start.
        auxiliary_targets: The formulas that `predict_auxiliary_targets` is trained to compute.
        is_trained_on_held_out_pairs: Whether the held-out pairs of operations occur in other rules of its training.
        fits_rules_separately: Whether it takes the rules of a batch one at a time, so that they add little memory.
        backpropagate_through_examples: Whether gradients reach the encoder through the examples as well as the
            queries. An architecture may ignore it.
        training_round_count: The number of rounds while gradients are enabled. An architecture may ignore it.
    """

    name: ClassVar[str]
    encoder_names: ClassVar[tuple[str, ...]]
    auxiliary_targets: ClassVar[tuple[str, ...]] = ()
    is_trained_on_held_out_pairs: ClassVar[bool] = False
    fits_rules_separately: ClassVar[bool] = False
    backpropagate_through_examples = False
    training_round_count = ROUND_COUNT

    @abstractmethod
    def encode_examples(self, inputs: Tensor, outputs: Tensor) -> Any:
        """Compute everything that depends only on the examples.

        Args:
            inputs: (bits, examples, 2) the bits of a and b.
            outputs: (bits, rules, examples) the bits of each rule's output.

        Returns:
            An architecture-specific context for any number of calls to `predict_queries`.
        """

    @abstractmethod
    def predict_queries(self, context: Any, queries: Tensor) -> Tensor:
        """Predict each rule's output for new inputs.

        Args:
            context: The result of `encode_examples`.
            queries: (bits, queries, 2) the bits of a and b.

        Returns:
            (rounds, bits, rules, queries) the logit that each output bit is 1, after each round.
        """

    def predict_auxiliary_targets(self, inputs: Tensor) -> Tensor:
        """Predict the outputs of the formulas in `auxiliary_targets`.

        Args:
            inputs: (bits, rows, 2) the bits of a and b.

        Returns:
            (bits, targets, rows) logits.
        """
        raise NotImplementedError(f"the {self.name} network has no auxiliary targets")

    def forward(self, inputs: Tensor, outputs: Tensor, queries: Tensor) -> Tensor:
        """Apply `encode_examples` and then `predict_queries`, which give the shapes."""
        return self.predict_queries(self.encode_examples(inputs, outputs), queries)

    @property
    def parameter_count(self) -> int:
        """The total number of parameters."""
        return count_parameters(self)

    def to_bit_tensor(self, values: NDArray[np.uint64], width: int) -> Tensor:
        """Unpack integers into bits on the network's device.

        Args:
            values: Unsigned integers of any shape.
            width: The number of bits to unpack.

        Returns:
            (width, *values.shape) floats, each −1 or 1.
        """
        words = torch.tensor(values.astype(np.int64), device=next(self.parameters()).device)
        bit_positions = torch.arange(width, device=words.device).view(width, *[1] * values.ndim)
        bits = (words >> bit_positions) & 1
        return bits * 2.0 - 1


def pack_bits(values: NDArray[np.floating]) -> NDArray[np.uint64]:
    """Map (bits, ...) to integers (...), in which a bit is 1 if its value is positive."""
    return np.tensordot(1 << np.arange(len(values)), values > 0, axes=1).astype(np.uint64)
