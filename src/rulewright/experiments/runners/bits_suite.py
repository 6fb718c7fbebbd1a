"""The benchmark suite of the formula search, split into a development half and an unseen half for reporting."""

import re
from typing import NamedTuple

import numpy as np

from rulewright.bits import Formula, sample_mixed_inputs
from rulewright.bits.formulas import DEFAULT_INPUT_NAMES, OPERATIONS, Term, make_constant, make_variable

_SPLITS = ("development", "unseen")

# Each K is replaced by a random odd constant, and each S by a random shift amount.
_TEMPLATES_BY_FAMILY = {
    "arithmetic": (
        "a * a + b * b",
        "(a + b) * (a - b)",
        "a * 10 + b",
        "a / 7",
        "a % 1000",
        "(a + b - 1) / b",
        "a / b * b",
        "a * b + c",
        "a * (a + 1) / 2",
        "average(a, b)",
        "mulshr(a, b, 16)",
        "mulhi(a, b) + a",
        "mulmod(a, b, 1000003)",
        "a * a * a - b",
        "3 * a * a + 5 * a + 7",
        "a / 10 + a % 10",
        "(a + b) % c",
        "a * b / c",
        "a / 60 % 60",
        "(a + 4095) / 4096",
        "a * 9 / 5 + 32",
        "sdiv(a, 4)",
        "(a - b) * (a - b)",
        "a % b + b % a",
        "(a + b + c) / 3",
        "a * b % 10",
        "(a * 77 + b * 150 + c * 29) >> 8",
        "srem(a, b)",
    ),
    "bit tricks": (
        "a & a - 1",
        "a & a + 1",
        "a & -a",
        "a ^ a - 1",
        "a | a - 1",
        "~a & a + 1",
        "((a | a - 1) + 1) & a",
        "(a ^ sar(a, 31)) - sar(a, 31)",
        "sar(a, 31) | -a >> 31",
        "(a | b) - ((a ^ b) >> 1)",
        "clz(a) == clz(b)",
        "(a & a - 1) == 0",
        "1 << 32 - clz(a - 1)",
        "a + 7 & -8",
        "a & ~c | b & c",
        "a & b | a & c | b & c",
        "a - 0x01010101 & ~a & 0x80808080",
        "a << 1 ^ sar(a, 31)",
        "a >> 1 ^ -(a & 1)",
        "a & ~(1 << (b & 31))",
        "a >> 4 & 0x0f0f0f0f | (a & 0x0f0f0f0f) << 4",
        "a - (a >> 1 & 0x55555555)",
        "bswap(a) ^ b",
        "r = a + (a & -a); r | ((a ^ r) >> 2) / (a & -a)",
        "a >> (b & 31) & 1",
        "((a + b ^ a) & (a + b ^ b)) >> 31",
        "a >> ctz(a)",
        "(a & 0xffff) << 16 | b & 0xffff",
    ),
    "conditionals": (
        "a & 1 ? 3 * a + 1 : a >> 1",
        "a + b < a ? -1 : a + b",
        "a < b ? 0 : a - b",
        "distance(a, b)",
        "min(max(a, b), c)",
        "max(min(a, b), min(max(a, b), c))",
        "a == b ? 0 : a * b + 1",
        "a < 1000 ? a * 3 : a ^ K",
        "slt(a, 0) ? b - a : a & b",
        "a > b ? (a & 1 ? a + b : a ^ b) : a * b",
        "a & 1 ? (b & 1 ? a - b : a | b) : b & 2 ? a + b : a & b",
        "smin(smax(a, -128), 127)",
        "a < b ? -1 : a > b",
        "b == 0 ? 0 : a / b",
        "a & 1 ? a * K : a + K",
        "c & 1 ? a : b << 1",
        "a < b ? (b < c ? a + c : b - a) : a ^ c",
        "(a ^ b) & 4 ? a << 2 : b >> 3",
        "a % 3 == 0 ? a / 3 : a + 1",
        "(a & 1) & (b & 1) ? a * b : a + b",
        "a & 0x100 ? rotl(a, 5) : ~a + b",
        "popcount(a) > popcount(b) ? a : b",
        "min(a, 255) + min(b, 255)",
        "(a & 3) == 0 ? a + b : (a & 3) == 1 ? a - b : (a & 3) == 2 ? a ^ b : a * b",
    ),
    "loops": (
        "gcd(a, b)",
        "lcm(a, b)",
        "popcount(a)",
        "popcount(a ^ b)",
        "parity(a & b)",
        "isqrt(a)",
        "bitlength(a) - 1",
        "ctz(a | b)",
        "reverse(a)",
        "digitsum(a)",
        "pow(a, b)",
        "clmul(a, b)",
        "ungray(a)",
        "popcount(a) + popcount(b)",
        "gcd(a, b) == 1",
        "reverse(a) >> 8",
        "pdep(a, 0x55555555)",
        "gcd(gcd(a, b), c)",
        "isqrt(a * b)",
        "pow(3, a)",
    ),
    "hashes": (
        "(a ^ a >> S) * K",
        "h = (a ^ a >> S) * K; h ^ h >> S",
        "a * K + K",
        "(a * K + K) >> 16 & 0x7fff",
        "a * K >> S",
        "h = (a ^ a >> 16) * K; h = (h ^ h >> 13) * K; h ^ h >> 16",
        "h = (a ^ a >> S) * K; h = (h ^ h >> S) * K; h ^ h >> S",
        "h = a ^ a << S; h = h ^ h >> S; h ^ h << S",
        "h = a ^ a >> S; h = h ^ h << S; (h ^ h >> S) * K",
        "(a ^ b) * K",
        "a >> 1 ^ (a & 1 ? K : 0)",
        "a << 1 ^ (a >> 31) * K",
        "crcr(a ^ b & 255, K, 8)",
        "crcl(a ^ b << 24, K, 8)",
        "rotl(a * K, 15) * K",
        "rotl(a ^ b, 13) * 5 + K",
        "a ^ b + K + (a << 6) + (a >> 2)",
        "rotl(a + b * K, 13) * K",
        "mulmod(a, 48271, 0x7fffffff)",
        "(a ^ K) * K + K",
        "a * K + K & 0x7fffffff",
        "a >> 1 | parity(a & K) << 31",
        "t = a ^ a << 11; b ^ b >> 19 ^ t ^ t >> 8",
        "h = a + (a << 3); h = h ^ h >> 11; h + (h << 15)",
        "a * K ^ b * K",
        "h = a * K; h ^ h >> S",
        "addmod(mulmod(a, K >> 4, 1000000007), K >> 4, 1000000007)",
        "crcr(a, K, 4)",
    ),
    "obfuscated": (
        "(a ^ b) + 2 * (a & b)",
        "(a | b) - (a & b) + 3 * b",
        "2 * (a | b) - (a ^ b) - (~a & b)",
        "(a & ~b) - (~a & b) + K",
        "(a & b) * (a | b) + (a & ~b) * (~a & b)",
        "5 * (a ^ b) - 7 * (a | ~b) + 11 * (a & b)",
        "(a & K) + (b | K)",
        "K * (a & b) + K * (a ^ b) + K",
        "(a ^ b ^ c) + 2 * (a & b | a & c | b & c)",
        "(a | c) - 3 * (b & ~c) + 4 * (a ^ b)",
        "(a ^ K) + 2 * (a & K)",
        "(a + b ^ K) - (a & b)",
        "(a ^ b) * (a & b) - 6 * (a | b)",
        "~(a - 1) + (b ^ ~a) * 9",
        "((a | b) + (a & b)) * ((a | c) - (a & c))",
        "(a + b | a - b) - (a + b & a - b)",
        "(a ^ K) + (b ^ K)",
        "K * (a | b | c) - K * (a & ~b & c)",
    ),
}

# The rules for which Teenie, the published integer network, reports scores.
_PUBLISHED_FORMULAS = ("a > b ? a - b : a + b", "rotl(a, b & 7)", "(a ^ b) * b", "a * b + b", "a * b", "a * b + a")

_RANDOM_FORMULA_COUNT = 44
_RANDOM_FORMULA_NODE_COUNTS = (5, 7, 9)
# Repetition sets the sampling weights.
_RANDOM_OPERATORS = (
    ("add", "sub", "mul", "and", "or", "xor") * 3
    + ("shl", "shr") * 2
    + ("rotl", "sar", "div", "rem", "min", "max", "not", "neg")
)


class SuiteTask(NamedTuple):
    family: str
    formula: Formula


def build_suite(split: str, width: int = 32, seed: int = 0) -> list[SuiteTask]:
    """Return one half of each family of tasks.

    Args:
        split: `development` or `unseen`. The published formulas belong to `unseen`.
        width: The word size in bits.
        seed: Seeds the constants, the shift amounts and the random formulas.
    """
    rng = np.random.default_rng(seed)
    formulas_by_family = {
        family: [instantiate_template(template, width, rng) for template in templates]
        for family, templates in _TEMPLATES_BY_FAMILY.items()
    }
    node_counts = np.resize(_RANDOM_FORMULA_NODE_COUNTS, _RANDOM_FORMULA_COUNT).tolist()
    formulas_by_family["random trees"] = [sample_formula(node_count, width, rng) for node_count in node_counts]

    tasks = []
    if split == "unseen":
        tasks += [SuiteTask("published", Formula.parse(text, width)) for text in _PUBLISHED_FORMULAS]
    for family, formulas in formulas_by_family.items():
        # The split does not depend on `seed`, so a template never changes halves.
        shuffled_indices = np.random.default_rng(len(formulas)).permutation(len(formulas))
        split_indices = shuffled_indices[_SPLITS.index(split) :: len(_SPLITS)]
        tasks += [SuiteTask(family, formulas[index]) for index in sorted(split_indices)]
    return tasks


def instantiate_template(template: str, width: int, rng: np.random.Generator) -> Formula:
    """Parse `template` with a random odd constant for each K, and a random shift amount for each S."""

    def sample_value(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "S":
            return str(rng.integers(3, width - 3))
        return str(int(rng.integers(2**width, dtype=np.uint64)) | 1)

    return Formula.parse(re.sub("[KS]", sample_value, template), width)


def sample_formula(node_count: int, width: int, rng: np.random.Generator) -> Formula:
    """Return a random formula, rejecting those that are nearly constant."""
    while True:
        input_count = int(rng.choice([1, 2, 2, 3]))
        formula = Formula(_sample_term(node_count, input_count, width, rng), width, DEFAULT_INPUT_NAMES[:input_count])
        outputs = formula(*sample_mixed_inputs(rng, input_count, 200, width))
        if len(np.unique(outputs)) > 30:
            return formula


def _sample_term(node_count: int, input_count: int, width: int, rng: np.random.Generator) -> Term:
    def sample_subterm(subterm_node_count: int) -> Term:
        return _sample_term(subterm_node_count, input_count, width, rng)

    if node_count == 1:
        value = int(rng.integers(1, 17) if rng.random() < 0.6 else rng.integers(2**width, dtype=np.uint64))
        return make_variable(int(rng.integers(input_count))) if rng.random() < 0.7 else make_constant(value, width)
    operator = str(rng.choice(_RANDOM_OPERATORS if node_count > 2 else ("not", "neg")))
    if OPERATIONS[operator].arity == 1:
        return Term(operator, sample_subterm(node_count - 1))
    if OPERATIONS[operator].family in ("shifts", "rotations") and rng.random() < 0.8:
        return Term(operator, sample_subterm(node_count - 2), make_constant(int(rng.integers(1, width)), width))
    left_node_count = 1 + 2 * int(rng.integers((node_count - 1) // 2))
    return Term(operator, sample_subterm(left_node_count), sample_subterm(node_count - 1 - left_node_count))
