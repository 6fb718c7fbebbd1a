"""Random rollouts, for comparing a fused engine with the reference step."""

import torch
from hypothesis import strategies as st

from rulewright import training
from rulewright.neural import Automaton, Design, sample_keys


class RolloutCase:
    """Random weights, initial states and a linear loss.

    With `sparse`, the samples differ only in a small patch and few cells have a loss, so engines can skip cells.
    """

    def __init__(self, config, shape, output_steps, sparse=False, seed=0):
        self.description = f"{config} {shape} {output_steps} {sparse=} {seed=}"
        self.output_steps = output_steps
        with training.fork_seeded_rng(seed):
            self.automaton = Automaton(config)
            for weight in self.automaton.state_dict().values():
                weight += 0.05 * torch.randn_like(weight)
            self.initial_state = 0.3 * torch.randn(*shape, config.channels) - 0.25
            self.keys = sample_keys(shape[0])
            self.loss_weights = torch.randn(len(output_steps), *self.initial_state.shape)
            if sparse:
                self.initial_state[:] = self.initial_state[0].clone()
                self.initial_state[:, 1:3, 5:7] += torch.randn_like(self.initial_state[:, 1:3, 5:7])
                self.loss_weights *= torch.rand(*self.loss_weights.shape[:-1], 1) < 0.1
        self.initial_state.requires_grad_(not sparse)

    def __repr__(self):
        return self.description

    def compute_states_and_gradients(self, device="cpu", **options):
        automaton = self.automaton.to(device)
        states = automaton(self.initial_state.to(device), self.output_steps, self.keys, **options)
        inputs = [tensor for tensor in (self.initial_state, *automaton.parameters()) if tensor.requires_grad]
        # The zero term keeps the loss differentiable after zero steps.
        loss = (states * self.loss_weights.to(device)).sum() + 0 * automaton.hidden_layer.bias.sum()
        gradients = torch.autograd.grad(loss, inputs, materialize_grads=True)
        return [tensor.cpu() for tensor in (states, *gradients)]

    def assert_matches_reference(self, tolerance=1e-4, **options):
        expected_tensors = self.compute_states_and_gradients(engine="plain")
        for actual, expected in zip(self.compute_states_and_gradients(**options), expected_tensors, strict=True):
            assert (actual - expected).norm() <= tolerance * expected.norm()


@st.composite
def generate_rollout_cases(draw, layer_sizes=((16, 128), (5, 7), (19, 40)), max_side=18, max_batch_size=5):
    channel_count, hidden_count = draw(st.sampled_from(layer_sizes))
    config = Design(
        channel_count,
        hidden_count,
        learned_perception=draw(st.booleans()),
        frozen=draw(st.integers(0, 2)),
        fire_rate=draw(st.sampled_from([1.0, 1.0, 0.5])),
        alive_channel=draw(st.sampled_from([None, None, 0, 2])),
        wrap=draw(st.booleans()),
        limit=draw(st.sampled_from([None, 0.5])),
    )
    shape = (draw(st.integers(1, max_batch_size)), draw(st.integers(1, max_side)), draw(st.integers(1, max_side)))
    output_steps = sorted(draw(st.lists(st.integers(0, 4), min_size=1, max_size=3)))
    return RolloutCase(config, shape, output_steps, sparse=draw(st.booleans()), seed=draw(st.integers(0, 1000)))
