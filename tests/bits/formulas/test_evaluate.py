import math

import numpy as np
import pytest

from rulewright.bits import Formula, sample_mixed_inputs
from support.formulas import make_test_formulas


def to_signed_byte(value):
    return value - 256 if value > 127 else value


def count_trailing_zeros(byte):
    return (byte & -byte).bit_length() - 1 if byte else 8


# Each formula with a Python implementation for 8-bit inputs, whose result is not yet reduced modulo 256.
REFERENCE_FUNCTIONS = {
    "a > b ? a - b : a + b": lambda a, b: a - b if a > b else a + b,
    "a / b + a % b": lambda a, b: a // b + a % b if b else 255 + a,
    "a << b | a >> b": lambda a, b: a << b | a >> b if b < 8 else 0,
    "sar(a, b)": lambda a, b: to_signed_byte(a) >> b,
    "rotl(a, b)": lambda a, b: (a << b % 8) | (a >> 8 - b % 8),
    "average(a, b) ^ mulhi(a, b)": lambda a, b: (a + b) // 2 ^ a * b // 256,
    "smulhi(a, b)": lambda a, b: to_signed_byte(a) * to_signed_byte(b) >> 8,
    "lcm(a, b)": math.lcm,
    "reverse(a) + clz(b)": lambda a, b: int(f"{a:08b}"[::-1], 2) + 8 - b.bit_length(),
    "pext(pdep(a, b), b)": lambda a, b: a % 2 ** b.bit_count(),
    "ungray(a ^ a >> 1) + backwards(b)": lambda a, b: a + int(str(b)[::-1]),
    "clmul(a, 5) - ctz(b)": lambda a, b: (a ^ a << 2) - count_trailing_zeros(b),
}


@pytest.mark.parametrize("text", REFERENCE_FUNCTIONS)
def test_operations_match_reference_on_all_8_bit_inputs(text):
    a, b = np.divmod(np.arange(256 * 256), 256)
    expected = [output % 256 for output in map(REFERENCE_FUNCTIONS[text], a.tolist(), b.tolist(), strict=True)]
    assert Formula.parse(text, 8)(a, b).tolist() == expected


def test_avx2_matches_host_instruction_set(rng, monkeypatch):
    inputs = sample_mixed_inputs(rng, 3, 500, 32)
    formulas = make_test_formulas(rng, 32, random_count=0)
    expected = [formula(*inputs).tolist() for formula in formulas]

    monkeypatch.setenv("RULEWRIGHT_CPU", "avx2")

    assert [formula(*inputs).tolist() for formula in formulas] == expected
