"""Baselines for the ring classifier: logistic regression, and a CNN with about as many parameters."""

from typing import NamedTuple

import torch
from torch import nn

from rulewright import training
from rulewright.ring._batches import BatchSampler
from rulewright.ring._cnn import PixelInput, SupervisedTask
from rulewright.ring._evaluate import Evaluation
from rulewright.ring.data import LabelledImages

DEFAULT_BASELINE_STEPS = 3000

_LEARNING_RATES = {"logistic regression": 2e-3, "CNN": 1e-2}
_TEST_BATCH_SIZE = 256


class BaselineScore(NamedTuple):
    """A baseline's accuracy, from 0 to 1, and its number of parameters."""

    accuracy: float
    parameters: int


def train_baselines(
    train_set: LabelledImages,
    test_set: LabelledImages,
    class_count: int,
    steps: int = DEFAULT_BASELINE_STEPS,
    seed: int = 0,
) -> dict[str, BaselineScore]:
    """Train both baselines on the CPU and evaluate them.

    Args:
        train_set: The training images.
        test_set: The images on which accuracy is measured.
        class_count: The number of classes.
        steps: The number of Adam steps, each on 64 images.
        seed: The seed of the initial weights and the data order.

    Returns:
        The scores under the keys "logistic regression" and "CNN".
    """
    _, side, _, colour_count = train_set.images.shape
    with training.fork_seeded_rng(seed):
        networks = {
            "logistic regression": nn.Sequential(
                PixelInput(), nn.Flatten(), nn.Linear(side * side * colour_count, class_count)
            ),
            "CNN": _build_cnn(colour_count, class_count),
        }
    sampler = BatchSampler(train_set, seed, torch.device("cpu"))
    scores = {}
    for name, network in networks.items():
        training.train(SupervisedTask(network, sampler, steps, _LEARNING_RATES[name]), training.RunOptions(seed))
        accuracy = _compute_accuracy(network, test_set, class_count)
        scores[name] = BaselineScore(accuracy, training.count_parameters(network))
    return scores


def _build_cnn(colour_count: int, class_count: int) -> nn.Sequential:
    return nn.Sequential(
        PixelInput(),
        nn.Conv2d(colour_count, 10, kernel_size=3, padding=1),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Conv2d(10, 18, kernel_size=3, padding=1),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Conv2d(18, 27, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.AdaptiveMaxPool2d(3),
        nn.Flatten(),
        nn.Linear(27 * 3 * 3, class_count),
    )


@torch.no_grad()
def _compute_accuracy(network: nn.Module, test_set: LabelledImages, class_count: int) -> float:
    batches = torch.tensor(test_set.images).split(_TEST_BATCH_SIZE)
    predictions = torch.cat([network(images).argmax(1) for images in batches])
    return Evaluation.from_predictions(test_set.labels, predictions.numpy(), class_count).accuracy
