import numpy as np

from rulewright import signals


def test_pulse_has_published_cell_counts():
    assert signals.pulse().sum() == 81
    assert signals.pulse(radius=0).sum() == 1


def test_islands_are_determined_by_seed():
    assert np.array_equal(signals.islands(seed=1), signals.islands(seed=1))
    assert not np.array_equal(signals.islands(seed=1), signals.islands(seed=2))
