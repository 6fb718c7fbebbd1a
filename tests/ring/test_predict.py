import numpy as np
from sklearn.datasets import load_digits

from rulewright import ring


def test_plain_engine_matches_the_default_engine():
    classifier = ring.load("ring-mnist")
    images = list(load_digits().images[:2] / 16)
    expected = ring.classify(classifier, images)
    eager_calls = []
    classifier.automaton.hidden_layer.register_forward_hook(lambda *_: eager_calls.append(None))

    classifier.engine = "plain"
    actual = ring.classify(classifier, images, batch_size=1)

    assert np.allclose(actual, expected, atol=1e-3)
    assert len(eager_calls) == len(images) * classifier.geometry.steps
