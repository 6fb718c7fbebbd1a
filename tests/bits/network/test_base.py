import pytest
import torch

from rulewright.bits.network._model import ARCHITECTURES, build_network

EXAMPLE_COUNT = 20
RULE_COUNT = 3
QUERY_COUNT = 5


@torch.no_grad()
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_prediction_is_independent_of_example_order_and_rest_of_batch(name):
    torch.manual_seed(0)
    network = build_network(name, {})
    assert network.parameter_count < 1_000_000

    for width in (4, 32):
        inputs = torch.randn(width, EXAMPLE_COUNT, 2).sign()
        outputs = torch.randn(width, RULE_COUNT, EXAMPLE_COUNT).sign()
        queries = torch.randn(width, QUERY_COUNT, 2).sign()
        batch_logits = network(inputs, outputs, queries)
        assert batch_logits.shape == (8, width, RULE_COUNT, QUERY_COUNT)

        permutation = torch.randperm(EXAMPLE_COUNT)
        single_logits = network(inputs[:, permutation], outputs[:, 1:2, permutation], queries[:, 2:3])
        assert torch.allclose(single_logits, batch_logits[:, :, 1:2, 2:3], atol=1e-3)
