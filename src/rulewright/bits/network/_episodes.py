"""Sampling training episodes. An episode is one rule with its examples and queries."""

from collections.abc import Sequence
from functools import cache, lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_mixed_inputs, sample_uniform_inputs
from rulewright.bits.formulas import DEFAULT_INPUT_NAMES, OPERATIONS, Formula, Term, evaluate_term, evaluate_terms
from rulewright.bits.network._rule_families import sample_rule_text
from rulewright.bits.network._splits import SPLITS

PROBE_COUNT = 64
MIN_HELD_OUT_AGREEMENT = 0.9  # A rule that matches a held-out rule on this fraction of the probes is held out too.

# The distribution of the queries, the distribution of the examples, and the probability of that combination. Besides
# uniform inputs, these imitate hand-made tables, whose queries may be distributed differently from their examples.
_INPUT_DISTRIBUTIONS = (
    ("uniform", "uniform", 0.7),
    ("mixed", "mixed", 0.1),
    ("short", "short", 0.08),
    ("mixed", "uniform", 0.05),
    ("mixed", "short", 0.04),
    ("equal", "equal", 0.03),
)


class EpisodeBatch(NamedTuple):
    """Episodes with identical inputs, which the network therefore encodes only once."""

    inputs: NDArray[np.uint64]  # (2, rows)
    outputs: NDArray[np.uint64]  # (rules, rows)
    width: int


@lru_cache(maxsize=4096)
def parse_rule(text: str, width: int) -> Formula:
    """Parse a formula of a and b."""
    return Formula.parse(text, width, DEFAULT_INPUT_NAMES[:2])


def evaluate_rules(rules: Sequence[Formula], inputs: NDArray[np.uint64]) -> EpisodeBatch:
    """Evaluate rules of one width on inputs (2, rows)."""
    outputs = np.array([evaluate_term(rule.term, inputs, rule.width) for rule in rules], np.uint64)
    return EpisodeBatch(inputs, outputs, rules[0].width)


def sample_training_inputs(
    rng: np.random.Generator, query_count: int, example_count: int, width: int
) -> NDArray[np.uint64]:
    """Return inputs (2, query_count + example_count), with the queries first."""
    row_count = query_count + example_count
    uniform_inputs = sample_uniform_inputs(rng, 2, row_count, width)
    samples = {
        "uniform": uniform_inputs,
        "mixed": sample_mixed_inputs(rng, 2, row_count, width),
        "short": uniform_inputs >> rng.integers(width - 3, size=(2, 1), dtype=np.uint64),
        "equal": uniform_inputs[[0, 0]],  # b = a, which is how a table with one input is presented
    }
    probabilities = [probability for _, _, probability in _INPUT_DISTRIBUTIONS]
    query_distribution, example_distribution, _ = _INPUT_DISTRIBUTIONS[rng.choice(len(probabilities), p=probabilities)]
    return np.hstack([samples[query_distribution][:, :query_count], samples[example_distribution][:, query_count:]])


def sample_training_rule(family: str, width: int, random: Random) -> Formula:
    """Sample a rule from `family`, rejecting those that are held out."""
    while True:
        rule = parse_rule(sample_rule_text(family, width, random), width)
        if not is_held_out(rule):
            return rule


def is_held_out(rule: Formula) -> bool:
    """Return whether `rule` has a held-out operator pair, or behaves like a held-out rule with a and b in any order."""
    held_out_pairs = _get_held_out_operator_pairs()
    for subterm in rule.term.list_subterms():
        if any((subterm.operator, operand.operator) in held_out_pairs for operand in subterm.operands):
            return True
    return bool(match_held_out_rules([rule.term], rule.width)[0])


def match_held_out_rules(terms: Sequence[Term], width: int) -> NDArray[np.bool_]:
    """Return whether each of `terms` behaves like a held-out rule, with a and b in any order."""
    probes, held_out_outputs = _probe_held_out_rules(width)
    agreements = (evaluate_terms(terms, probes, width)[:, None] == held_out_outputs).mean(axis=2)
    return np.asarray(agreements.max(axis=1) >= MIN_HELD_OUT_AGREEMENT)


@cache
def _probe_held_out_rules(width: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Return probe inputs (2, probes), and every held-out rule's outputs for (a, b) and (b, a): (2 × rules, probes)."""
    probes = sample_uniform_inputs(np.random.default_rng(width), 2, PROBE_COUNT, width)
    rules = [parse_rule(text, width) for split in SPLITS.values() for text in split.all_rules]
    return probes, np.vstack([evaluate_rules(rules, probes).outputs, evaluate_rules(rules, probes[::-1]).outputs])


@cache
def _get_held_out_operator_pairs() -> set[tuple[str, str]]:
    """Return the (outer, inner) pairs of all splits, by operation name."""
    names_by_symbol = {operation.symbol: name for name, operation in OPERATIONS.items() if operation.arity == 2}
    return {
        (names_by_symbol[outer], names_by_symbol[inner])
        for split in SPLITS.values()
        for outer, inner in split.operator_pairs
    }
