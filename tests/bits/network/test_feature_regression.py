from itertools import product

import pytest
import torch
from torch.nn.functional import pad

from rulewright import InputError, bits
from rulewright.bits.network._feature_regression import FeatureRegressionNetwork, compute_marginal_logits


@pytest.mark.parametrize(("direction", "neighbour_padding"), [(0, (1, -1)), (1, (-1, 1))])
def test_marginal_logits_match_sum_over_all_words(direction, neighbour_padding):
    # (bits, directions, terms, rows)
    conditional_logits = torch.randn(4, 2, 2, 1, generator=torch.Generator().manual_seed(0))
    intercepts, slopes = conditional_logits[:, direction, :, 0].T

    words = torch.tensor(list(product((-1.0, 1.0), repeat=4)))
    neighbours = pad(words, neighbour_padding, value=-1)
    word_probabilities = (words * (intercepts + neighbours * slopes)).sigmoid().prod(1)
    expected = word_probabilities @ (words + 1) / 2

    actual = compute_marginal_logits(conditional_logits)[:, 0, direction].sigmoid()
    assert torch.allclose(actual, expected, atol=1e-5)


@torch.no_grad()
def measure_product_accuracy(network, inputs):
    """Return the fraction of rows on which all 32 bits of the first auxiliary target, a * b, are correct."""
    predicted_bits = network.predict_auxiliary_targets(network.to_bit_tensor(inputs.T, 32))[:, 0].sign()
    expected_bits = network.to_bit_tensor(inputs[0] * inputs[1], 32)
    return (predicted_bits == expected_bits).all(0).float().mean()


def test_multiplier_is_accurate_only_after_training(rng):
    inputs = bits.sample_uniform_inputs(rng, 2, 200, 32)
    assert measure_product_accuracy(bits.load("bits-ours"), inputs) >= 0.95
    assert measure_product_accuracy(FeatureRegressionNetwork(), inputs) == 0


@pytest.mark.parametrize(
    ("sizes", "expected_message"),
    [
        ({"size": 6}, r"size must be in \[4, 1024\] and divisible by 4, got 6"),
        ({"blocks": 0}, r"blocks must be in \[1, 16\], got 0"),
        ({"own": 2}, r"own must be in \[4, 1024\], got 2"),
    ],
)
def test_invalid_size_is_rejected(sizes, expected_message):
    with pytest.raises(InputError, match=expected_message):
        bits.learn(**sizes)
