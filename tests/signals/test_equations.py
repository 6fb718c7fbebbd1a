import numpy as np
import pytest
import torch

from rulewright import signals
from rulewright.signals import Medium
from support.signals import INITIAL_STATE, MEDIA, TICK_COUNT, compute_expected_field


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor], ids=["numpy", "torch"])
@pytest.mark.parametrize("medium", MEDIA, ids=str)
def test_roll_out_matches_per_cell_equations(medium, convert):
    fields = signals.roll_out(convert(INITIAL_STATE), TICK_COUNT, medium)
    assert np.allclose(fields[-1], compute_expected_field(medium), rtol=0, atol=1e-12)


def test_source_ticks_lag_by_distance_times_delay():
    assert Medium(radius=3, delay=2).get_source_ticks(5) == {1: 3, 2: 1, 3: -1}


def test_expanding_schedule_omits_inactive_rings():
    assert Medium(radius=3, delay=2, expanding=True).get_source_ticks(1) == {1: -1, 2: -3}
