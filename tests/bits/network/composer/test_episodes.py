from random import Random

import numpy as np

from rulewright import bits
from rulewright.bits.formulas import evaluate_terms
from rulewright.bits.network._episodes import parse_rule
from rulewright.bits.network._splits import SPLITS
from rulewright.bits.network.composer._episodes import sample_terms


def test_training_rules_behave_like_no_test_rule(rng):
    inputs = rng.integers(2**32, size=(2, 256), dtype=np.uint64)

    def compute_behaviours(terms):
        return {row.tobytes() for order in (inputs, inputs[::-1]) for row in evaluate_terms(terms, order, 32)}

    # Short rules, which training would otherwise draw often.
    generated_rules = bits.generate_rules({2: 40}, seed=0, holdout="sealed", training_sample_count=10)[2]
    test_terms = [parse_rule(rule, 32).term for rule in (*generated_rules, *SPLITS["sealed"].all_rules)]
    test_behaviours = compute_behaviours(test_terms)
    assert test_behaviours.isdisjoint(compute_behaviours(sample_terms(Random(0), 2000, 32, "training")))
    assert not test_behaviours.isdisjoint(compute_behaviours(sample_terms(Random(0), 150, 32, "sealed")))
