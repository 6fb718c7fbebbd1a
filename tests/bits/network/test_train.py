import torch

from rulewright import bits
from support.bits_network import TINY_SIZES, shrink_validation_set


def test_teenie_trains_fewer_rounds_than_it_predicts_with():
    config = bits.TrainingConfig(round_count=2, max_example_count=8)
    training_settings = bits.learn("published", config, minutes=0).run.model.training
    assert (training_settings["round_count"], training_settings["max_example_count"]) == (2, 8)

    network = bits.TeenieNetwork()
    network.training_round_count = 2
    tensors = (torch.ones(4, 3, 2), torch.ones(4, 1, 3), torch.ones(4, 1, 2))
    short_logits = network(*tensors)
    with torch.no_grad():
        logits = network(*tensors)
    assert (len(short_logits), len(logits)) == (2, 8)
    assert torch.allclose(short_logits, logits[:2], atol=1e-5)


def test_same_seed_gives_same_weights(monkeypatch):
    shrink_validation_set(monkeypatch)
    config = bits.TrainingConfig(steps=2, batch_size=2)
    first_result = bits.learn(recipe=config, **TINY_SIZES)
    second_result = bits.learn(recipe=config, **TINY_SIZES)
    assert first_result.run.finished
    assert second_result.run.finished

    second_weights = second_result.network.state_dict()
    for name, weight in first_result.network.state_dict().items():
        assert torch.equal(weight, second_weights[name]), name
