"""The held-out rules, which training never samples. Each formula is valid at any width."""

from typing import NamedTuple

from rulewright.errors import InputError, quote_truncated


class Split(NamedTuple):
    common_rules: tuple[str, ...]  # As published, a third are products with one more operation.
    headline_rules: tuple[str, ...]  # reported individually
    operator_pairs: tuple[tuple[str, str], ...]  # (outer, inner) operators that are never composed in training

    @property
    def pair_rules(self) -> list[str]:
        """Two rules for each operator pair."""
        return [f"(a {inner} b) {outer} {operand}" for outer, inner in self.operator_pairs for operand in "ab"]

    @property
    def all_rules(self) -> list[str]:
        return [*self.common_rules, *self.headline_rules, *self.pair_rules]


# For scoring the final model only. It must not inform any design decision.
TEST_SPLIT = Split(
    common_rules=(
        *("a * b + 1", "a * b ^ a", "a * (b + 1)", "mulshr(a, b, 4)"),
        *("a * a + b", "a * b - a", "a * b & 15", "a * (a + 1) >> 1"),
        *("a / 3", "a % 10", "a % (b | 1)"),
        *("a >> (b & 7)", "a ^ a << (b & 3)", "a | 1 << (b & 7)"),
        *("distance(a, b)", "a + b < a ? ones : a + b", "a & 1 ? 3 * a + 1 : a >> 1"),
        *("popcount(a ^ b)", "clz(a | b)"),
        *("gcd(a, b)", "ungray(a)"),
        *("average(a, b)", "a + b ^ a & b", "a + 7 & -8"),
    ),
    headline_rules=("a > b ? a - b : a + b", "rotl(a, b & 7)", "a * b + b"),
    operator_pairs=(("+", "^"), ("&", "-"), ("*", "|"), ("|", "+"), ("-", "*"), ("^", "*")),
)

# For model selection, with the same mix of rules.
VALIDATION_SPLIT = Split(
    common_rules=(
        *("a * b - 1", "a * b | a", "(a + 2) * b", "mulshr(a, b, 2)"),
        *("a * a - b", "a * b + 2 * a", "a * b & 7", "a * (a - 1) >> 1"),
        *("a / 5", "a % 6", "a / (b | 1)"),
        *("a << (b & 7)", "a ^ a >> (b & 3)", "a & ~(1 << (b & 7))"),
        *("a < b ? 0 : a - b", "max(a, b) + 1", "b & 1 ? a + b : a >> 1"),
        *("popcount(a & b)", "ctz(a | b)"),
        *("gcd(a, b | 1)", "ungray(a ^ b)"),
        *("a + (b >> 1)", "a - b ^ (a | b)", "a + 3 & -4"),
    ),
    headline_rules=("a < b ? a ^ b : a - b", "rotr(a, b & 3)", "a * b - b"),
    operator_pairs=(("-", "^"), ("&", "+"), ("*", "&")),
)

SPLITS = {"development": VALIDATION_SPLIT, "sealed": TEST_SPLIT}


def get_split(holdout: str) -> Split:
    if holdout not in SPLITS:
        raise InputError(f"holdout must be one of {', '.join(SPLITS)}, got {quote_truncated(holdout)}")
    return SPLITS[holdout]
