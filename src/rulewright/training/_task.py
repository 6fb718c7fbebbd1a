"""The interface between a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import torch

from rulewright.io.model_file import ModelFile

Metrics = dict[str, float]
StepMetrics = Mapping[str, float | torch.Tensor]  # The tensors are scalars.
State = dict[str, torch.Tensor]


class Stateful(Protocol):
    """An object whose tensors are checkpointed, such as a module, an optimizer or a sample pool."""

    def state_dict(self) -> Mapping[str, torch.Tensor]: ...

    def load_state_dict(self, state: State, /) -> object: ...


class Task(ABC):
    """A model with its training procedure.

    For a resumed run to equal an uninterrupted one, an update may depend only on the checkpointed state and on the
    arguments of `run_step`.

    Attributes:
        settings: JSON-serializable values that identify the run. Resuming requires equal settings.
        steps: The total number of training steps.
        checkpoint_every: The number of steps between checkpoints.
        parts: The objects to checkpoint. Each key is the prefix of that object's tensor names in the file.
        files: The names of the files that `write_final_artifacts` writes, which `force` may delete.
    """

    settings: dict[str, Any]
    steps: int
    checkpoint_every: int
    parts: Mapping[str, Stateful]
    files: tuple[str, ...] = ()

    @abstractmethod
    def run_step(self, step: int, generator: torch.Generator) -> StepMetrics:
        """Perform one update.

        Args:
            step: The step index, counted from 0.
            generator: A CPU generator, which must be the source of all randomness in the step.

        Returns:
            The step's metrics by name, starting with the loss. Returning them as tensors lets the loop queue further
            steps on a GPU before it reads them.
        """

    @abstractmethod
    def to_model_file(self) -> ModelFile:
        """Return the current model."""

    def state_dict(self) -> State:
        """Return the tensors of all `parts`, without copying them, under keys of the form `<prefix>.<name>`."""
        return {
            f"{prefix}.{name}": tensor
            for prefix, part in self.parts.items()
            for name, tensor in part.state_dict().items()
        }

    def load_state_dict(self, state: State) -> None:
        """Load tensors that were returned by `state_dict` into `parts`."""
        for prefix, part in self.parts.items():
            key_prefix = f"{prefix}."
            part_keys = [key for key in state if key.startswith(key_prefix)]
            part.load_state_dict({key.removeprefix(key_prefix): state[key] for key in part_keys})

    def compute_validation_metrics(self) -> Metrics:
        """Return metrics that are too expensive for every step. Runs before each checkpoint; must not modify state."""
        return {}

    def should_stop_early(self) -> bool:
        """Return whether the run is finished before its last step."""
        return False

    def detect_divergence(self, metrics: Metrics) -> str | None:
        """Check for task-specific divergence. The loop itself checks for non-finite metrics and weights.

        Args:
            metrics: The metrics of the latest step.

        Returns:
            The reason to roll back to the latest checkpoint, or None to continue.
        """
        return None

    def write_preview(self, path: Path) -> None:  # noqa: B027 (optional hook)
        """Write a PNG image of the current model's output to `path`."""

    def write_final_artifacts(self, directory: Path) -> None:  # noqa: B027 (optional hook)
        """Write the task's `files` into the run directory, when the run finishes, times out or is aborted."""
