"""The router's loss, which supervises its own rollouts with the formula of each training rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from rulewright.bits.formulas import Term, evaluate_terms, hash_rows, list_subterms
from rulewright.bits.network.composer._instructions import CONSTANT_COUNT, Words, encode_instruction
from rulewright.bits.network.composer._rollout import Rollout, Wiring
from rulewright.bits.network.composer._router import Router, RouterState

_RELEVANCE_LOSS_WEIGHT = 0.3


class _Targets(NamedTuple):
    instructions: list[tuple[int, ...]]  # that compute a missing subterm from present registers
    relevant_indices: list[int]  # of the registers that hold a largest present subterm
    is_complete: bool  # whether a register holds the whole rule


def compute_loss(
    router: Router, wiring: Wiring, terms: Sequence[Term], inputs: Words, width: int
) -> tuple[Tensor, float]:
    """Roll the router out on the rules `terms`, with the example inputs (2, examples).

    Returns:
        The mean loss of a rule, and the fraction of the rules whose outputs some register equals.
    """
    subterms = list_subterms(terms)
    values = evaluate_terms(subterms, inputs, width)
    hashes = dict(zip(subterms, hash_rows(values).tolist(), strict=True))
    subterm_indices = {subterm: index for index, subterm in enumerate(subterms)}
    rollout = Rollout(router, wiring, inputs, values[[subterm_indices[term] for term in terms]], width)

    # For each unfinished rule, its term and the first register with each hash.
    episodes: list[tuple[Term, dict[int, int]]] = [(term, {}) for term in terms]
    hashed_count = 0
    complete_count = 0
    losses = []
    for round_index in range(wiring.round_count + 1):
        new_hashes = hash_rows(rollout.registers[:, hashed_count:]).tolist()
        for (_, register_indices), rule_hashes in zip(episodes, new_hashes, strict=True):
            for index, value in enumerate(rule_hashes, hashed_count):
                register_indices.setdefault(value, index)
        hashed_count = rollout.registers.shape[1]

        state = rollout.compute_state()
        targets = [_find_targets(term, hashes, register_indices) for term, register_indices in episodes]
        losses.append(_compute_round_loss(router, state, targets))
        complete_count += sum(target.is_complete for target in targets)
        unfinished_indices = [index for index, target in enumerate(targets) if target.instructions]
        if round_index == wiring.round_count or not unfinished_indices:
            break
        episodes = [episodes[index] for index in unfinished_indices]
        rollout.run_round(rollout.retain_rules(state, unfinished_indices))
    return torch.stack(losses).sum() / len(terms), complete_count / len(terms)


def _find_targets(term: Term, hashes: dict[Term, int], register_indices: dict[int, int]) -> _Targets:
    """Match subterms to registers by value, so that any equivalent way to compute one counts."""
    if (index := register_indices.get(hashes[term])) is not None:
        return _Targets([], [index], True)
    instructions = set()
    relevant_indices = []
    missing_terms = [term]
    for subterm in missing_terms:
        indices = [register_indices.get(hashes[operand]) for operand in subterm.operands]
        present_indices = [index for index in indices if index is not None]
        relevant_indices += present_indices
        missing_terms += [operand for operand, index in zip(subterm.operands, indices, strict=True) if index is None]
        if len(present_indices) == len(indices) and max(present_indices, default=0) >= CONSTANT_COUNT:
            instructions.add(encode_instruction(subterm.operator, present_indices))
    return _Targets(sorted(instructions), relevant_indices, False)


def _compute_round_loss(router: Router, state: RouterState, targets: list[_Targets]) -> Tensor:
    """Sum the rules' losses: the mean cross-entropy of the target instructions, and that of each token's relevance."""
    instruction_count = max(len(target.instructions) for target in targets)
    instructions = np.tile([CONSTANT_COUNT, 0, 0, 0], (len(targets), instruction_count, 1))
    weights = np.zeros(instructions.shape[:2], np.float32)
    is_relevant = np.zeros((len(targets), CONSTANT_COUNT + state.tokens.shape[1]), np.float32)
    for rule_index, target in enumerate(targets):
        is_relevant[rule_index, target.relevant_indices] = 1
        if count := len(target.instructions):
            instructions[rule_index, :count] = target.instructions
            weights[rule_index, :count] = 1 / count

    device = state.tokens.device
    labels = torch.as_tensor(is_relevant[:, CONSTANT_COUNT:], device=device)
    relevance_loss = binary_cross_entropy_with_logits(state.relevance_logits, labels, reduction="sum")
    log_probabilities = router.score_instructions(state, torch.as_tensor(instructions, device=device))
    return _RELEVANCE_LOSS_WEIGHT * relevance_loss - (log_probabilities * torch.as_tensor(weights, device=device)).sum()
