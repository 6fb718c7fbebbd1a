from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

from rulewright import training


def sample_weights():
    layers = nn.Sequential(nn.Linear(3, 2), nn.Conv2d(1, 2, 3), nn.Embedding(2, 3), nn.MultiheadAttention(4, 2))
    return [*layers.parameters(), torch.rand(3), torch.randn(3)]


def test_values_equal_those_of_global_seed():
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(7)
        expected = sample_weights()
    with training.fork_seeded_rng(7):
        actual = sample_weights()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_sampling_in_another_thread_does_not_change_values():
    with training.fork_seeded_rng(7):
        expected = sample_weights()
    with ThreadPoolExecutor(1) as executor, training.fork_seeded_rng(7):
        executor.submit(sample_weights).result()
        actual = sample_weights()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
