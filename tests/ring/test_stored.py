import numpy as np
import pytest
import torch

from rulewright import ring, training


@pytest.mark.parametrize("options", [{"layout": "dual"}, {"half": True, "fire_rate": 0.5}])
def test_probabilities_equal_those_of_the_module(rng, options):
    with training.fork_seeded_rng(0):
        classifier = ring.Classifier("abc", ring.Preprocessor(side=35, colours=3, background=0.2), **options)
        torch.nn.init.normal_(classifier.automaton.output_layer.weight, std=0.02)
    images = rng.integers(256, size=(2, 35, 35, 3), dtype=np.uint8)

    actual = ring.predict_probabilities(ring.StoredClassifier(classifier.to_model_file()), images, 20)

    keys = torch.randint(2**32, (2,), generator=torch.Generator().manual_seed(0))
    expected = classifier(torch.tensor(images), 20, keys=keys).softmax(-1).detach().numpy()
    assert np.allclose(actual, expected, atol=1e-5)
    assert not np.allclose(actual[0], actual[1], atol=1e-4)
