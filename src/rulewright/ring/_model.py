"""The ring classifier as a PyTorch module, and its loader."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rulewright import training
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.neural import Automaton
from rulewright.ring._architecture import MODEL_KIND, Architecture, average_over_circles
from rulewright.ring._calibration import LOGIT_SCALE, UNCALIBRATED, Calibration
from rulewright.ring._preprocessing import ImageBatch, Preprocessor
from rulewright.ring._stored import StoredClassifier

EngineName = Literal["auto", "plain", "cpu", "triton"]

_EAGER_CPU_BATCH_SIZE = 8  # Eager PyTorch on a CPU is fastest at this size.


@final
class Classifier(nn.Module):
    """A neural automaton with no classification head.

    The image is written at the centre of the grid and the automaton runs for `geometry.steps` steps. The predicted
    class is the one whose circle has the highest mean in channel 0.

    Args:
        classes: The names of 2 to 36 classes.
        preprocessor: The format and normalisation of input images.
        layout: The frozen (read-only) channels: "none"; "single", a mask of the circles; or "dual", that mask and a
            copy of the image.
        half: Whether to halve all lengths and the number of steps.
        fire_rate: The probability that a cell updates in a step, in (0, 1].
        alive_masking: Whether to apply alive masking, with channel 0 as the alive channel.
        limit: The state is clamped to [-limit, limit]. None disables clamping.
        calibration: The map from the circles' means to probabilities, in prediction.

    Attributes:
        circle_masks: 1 inside each class's circle and 0 outside, (classes, height, width).
        engine: The automaton's engine for every rollout. "plain" selects eager PyTorch. It is not stored.
    """

    circle_masks: Tensor

    def __init__(
        self,
        classes: Sequence[str],
        preprocessor: Preprocessor,
        layout: str = "single",
        half: bool = False,
        fire_rate: float = 1.0,
        alive_masking: bool = False,
        limit: float | None = 8.0,
        calibration: Calibration = UNCALIBRATED,
    ) -> None:
        super().__init__()
        self.classes = [str(name) for name in classes]
        self.preprocessor = preprocessor
        self.architecture = Architecture(
            self.classes, preprocessor, layout, half, fire_rate, alive_masking, limit, calibration
        )
        self.layout = layout
        self.geometry = self.architecture.geometry
        self.engine: EngineName = "auto"
        self.automaton = Automaton(self.architecture.config)
        self.circle_masks = nn.Buffer(torch.from_numpy(self.geometry.make_circle_masks()), persistent=False)

    @property
    def parameter_count(self) -> int:
        return training.count_parameters(self)

    @property
    def is_cpu(self) -> bool:
        return self.circle_masks.is_cpu

    @property
    def default_batch_size(self) -> int:
        """The number of images per rollout in prediction."""
        is_eager_cpu = self.engine == "plain" and self.is_cpu
        return _EAGER_CPU_BATCH_SIZE if is_eager_cpu else StoredClassifier.default_batch_size

    def forward(self, images: Tensor, steps: int | Sequence[int] | None = None, **options: Any) -> Tensor:
        """Compute the logits of a batch of images.

        Args:
            images: Preprocessed uint8 images, (batch, side, side, colours).
            steps: The number of steps, or an ascending list of such numbers. The default is `geometry.steps`.
            **options: Keyword arguments for the automaton: `keys`, `low_precision` and `engine`.

        Returns:
            Logits (batch, classes), or (len(steps), batch, classes) if `steps` is a list.
        """
        if steps is None:
            steps = self.geometry.steps
        return self.compute_logits(self.roll_out(self.make_initial_states(images), steps, **options))

    def make_initial_states(self, images: Tensor) -> Tensor:
        """Map uint8 images (batch, side, side, colours) to states (batch, height, width, channels)."""
        states = self.circle_masks.new_zeros(self.architecture.get_state_shape(len(images)))
        self.architecture.write_inputs(states, images.to(states), self.circle_masks)
        return states

    @torch.no_grad()
    def iterate_activations(
        self, images: ImageBatch, steps: Sequence[int], keys: NDArray[np.int64], low_precision: bool = False
    ) -> Iterator[NDArray[np.float32]]:
        """Yield channel 0 (batch, height, width) after each of the non-decreasing step numbers `steps`."""
        states = self.make_initial_states(torch.tensor(images))
        for start, stop in pairwise([0, *steps]):
            states = self.roll_out(states, stop - start, torch.from_numpy(keys + start), low_precision=low_precision)
            yield states[..., 0].float().cpu().numpy()

    def roll_out(
        self, states: Tensor, steps: int | Sequence[int], keys: Tensor | None = None, **options: Any
    ) -> Tensor:
        """Call the automaton with these arguments, on `self.engine` unless `options` names another engine."""
        options.setdefault("engine", self.engine)
        next_states: Tensor = self.automaton(states, steps, keys, **options)
        return next_states

    def compute_circle_means(self, states: Tensor) -> Tensor:
        """Average channel 0 of states (..., height, width, channels) over each circle: (..., classes)."""
        return average_over_circles(states[..., 0], self.circle_masks)

    def compute_logits(self, states: Tensor) -> Tensor:
        """Map states (..., height, width, channels) to logits (..., classes)."""
        return LOGIT_SCALE * self.compute_circle_means(states)

    def to_model_file(self) -> ModelFile:
        """Return the settings, weights and class names, ready to be saved."""
        return ModelFile(MODEL_KIND, self.architecture.to_settings(), training.get_weights(self), self.classes)


def load(model: PathLike, device: str = "cpu") -> Classifier:
    """Load a trained ring classifier.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "ring-mnist".
        device: A PyTorch device name, or "auto".

    Returns:
        The classifier, on `device`.
    """
    torch_device = training.choose_device(device)
    return load_model(model, "ring", {MODEL_KIND: restore_classifier}).to(torch_device)


def restore_classifier(model_file: ModelFile) -> Classifier:
    """Build the classifier that `model_file` describes and load its weights."""
    architecture = Architecture.from_model_file(model_file)
    return training.restore_module(model_file, lambda: Classifier(**vars(architecture)))
