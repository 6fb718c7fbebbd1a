"""Training an ordinary network on uint8 images, as a baseline or as a teacher."""

from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.ring._batches import BatchSampler

_WARMUP_STEPS = 20
_CHECKPOINT_INTERVAL = 500
_BATCH_SIZE = 64
_PIXEL_MEAN = 0.3  # approximate, for values in [0, 1]


@final
class PixelInput(nn.Module):
    """Maps uint8 images (batch, side, side, colours) to centred floats (batch, colours, side, side)."""

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 3, 1, 2) / 255 - _PIXEL_MEAN


@final
class SupervisedTask(training.Task):
    """Minimises the cross-entropy of `network`, which maps uint8 images to logits, with Adam."""

    def __init__(self, network: nn.Module, sampler: BatchSampler, steps: int, learning_rate: float) -> None:
        self._network = network
        self._sampler = sampler
        schedule = training.make_warmup_stable_decay_schedule(learning_rate, steps, warmup=_WARMUP_STEPS)
        self._optimizer = training.ScheduledOptimizer(torch.optim.Adam(network.parameters()), schedule)
        self.steps = steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        self.settings = {"steps": steps}
        self.parts = {"network": network, "optimizer": self._optimizer}

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        images, labels = self._sampler.sample_batch(step, _BATCH_SIZE, generator)
        loss = functional.cross_entropy(self._network(images), labels)
        self._optimizer.step(loss, step)
        return {"loss": loss.item()}

    def to_model_file(self) -> ModelFile:
        return ModelFile("ring/cnn", {}, training.get_weights(self._network))
