"""A trained classifier that runs without PyTorch, and the interface that it shares with the trainable one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Protocol, final

import numpy as np
from numpy.typing import NDArray

from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.neural import StoredAutomaton
from rulewright.ring._architecture import MODEL_KIND, Architecture
from rulewright.ring._preprocessing import ImageBatch


class Predictor(Protocol):
    """A `Classifier` or a `StoredClassifier`, for the functions that only run it."""

    architecture: Architecture

    @property
    def parameter_count(self) -> int: ...

    @property
    def is_cpu(self) -> bool: ...

    @property
    def default_batch_size(self) -> int: ...

    def iterate_activations(
        self, images: ImageBatch, steps: Sequence[int], keys: NDArray[np.int64], low_precision: bool = False
    ) -> Iterator[NDArray[np.float32]]:
        """Yield channel 0 (batch, height, width) after each of the non-decreasing step numbers `steps`."""


@final
class StoredClassifier:
    """A ring classifier with fixed weights, on the CPU. `classify`, `evaluate` and `film` accept it."""

    is_cpu = True
    default_batch_size = 64

    def __init__(self, model_file: ModelFile) -> None:
        self.architecture = Architecture.from_model_file(model_file)
        self.automaton = StoredAutomaton(self.architecture.config, model_file.weights)

    @property
    def classes(self) -> list[str]:
        return self.architecture.classes

    @property
    def parameter_count(self) -> int:
        return self.automaton.parameter_count

    def iterate_activations(
        self, images: ImageBatch, steps: Sequence[int], keys: NDArray[np.int64], low_precision: bool = False
    ) -> Iterator[NDArray[np.float32]]:
        """Yield channel 0 (batch, height, width) after each of the non-decreasing step numbers `steps`."""
        architecture = self.architecture
        states = np.zeros(architecture.get_state_shape(len(images)), np.float32)
        architecture.write_inputs(states, images.astype(np.float32), architecture.geometry.make_circle_masks())
        for start, stop in pairwise([0, *steps]):
            states = self.automaton(states, stop - start, keys + start, low_precision=low_precision)
            yield states[..., 0]


def load_stored(model: PathLike) -> StoredClassifier:
    """Load a trained ring classifier for prediction on the CPU, without importing PyTorch.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "ring-mnist".
    """
    return load_model(model, "ring", {MODEL_KIND: StoredClassifier})
