"""The parser for users' expressions must agree with Python and with a C compiler."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewright.bits import sample_mixed_inputs
from rulewright.bits.formulas import parse_expression
from rulewright.errors import InputError
from support.formulas import requires_c_compiler, run_c_program

C_TYPES = ("char", "unsigned char", "short", "uint16_t", "int", "unsigned int", "int64_t", "unsigned long long")
C_SYMBOLS = ("+", "-", "*", "&", "|", "^", "<", ">=", "==", "!=", "&&", "||")
TOKENS = [
    *"xy()+-~!?:,;=<&1 \n#",
    "(int)",
    "uint",
    "**",
    "//",
    "/*",
    "*/",
    "if",
    "else",
    "not",
    "min",
    "0xFu",
    "é",
    "²",
]


def sample_c_expression(rng, depth):
    """Return an expression with few parentheses. Each leaf has an explicit type, and nothing is undefined."""
    if depth == 0:
        return rng.choice(
            ["x", "y", "5u", "0x80000000U", "3LL", f"({rng.choice(C_TYPES)})x", f"({rng.choice(C_TYPES)})y"]
        )
    left, right, third = (sample_c_expression(rng, rng.randrange(depth)) for _ in range(3))
    cast = f"({rng.choice(C_TYPES)})"
    return rng.choice(
        [
            *(f"{left} {symbol} {right}" for symbol in rng.sample(C_SYMBOLS, 4)),
            f"{cast}({left})",
            f"{rng.choice('-~!')}{cast}({left})",
            f"({cast}({left}) {rng.choice(['>>', '<<', '/', '%'])} 7)",
            f"({left} ? {right} : {third})",
        ]
    )


@requires_c_compiler
def test_casts_and_precedence_match_c_compiler(rng, tmp_path):
    generator = random.Random(0)
    texts = [sample_c_expression(generator, 4) for _ in range(300)]
    inputs = sample_mixed_inputs(rng, 2, 20, 64)
    # Signed overflow wraps in machine code, and so in what a decompiler prints.
    lines = ['#pragma GCC optimize("wrapv")', "#include <stdint.h>", "#include <stdio.h>"]
    lines += ['__attribute__((no_sanitize("undefined"))) int main(void) {', "unsigned long long x, y;"]
    lines.append('while (scanf("%llu %llu", &x, &y) == 2) {')
    lines += [f'printf("%llu\\n", (unsigned long long)({text}));' for text in texts]
    source = "\n".join(["#pragma GCC system_header", *lines, "}}"])

    stdout = run_c_program(source, tmp_path, stdin=" ".join(map(str, inputs.T.flat)))

    for text, expected in zip(texts, np.array(stdout.split(), np.uint64).reshape(-1, len(texts)).T, strict=True):
        formula = parse_expression(f"({text}) + 0 * x * y", 64, "c")
        assert formula(*inputs).tolist() == expected.tolist(), text


@pytest.mark.parametrize(
    "text",
    [
        "-x ** 2 + y",
        "2 ** 3 ** 2 * x - +y",
        "x & 6 == y // 2",
        "not x == y",
        "x and y or 7",
        "x if y else 1 if x else 2",
    ],
)
def test_python_syntax_matches_python(text):
    formula = parse_expression(text, 64)
    for x, y in [(0, 0), (5, 8), (3, 0), (0, 9), (4, 4)]:
        assert formula(x, y) == eval(text, {"x": x, "y": y}) % 2**64


@pytest.mark.parametrize(
    ("text", "expected_names", "expected"),
    [
        ("v3 = a2 | A1; /* comment */ return v3 - a2;", ("A1", "a2"), 0x1234 & ~0xFF),
        ("x = x + 1;\nunsigned char t = x;\nresult = t + w;", ("w", "x"), 0x1234),
        ("__ROR2__(p, 4) + BYTE1(p) + LOBYTE(q)", ("p", "q"), 0x4123 + 0x12 + 0xFF),
        ("byte − (byte)sign", ("byte", "sign"), 0x1234 - 0xFF),
    ],
)
def test_statements_and_macros(text, expected_names, expected):
    formula = parse_expression(text, 64)
    assert formula.input_names == expected_names
    assert formula(0x1234, 0xFF) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + * y", r"^column 5: syntax error: expected a value, got '\*'"),
        ("x + (y * (x - 1)", r"^column 5: syntax error: '\(' has no matching '\)'"),
        ("x +\n  y)", r"^line 2: column 4: syntax error: expected an operator, got '\)'"),
        ("x + ", "^column 4: .* got the end of the text"),
        ("x + 010", "^column 5: '010' is not a valid integer"),
        ("x & y == 1", "^column 7: C and Python group '&' and '==' differently"),
        ("(uint)x // carry", "^column 9: '//' is Python's division"),
        ("x + (long)y", "^column 5: a type must have at most width = 32 bits, got long with 64"),
        ("x + lambda", "^column 5: .* not reserved in Python, got 'lambda'"),
        ("a+b+c+d+e+f+g+h+i", "^column 17: .* at most 8 variables, got a further one: 'i'"),
        ("x, y", "one expression, got 2"),
        pytest.param("~" * 10_001 + "x", "^column 10001: .* nested at most 10,000 deep", id="too deep"),
        pytest.param("x" * 500_001, "at most 500,000 characters, got 500,001", id="too long"),
    ],
)
def test_invalid_expression_raises_input_error(text, message):
    with pytest.raises(InputError, match=message):
        parse_expression(text, 32)


@given(st.one_of(st.lists(st.sampled_from(TOKENS), max_size=14).map("".join), st.text(max_size=10)))
def test_arbitrary_text_is_parsed_or_raises_input_error(text):
    try:
        formula = parse_expression(text, 32)
    except InputError as error:
        assert "column" in str(error) or "one expression" in str(error)
    else:
        assert all(name in text for name in formula.input_names)
        assert compile(formula.to_python_expression(), "formula", "eval")
