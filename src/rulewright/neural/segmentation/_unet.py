"""The baseline: a U-Net (Ronneberger et al., 2015) with about as many parameters as the automaton."""

from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training

_MAX_WIDTH = 16


@final
class UNet(nn.Module):
    """Three resolutions, with `width`, 2 × `width` and 2 × `width` channels, and two 3×3 convolutions at each."""

    def __init__(self, input_count: int, class_count: int, width: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            [_build_block(input_count, width), _build_block(width, 2 * width), _build_block(2 * width, 2 * width)]
        )
        self.decoders = nn.ModuleList([_build_block(4 * width, width), _build_block(2 * width, width)])
        self.head = nn.Conv2d(width, class_count, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map inputs (batch, height, width, channels) to logits (batch, height, width, classes)."""
        features = inputs.movedim(-1, 1)
        skips: list[Tensor] = []
        for encoder in self.encoders:
            features = encoder(functional.max_pool2d(features, 2, ceil_mode=True) if skips else features)
            skips.append(features)
        for decoder, skip in zip(self.decoders, reversed(skips[:-1]), strict=True):
            upsampled = functional.interpolate(features, scale_factor=2)[..., : skip.shape[2], : skip.shape[3]]
            features = decoder(torch.cat([upsampled, skip], 1))
        logits: Tensor = self.head(features).movedim(1, -1)
        return logits


def build_unet(input_count: int, class_count: int, parameter_count: int) -> UNet:
    """Return the U-Net whose number of parameters is closest to `parameter_count`."""
    networks = [UNet(input_count, class_count, width) for width in range(2, _MAX_WIDTH + 1)]
    return min(networks, key=lambda network: abs(training.count_parameters(network) - parameter_count))


def _build_block(input_count: int, output_count: int) -> nn.Sequential:
    # With so few channels, a plain ReLU often leaves a layer dead.
    return nn.Sequential(
        nn.Conv2d(input_count, output_count, 3, padding=1),
        nn.LeakyReLU(0.1),
        nn.Conv2d(output_count, output_count, 3, padding=1),
        nn.LeakyReLU(0.1),
    )
