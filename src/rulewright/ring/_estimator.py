"""A scikit-learn interface to the ring classifier."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rulewright.errors import InputError
from rulewright.io.pixels import MAX_CHANNELS, Pixels
from rulewright.ring._predict import predict_probabilities
from rulewright.ring._preprocessing import ImageBatch, Preprocessor
from rulewright.ring._recipe import get_default_recipe
from rulewright.ring._train import learn
from rulewright.ring.data import ImageDataset, LabelledImages
from rulewright.training import PickledByValue


@final
class RingClassifier(PickledByValue, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The ring classifier as a scikit-learn estimator.

    `X` has shape (count, height, width), (count, height, width, 1 to 8), or (count, side × side) for flattened
    greyscale squares. Images may have any size and any range of values. Flattened images must have the same size
    in `predict` as in `fit`.

    Args:
        steps: The number of optimizer steps. The default depends on the number of training images.
        layout: The frozen channels: "none", "single" or "dual".
        half: Whether to halve all lengths, which is several times faster and less accurate.
        minutes: The time limit of `fit`, or None for no limit.
        seed: The random seed of training.
        device: A PyTorch device name, or "auto".

    Attributes:
        classes_: The distinct labels, sorted.
        n_features_in_: The number of values in a training image.
        range_: The minimum and maximum value in the training images, which are mapped to black and white.
        classifier_: The trained `torch.nn.Module`.
        validation_: Its evaluation on the validation split.
    """

    def __init__(
        self,
        steps: int | None = None,
        layout: str = "single",
        half: bool = False,
        minutes: float | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.steps = steps
        self.layout = layout
        self.half = half
        self.minutes = minutes
        self.seed = seed
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        """Train a new classifier.

        Args:
            X: The training images.
            y: Their labels (count,), with 2 to 36 distinct values.

        Returns:
            This estimator.
        """
        with _raise_as_input_error():
            array, targets = validate_data(self, X, y, allow_nd=True, ensure_min_samples=2)
            check_classification_targets(targets)
        images = _reshape_to_images(array)
        self.n_features_in_ = array[0].size
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError("y must have at least 2 classes, got 1 class")
        self.range_ = (float(images.min()), float(images.max()))

        # Images of CIFAR-10's size are not resampled. All others get MNIST's size.
        side = 32 if images.shape[1:3] == (32, 32) else 28
        preprocessor = Preprocessor(side, colours=images.shape[-1])
        train_set = LabelledImages(self._preprocess_images(images, preprocessor), labels)
        dataset = ImageDataset([str(label) for label in self.classes_], preprocessor, train=train_set, test=None)

        recipe = get_default_recipe(dataset)
        if self.steps is not None:
            recipe = replace(recipe, steps=self.steps)
        result = learn(
            dataset,
            recipe,
            layout=self.layout,
            half=self.half,
            minutes=self.minutes,
            seed=self.seed,
            device=self.device,
        )
        if result.run.failure:
            warnings.warn(f"training was aborted: {result.run.failure}", ConvergenceWarning, stacklevel=2)
        self.classifier_ = result.classifier
        self.validation_ = result.validation
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:  # noqa: N803
        """Predict class probabilities.

        Args:
            X: The images to classify.

        Returns:
            Probabilities (count, classes), in the order of `classes_`.
        """
        check_is_fitted(self, "classifier_")
        with _raise_as_input_error():
            array = check_array(X, allow_nd=True, input_name="X", estimator=self)
            if array.ndim == 2:
                validate_data(self, X, reset=False, skip_check_array=True)
        images = self._preprocess_images(_reshape_to_images(array), self.classifier_.preprocessor)
        return predict_probabilities(self.classifier_, images)

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        """Predict labels.

        Args:
            X: The images to classify.

        Returns:
            The most probable element of `classes_` for each image, (count,).
        """
        class_indices = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[class_indices])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.classifier_tags.poor_score = True  # scikit-learn's reference scores are for tabular data.
        tags.non_deterministic = self.minutes is not None
        return tags

    def _preprocess_images(self, images: NDArray[Any], preprocessor: Preprocessor) -> ImageBatch:
        min_value, max_value = self.range_
        value_range = (max_value - min_value) or 1
        rescaled_images = (((image - min_value) / value_range).clip(0, 1) for image in images)
        return np.stack(
            [
                preprocessor.preprocess_pixels(Pixels((255 * image).round().astype(np.uint8)))
                for image in rescaled_images
            ]
        )


@contextmanager
def _raise_as_input_error() -> Iterator[None]:
    """Convert the `ValueError` of scikit-learn's validation, whose message its estimator checks match."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _reshape_to_images(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` with shape (count, height, width, colours)."""
    images = array
    if images.ndim == 2:
        side = math.isqrt(images.shape[1])
        if side * side == images.shape[1]:
            images = images.reshape(-1, side, side)
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim != 4 or images.shape[3] > MAX_CHANNELS or images.size == 0 or images.dtype.kind not in "biuf":
        raise InputError(
            "X must be a non-empty numeric array of shape (count, height, width), (count, height, width, 1 to 8) or "
            f"(count, side × side), got {images.dtype} of shape {array.shape}"
        )
    return images
