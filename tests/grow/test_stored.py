import numpy as np

from rulewright import grow


def test_growth_equals_that_of_the_module():
    actual = grow.load_stored("grow-ladybird").grow(seed=3)

    assert np.array_equal(actual, grow.load("grow-ladybird").grow(seed=3))
    assert actual[..., 3].mean() > 50
