import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulewright import InputError, signals
from rulewright.signals import Field, Medium
from support.signals import INITIAL_STATE, MEDIA, TICK_COUNT, compute_expected_field

# Cells added to the minimum side. The largest value gives several bands and threads.
extra_cells = st.sampled_from([0, 7, 290])
media = st.builds(Medium, radius=st.integers(1, 9), delay=st.integers(0, 3), expanding=st.booleans())


def apply_tanh_rule(state, neighbour_mean):
    return 0.9 * np.tanh(3 * neighbour_mean) - state / 2


@cache  # The examples are the same for each target CPU.
def roll_out_random_field(shape, medium, rule):
    initial_state = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    return signals.roll_out(initial_state, 7, medium, rule)


@pytest.mark.parametrize("medium", MEDIA, ids=str)
def test_field_matches_per_cell_equations(medium):
    field = Field(INITIAL_STATE, medium)
    field.advance(TICK_COUNT)
    assert np.allclose(field.values, compute_expected_field(medium), rtol=0, atol=1e-6)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(medium=media, extra_rows=extra_cells, extra_columns=extra_cells)
def test_field_matches_roll_out(cpu, medium, extra_rows, extra_columns):
    min_side = 2 * medium.radius + 1
    shape = (min_side + extra_rows, min_side + extra_columns)
    for rule in (signals.reference_rule, apply_tanh_rule):
        expected_fields = roll_out_random_field(shape, medium, rule)

        field = Field(expected_fields[0], medium, rule)
        field.advance(3)
        field.advance(4)
        assert np.allclose(field.values, expected_fields[-1], rtol=0, atol=1e-4)

        resumed_field = Field(expected_fields[:6], medium, rule)
        resumed_field.advance(2)
        assert np.allclose(resumed_field.values, expected_fields[-1], rtol=0, atol=1e-4)


def test_signal_reaches_distance_d_at_tick_d_plus_1():
    centre = 24
    distances = range(1, 6)
    field = Field(signals.pulse(radius=0), Medium(radius=5, delay=1))
    arrival_ticks = {}
    for tick in range(1, 8):
        field.advance()
        for distance in distances:
            if field.values[centre, centre + distance] != 0:
                arrival_ticks.setdefault(distance, tick)
    assert arrival_ticks == {distance: distance + 1 for distance in distances}


def test_cells_ahead_of_the_signal_stay_exactly_zero():
    field = Field(signals.pulse(700), Medium(radius=3, delay=1))
    field.advance(300)
    assert field.active_count > 10_000
    assert not field.values[:40].any()


def test_single_cell_decays_then_regrows():
    field = Field(signals.pulse(radius=0))
    field.advance(30)
    assert field.active_count == 0
    field.advance(70)
    assert field.active_count > 0


def test_memory_use_is_independent_of_tick_count():
    field = Field(signals.pulse())
    field.advance()
    tracemalloc.start()
    field.advance(20_000)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 10 * field.values.nbytes


def test_advance_rejects_rule_that_returns_nan():
    field = Field(signals.pulse(), rule=lambda state, _: state * np.nan)
    with pytest.raises(InputError, match="NaN"):
        field.advance()
