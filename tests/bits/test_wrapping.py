import numpy as np
import pytest

from rulewright import bits
from rulewright.bits import Table


def test_widen_extends_only_negative_values():
    table = Table.of([[-1, 200], [5, 255]]).widen(16)

    assert table.inputs.tolist() == [[65535, 5]]
    assert table.outputs.tolist() == [200, 255]
    assert table.input_ranges == [(-1, 5)]


@pytest.mark.parametrize(("values", "width"), [([-100, 156], 16), ([-1, 0x80000000], 32)])
def test_inferred_width_of_column_with_both_signs(values, width):
    assert Table.of([[value, index] for index, value in enumerate(values)]).width == width


@pytest.mark.parametrize(
    ("rows", "query", "width"),
    [
        pytest.param([(a, a * a) for a in range(1, 16)], 16, 32, id="small-inputs"),
        pytest.param([(a, a * 3 % 256) for a in range(256)], 50, 8, id="rows-wrap"),
        pytest.param([(a, a + 5) for a in range(251)], 253, 32, id="trend-leaves-byte"),
    ],
)
def test_prediction_width(rows, query, width):
    assert bits.look_up(Table.of(rows), [[query]]).width == width


def test_prediction_beyond_32_bits_has_no_confidence():
    table = Table.of([(a, a << 20) for a in range(1, 2000, 7)])
    np.testing.assert_array_equal(bits.ask(table, [[1000, 5000]]).confidence > 0.5, [True, False])
