"""Measuring a classifier's accuracy on labelled images."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.neural import is_bf16_faster
from rulewright.ring._predict import adapt_images, predict_probabilities
from rulewright.ring._preprocessing import ImageBatch
from rulewright.ring._stored import Predictor
from rulewright.ring.data import ImageDataset, LabelledImages

# A bf16 prediction is recomputed if its top two probabilities are within this ratio. That is a logit gap of 0.69, and
# the largest bf16 error measured on a logit is 0.17.
_NEAR_TIE_RATIO = 2.0


class Evaluation(NamedTuple):
    """The result of `evaluate`.

    Attributes:
        confusion: Image counts, indexed by (true class, predicted class).
    """

    confusion: NDArray[np.int64]

    @staticmethod
    def from_predictions(labels: NDArray[np.int64], predictions: NDArray[np.int64], class_count: int) -> Evaluation:
        """Count the pairs of true and predicted class indices, both of shape (count,)."""
        pair_counts = np.bincount(labels * class_count + predictions, minlength=class_count**2)
        return Evaluation(pair_counts.reshape(class_count, class_count))

    @property
    def image_count(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        """The fraction of images that were classified correctly."""
        return float(self.confusion.trace() / self.confusion.sum())


def evaluate(
    classifier: Predictor,
    labelled: LabelledImages,
    steps: int | None = None,
    low_precision: bool = False,
    *,
    batch_size: int | None = None,
) -> Evaluation:
    """Compute a classifier's confusion matrix and accuracy.

    Args:
        classifier: A trained classifier.
        labelled: Images in the classifier's input format, with labels that index `classifier.classes`.
        steps: The number of automaton steps. The default is the number used in training.
        low_precision: Whether to accept bf16 or TF32 predictions. If false, they are those of float32.
        batch_size: The number of images per rollout. The default depends on the classifier's engine.

    Returns:
        The confusion matrix, with its `accuracy`.
    """
    if not low_precision and _can_use_bf16_first_pass(classifier, steps):
        probabilities = _predict_with_float32_recheck(classifier, labelled.images, batch_size)
    else:
        probabilities = predict_probabilities(
            classifier, labelled.images, steps, low_precision=low_precision, batch_size=batch_size
        )
    return Evaluation.from_predictions(labelled.labels, probabilities.argmax(-1), len(classifier.architecture.classes))


def prepare_evaluation_set(classifier: Predictor, dataset: ImageDataset, limit: int | None = None) -> LabelledImages:
    """Convert a dataset's evaluation set to a classifier's image format and class order.

    Args:
        classifier: The classifier to be evaluated.
        dataset: A dataset whose class names all occur in `classifier.classes`, ignoring case.
        limit: The maximum number of images.

    Returns:
        Images and labels to pass to `evaluate`.
    """
    class_names = classifier.architecture.classes
    model_classes = [name.casefold() for name in class_names]
    for name in dataset.classes:
        if name.casefold() not in model_classes:
            raise InputError(
                f"the model has no class {quote_truncated(name)}; its classes are {', '.join(class_names)}"
            )
    dataset_to_model_label = np.array([model_classes.index(name.casefold()) for name in dataset.classes])
    evaluation_set = dataset.get_evaluation_set(limit)
    images = adapt_images(classifier, evaluation_set.images)
    return LabelledImages(images, dataset_to_model_label[evaluation_set.labels])


def _can_use_bf16_first_pass(classifier: Predictor, steps: int | None) -> bool:
    """`_NEAR_TIE_RATIO` holds only for deterministic CPU rollouts of the trained length."""
    is_deterministic = classifier.architecture.fire_rate == 1
    return steps is None and is_deterministic and classifier.is_cpu and is_bf16_faster()


def _predict_with_float32_recheck(
    classifier: Predictor, images: ImageBatch, batch_size: int | None
) -> NDArray[np.float32]:
    """Predict in bf16, then recompute near ties in float32."""
    probabilities = predict_probabilities(classifier, images, low_precision=True, batch_size=batch_size)
    second_highest, highest = np.sort(probabilities)[:, -2:].T
    is_near_tie = highest < _NEAR_TIE_RATIO * second_highest
    probabilities[is_near_tie] = predict_probabilities(classifier, images[is_near_tie], batch_size=batch_size)
    return probabilities
