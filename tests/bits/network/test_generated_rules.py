import numpy as np

from rulewright import bits
from rulewright.bits.network._auxiliary_targets import ALL_TARGETS


def test_rules_are_seeded_distinct_and_unlike_the_auxiliary_targets(rng):
    rules_by_size = bits.generate_rules({2: 20, 4: 5}, seed=0, training_sample_count=200)

    assert rules_by_size == bits.generate_rules({2: 20, 4: 5}, seed=0, training_sample_count=200)
    inputs = rng.integers(2**32, size=(2, 32), dtype=np.uint64)

    def compute_behaviours(texts):
        return {tuple(bits.Formula.parse(text, 32, ("a", "b"))(*inputs).tolist()) for text in texts}

    behaviours = compute_behaviours([*rules_by_size[2], *rules_by_size[4]])
    assert len(behaviours) == 25
    assert behaviours.isdisjoint(compute_behaviours([*ALL_TARGETS, "a", "b"]))


def test_untrained_encoder_is_a_control_that_can_succeed_and_fail():
    copy_score, product_score = bits.score_rules(bits.load(), ["a & 1", "a * b"], width=8, examples=200, questions=20)
    assert copy_score.untrained > 0.9
    assert product_score.untrained < 0.5 < product_score.model
