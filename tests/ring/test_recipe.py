import math

import pytest

from rulewright import InputError, ring


@pytest.mark.parametrize(
    ("field", "value", "expected_requirement"),
    [
        ("steps", 0, "an integer >= 1"),
        ("steps", 2.5, "an integer >= 1"),
        ("batch", 0, "an integer >= 1"),
        ("glimpses", -1, "an integer >= 0"),
        ("shift", -1, "an integer >= 0"),
        ("rate", -0.1, "in (0, inf)"),
        ("rate", math.nan, "in (0, inf)"),
        ("rate", "0.1", "in (0, inf)"),
        ("clip", 0, "in (0, inf]"),
        ("limit", -1, "in (0, inf]"),
        ("averaging", 1.5, "in [0, 1]"),
        ("cross_entropy", math.inf, "in [0, inf)"),
        ("soap", "no", "True or False"),
    ],
)
def test_invalid_field_is_rejected(field, value, expected_requirement):
    with pytest.raises(InputError) as error_info:
        ring.Recipe(**{field: value})
    assert str(error_info.value) == f"{field} must be {expected_requirement}, got {value!r}"
