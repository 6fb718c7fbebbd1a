import numpy as np
import pytest
import torch

from rulewright import life
from support.life_networks import PARAMETER_COUNTS


@pytest.mark.parametrize("net", PARAMETER_COUNTS)
def test_bundled_network_implements_life(net):
    network = life.load(f"life-{net}")
    proof = life.prove(network)
    assert network.parameter_count == PARAMETER_COUNTS[net]
    assert proof.correct == 512
    assert str(proof.rule) == "B3/S23"
    assert proof.margin > 0.1


@pytest.mark.parametrize("net", PARAMETER_COUNTS)
def test_output_depends_only_on_3x3_neighbourhood(rng, net):
    """The proof rests on this. The network is nearly untrained, so the property must come from its architecture."""
    network = life.learn(life.make_random_rule(rng, "MAP"), net, steps=1).network.double()
    cells = life.make_soup(rng, (2, 23, 31))
    actual = network(torch.tensor(cells).double()).detach().numpy()
    expected = life.prove(network).logits[life.compute_neighbourhood_indices(cells, "wrap")]
    assert np.allclose(actual, expected, rtol=0, atol=1e-9)
    assert actual.std() > 1e-3


def test_perturbed_bias_fails_proof():
    network = life.load("mlp")
    original_proof = life.prove(network)
    weakest_index = int(np.abs(original_proof.logits).argmin())
    with torch.no_grad():
        network.layers[-1].bias[1] -= original_proof.logits[weakest_index] * 1.001

    perturbed_proof = life.prove(network)
    assert weakest_index in perturbed_proof.wrong
    assert perturbed_proof.margin < 0
    assert perturbed_proof.rule != original_proof.rule


def test_logits_near_zero_count_as_wrong():
    network = life.load("smallest")
    with torch.no_grad():
        for parameter in network.output_layer.parameters():
            parameter *= 1e-9
    assert life.prove(network).correct == 0
