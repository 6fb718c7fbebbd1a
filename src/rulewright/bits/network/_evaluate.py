"""Scoring a network against two baselines: lookup, and its own rounds on an untrained encoder."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rulewright.bits._lookup import LOOKUP_METHODS
from rulewright.bits._predict import CONFIDENCE_THRESHOLD
from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.network._base import Network
from rulewright.bits.network._episodes import evaluate_rules, parse_rule
from rulewright.bits.network._inference import predict_outputs
from rulewright.bits.network._model import build_network, serialize_settings
from rulewright.bits.network._splits import get_split
from rulewright.training import fork_seeded_rng


class Score(NamedTuple):
    """Fractions of the queries, in [0, 1]. A prediction is correct only if all its bits are.

    Attributes:
        rule: The formula, or the name of a group of formulas.
        model: The network's accuracy.
        lookup: The accuracy of the best of the five lookup methods, selected for each rule on the queries themselves.
        untrained: The accuracy of the trained rounds on an encoder, and a router if there is one, with random
            weights.
        confident: The fraction whose confidence is at least `CONFIDENCE_THRESHOLD`.
        confident_and_right: The fraction that is both confident and correct.
    """

    rule: str
    model: float
    lookup: float
    untrained: float
    confident: float
    confident_and_right: float

    def to_dict(self) -> dict[str, str | float]:
        """Return the fields under their released keys, for `bits eval --json` and recorded experiments."""
        return {
            "rule": self.rule,
            "model": self.model,
            "lookup": self.lookup,
            "untrained": self.untrained,
            "confident": self.confident,
            "confident_and_right": self.confident_and_right,
        }


def score_rules(
    network: Network,
    rules: Sequence[str],
    width: int = 32,
    examples: int = 999,
    questions: int = 200,
    seed: int = 0,
    use_control: bool = True,
) -> list[Score]:
    """Score a network on rules, with uniformly random inputs.

    Args:
        network: The network to score.
        rules: Formulas of a and b.
        width: The word width in bits, at most 32.
        examples: The number of examples of each rule.
        questions: The number of queries for each rule.
        seed: The seed of the inputs.
        use_control: If False, `untrained` is NaN, which halves the cost.

    Returns:
        A score for each rule, in order.
    """
    inputs = sample_uniform_inputs(np.random.default_rng(seed), 2, examples + questions, width)
    outputs = evaluate_rules([parse_rule(rule, width) for rule in rules], inputs).outputs
    example_inputs, queries = np.hsplit(inputs, [examples])
    example_outputs, expected = np.hsplit(outputs, [examples])

    predictions, confidences = predict_outputs(network, example_inputs, example_outputs, queries, width)
    untrained_accuracies = np.full(len(rules), np.nan)
    if use_control:
        control = _randomize_encoder(network)
        control_predictions, _ = predict_outputs(control, example_inputs, example_outputs, queries, width)
        untrained_accuracies = (control_predictions == expected).mean(axis=1)

    scores = []
    for index, rule in enumerate(rules):
        lookup_accuracies = []
        for look_up in LOOKUP_METHODS.values():
            lookup_predictions, _ = look_up(example_inputs, example_outputs[index], queries, width)
            lookup_accuracies.append((lookup_predictions == expected[index]).mean())
        is_correct = predictions[index] == expected[index]
        is_confident = confidences[index] >= CONFIDENCE_THRESHOLD
        score = Score(
            rule,
            model=float(is_correct.mean()),
            lookup=float(max(lookup_accuracies)),
            untrained=float(untrained_accuracies[index]),
            confident=float(is_confident.mean()),
            confident_and_right=float((is_confident & is_correct).mean()),
        )
        scores.append(score)
    return scores


def evaluate(network: Network, holdout: str = "development", **options: Any) -> tuple[list[Score], list[Score]]:
    """Score a network on a set of rules that is held out from training.

    Args:
        network: The network to score.
        holdout: "development" (the validation set) or "sealed" (the test set).
        **options: `width`, `examples`, `questions` and `seed`, as `score_rules` takes them.

    Returns:
        The summary and the score of every rule. The summary has the rows of the published table: the mean over the
        common functions, the mean over the held-out operator pairs, and three individual rules.
    """
    split = get_split(holdout)
    scores = {score.rule: score for score in score_rules(network, split.all_rules, **options)}
    pair_name = "two operations" if network.is_trained_on_held_out_pairs else "two operations, the pair held out"
    summary = [
        average_scores("24 everyday functions", [scores[rule] for rule in split.common_rules]),
        average_scores(pair_name, [scores[rule] for rule in split.pair_rules]),
        *(scores[rule] for rule in split.headline_rules),
    ]
    return summary, list(scores.values())


def average_scores(group_name: str, scores: Sequence[Score]) -> Score:
    """Return the mean of each fraction of `scores`, with `group_name` as the rule."""
    means = np.mean([fractions for _rule, *fractions in scores], axis=0)
    return Score(group_name, *means.tolist())


def _randomize_encoder(network: Network) -> Network:
    """Return a copy with an untrained encoder. Untrained rounds would always predict 0, and so be no control."""
    with fork_seeded_rng(0):
        untrained_network = build_network(network.name, serialize_settings(network))
    control = copy.deepcopy(network)
    for name in network.encoder_names:
        control.get_submodule(name).load_state_dict(untrained_network.get_submodule(name).state_dict())
    return control
