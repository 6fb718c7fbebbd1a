"""In-memory image datasets and their validation split."""

import hashlib
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.ring._preprocessing import ImageBatch, Preprocessor

MAX_IMAGES = 1_000_000

_VALIDATION_FRACTION = 0.15
_MAX_VALIDATION_IMAGES = 5000


@final
@dataclass(frozen=True, eq=False)
class LabelledImages:
    """Images with their labels. Indexing with a slice, a mask or a list of indices returns a subset.

    Attributes:
        images: uint8 images, (count, side, side, colours).
        labels: Class indices, (count,).
    """

    images: ImageBatch
    labels: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, indices: Any) -> LabelledImages:
        return LabelledImages(self.images[indices], self.labels[indices])

    def concatenate(self, other: LabelledImages) -> LabelledImages:
        """Return these images followed by those of `other`."""
        return LabelledImages(np.concatenate([self.images, other.images]), np.concatenate([self.labels, other.labels]))

    def compute_digest(self) -> str:
        """Return a hash of the pixels and labels, as 32 hexadecimal digits."""
        content = self.images.tobytes() + self.labels.astype(np.uint8).tobytes()
        return hashlib.sha256(content).hexdigest()[:32]


@final
@dataclass(frozen=True, eq=False)
class ImageDataset:
    """A classification dataset. At least one of `train` and `test` is present.

    Attributes:
        classes: The class names, in label order.
        preprocessor: Converts other images to the format of this dataset.
        train: The training images, including those that training holds out for validation.
        test: The test images.
        name: The name of the public dataset with the same content, if there is one.
        skipped: One message per ignored file, with its path and the reason.
    """

    classes: list[str]
    preprocessor: Preprocessor
    train: LabelledImages | None
    test: LabelledImages | None
    name: str | None = None
    skipped: tuple[str, ...] = ()

    def get_evaluation_set(self, limit: int | None = None) -> LabelledImages:
        """Return the test images, or the training images if there is no test set.

        Args:
            limit: The maximum number of images. The same limit always selects the same subset.
        """
        evaluation_set = self.test or self.train
        assert evaluation_set is not None  # No reader returns a dataset without images.
        if limit is None:
            return evaluation_set
        # The public datasets are already shuffled, whereas class directories are read in class order.
        if self.name:
            return evaluation_set[:limit]
        return evaluation_set[np.random.default_rng(0).permutation(len(evaluation_set))[:limit]]

    def require_training_set(self) -> LabelledImages:
        """Return `train`, or raise `InputError` if it is missing or too small for a validation split."""
        if self.train is None:
            raise InputError("the dataset has test images but no training images")
        image_counts = np.bincount(self.train.labels, minlength=len(self.classes))
        for name, image_count in zip(self.classes, image_counts, strict=True):
            if image_count < 2:
                raise InputError(
                    f"class {quote_truncated(name)} must have at least 2 images, for training and validation, "
                    f"got {image_count}"
                )
        return self.train

    def split_train_validation(self) -> tuple[LabelledImages, LabelledImages]:
        """Hold out 15% of each class, or about 5,000 images if that is fewer. The split is the same in every run.

        Returns:
            The training split and the validation split, both shuffled.
        """
        train_set = self.require_training_set()
        shuffled = train_set[np.random.default_rng(0).permutation(len(train_set))]
        validation_fraction = min(_VALIDATION_FRACTION, _MAX_VALIDATION_IMAGES / len(shuffled))
        is_validation = np.zeros(len(shuffled), np.bool_)
        for label in range(len(self.classes)):
            class_indices = np.flatnonzero(shuffled.labels == label)
            validation_count = max(1, round(validation_fraction * len(class_indices)))
            is_validation[class_indices[:validation_count]] = True
        return shuffled[~is_validation], shuffled[is_validation]
