"""The Dice score of a segmentation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.neural.segmentation._data import Sample
from rulewright.neural.segmentation._segmenter import choose_labels


class DiceScore(NamedTuple):
    """Dice scores over all pixels of the withheld images.

    Attributes:
        by_class: The score of each class, or NaN if neither the masks nor the predictions have it.
        parameter_count: The size of the model.
    """

    by_class: list[float]
    parameter_count: int

    @property
    def mean(self) -> float:
        """The mean over the classes that occur, except the first, which is the background."""
        scores = [score for score in self.by_class[1:] if not np.isnan(score)]
        return float(np.mean(scores)) if scores else np.nan


def compute_dice_scores(
    compute_logits: Callable[[NDArray[np.float32]], NDArray[np.float32]], samples: Sequence[Sample], class_count: int
) -> list[float]:
    """Return the score of each class. `compute_logits` maps a sample's inputs to (rows, columns, classes)."""
    intersections = np.zeros(class_count)
    sizes = np.zeros(class_count)
    for inputs, labels in samples:
        predictions = choose_labels(compute_logits(inputs), labels.shape)
        intersections += np.bincount(labels[predictions == labels], minlength=class_count)
        sizes += np.bincount(labels.ravel(), minlength=class_count)
        sizes += np.bincount(predictions.ravel(), minlength=class_count)
    scores: list[float] = np.where(sizes > 0, 2 * intersections / sizes.clip(min=1), np.nan).tolist()
    return scores
