"""The encoder, which maps inputs (a, b) to features of each bit. It never sees a rule, so it runs once per batch."""

from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.bits.network._arithmetic import Multiplier, PeriodicSumLayer
from rulewright.bits.network._auxiliary_targets import LEFT_TARGETS, LEFT_WORD_TARGETS, PERIODIC_TARGETS, RIGHT_TARGETS
from rulewright.bits.network._layers import SwiGlu, normalize_tokens, shift_bits
from rulewright.training import autocast_bf16, register_stored_names

_WINDOW_RADIUS = 8  # Each token's embedding includes this many bits on either side...
_END_BIT_COUNT = 4  # ...and this many from each end of the word.
_MAX_PRODUCT_SHIFT = 2
_PERIODIC_SHIFTS = (-1, 1, 2, 3)
_CPU_CHUNK_TOKENS = 3072  # small enough for the activations to stay in the CPU cache

# The channel counts of the embedding's inputs, in the order of `Encoder._compute_tokens`.
_EMBEDDING_INPUT_SIZES = (
    6 * (2 * _WINDOW_RADIUS + 1),  # the window
    2 * 2 * _END_BIT_COUNT,  # both ends of a and b
    2,  # the mirrored bit of a and b
    3,  # the high halves of the three products
    5 * len(PERIODIC_TARGETS),  # the periodic targets of a, b, a & b, a | b and a ^ b
    3 * (2 * _MAX_PRODUCT_SHIFT + 1),  # the shifted products
    2 * len(_PERIODIC_SHIFTS) * len(PERIODIC_TARGETS),  # the shifted periodic targets of a and b
)


class Features(NamedTuple):
    """The regressors from which a rule's output bits are predicted.

    Each product of a left and a right feature has a weight that is common to all bits. Each per-bit feature has a
    separate weight at every bit.
    """

    left: Tensor  # (left features, bits × rows)
    right: Tensor  # (bits × rows, right features)
    per_bit: Tensor  # (bits, rows, per-bit features)


@final
class Encoder(nn.Module):
    """Two arithmetic layers, a stack of LSTM blocks along the bits, and a linear head.

    The feature counts are those of the head's outputs that no auxiliary target supervises.
    """

    def __init__(
        self,
        hidden_size: int,
        block_count: int,
        left_feature_count: int,
        right_feature_count: int,
        per_bit_feature_count: int,
    ) -> None:
        super().__init__()
        self._head_sizes = [
            len(LEFT_TARGETS) + left_feature_count,
            len(RIGHT_TARGETS) + right_feature_count,
            per_bit_feature_count,
        ]
        self._word_counts = [len(LEFT_WORD_TARGETS), len(RIGHT_TARGETS)]
        self.multiplier = Multiplier()
        self.periodic_sums = PeriodicSumLayer()
        self.embedding = nn.Linear(sum(_EMBEDDING_INPUT_SIZES), hidden_size)
        self.blocks = nn.Sequential(*(_EncoderBlock(hidden_size) for _ in range(block_count)))
        self.feature_head = nn.Linear(hidden_size, sum(self._head_sizes))
        self.boundary_head = nn.Linear(hidden_size, sum(self._word_counts))  # each word's virtual bit below bit 0
        register_stored_names(
            self, periodic_sums="tally", embedding="embed", feature_head="features", boundary_head="below"
        )

    def forward(self, inputs: Tensor) -> Features:
        """Encode inputs (bits, rows, 2)."""
        chunks = inputs.split(_CPU_CHUNK_TOKENS // len(inputs), dim=1) if inputs.is_cpu else (inputs,)
        chunk_features = [self._encode_chunk(chunk) for chunk in chunks]
        left, right, per_bit = (torch.cat(tensors, dim=1) for tensors in zip(*chunk_features, strict=True))
        return Features(left.flatten(0, 1).T.contiguous(), right.flatten(0, 1), per_bit)

    def predict_auxiliary_targets(self, inputs: Tensor) -> Tensor:
        """Map inputs (bits, rows, 2) to the logits (bits, rows, targets) of `ALL_TARGETS`."""
        with autocast_bf16(inputs.device):
            tokens, _, _ = self._compute_tokens(inputs)
            # A feature is tanh(2x), so its logit is 4x.
            left, right, _ = (4 * self.feature_head(tokens)).float().split(self._head_sizes, dim=-1)
        low_products, high_products = self.multiplier(inputs).chunk(2)
        periodic = self.periodic_sums(inputs[..., :1])[:, :, 0]
        supervised_left = left[..., : len(LEFT_TARGETS)]
        supervised_right = right[..., : len(RIGHT_TARGETS)]
        return torch.cat([low_products, high_products, periodic, supervised_left, supervised_right], dim=-1)

    def _encode_chunk(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the left, right and per-bit features, each (bits, rows, features)."""
        tokens, products, periodic = self._compute_tokens(inputs)
        left, right, per_bit = (2 * self.feature_head(tokens)).tanh().split(self._head_sizes, dim=-1)

        # The leading features are supervised to be words such as a + b, in which adjacent bits reveal the carries.
        left_word_count, right_word_count = self._word_counts
        words = torch.cat([left[..., :left_word_count], right[..., :right_word_count]], dim=-1)
        boundary_bits = (2 * self.boundary_head(tokens[:1])).tanh()
        left_matches, right_matches = _match_lower_bits(words, boundary_bits).split(self._word_counts, dim=-1)

        # The first two words are a and b. A shift selector on the left times a shifted word on the right expresses
        # a variable shift.
        operands = left[..., :2]
        bias = torch.ones_like(left[..., :1])
        left = torch.cat([bias, left, left_matches, _compute_shift_selectors(operands)], dim=-1)
        right = torch.cat([right, right_matches], dim=-1)
        per_bit = torch.cat([left, right, per_bit, periodic.flatten(2).to(per_bit)], dim=-1)
        right = torch.cat([right, _compute_shifted_words(operands, products.to(right))], dim=-1)
        return left, right, per_bit

    def _compute_tokens(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return tokens (bits, rows, hidden), products (2 × bits, rows, 3) and periodic (bits, rows, 5, targets)."""
        width = len(inputs)
        a, b = inputs.unbind(-1)

        # Only the auxiliary loss trains the arithmetic layers, and their phases need float32 precision.
        with torch.no_grad(), torch.autocast(inputs.device.type, enabled=False):
            products = self.multiplier(inputs).tanh()
            # On ±1 bits, the minimum is AND, the maximum is OR and the negated product is XOR.
            words = torch.stack([a, b, a.minimum(b), a.maximum(b), -a * b], dim=-1)
            periodic = self.periodic_sums(words).tanh()

        product_shifts = range(-_MAX_PRODUCT_SHIFT, _MAX_PRODUCT_SHIFT + 1)
        embedding_inputs = [
            _gather_windows(inputs),
            _gather_end_bits(inputs),
            inputs.flip(0),
            products[width:],
            periodic.flatten(2) / 2,
            *(shift_bits(products, offset)[:width] for offset in product_shifts),
            *(shift_bits(periodic[:, :, :2], offset).flatten(2) / 4 for offset in _PERIODIC_SHIFTS),
        ]
        embeddings = self.embedding(torch.cat(embedding_inputs, dim=-1)).float()
        return normalize_tokens(self.blocks(embeddings)), products, periodic


@final
class _EncoderBlock(nn.Module):
    """A pre-norm residual block: a bidirectional LSTM along the bits, and then a feed-forward layer."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(hidden_size, hidden_size // 4, bidirectional=True)
        self.lstm_projection = nn.Linear(hidden_size // 2, hidden_size)
        self.feed_forward = SwiGlu(hidden_size, 3 * hidden_size // 2, hidden_size)
        register_stored_names(self, lstm="along", lstm_projection="merge", feed_forward="gated")

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast("cuda", enabled=False):  # cuDNN may choose float16, in which small gradients underflow.
            lstm_output, _ = self.lstm(normalize_tokens(tokens))
        tokens = tokens + self.lstm_projection(lstm_output)
        output: Tensor = tokens + self.feed_forward(normalize_tokens(tokens))
        return output


def append_words(features: Features, words: Tensor) -> Features:
    """Add words (bits, rows, words) to all three sets of features, with the matches that reveal a sum's carries."""
    words = words.to(features.per_bit)
    columns = torch.cat([words, _match_lower_bits(words, -torch.ones_like(words[:1]))], dim=-1)
    return Features(
        left=torch.cat([features.left, columns.flatten(0, 1).T]),
        right=torch.cat([features.right, columns.flatten(0, 1)], dim=-1),
        per_bit=torch.cat([features.per_bit, columns], dim=-1),
    )


def _gather_windows(inputs: Tensor) -> Tensor:
    """Return each bit's neighbours, scaled down with distance: (bits, rows, 6 × window).

    An offset inside the word fills four channels, with a, b, their product and 1. An offset outside it fills the other
    two, with the bits of a and b that a rotation would move there.
    """
    width = len(inputs)
    offsets = torch.arange(-_WINDOW_RADIUS, _WINDOW_RADIUS + 1, device=inputs.device)
    positions = torch.arange(width, device=inputs.device)[:, None] + offsets
    is_inside = ((positions >= 0) & (positions < width))[..., None, None]
    neighbours = inputs[positions % width]  # (bits, window, rows, 2)

    inside_channels = torch.cat(
        [neighbours, neighbours.prod(-1, keepdim=True), torch.ones_like(neighbours[..., :1])], -1
    )
    distance_scales = 3 / (1 + offsets.abs())
    windows = torch.cat([inside_channels * is_inside, neighbours * ~is_inside], dim=-1) * distance_scales[:, None, None]
    return windows.transpose(1, 2).flatten(2)


def _gather_end_bits(inputs: Tensor) -> Tensor:
    """Return the highest and lowest bits of a and b, broadcast to every bit: (bits, rows, 4 × _END_BIT_COUNT)."""
    width = len(inputs)
    positions = torch.arange(-_END_BIT_COUNT, _END_BIT_COUNT, device=inputs.device) % width
    return inputs[positions].transpose(0, 1).flatten(1).expand(width, -1, -1)


def _match_lower_bits(words: Tensor, boundary_bits: Tensor) -> Tensor:
    """Return 1 where a bit equals the bit below it and −1 elsewhere. Bit 0 is compared with `boundary_bits`."""
    return words * torch.cat([boundary_bits, words[:-1]])


def _compute_shifted_words(operands: Tensor, products: Tensor) -> Tensor:
    """Return the operands at every shift, the products at small shifts, and a × b at every right shift."""
    width = len(operands)

    def stack_shifts(words: Tensor, max_left_shift: int, max_right_shift: int) -> Tensor:
        padded = functional.pad(words, (0, 0, 0, 0, max_left_shift, max_right_shift), value=-1)
        return padded.unfold(0, max_left_shift + max_right_shift + 1, 1)[:width].flatten(2)

    shifted_operands = stack_shifts(operands, width - 1, width - 1)
    shifted_products = stack_shifts(products, _MAX_PRODUCT_SHIFT, _MAX_PRODUCT_SHIFT)
    shifted_words = torch.cat([shifted_operands, shifted_products], dim=-1)

    first_large_shift = _MAX_PRODUCT_SHIFT + 1
    high_products = stack_shifts(products[first_large_shift:, :, :1], 0, width - first_large_shift)
    lower_bit_matches = _match_lower_bits(shifted_words, -torch.ones_like(shifted_words[:1]))
    return torch.cat([shifted_words, lower_bit_matches, high_products], dim=-1)


def _compute_shift_selectors(operands: Tensor) -> Tensor:
    """Return soft one-hot codes, with unit mean square, of a & 7, b & 7 and, from 16 bits, b's full shift count."""
    width = len(operands)
    fields = [(0, 3), (1, 3)]  # (operand index, number of low bits)
    shift_count_bits = width.bit_length() - 1
    if shift_count_bits > 3:
        fields.append((1, shift_count_bits))

    codes = []
    for operand_index, bit_count in fields:
        one_hot = torch.ones_like(operands[0, :, :1])
        for bit in operands[:bit_count, :, operand_index, None]:
            one_hot = torch.cat([one_hot * (1 - bit), one_hot * (1 + bit)], dim=-1) / 2**0.5
        codes.append(one_hot)
    return torch.cat(codes, dim=-1).expand(width, -1, -1)
