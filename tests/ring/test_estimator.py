import math
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

from rulewright import InputError, ring
from rulewright.ring import _estimator

TRAIN_COUNT = 280


def test_cloned_estimator_learns_string_labels_from_flattened_images():
    flattened_images, digits = load_digits(n_class=2, return_X_y=True)
    labels = np.array(["zero", "one"])[digits]

    estimator = clone(ring.RingClassifier(steps=110, half=True))
    estimator.fit(flattened_images[:TRAIN_COUNT], labels[:TRAIN_COUNT])

    assert estimator.score(flattened_images[TRAIN_COUNT:], labels[TRAIN_COUNT:]) > 0.85
    probabilities = estimator.predict_proba(flattened_images[:3].reshape(3, 8, 8))
    assert np.allclose(probabilities.sum(1), 1)


def pad_to_square(array):
    """Reshape the checks' tables, whose feature counts are not squares, to images."""
    side = math.ceil(math.sqrt(array.shape[1]))
    return np.pad(array, [(0, 0), (0, side * side - array.shape[1])]).reshape(-1, side, side, 1)


def learn_class_means(dataset, _recipe, **_options):
    images = dataset.train.images
    means = [images[dataset.train.labels == label].mean(0) for label in range(len(dataset.classes))]
    classifier = SimpleNamespace(means=np.stack(means), preprocessor=dataset.preprocessor)
    return SimpleNamespace(classifier=classifier, validation=None, run=SimpleNamespace(failure=None))


def predict_from_class_means(classifier, images):
    similarities = 1 / (1 + np.abs(images[:, None] - classifier.means).mean((2, 3, 4)))
    return similarities / similarities.sum(1, keepdims=True)


def test_interface_passes_estimator_checks(monkeypatch):
    """The checks fit about a hundred times, so a nearest-mean classifier replaces the automaton."""
    monkeypatch.setattr(_estimator, "_reshape_to_images", pad_to_square)
    monkeypatch.setattr(_estimator, "learn", learn_class_means)
    monkeypatch.setattr(_estimator, "predict_probabilities", predict_from_class_means)
    results = check_estimator(ring.RingClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


def test_flattened_images_must_be_square():
    with pytest.raises(InputError, match=r"side × side.*\(4, 5\)"):
        ring.RingClassifier().fit(np.zeros((4, 5)), [0, 0, 1, 1])
