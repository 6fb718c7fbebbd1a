"""Computing class probabilities for images."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, add_error_location, validate_integer
from rulewright.io.pixels import ImageSource
from rulewright.neural import derive_keys
from rulewright.progress import Progress
from rulewright.ring._architecture import average_over_circles
from rulewright.ring._preprocessing import ImageBatch
from rulewright.ring._stored import Predictor
lazy from rulewright.ring.data import LabelledImages

_MIN_SURE_CONFIDENCE = 0.9


class Prediction(NamedTuple):
    """The answer for one image.

    Attributes:
        label: The name of the most probable class.
        confidence: The probability of that class.
        is_none: Whether the image more probably has none of the classes.
    """

    label: str
    confidence: float
    is_none: bool

    @property
    def is_sure(self) -> bool:
        """Whether the confidence is at least 90%."""
        return self.confidence >= _MIN_SURE_CONFIDENCE


def classify(
    classifier: Predictor, pictures: Sequence[ImageSource], steps: int | None = None, *, batch_size: int | None = None
) -> NDArray[np.float32]:
    """Preprocess images and predict their class probabilities.

    Args:
        classifier: A trained classifier.
        pictures: Image files, Pillow images or arrays, of any size.
        steps: The number of automaton steps. The default is the number used in training.
        batch_size: The number of images per rollout. The default depends on the classifier's engine.

    Returns:
        Probabilities (len(pictures), classes), in the order of `classifier.classes`. For a model that was trained
        on negatives, the remainder to 1 is the probability that an image has none of the classes.
    """
    return predict_probabilities(classifier, preprocess_images(classifier, pictures), steps, batch_size=batch_size)


def predict_probabilities(
    classifier: Predictor,
    images: ImageBatch,
    steps: int | None = None,
    *,
    low_precision: bool = False,
    batch_size: int | None = None,
) -> NDArray[np.float32]:
    """Predict the class probabilities of preprocessed images.

    Args:
        classifier: A trained classifier.
        images: uint8 images, (count, side, side, colours).
        steps: The number of automaton steps. The default is the number used in training.
        low_precision: Whether the engine may use bf16 or TF32.
        batch_size: The number of images per rollout. The default depends on the classifier's engine.

    Returns:
        Probabilities (count, classes).
    """
    means = _compute_circle_means(classifier, images, steps, low_precision, batch_size)
    return classifier.architecture.calibration.compute_probabilities(means)


def interpret_probabilities(classifier: Predictor, probabilities: NDArray[np.float32]) -> list[Prediction]:
    """Return the answer for each row of `probabilities` (count, classes), as `classify` returns them."""
    classes = classifier.architecture.classes
    return [
        Prediction(classes[row.argmax()], float(row.max()), bool(1 - row.sum() > row.max())) for row in probabilities
    ]


def calibrate(classifier: Predictor, validation_set: LabelledImages) -> None:
    """Fit the temperature of the classifier's probabilities and, if it has one, its threshold for "none", in place.

    Args:
        classifier: A trained classifier. The order of its classes' probabilities does not change.
        validation_set: Preprocessed images that it was not trained on. A negative has the label `len(classes)`.
    """
    architecture = classifier.architecture
    max_label = len(architecture.classes) - (architecture.calibration.threshold is None)
    validate_integer("the largest label", int(validation_set.labels.max()), 0, max_label)
    means = _compute_circle_means(classifier, validation_set.images)
    calibration = architecture.calibration.fit(means, validation_set.labels)
    classifier.architecture = replace(architecture, calibration=calibration)


def _compute_circle_means(
    classifier: Predictor,
    images: ImageBatch,
    steps: int | None = None,
    low_precision: bool = False,
    batch_size: int | None = None,
) -> NDArray[np.float32]:
    if batch_size is None:
        batch_size = classifier.default_batch_size
    if batch_size < 1:
        raise InputError(f"batch_size must be >= 1, got {batch_size}")
    geometry = classifier.architecture.geometry
    circle_masks = geometry.make_circle_masks()
    output_steps = [geometry.steps if steps is None else steps]
    keys = derive_keys(len(images))  # Fixed keys make predictions repeatable when fire_rate < 1.
    means = np.empty((len(images), geometry.class_count), np.float32)
    with Progress("classifying", len(images), " images") as progress:
        for batch_start in range(0, len(images), batch_size):
            rows = slice(batch_start, batch_start + batch_size)
            (activations,) = classifier.iterate_activations(images[rows], output_steps, keys[rows], low_precision)
            means[rows] = average_over_circles(activations, circle_masks)
            progress.update(batch_start)
    return means


def preprocess_images(classifier: Predictor, sources: Sequence[ImageSource]) -> ImageBatch:
    """Convert images to a classifier's input format.

    Args:
        classifier: The classifier whose preprocessor is applied.
        sources: Image files, Pillow images or arrays, of any size.

    Returns:
        uint8 images, (len(sources), side, side, colours).
    """
    preprocessor = classifier.architecture.preprocessor
    images = np.empty((len(sources), preprocessor.side, preprocessor.side, preprocessor.colours), np.uint8)
    for index, source in enumerate(sources):
        location = source if isinstance(source, str | os.PathLike) else f"image {index}"
        with add_error_location(location):
            images[index] = preprocessor.preprocess_image(source)
    return images


def adapt_images(classifier: Predictor, images: ImageBatch) -> ImageBatch:
    """Preprocess a dataset's images again if their shape differs from the classifier's input shape.

    Args:
        classifier: The classifier that will receive the images.
        images: Square uint8 images, (count, side, side, colours).

    Returns:
        `images` itself if the shapes match, otherwise a converted copy.
    """
    preprocessor = classifier.architecture.preprocessor
    if images.shape[2:] == (preprocessor.side, preprocessor.colours):
        return images
    return preprocess_images(classifier, list(images))
