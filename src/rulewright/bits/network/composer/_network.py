"""The default network: feature regression, with further features that depend on the examples.

1. In each round, a learned router predicts a few instructions from statistics of the examples. A fixed instruction set
   executes them, and their results are registers that later rounds can use as operands. No choice is undone, and the
   number of rounds does not depend on any result.
2. The registers that the router rates as most relevant join the features of `FeatureRegressionNetwork`, which fits them
   to the examples and gives each query's bits a probability.
"""

from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright.bits.formulas import Term, evaluate_term, evaluate_terms, hash_rows
from rulewright.bits.network._base import Network, pack_bits
from rulewright.bits.network._encoder import append_words
from rulewright.bits.network._feature_regression import FeatureRegressionNetwork, RegressionContext
from rulewright.bits.network.composer._instructions import Words, decode_instructions
from rulewright.bits.network.composer._rollout import MAX_EXAMPLE_COUNT, Rollout, Wiring
from rulewright.bits.network.composer._router import Router
from rulewright.errors import validate_integer

_FEATURE_REGISTER_COUNT = 12
_MAX_REGISTER_COUNT = 128
_MAX_EXAMPLE_BITS = 320 * 32  # for the regression, whose time they determine
# The regression is slightly overconfident on features that were chosen for the same examples. Set on validation rules.
_LOGIT_SCALE = 0.8


class _RuleContext(NamedTuple):
    feature_terms: list[Term]  # what each register that is a feature computes
    regression: RegressionContext


@final
class ComposerNetwork(Network):
    """A trained regression network and a router. Only the router is trained in this combination."""

    name = "composer"
    encoder_names = ("regression.encoder", "router")
    is_trained_on_held_out_pairs = True
    fits_rules_separately = True

    def __init__(self, regression: FeatureRegressionNetwork, wiring: Wiring) -> None:
        validate_integer("heads", wiring.head_count, 1, _MAX_REGISTER_COUNT // 2)
        validate_integer("rounds", wiring.round_count, 1, _MAX_REGISTER_COUNT // wiring.head_count)
        super().__init__()
        self.wiring = wiring
        self.regression = regression
        self.router = Router()

    def encode_examples(self, inputs: Tensor, outputs: Tensor) -> list[_RuleContext]:
        width = len(inputs)
        input_words = _to_words(inputs).T
        # Ordering by a hash makes every sample of the examples independent of their order.
        order = np.argsort(hash_rows(input_words.T), kind="stable")
        input_words = input_words.take(order, 1)
        output_words = _to_words(outputs).take(order, 1)

        contexts = []
        for rule_index, terms in enumerate(self._route_examples(input_words, output_words, width)):
            is_exception = evaluate_term(terms[0], input_words, width) != output_words[rule_index]
            indices = order[_select_examples(is_exception, _MAX_EXAMPLE_BITS // width)].tolist()
            selected_inputs = inputs[:, indices]
            selected_outputs = outputs[:, rule_index, None, indices]
            features = append_words(
                self.regression.encoder(selected_inputs), self._evaluate_registers(terms, selected_inputs)
            )
            contexts.append(
                _RuleContext(terms, self.regression.fit_features(features, selected_inputs, selected_outputs))
            )
        return contexts

    def predict_queries(self, context: list[_RuleContext], queries: Tensor) -> Tensor:
        shared_features = self.regression.encoder(queries)
        logits = []
        for terms, regression_context in context:
            features = append_words(shared_features, self._evaluate_registers(terms, queries))
            logits.append(self.regression.predict_from_features(regression_context, features, queries))
        return _LOGIT_SCALE * torch.cat(logits, dim=2)

    @torch.no_grad()
    def _route_examples(self, inputs: Words, outputs: Words, width: int) -> list[list[Term]]:
        """Map inputs (2, examples) and outputs (rules, examples) to what each rule's most relevant registers hold."""
        example_count = min(inputs.shape[1], MAX_EXAMPLE_COUNT)
        indices = np.arange(example_count + example_count % 2) % example_count  # An odd count repeats one example.
        with torch.autocast(self.router.arities.device.type, enabled=False):  # the precision of training
            rollout = Rollout(self.router, self.wiring, inputs.take(indices, 1), outputs.take(indices, 1), width)
            state = rollout.compute_state()
            for _ in range(self.wiring.round_count):
                rollout.run_round(state)
                state = rollout.compute_state()
        # a and b are features already.
        ranking = state.relevance_logits[:, 2:].argsort(dim=1, descending=True, stable=True)
        feature_terms = []
        for instructions, rule_ranking in zip(state.instructions.tolist(), ranking.tolist(), strict=True):
            terms = decode_instructions(instructions, width)
            feature_terms.append([terms[index] for index in rule_ranking[:_FEATURE_REGISTER_COUNT]])
        return feature_terms

    def _evaluate_registers(self, terms: list[Term], inputs: Tensor) -> Tensor:
        """Map inputs (bits, rows, 2) to the registers' bits (bits, rows, registers)."""
        width = len(inputs)
        return self.to_bit_tensor(evaluate_terms(terms, _to_words(inputs).T, width).T, width)


def _select_examples(is_exception: NDArray[np.bool_], max_count: int) -> NDArray[np.intp]:
    """Return the indices of the first examples, keeping a quarter of `max_count` for later exceptions.

    An exception is an example whose output differs from the most relevant register. Without the rare ones, the
    regression would be confident in a register that the table contradicts.
    """
    priorities = np.where(is_exception, 0, 1)
    priorities[: 3 * max_count // 4] = 0
    return np.argsort(priorities, kind="stable")[:max_count]


def _to_words(bits: Tensor) -> Words:
    """Invert `Network.to_bit_tensor`."""
    return pack_bits(bits.detach().float().cpu().numpy()).astype(np.uint32)
