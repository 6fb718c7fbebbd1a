"""The formulas of the generalisation suite. The unseen half was written after the search's design had been fixed."""

import re

import numpy as np

from rulewright.bits import Formula
from rulewright.experiments.runners.bits_suite import build_suite, instantiate_template, sample_formula

# Rules whose tables people type, on unbounded integers. Each N is replaced by a random number from 2 to 12.
_TYPED_TEMPLATES = {
    "development": (
        "a * a",
        "a * a * a",
        "a * N + N",
        "a * (a + 1) / 2",
        "a * 9 / 5 + 32",
        "a + 7 & -8",
        "(a + 3) / 4",
        "a % N",
        "a / N",
        "a ^ a >> 1",
        "a & a - 1",
        "a & -a",
        "popcount(a)",
        "bitlength(a)",
        "isqrt(a)",
        "digitsum(a)",
        "a & 1 ? 3 * a + 1 : a / 2",
        "a * a + N * a + N",
        "a * (a + 1) * (2 * a + 1) / 6",
        "a * 254 / 100",
        "a * N % 7",
        "a | 3",
        "a & -4",
        "a << 4 | 5",
        "100 - a * N",
        "a * 1000 + 17",
        "min(a, 10)",
        "a * a % 10",
        "a / 3 * 3",
        "1 << bitlength(a)",
        "a + b",
        "a * b",
        "a - b",
        "a * 80 + b",
        "(a + b) / 2",
        "gcd(a, b)",
        "a * a + b * b",
        "max(a, b)",
        "(a + b - 1) / b",
        "a ^ b",
        "distance(a, b)",
        "a * b + c",
    ),
    "unseen": (
        "a * N - N",
        "(a + N) * N",
        "a * (a - 1) / 2",
        "a * a - a + 41",
        "a * a * a - a",
        "N * a * a + N",
        "(a + 1) * (a + 1)",
        "a * a / N",
        "a * (3 * a - 1) / 2",
        "a * a * a * a",
        "a * 60 + 30",
        "a * 3 / 2",
        "a * 8 / 5",
        "(a * 2 + 1) / 3",
        "a * 119 / 100",
        "a + 15 & -16",
        "(a + 9) / 10 * 10",
        "a & -2",
        "a & 7",
        "a >> 1 & 3",
        "a | 8",
        "a ^ 5",
        "a ^ a << 1",
        "a | a >> 1",
        "a ^ a - 1",
        "(a | a - 1) + 1",
        "ctz(a)",
        "parity(a)",
        "a % 12 + 1",
        "(a + N) % 7",
        "a / 10 + a % 10",
        "a * a % N",
        "max(a, N) * 2",
        "a & 1 ? a * 2 : a + N",
        "distance(a, 9)",
        "a * popcount(a)",
        "N - a",
        "a * 2 + b * 3",
        "a * a - b * b",
        "a * (b + 1)",
        "a * b / 2",
        "a % b",
        "a / b",
        "a | b",
        "a & b",
        "min(a, b)",
        "lcm(a, b)",
        "(a << 8) + b",
        "a + b + c",
        "a * b * c",
    ),
}

# Rules on 32-bit words, with the placeholders of `instantiate_template`.
_UNSEEN_WORD_TEMPLATES = (
    "a * 5 + b * 3",
    "(a - b) * c",
    "a / 100 + b",
    "a % 60",
    "(a + b) / 2",
    "a * a - b",
    "a * (b + 1) + S",
    "a >> S ^ b",
    "a << S | b & 15",
    "(a ^ b) & c",
    "a & ~b | c",
    "a | a >> 1",
    "a & a >> 1",
    "-a ^ a",
    "a + 4095 & -4096",
    "a >> S & 255",
    "rotl(a, S) + b",
    "rotl(a, S) ^ rotl(a, S) ^ a",
    "bswap(a + b)",
    "popcount(a & b)",
    "clz(a) + b",
    "ctz(a) * 8",
    "min(a, b) + c",
    "max(a - b, b)",
    "a < b ? a + 1 : b",
    "a & 1 ? a >> 1 ^ K : a >> 1",
    "a == 0 ? b : a",
    "slt(a, b) ? a : b",
    "abs(a - b)",
    "a * K + b",
    "(a + K) ^ b",
    "(a ^ a >> S) + K",
    "(a + b) * K",
    "a * 33 ^ b",
    "(a & b) * 2 + (a ^ b) + c",
    "(a | b) - a",
)
_UNSEEN_RANDOM_NODE_COUNTS = (5, 7, 9) * 5


def build_typed_formulas(split: str, seed: int) -> list[Formula]:
    """Return formulas of 64 bits, which no test input overflows. `split` is `development` or `unseen`."""
    rng = np.random.default_rng(seed)
    texts = [re.sub("N", lambda _: str(rng.integers(2, 13)), template) for template in _TYPED_TEMPLATES[split]]
    return [Formula.parse(text, 64) for text in texts]


def build_word_formulas(split: str, seed: int) -> list[Formula]:
    """Return formulas of 32 bits. `split` is `development` or `unseen`."""
    if split == "development":
        return [task.formula for task in build_suite(split, seed=seed)]
    rng = np.random.default_rng(seed)
    formulas = [instantiate_template(template, 32, rng) for template in _UNSEEN_WORD_TEMPLATES]
    return formulas + [sample_formula(node_count, 32, rng) for node_count in _UNSEEN_RANDOM_NODE_COUNTS]
