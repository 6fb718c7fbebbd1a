"""Linear probes that provide auxiliary losses during training. They are not part of the saved model.

The published loss hardly falls until the automaton does three things at once: recognise the image, propagate its class
outwards, and select the matching circle. The probes give each of these a gradient of its own.
"""

from typing import final

from torch import Tensor, nn
from torch.nn import functional

from rulewright import training
from rulewright.ring._model import Classifier


def append_none_logit(logits: Tensor, label_count: int, none_logit: float) -> Tensor:
    """Map `logits` (..., classes) to (..., label_count). Only with negatives is there one label more than classes."""
    return functional.pad(logits, (0, label_count - logits.shape[-1]), value=none_logit)


def compute_cross_entropy(logits: Tensor, targets: Tensor, none_logit: float) -> Tensor:
    """Return the mean cross-entropy of `logits` (..., classes) against the probabilities `targets` (..., labels)."""
    logits = append_none_logit(logits, targets.shape[-1], none_logit)
    return -(targets * logits.log_softmax(-1)).sum(-1).mean()


@final
class LinearProbes(nn.Module):
    """Linear maps from a cell's hidden channels to the class, and to the cell's direction from the grid's centre."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        writable_channels = classifier.automaton.config.writable_channels
        self._hidden_channels = slice(1, writable_channels)  # Channel 0 is the output.
        self.class_probe = nn.Linear(writable_channels - 1, len(classifier.classes))
        self.direction_probe = nn.Linear(writable_channels - 1, 2)
        training.register_stored_names(self, class_probe="label", direction_probe="direction")

    def compute_class_loss(self, cells: Tensor, targets: Tensor) -> Tensor:
        """Return the mean cross-entropy of `cells` (batch, cell_count, channels) against `targets` (batch, labels)."""
        logits = self.class_probe(cells[..., self._hidden_channels])
        return compute_cross_entropy(logits, targets[:, None], none_logit=0)

    def compute_direction_loss(self, cells: Tensor, coordinates: Tensor) -> Tensor:
        """Return the mean squared distance to the unit vectors along `coordinates` (cell_count, 2)."""
        predictions: Tensor = self.direction_probe(cells[..., self._hidden_channels])
        targets = functional.normalize(coordinates, dim=-1)
        return (predictions - targets).square().sum(-1).mean()
