import numpy as np
import pytest
import torch

from rulewright import InputError, ring
from rulewright.ring._batches import BatchSampler
from rulewright.ring._calibration import Calibration
from rulewright.ring._teacher import TargetSampler


def make_flat_images(levels, labels):
    images = np.broadcast_to(np.array(levels, np.uint8)[:, None, None, None], (len(levels), 28, 28, 1))
    return ring.LabelledImages(images.copy(), np.array(labels))


def test_fit_recovers_the_calibration_that_drew_the_labels(rng):
    means = rng.normal(size=(4000, 4)).astype(np.float32)
    cumulative_probabilities = Calibration(2.0, 0.8).compute_probabilities(means).cumsum(1)
    labels = (rng.random((len(means), 1)) > cumulative_probabilities).sum(1)

    actual = Calibration(threshold=0.5).fit(means, labels)

    assert actual.scale == pytest.approx(2.0, abs=0.1)
    assert actual.threshold == pytest.approx(0.8, abs=0.05)


def test_negatives_give_a_model_a_threshold_that_is_stored(tmp_path):
    dataset = ring.ImageDataset(
        ["dark", "light"], ring.Preprocessor(), make_flat_images([0, 255] * 4, [0, 1] * 4), None
    )
    negatives = make_flat_images([128] * 4, [2] * 4)
    teacher = ring.train_teacher(dataset.train.concatenate(negatives), steps=2, device="cpu")
    recipe = ring.Recipe(steps=2, batch=1, glimpses=1)

    classifier = ring.learn(dataset, recipe, supplement=negatives, teacher=teacher, half=True, device="cpu").classifier
    ring.calibrate(classifier, dataset.train[:2].concatenate(negatives[:2]))
    classifier.to_model_file().save(tmp_path / "model.safetensors")

    restored = ring.load_stored(tmp_path / "model.safetensors")
    assert restored.architecture.calibration == classifier.architecture.calibration != Calibration(threshold=0.5)
    assert ring.predict_probabilities(restored, negatives.images[:1]).sum() < 0.9


def test_pool_recipe_accepts_negatives():
    dataset = ring.ImageDataset(
        ["dark", "light"], ring.Preprocessor(), make_flat_images([0, 255] * 2, [0, 1] * 2), None
    )
    negatives = make_flat_images([128] * 30, [2] * 30)
    recipe = ring.Recipe(steps=2, batch=2, glimpses=0, pool=True)

    result = ring.learn(dataset, recipe, start="ring-mnist", supplement=negatives, half=True, device="cpu")

    assert result.run.finished


def test_model_without_a_threshold_is_not_calibrated_on_negatives():
    with pytest.raises(InputError, match=r"label must be an integer in \[0, 9\], got 10"):
        ring.calibrate(ring.load_stored("ring-mnist-dual"), make_flat_images([0], [10]))


def test_teacher_selects_difficult_images_and_softens_their_labels():
    def compute_logits(images):
        """Certain of class 0 for a black image, and undecided for a white one."""
        is_black = images[:, 0, 0] == 0
        return is_black * torch.tensor([20.0, 0.0])

    train_set = make_flat_images([0, 0, 0, 255] * 30, [0] * 120)
    sampler = TargetSampler(BatchSampler(train_set, 0, torch.device("cpu")), 2, compute_logits)

    images, targets = sampler.sample_batch(0, 20, torch.Generator().manual_seed(0))

    is_white = images[:, 0, 0, 0] == 255
    assert is_white.sum() >= 15
    assert torch.allclose(targets[is_white], torch.tensor([0.75, 0.25]))
