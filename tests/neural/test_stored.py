import numpy as np
import pytest
import torch
from hypothesis import given, settings

from rulewright import InputError, training
from rulewright.neural import Automaton, Design, StoredAutomaton, derive_keys, sample_keys
from support.neural import generate_rollout_cases


def convert_to_stored(automaton):
    return StoredAutomaton(automaton.config, training.get_weights(torch.nn.ModuleDict({"automaton": automaton})))


@settings(max_examples=15)
@given(generate_rollout_cases())
def test_rollout_equals_that_of_the_module(case):
    stored = convert_to_stored(case.automaton)

    actual = stored(case.initial_state.detach().numpy(), 3, case.keys.numpy())

    with torch.no_grad():
        assert np.array_equal(actual, case.automaton(case.initial_state, 3, case.keys).numpy())
    assert stored.parameter_count == training.count_parameters(case.automaton)


@pytest.mark.parametrize("seed", [0, 7, 2**40 + 1])
def test_derived_keys_equal_sampled_keys(seed):
    assert derive_keys(5, seed).tolist() == sample_keys(5, torch.Generator().manual_seed(seed)).tolist()


def test_wrong_shapes_are_rejected():
    stored = convert_to_stored(Automaton(Design(4, 8)))
    with pytest.raises(InputError, match=r"state must have .*got \(1, 3, 3, 5\)"):
        stored(np.zeros((1, 3, 3, 5), np.float32), 1)
    with pytest.raises(InputError, match=r"keys must be int64 of shape \(1,\)"):
        stored(np.zeros((1, 3, 3, 4), np.float32), 1, derive_keys(2))
    with pytest.raises(InputError, match="weights do not match"):
        StoredAutomaton(Design(4, 8), {})
