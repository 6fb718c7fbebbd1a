"""A pool of earlier states. Short rollouts that continue from them train an automaton's long-term behaviour."""

from typing import final

import torch
from torch import Tensor

from rulewright import training


@final
class StatePool:
    """Named tensors with one row for each entry: states, and data such as labels. Every process holds all rows."""

    def __init__(self, **columns: Tensor) -> None:
        self.columns = columns

    def sample(self, count: int, generator: torch.Generator) -> tuple[Tensor, training.State]:
        """Return the indices (count,) of distinct random entries, and a copy of each column at those indices."""
        first_column = next(iter(self.columns.values()))
        indices = torch.randperm(len(first_column), generator=generator)[:count]
        indices = training.copy_to_device(indices, first_column.device)
        return indices, {name: column[indices] for name, column in self.columns.items()}

    def store(self, indices: Tensor, **shards: Tensor) -> None:
        """Overwrite the entries at `indices`. Each process passes its own shard of each column."""
        for name, shard in shards.items():
            self.columns[name][indices] = training.all_gather(shard.detach())

    def state_dict(self) -> training.State:
        return self.columns

    def load_state_dict(self, state: training.State) -> None:
        for name, column in self.columns.items():
            column.copy_(state[name])
