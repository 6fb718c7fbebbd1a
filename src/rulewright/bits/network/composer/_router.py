"""The router, which reads a token for each register and predicts the next instructions. It has all learned weights."""

from typing import NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.bits.network._layers import normalize_tokens
from rulewright.bits.network.composer._instructions import CONSTANT_COUNT, MAX_ARITY, OPCODE_ARITIES, OPCODES
from rulewright.bits.network.composer._statistics import (
    OUTPUT_STATISTIC_COUNT,
    REGISTER_STATISTIC_COUNT,
    RESIDUAL_COUNT,
)

_HIDDEN_SIZE = 80
_KEY_SIZE = 24
_MASKED_LOGIT = -1e4


class RouterState(NamedTuple):
    """One round's view of the registers. Only those after the constants have tokens."""

    tokens: Tensor  # (rules, tokens, hidden)
    keys: Tensor  # (rules, tokens, key size)
    correlations: Tensor  # (rules, residuals, tokens, tokens) of each token's residuals with each token
    instructions: Tensor  # (rules, executed, 4)
    opcode_log_probabilities: Tensor  # (rules, tokens × opcodes) of the primary operand and the opcode
    relevance_logits: Tensor  # (rules, tokens) that a register is the rule, or an operand of what the rule lacks


@final
class Router(nn.Module):
    """Factorizes an instruction's probability as P(primary operand, opcode) × P(second | those) × P(third | those)."""

    def __init__(self) -> None:
        super().__init__()
        self.statistics_embedding = nn.Sequential(
            nn.Linear(REGISTER_STATISTIC_COUNT, 112), nn.ReLU(), nn.Linear(112, _HIDDEN_SIZE)
        )
        self.output_embedding = nn.Linear(OUTPUT_STATISTIC_COUNT, _HIDDEN_SIZE)
        self.opcode_embedding = nn.Parameter(0.3 * torch.randn(len(OPCODES), _HIDDEN_SIZE))
        self.constant_embedding = nn.Parameter(0.3 * torch.randn(CONSTANT_COUNT, _HIDDEN_SIZE))
        self.operand_projection = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE, bias=False)
        self.partner_projection = nn.Linear(_HIDDEN_SIZE + 4 * RESIDUAL_COUNT + 1, _HIDDEN_SIZE)
        self.pooling_attention = nn.Linear(_HIDDEN_SIZE, 1)
        self.context_projection = nn.Linear(2 * _HIDDEN_SIZE, _HIDDEN_SIZE)
        self.feed_forward = nn.Sequential(nn.Linear(_HIDDEN_SIZE, 96), nn.ReLU(), nn.Linear(96, _HIDDEN_SIZE))
        self.token_head = nn.Linear(_HIDDEN_SIZE, len(OPCODES) + _KEY_SIZE + 1)
        self.repetition_penalty = nn.Parameter(torch.ones(len(OPCODES)))
        self.operand_head = nn.Linear(_HIDDEN_SIZE, CONSTANT_COUNT + _KEY_SIZE + 2 * RESIDUAL_COUNT + 1)
        self.arities = nn.Buffer(torch.tensor(OPCODE_ARITIES), persistent=False)

    def embed_results(self, statistics: Tensor, instructions: Tensor, operand_embeddings: Tensor) -> Tensor:
        """Return embeddings (rules, heads, hidden) of new registers.

        Args:
            statistics: (rules, heads, statistics) of the new registers.
            instructions: (rules, heads, 4) that computed them.
            operand_embeddings: (rules, tokens, hidden) of the earlier registers.
        """
        primary, opcodes, second, _ = instructions.unbind(-1)
        operands = self._prepend_constants(operand_embeddings)
        operand_sums = _gather_rows(operands, primary) + _gather_rows(operands, second) / 2
        origins = self.opcode_embedding[opcodes] + self.operand_projection(operand_sums)
        return normalize_tokens(self.statistics_embedding(statistics) + origins)

    def forward(
        self, embeddings: Tensor, rule_embeddings: Tensor, correlations: Tensor, instructions: Tensor, new_count: int
    ) -> RouterState:
        """Run one round.

        Args:
            embeddings: (rules, tokens, hidden) of the registers.
            rule_embeddings: (rules, hidden) of the outputs.
            correlations: (rules, residuals, tokens, tokens).
            instructions: (rules, executed, 4) of all earlier rounds.
            new_count: The number of registers that the previous round added.
        """
        rule_count, token_count, _ = embeddings.shape

        # Each register attends to the one that best explains what it leaves of the outputs.
        extremes = [correlations.amax(2), correlations.amin(2), correlations.amax(3), correlations.amin(3)]
        extreme_features = 3 * torch.cat(extremes, dim=1).mT
        partners = _gather_rows(embeddings, correlations.abs().amax(1).max(-1).indices)
        is_new = torch.zeros_like(extreme_features[..., :1])
        is_new[:, -new_count:] = 1
        tokens = embeddings + self.partner_projection(torch.cat([partners, extreme_features, is_new], dim=-1))

        attended = (self.pooling_attention(tokens).softmax(1).mT @ tokens)[:, 0]
        context = self.context_projection(torch.cat([attended, tokens.max(1).values], dim=-1)) + rule_embeddings
        tokens = tokens + context[:, None]
        tokens = normalize_tokens(tokens + self.feed_forward(tokens))
        opcode_logits, keys, relevance_logits = self.token_head(tokens).split([len(OPCODES), _KEY_SIZE, 1], dim=-1)

        penalties = torch.where(self.arities == 1, -_MASKED_LOGIT, self.repetition_penalty)[instructions[..., 1]]
        opcode_logits = opcode_logits.reshape(rule_count, token_count * len(OPCODES))
        log_probabilities = opcode_logits.scatter_add(1, _get_choice_indices(instructions), -penalties).log_softmax(1)
        return RouterState(tokens, keys, correlations, instructions, log_probabilities, relevance_logits[..., 0])

    def score_operands(self, state: RouterState, prefixes: Tensor) -> Tensor:
        """Map instructions' first 2 or 3 fields (rules, n, fields) to log P(next field): (rules, n, registers)."""
        field_count = prefixes.shape[-1]
        primary = prefixes[..., :1]
        opcodes = prefixes[..., 1]
        token_indices = primary[..., 0] - CONSTANT_COUNT
        hidden = _gather_rows(state.tokens, token_indices) + self.opcode_embedding[opcodes]
        if field_count == MAX_ARITY:
            hidden = hidden + self.operand_projection(
                _gather_rows(self._prepend_constants(state.tokens), prefixes[..., 2])
            )
        constant_logits, queries, correlation_weights, self_logits = self.operand_head(functional.silu(hidden)).split(
            [CONSTANT_COUNT, _KEY_SIZE, 2 * RESIDUAL_COUNT, 1], dim=-1
        )

        token_logits = queries @ state.keys.mT / 2
        if field_count < MAX_ARITY:
            rows = _gather_rows(state.correlations.transpose(1, 2), token_indices)  # (rules, n, residuals, tokens)
            columns = _gather_rows(state.correlations.movedim(3, 1), token_indices)
            token_logits = token_logits + 8 * (correlation_weights[..., None] * torch.cat([rows, columns], 2)).sum(2)
        logits = torch.cat([2 * constant_logits, token_logits], dim=-1)
        register_indices = torch.arange(logits.shape[-1], device=logits.device)
        logits = logits + self_logits * (register_indices == primary)

        # An operation that lacks this operand has 0 in its place, and no instruction is executed twice.
        arities = self.arities[opcodes][..., None]
        is_masked = register_indices > primary * (arities >= field_count)
        is_repeat = _pack_fields(prefixes)[..., None] == _pack_fields(state.instructions[:, None, :, :field_count])
        repeat_logits = _MASKED_LOGIT * (is_repeat & (arities == field_count))
        executed_operands = state.instructions[:, None, :, field_count].expand_as(is_repeat)
        logits = logits.scatter_add(-1, executed_operands, repeat_logits.to(logits))
        return torch.log_softmax(logits.masked_fill(is_masked, 2 * _MASKED_LOGIT), dim=-1)

    def score_instructions(self, state: RouterState, instructions: Tensor) -> Tensor:
        """Map instructions (rules, n, 4) to their log-probabilities (rules, n)."""
        scores = state.opcode_log_probabilities.gather(1, _get_choice_indices(instructions))
        for field in (2, 3):
            operand_scores = self.score_operands(state, instructions[..., :field])
            scores = scores + operand_scores.gather(-1, instructions[..., field, None])[..., 0]
        return scores

    @torch.no_grad()
    def select_instructions(self, state: RouterState, head_count: int) -> Tensor:
        """Return the most probable instructions (rules, heads, 4), by top-k gating of one field after another."""
        scores, choice_indices = state.opcode_log_probabilities.topk(3 * head_count // 2)
        prefixes = torch.stack([choice_indices // len(OPCODES) + CONSTANT_COUNT, choice_indices % len(OPCODES)], dim=-1)
        for retained_count in (scores.shape[1], head_count):
            joint_scores = scores[..., None] + self.score_operands(state, prefixes)
            register_count = joint_scores.shape[-1]
            scores, indices = joint_scores.flatten(1).topk(retained_count)
            operands = indices[..., None] % register_count
            prefixes = torch.cat([_gather_rows(prefixes, indices // register_count), operands], dim=-1)
        return prefixes

    def _prepend_constants(self, tokens: Tensor) -> Tensor:
        return torch.cat([self.constant_embedding.expand(len(tokens), -1, -1), tokens], dim=1)


def _get_choice_indices(instructions: Tensor) -> Tensor:
    """Map instructions (..., 4) to their indices in `RouterState.opcode_log_probabilities`."""
    return (instructions[..., 0] - CONSTANT_COUNT) * len(OPCODES) + instructions[..., 1]


def _pack_fields(fields: Tensor) -> Tensor:
    """Map (..., fields) to one integer for each row, so that rows are quick to compare."""
    return (fields << 16 * torch.arange(fields.shape[-1], device=fields.device)).sum(-1)


def _gather_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Map values (rules, m, ...) and indices (rules, n) to (rules, n, ...)."""
    return values[torch.arange(len(values), device=values.device)[:, None], indices]
