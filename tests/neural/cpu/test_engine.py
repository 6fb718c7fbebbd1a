from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulewright import native
from rulewright.native import _thread_group
from rulewright.neural import Design
from support.neural import RolloutCase, generate_rollout_cases


@pytest.fixture
def set_thread_count(monkeypatch):
    """Overrides the number of threads, whatever this machine has."""
    find_openmp = _thread_group.find_openmp

    def override_threads(thread_count, use_openmp):
        monkeypatch.setattr(_thread_group, "find_openmp", find_openmp if use_openmp else lambda _: None)
        monkeypatch.setattr(_thread_group, "get_thread_pool", lambda: pool)
        monkeypatch.setattr(torch, "get_num_threads", lambda: thread_count)
        monkeypatch.setattr(native, "get_cpu_count", lambda: thread_count)

    with ThreadPoolExecutor(4) as pool:
        yield override_threads


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(generate_rollout_cases(), st.integers(1, 4), st.booleans())
def test_states_and_gradients_match_reference(cpu, set_thread_count, case, thread_count, use_openmp):
    set_thread_count(thread_count, use_openmp)
    case.assert_matches_reference(engine="cpu")
    with torch.no_grad():
        untaped_states = case.automaton(case.initial_state, case.output_steps, case.keys)
    assert torch.equal(untaped_states, case.compute_states_and_gradients(engine="cpu")[0])


@pytest.mark.parametrize("layer_sizes", [(16, 128), (19, 40)])
@pytest.mark.parametrize("options", [{}, {"fire_rate": 0.5, "wrap": False, "frozen": 1}])
def test_low_precision_is_close_to_reference(layer_sizes, options):
    case = RolloutCase(Design(*layer_sizes, **options), (3, 21, 17), [1, 3], sparse=True)
    case.assert_matches_reference(tolerance=0.06, low_precision=True)
