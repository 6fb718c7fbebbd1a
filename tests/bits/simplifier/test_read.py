import pytest

from rulewright import bits
from rulewright.errors import InputError


def read_notations(tmp_path, text):
    path = tmp_path / "expressions.txt"
    path.write_bytes(text.encode())
    return {line: str(formula) for line, formula in bits.read_expressions(path).items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x+y\n-x\n", {1: "x + y", 2: "-x"}),
        ("\ufeff# set\r\n\r\nmin(x,y)+1,x,y\r\n,,\r\n", {3: "min(x, y) + 1"}),
        ('Obfuscated,Ground truth\n"x+y","y+x"\nx*y\ty*x', {2: "x + y", 3: "x * y"}),
        ("x+y;y+x\n-x;~x+1\n", {1: "x + y", 2: "-x"}),
        ("```c\nvalue if flag else other\nx\n```", {2: "flag ? value : other", 3: "x"}),
        ("t = x+y; t*2;", {1: "(x + y) * 2"}),
        ("v1 = (x +\n  y)\n  * 2\n  - 1;\nx", {1: "(x + y) * 2 - 1", 5: "x"}),
    ],
)
def test_layouts(tmp_path, text, expected):
    assert read_notations(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\n\n(x + y\ny", "expressions.txt, line 3: column 1: "),
        ("x\nx +\n  y $ 2", "expressions.txt, line 3: column 5: "),
        ("# nothing\n", "expressions.txt: has no expression"),
    ],
)
def test_error_names_file_line_and_column(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_notations(tmp_path, text)
