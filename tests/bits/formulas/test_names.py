import pytest

from rulewright.bits.formulas import sanitize_input_names


def test_valid_names_are_lowercased():
    assert sanitize_input_names(["Seed", "n"]) == ("seed", "n")


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(["x); abort(", "y"], id="not an identifier"),
        pytest.param(["int", "y"], id="C keyword"),
        pytest.param(["in", "y"], id="Python keyword"),
        pytest.param(["x", "X"], id="duplicate"),
        pytest.param(["t1", "y"], id="temporary"),
        pytest.param(["min", "y"], id="operation"),
    ],
)
def test_invalid_names_fall_back_to_defaults(names):
    assert sanitize_input_names(names) == ("a", "b")
