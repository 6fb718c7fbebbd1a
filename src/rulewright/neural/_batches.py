"""The sources of a user's training batches."""

import hashlib
from collections.abc import Callable
from typing import final

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rulewright.errors import InputError
from rulewright.neural._config import Design

Batch = tuple[Tensor | ArrayLike, Tensor | ArrayLike]  # initial states and targets
Batches = Batch | Callable[[int, torch.Generator], Batch]


@final
class BatchSource:
    """Samples and validates batches.

    Attributes:
        digest: Identifies the data in a run's settings: all of a pair of arrays, or one batch of a function.
    """

    def __init__(self, batches: Batches, config: Design) -> None:
        self._config = config
        if callable(batches):
            self._function = batches
            tensors = self.sample_batch(4, torch.Generator().manual_seed(0))
        else:
            tensors = self._convert_batch(batches)
            states, targets = tensors

            def sample_rows(batch_size: int, generator: torch.Generator) -> Batch:
                indices = torch.randint(len(states), (batch_size,), generator=generator)
                return states[indices], targets[indices]

            self._function = sample_rows
        digest = hashlib.sha256()
        for tensor in tensors:
            digest.update(tensor.cpu().contiguous().numpy())
        self.digest = digest.hexdigest()[:16]

    def sample_batch(self, batch_size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Return initial states (batch_size, height, width, channels) and targets (batch_size, ...)."""
        states, targets = self._convert_batch(self._function(batch_size, generator))
        if len(states) != batch_size:
            raise InputError(f"batches must return the requested {batch_size} states, got {len(states)}")
        return states, targets

    def _convert_batch(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise InputError(
                "batches must be a pair (states, targets), or a function of (batch_size, generator) that returns one, "
                f"got {type(batch).__name__}"
            )
        states = torch.as_tensor(batch[0], dtype=torch.float32).detach()
        targets = torch.as_tensor(batch[1]).detach()
        self._config.validate_state_shape(tuple(states.shape))
        if targets.shape[:1] != states.shape[:1]:
            raise InputError(
                f"targets must have shape ({len(states)}, ...) to match states, got {tuple(targets.shape)}"
            )
        return states, targets.float() if targets.is_floating_point() else targets
