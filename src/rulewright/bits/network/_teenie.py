"""The published architecture, Teenie (Sri Pranav Tene), implemented from its description."""

from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from rulewright.bits.network._base import Network
from rulewright.bits.network._config import ROUND_COUNT
from rulewright.bits.network._layers import MAX_WIDTH, SwiGlu, normalize_tokens
from rulewright.training import register_stored_names

_HIDDEN_SIZE = 128
_HEAD_COUNT = 4
_LAYER_COUNT = 2
_OFFSET_COUNT = 2 * MAX_WIDTH - 1  # the possible differences between two bit positions


class _ExampleMemory(NamedTuple):
    """What one layer's cross-attention reads. Both are (bits, rules, heads, examples, head size)."""

    keys: Tensor
    values: Tensor


@final
class TeenieNetwork(Network):
    """A recurrent transformer with a token for each bit of a query, which attends to the same bit of the examples."""

    name = "published"
    encoder_names = ("example_embedding", "query_embedding")

    def __init__(self) -> None:
        super().__init__()
        self.example_embedding = _BilinearEmbedding(word_count=3)
        self.query_embedding = _BilinearEmbedding(word_count=2)
        self.layers = nn.ModuleList(_DecoderLayer() for _ in range(_LAYER_COUNT))
        self.memory_projection = nn.Linear(_HIDDEN_SIZE, 2 * _LAYER_COUNT * _HIDDEN_SIZE)
        self.prediction_embedding = nn.Linear(1, _HIDDEN_SIZE)
        self.recurrent_cell = nn.GRUCell(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.output_layer = nn.Linear(_HIDDEN_SIZE, 1)
        register_stored_names(
            self,
            example_embedding="examples",
            query_embedding="questions",
            memory_projection="memories",
            prediction_embedding="guess",
            recurrent_cell="memory",
            output_layer="logit",
        )

    def encode_examples(self, inputs: Tensor, outputs: Tensor) -> list[_ExampleMemory]:
        # (bits, rules, examples, 3): a, b and the output.
        example_bits = torch.cat([inputs[:, None].expand(*outputs.shape, 2), outputs[..., None]], dim=-1)
        projections = self.memory_projection(self.example_embedding(example_bits)).chunk(2 * _LAYER_COUNT, dim=-1)
        return [
            _ExampleMemory(_split_heads(keys), _split_heads(values))
            for keys, values in zip(projections[::2], projections[1::2], strict=True)
        ]

    def predict_queries(self, context: list[_ExampleMemory], queries: Tensor) -> Tensor:
        rule_count = context[0].keys.shape[1]
        query_tokens = self.query_embedding(queries)[:, None].expand(-1, rule_count, -1, -1).float()
        state = torch.zeros_like(query_tokens)  # (bits, rules, queries, hidden)
        logits = torch.zeros_like(query_tokens[..., :1])
        round_logits = []
        for _ in range(self.training_round_count if torch.is_grad_enabled() else ROUND_COUNT):
            tokens = state + query_tokens + self.prediction_embedding((logits / 2).tanh())
            for layer, memory in zip(self.layers, context, strict=True):
                tokens = layer(tokens, memory)
            flat_state = self.recurrent_cell(normalize_tokens(tokens).flatten(0, 2), state.flatten(0, 2))
            state = flat_state.view_as(state).float()
            logits = self.output_layer(state).float()
            round_logits.append(logits)
        return torch.stack(round_logits)[..., 0]


@final
class _BilinearEmbedding(nn.Module):
    """The product of two convolutions along the bits."""

    def __init__(self, word_count: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(word_count + 1, 2 * _HIDDEN_SIZE, _OFFSET_COUNT, padding="same")
        self.output_layer = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        register_stored_names(self, convolution="pair", output_layer="out")

    def forward(self, bits: Tensor) -> Tensor:
        """Map (bits, ..., words) to (bits, ..., hidden)."""
        # A constant channel distinguishes positions inside the word from the zero padding.
        channels = torch.cat([bits, torch.ones_like(bits[..., :1])], dim=-1)
        sequences = channels.flatten(1, -2).permute(1, 2, 0)  # (batch, words + 1, bits)
        left_factor, right_factor = self.convolution(sequences).permute(2, 0, 1).chunk(2, dim=-1)
        tokens = normalize_tokens(self.output_layer(left_factor * right_factor))
        return tokens.view(*bits.shape[:-1], _HIDDEN_SIZE)


@final
class _DecoderLayer(nn.Module):
    """Pre-norm self-attention along the bits, cross-attention to the examples, and a feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attention_input = nn.Linear(_HIDDEN_SIZE, 3 * _HIDDEN_SIZE)
        self.self_attention_output = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.relative_position_bias = nn.Parameter(torch.zeros(_HEAD_COUNT, _OFFSET_COUNT))
        self.cross_attention_query = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.cross_attention_output = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.feed_forward = SwiGlu(_HIDDEN_SIZE, 4 * _HIDDEN_SIZE, _HIDDEN_SIZE)
        register_stored_names(
            self,
            self_attention_input="own",
            self_attention_output="own_out",
            relative_position_bias="offsets",
            cross_attention_query="query",
            cross_attention_output="out",
            feed_forward="gated",
        )

    def forward(self, tokens: Tensor, memory: _ExampleMemory) -> Tensor:
        """Update tokens (bits, rules, queries, hidden)."""
        # Self-attention uses the bits as its sequence axis.
        queries, keys, values = self.self_attention_input(normalize_tokens(tokens)).movedim(0, 2).chunk(3, dim=-1)
        attended = _compute_attention(queries, _split_heads(keys), _split_heads(values), self._gather_bias(len(tokens)))
        tokens = tokens + self.self_attention_output(attended).movedim(2, 0)

        queries = self.cross_attention_query(normalize_tokens(tokens))
        tokens = tokens + self.cross_attention_output(_compute_attention(queries, memory.keys, memory.values))

        output: Tensor = tokens + self.feed_forward(normalize_tokens(tokens))
        return output

    def _gather_bias(self, width: int) -> Tensor:
        """Return the attention bias (heads, query bit, key bit)."""
        positions = torch.arange(width, device=self.relative_position_bias.device)
        return self.relative_position_bias[..., positions - positions[:, None] + MAX_WIDTH - 1]


def _split_heads(tokens: Tensor) -> Tensor:
    """Reshape (..., tokens, hidden) to (..., heads, tokens, head size)."""
    return tokens.unflatten(-1, (_HEAD_COUNT, -1)).transpose(-2, -3)  # type: ignore[no-any-return]


def _compute_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """`keys` and `values` are already split into heads. `queries` and the result are (..., tokens, hidden)."""
    return scaled_dot_product_attention(_split_heads(queries), keys, values, bias).transpose(-2, -3).flatten(-2)
