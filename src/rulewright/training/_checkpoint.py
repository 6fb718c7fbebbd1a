"""Checkpoints and their file format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import final

import torch

from rulewright.errors import InputError
from rulewright.io.files import translate_read_errors
from rulewright.io.model_file import read_arrays, write_arrays
from rulewright.training._task import Metrics, State

# For each field of `Checkpoint` but `state`, its key in the file's `progress` metadata. The keys must not change.
_PROGRESS_KEYS = {"step": "step", "rollback_count": "setbacks", "finished": "finished", "history": "history"}


@final
@dataclass(frozen=True)
class Checkpoint:
    """Everything needed to resume a run after `step` completed steps."""

    state: State
    step: int = 0
    rollback_count: int = 0  # An input to each step's random seed.
    finished: bool = False
    history: list[Metrics] = field(default_factory=list)


def clone_state(state: State) -> State:
    """Copy the tensors, so that in-place updates by a task cannot modify a checkpoint."""
    return {name: tensor.detach().clone() for name, tensor in state.items()}


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    arrays = {name: tensor.cpu().numpy() for name, tensor in checkpoint.state.items()}
    progress = {key: getattr(checkpoint, field_name) for field_name, key in _PROGRESS_KEYS.items()}
    write_arrays(path, arrays, {"progress": progress})


def read_checkpoint(path: Path) -> Checkpoint:
    with translate_read_errors(path):
        arrays, metadata = read_arrays(path)
        try:
            progress = {field_name: metadata["progress"][key] for field_name, key in _PROGRESS_KEYS.items()}
            state = {name: torch.tensor(array) for name, array in arrays.items()}
        except KeyError, TypeError:
            expected_keys = ", ".join(_PROGRESS_KEYS.values())
            raise InputError(f"is not a checkpoint: expected tensors and the progress keys {expected_keys}") from None
    return Checkpoint(state, **progress)
