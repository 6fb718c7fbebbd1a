"""A conventional segmentation automaton in eager PyTorch. It stands in for NCALab, which can't be imported.

No release of `ncalab` on PyPI, from 0.1.0 to 0.5.1, contains its `models` and `training` packages. This has the
rule of Mordvintsev et al. (2020) that its README describes, and its loss of Dice plus binary cross-entropy.
"""

from collections.abc import Iterator
from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training

_CHANNELS = 16
_HIDDEN = 128
_FIRE_RATE = 0.5
_ROLLOUT_STEPS = 16
_BATCH_SIZE = 4
_LEARNING_RATE = 2e-3


@final
class ConventionalAutomaton(nn.Module):
    """Identity and Sobel perception, stochastic updates, and image channels that are never written."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        sobel = torch.outer(torch.tensor([1.0, 2.0, 1.0]), torch.tensor([-1.0, 0.0, 1.0])) / 8
        self._filters = [kernel.repeat(_CHANNELS, 1, 1, 1) for kernel in (sobel, sobel.T)]
        self.generator = torch.Generator().manual_seed(seed)
        with training.fork_seeded_rng(seed):
            self.hidden_layer = nn.Linear(3 * _CHANNELS, _HIDDEN)
            self.output_layer = nn.Linear(_HIDDEN, _CHANNELS, bias=False)
        nn.init.zeros_(self.output_layer.weight)

    def forward(self, images: Tensor) -> Tensor:
        """Map images (batch, height, width, colours) to foreground logits (batch, height, width)."""
        colour_count = images.shape[-1]
        is_writable = torch.arange(_CHANNELS) >= colour_count
        state = functional.pad(images, (0, _CHANNELS - colour_count))
        for _ in range(_ROLLOUT_STEPS):
            gradients = [
                functional.conv2d(state.movedim(-1, 1), kernel, padding=1, groups=_CHANNELS).movedim(1, -1)
                for kernel in self._filters
            ]
            update = self.output_layer(self.hidden_layer(torch.cat([state, *gradients], -1)).relu_())
            fires = torch.rand(*state.shape[:3], 1, generator=self.generator) < _FIRE_RATE
            state = state + update * (fires & is_writable)
        return state[..., colour_count]


def iterate_training(model: ConventionalAutomaton, images: Tensor, masks: Tensor, steps: int) -> Iterator[int]:
    """Train with Adam on float masks (count, height, width), and yield the number of completed steps after each."""
    optimizer = torch.optim.Adam(model.parameters(), _LEARNING_RATE)
    for step in range(1, steps + 1):
        indices = torch.randint(len(images), (_BATCH_SIZE,), generator=model.generator)
        logits = model(images[indices])
        targets = masks[indices]
        dice = (2 * (logits.sigmoid() * targets).sum() + 1) / (logits.sigmoid().sum() + targets.sum() + 1)
        optimizer.zero_grad()
        (functional.binary_cross_entropy_with_logits(logits, targets) + 1 - dice).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        yield step
