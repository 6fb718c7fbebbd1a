"""Two small layers with an inductive bias for arithmetic, randomly initialized and trained on auxiliary targets.

Each takes Fourier features of a learned weighted sum along the bits. Output bits are periodic in such sums, and narrow
words train the sum's first terms, so gradient descent finds solutions that it misses in a generic network.
"""

from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.bits.network._auxiliary_targets import PERIODIC_TARGETS
from rulewright.bits.network._layers import MAX_WIDTH, scan_linear_recurrence
from rulewright.training import register_stored_names

_POSITION_COUNT = 6  # The lowest bits each have a position embedding, and all higher bits have one in common.
_ANGLE_SCALE = 16  # a learning-rate multiplier for the angles, which must move further than other weights


def _compute_fourier_features(phases: Tensor) -> Tensor:
    return torch.cat([phases.cos(), phases.sin()], dim=-1)


@final
class Multiplier(nn.Module):
    """Computes the column sums of a long multiplication, and learns to convert them to the product's bits."""

    def __init__(self, frequency_count: int = 12, hidden_size: int = 24, carry_size: int = 4) -> None:
        super().__init__()
        self.frequencies = nn.Parameter(4 * torch.rand(frequency_count))
        self.decay = nn.Parameter(0.2 + 0.6 * torch.rand(frequency_count))
        self.carry_network = nn.Sequential(
            nn.Linear(2 * frequency_count, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 2 * carry_size)
        )
        self.output_layer = nn.Linear(carry_size, 1)
        register_stored_names(self, decay="fading", carry_network="chains", output_layer="digit")

    def forward(self, inputs: Tensor) -> Tensor:
        """Map inputs (bits, rows, 2) to the logits (2 × bits, rows, 3) of a × b, a × a and b × b."""
        # The column sums are the convolution of the two operands' bits.
        product_width = 2 * len(inputs)
        a_spectrum, b_spectrum = torch.fft.rfft((inputs + 1) / 2, product_width, dim=0).unbind(-1)
        spectra = torch.stack([a_spectrum * b_spectrum, a_spectrum * a_spectrum, b_spectrum * b_spectrum], dim=-1)
        column_sums = torch.fft.irfft(spectra, product_width, dim=0)[..., None]  # (2 × bits, rows, 3, 1)

        # Each phase is an exponentially weighted sum of this column and those below it.
        decay = self.decay.clamp(0, 1).expand(*column_sums.shape[:-1], -1)
        phases = scan_linear_recurrence(decay, column_sums * self.frequencies)

        # A gated scan propagates carries towards the high bits.
        gates, values = self.carry_network(_compute_fourier_features(phases)).tanh().chunk(2, dim=-1)
        carries = scan_linear_recurrence(gates, values * (1 - gates.abs()))
        logits: Tensor = 4 * self.output_layer(carries)[..., 0]
        return logits


@final
class PeriodicSumLayer(nn.Module):
    """Predicts quotients, remainders and bit counts from weighted sums of each bit and all the bits above it."""

    def __init__(self, frequency_count: int = 40, hidden_size: int = 96) -> None:
        super().__init__()
        # (MAX_WIDTH, frequencies), flattened: the weight of the bit at each offset. Only offset 0 starts nonzero.
        initial_angles = 3 / _ANGLE_SCALE * torch.rand(frequency_count)
        self.angles = nn.Parameter(functional.pad(initial_angles, (0, (MAX_WIDTH - 1) * frequency_count)))
        self.local_projection = nn.Linear(2 * frequency_count, hidden_size)
        self.global_projection = nn.Linear(2 * frequency_count, hidden_size, bias=False)
        self.position_embeddings = nn.Parameter(torch.zeros(_POSITION_COUNT + 1, hidden_size))
        self.output_layer = nn.Linear(hidden_size, len(PERIODIC_TARGETS))
        register_stored_names(
            self,
            local_projection="here",
            global_projection="whole",
            position_embeddings="places",
            output_layer="digits",
        )

    def forward(self, words: Tensor) -> Tensor:
        """Map words (bits, rows, words) to the logits (bits, rows, words, targets) of `PERIODIC_TARGETS`."""
        width = len(words)
        padded_bits = functional.pad((words + 1) / 2, (0, 0, 0, 0, 0, width - 1))
        upper_bits = padded_bits.unfold(0, width, 1)  # (bits, rows, words, offsets)
        angles = _ANGLE_SCALE * self.angles.view(MAX_WIDTH, -1)[:width]
        fourier_features = _compute_fourier_features(upper_bits @ angles)

        embeddings = torch.cat([self.position_embeddings, self.position_embeddings[-1].expand(width, -1)])
        positions = 3 * embeddings[:width, None, None]

        # The sums at bit 0 cover the entire word, so every bit receives them too.
        hidden = self.local_projection(fourier_features) + self.global_projection(fourier_features[:1]) + positions
        logits: Tensor = 3 * self.output_layer(hidden.relu())
        return logits
