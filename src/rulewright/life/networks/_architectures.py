"""The small architectures. Each computes a cell's next state from its 3×3 neighbourhood only."""

from collections.abc import Callable
from typing import final

import torch
from torch import Tensor, nn

from rulewright.errors import InputError
from rulewright.life._neighbourhoods import CENTRE_BIT, NEIGHBOURHOOD_COUNT
from rulewright.life._rule import LIFE, Rule
from rulewright.life.networks._base import Network, gather_neighbourhoods, require_two_states
from rulewright.training import register_stored_names

MAX_HIDDEN_SIZE = 4096

_EMBEDDING_SIZE = 16
_FEED_FORWARD_SIZE = 64


@final
class Mlp(Network):
    """A perceptron with two hidden layers of 32 units, or of 64 if the rule has more than two states."""

    name = "mlp"

    def __init__(self, rule: Rule = LIFE) -> None:
        super().__init__(rule)
        width = 32 if rule.states == 2 else 64
        self.layers = nn.Sequential(
            nn.Linear(9 * self.encoding_size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, rule.states),
        )

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        return _reduce_binary_logits(self.layers(self.encode_states(neighbourhoods).flatten(-2)))


@final
class Bert(Network):
    """One post-norm transformer block over a neighbourhood's nine tokens, classified at the centre token."""

    name = "bert"

    def __init__(self, rule: Rule = LIFE) -> None:
        super().__init__(rule)
        self.state_embeddings = nn.Parameter(torch.randn(rule.states, _EMBEDDING_SIZE))
        self.position_embeddings = nn.Parameter(torch.randn(9, _EMBEDDING_SIZE))
        self.block = _TransformerBlock()
        self.head = nn.Linear(_EMBEDDING_SIZE, rule.states)
        register_stored_names(self, state_embeddings="states", position_embeddings="positions")

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        block = self.block
        if self.rule.states == 2:
            embeddings = torch.lerp(self.state_embeddings[0], self.state_embeddings[1], neighbourhoods[..., None])
        else:
            embeddings = self.encode_states(neighbourhoods) @ self.state_embeddings
        tokens = embeddings + self.position_embeddings  # (..., 9, embedding)

        # The head reads only the centre token, so the block's other eight outputs are not computed.
        centre = tokens[..., CENTRE_BIT, :]
        centre = block.attention_norm(centre + block.compute_attention(centre, block.key(tokens), block.value(tokens)))
        centre = block.feed_forward_norm(centre + block.feed_forward(centre))
        return _reduce_binary_logits(self.head(centre))


@final
class Stencil(Network):
    """One pre-norm transformer block over the full grid, with attention masked to each cell's 3×3 neighbourhood.

    Without `use_offsets` it has no position information, so it can represent only outer-totalistic rules. With it, a
    learned embedding of each neighbour's offset is added to the keys and values.
    """

    name = "stencil"

    def __init__(self, rule: Rule = LIFE, use_offsets: bool = False) -> None:
        super().__init__(rule)
        self.use_offsets = use_offsets
        self.embedding = nn.Linear(self.encoding_size, _EMBEDDING_SIZE)
        self.block = _TransformerBlock()
        self.head = nn.Linear(_EMBEDDING_SIZE, self.encoding_size)
        self.offset_embeddings = nn.Parameter(torch.randn(2, 9, _EMBEDDING_SIZE)) if use_offsets else None
        register_stored_names(self, embedding="embed", offset_embeddings="offsets")

    def forward(self, cells: Tensor) -> Tensor:
        # Keys and values are projected once for each cell, and then gathered into neighbourhoods.
        return self._apply_block(cells, select_centres=lambda tokens: tokens, select_neighbours=gather_neighbourhoods)

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        return self._apply_block(
            neighbourhoods,
            select_centres=lambda tokens: tokens[..., CENTRE_BIT, :],
            select_neighbours=lambda tokens: tokens,
        )

    def _apply_block(
        self, cells: Tensor, select_centres: Callable[[Tensor], Tensor], select_neighbours: Callable[[Tensor], Tensor]
    ) -> Tensor:
        block = self.block
        tokens = self.embedding(self.encode_states(cells))
        normalized = block.attention_norm(tokens)
        keys = select_neighbours(block.key(normalized))  # (..., 9, embedding)
        values = select_neighbours(block.value(normalized))
        if self.offset_embeddings is not None:
            keys = keys + self.offset_embeddings[0]
            values = values + self.offset_embeddings[1]
        hidden = select_centres(tokens) + block.compute_attention(select_centres(normalized), keys, values)
        hidden = hidden + block.feed_forward(block.feed_forward_norm(hidden))
        logits: Tensor = self.head(hidden)
        return logits.squeeze(-1)


@final
class ShallowMlp(Network):
    """A perceptron with one tanh hidden layer, which training prunes to as few units as it can.

    If `tied`, the eight neighbours have a common weight, so it can represent only outer-totalistic rules.
    """

    name = "smallest"

    def __init__(self, rule: Rule = LIFE, hidden_size: int = 2, tied: bool = True) -> None:
        if not 1 <= hidden_size <= MAX_HIDDEN_SIZE:
            raise InputError(f"hidden_size must be in [1, {MAX_HIDDEN_SIZE}], got {hidden_size}")
        super().__init__(require_two_states(rule))
        self.hidden_size = hidden_size
        self.tied = tied
        self.hidden_layer = nn.Linear(2 if tied else 9, hidden_size)
        self.output_layer = nn.Linear(hidden_size, 1)
        register_stored_names(self, hidden_layer="first", output_layer="second")

    def compute_features(self, neighbourhoods: Tensor) -> Tensor:
        """Map neighbourhoods (..., 9) to the hidden layer's zero-centred inputs: (..., 2) if tied, else (..., 9)."""
        signs = 2 * neighbourhoods - 1
        if not self.tied:
            return signs
        centred_neighbour_count = signs[..., :CENTRE_BIT].sum(-1) / 2
        return torch.stack([centred_neighbour_count, signs[..., CENTRE_BIT]], dim=-1)

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        hidden = self.hidden_layer(self.compute_features(neighbourhoods)).tanh()
        logits: Tensor = self.output_layer(hidden)
        return logits[..., 0]


@final
class ProvedTable(Network):
    """A lookup table of the 512 logits of a language model that is too large to bundle. The logits start at zero.

    Args:
        rule: The rule that the language model was prompted with.
        base: The name of the pretrained model.
        source_parameter_count: The language model's `parameter_count`, which the table reports as its own.
    """

    name = "table"

    def __init__(self, rule: Rule = LIFE, base: str = "", source_parameter_count: int = 0) -> None:
        super().__init__(rule)
        self.base = str(base)
        self.source_parameter_count = int(source_parameter_count)
        self.logits = nn.Parameter(torch.zeros(NEIGHBOURHOOD_COUNT), requires_grad=False)

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        bit_positions = torch.arange(9, device=neighbourhoods.device)
        neighbourhood_indices = (neighbourhoods.long() << bit_positions).sum(-1)
        return self.logits[neighbourhood_indices]

    @property
    def parameter_count(self) -> int:
        return self.source_parameter_count


@final
class _TransformerBlock(nn.Module):
    """The layers of a single-head transformer block. The network that owns it applies the norms and residuals."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(_EMBEDDING_SIZE, _EMBEDDING_SIZE)
        self.key = nn.Linear(_EMBEDDING_SIZE, _EMBEDDING_SIZE)
        self.value = nn.Linear(_EMBEDDING_SIZE, _EMBEDDING_SIZE)
        self.output = nn.Linear(_EMBEDDING_SIZE, _EMBEDDING_SIZE)
        self.feed_forward = nn.Sequential(
            nn.Linear(_EMBEDDING_SIZE, _FEED_FORWARD_SIZE), nn.GELU(), nn.Linear(_FEED_FORWARD_SIZE, _EMBEDDING_SIZE)
        )
        self.attention_norm = nn.LayerNorm(_EMBEDDING_SIZE)
        self.feed_forward_norm = nn.LayerNorm(_EMBEDDING_SIZE)
        register_stored_names(self, output="out", attention_norm="first_norm", feed_forward_norm="second_norm")

    @torch.no_grad()
    def rescale_initial_weights(self) -> None:
        """Make attention nearly uniform, amplify its output, and move the GELU inputs into the nonlinear range."""
        scales = {self.query: 0.1, self.value: 3.0, self.output: 3.0, self.feed_forward[0]: 4.0}
        for layer, scale in scales.items():
            for parameter in layer.parameters():
                parameter.mul_(scale)

    def compute_attention(self, token: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attend from a token (..., embedding) to keys and values (..., 9, embedding)."""
        scores = (self.query(token)[..., None, :] * keys).sum(-1) / _EMBEDDING_SIZE**0.5
        weighted_sum = (scores.softmax(-1)[..., None] * values).sum(-2)
        output: Tensor = self.output(weighted_sum)
        return output


def _reduce_binary_logits(class_logits: Tensor) -> Tensor:
    """Reduce (dead, alive) logits (..., 2) to the logit of alive (...). Those of more states are returned unchanged."""
    return class_logits[..., 1] - class_logits[..., 0] if class_logits.shape[-1] == 2 else class_logits
