"""An obfuscator that generates mixed Boolean-arithmetic expressions with known ground truths, in Python syntax."""

import random
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from rulewright.bits.formulas import parse_expression

_VARIABLES = "xyztabcd"
_COEFFICIENTS = (1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 11)

# Identities for each operator, most of them from Hacker's Delight, chapter 2.
_UNARY_IDENTITIES = {"-": ("~{a} + 1", "~({a} - 1)"), "~": ("-{a} - 1",)}
_BINARY_IDENTITIES = {
    "+": (
        "({a} ^ {b}) + (({a} & {b}) << 1)",
        "({a} | {b}) + ({a} & {b})",
        "({a} - ~{b}) - 1",
        "(({a} | {b}) + ({a} | {b})) - ({a} ^ {b})",
        "(({a} ^ ~{b}) + (({a} | {b}) << 1)) + 1",
    ),
    "-": (
        "({a} + ~{b}) + 1",
        "({a} ^ {b}) - ((~{a} & {b}) << 1)",
        "({a} & ~{b}) - (~{a} & {b})",
        "(({a} & ~{b}) << 1) - ({a} ^ {b})",
    ),
    "*": ("({a} & {b}) * ({a} | {b}) + ({a} & ~{b}) * (~{a} & {b})",),
    "&": ("(~{a} | {b}) - ~{a}", "((~{a} | {b}) + {a}) + 1"),
    "|": ("({a} & ~{b}) + {b}", "(({a} + {b}) + 1) + ((-{a} - 1) | (-{b} - 1))"),
    "^": ("({a} | {b}) - ({a} & {b})", "(({a} - {b}) - (({a} | ~{b}) << 1)) - 2"),
}


class Case(NamedTuple):
    expression: str
    ground_truth: str


def generate_cases(family: str, count: int, seed: int) -> list[Case]:
    """Return `count` cases of one of `FAMILIES`."""
    rng = random.Random(f"{family} {seed}")
    return [FAMILIES[family](rng) for _ in range(count)]


def _generate_rewritten_case(rng: random.Random) -> Case:
    """Rewrite every operator of a random tree on up to five variables."""
    return _sample_rewritten_tree(rng, _VARIABLES[: rng.randint(2, 5)], rng.randint(3, 14))


def _generate_wide_case(rng: random.Random) -> Case:
    """Rewrite every operator of a larger tree on eight variables."""
    return _sample_rewritten_tree(rng, _VARIABLES, rng.randint(10, 20))


def _sample_rewritten_tree(rng: random.Random, variables: str, operator_count: int) -> Case:
    if operator_count == 0:
        variable = rng.choice(variables)
        return Case(variable, variable)
    symbol = rng.choice([*_UNARY_IDENTITIES, *_BINARY_IDENTITIES])
    if symbol == "~" or (symbol == "-" and rng.random() < 0.5):
        operand = _sample_rewritten_tree(rng, variables, operator_count - 1)
        expression = rng.choice(_UNARY_IDENTITIES[symbol]).format(a=operand.expression)
        return Case(f"({expression})", f"({symbol}{operand.ground_truth})")
    # Near-balanced trees limit the exponential growth of the rewritten text.
    left_count = sum(rng.random() < 0.5 for _ in range(operator_count - 1))
    left = _sample_rewritten_tree(rng, variables, left_count)
    right = _sample_rewritten_tree(rng, variables, operator_count - 1 - left_count)
    expression = rng.choice(_BINARY_IDENTITIES[symbol]).format(a=left.expression, b=right.expression)
    return Case(f"({expression})", f"({left.ground_truth} {symbol} {right.ground_truth})")


def _generate_linear_case(rng: random.Random) -> Case:
    """Expand a sum of up to three bitwise functions of up to four variables."""
    variables = _VARIABLES[: rng.randint(2, 4)]
    summands = [_sample_summand(rng, variables, rng.randint(0, 4)) for _ in range(rng.randint(1, 2))]
    if rng.random() < 0.3:
        summands.append(_sample_summand(rng, _VARIABLES[:5], rng.randint(0, 1)))
    if rng.random() < 0.3:
        summands.append(rng.choice(["+1", "-1", "-2", "+2"]))
    ground_truth = "".join(summands).removeprefix("+")
    return Case(_expand_linear(rng, ground_truth), ground_truth)


def _generate_polynomial_case(rng: random.Random) -> Case:
    """Multiply a linear case by an expansion of 1, or add a product of bitwise functions to it."""
    linear = _generate_linear_case(rng)
    if rng.random() < 0.5:
        unit_factor = _expand_linear(rng, "1 + 0 * (x & y)")
        return Case(f"({linear.expression}) * ({unit_factor})", linear.ground_truth)
    left, right = (_sample_bitwise(rng, "xy", rng.randint(0, 1)) for _ in range(2))
    expanded_product = _BINARY_IDENTITIES["*"][0].format(a=left, b=right)
    return Case(f"{expanded_product} + {linear.expression}", f"{linear.ground_truth} + {left} * {right}")


def _generate_nested_case(rng: random.Random) -> Case:
    """Expand a sum whose two summands are operands of bitwise operators."""
    variables = _VARIABLES[: rng.randint(2, 3)]
    left, right = (_sample_summand(rng, variables, rng.randint(0, 3)) for _ in range(2))
    expression = _expand_linear(rng, "p + q")
    for name, summand in (("p", left), ("q", right)):
        expression = expression.replace(name, f"({_expand_linear(rng, summand) if rng.random() < 0.5 else summand})")
    return Case(expression, (left + right).removeprefix("+"))


def _sample_summand(rng: random.Random, variables: Sequence[str], operator_count: int) -> str:
    coefficient = rng.choice(_COEFFICIENTS)
    factor = "" if coefficient == 1 else f"{coefficient}*"
    return f"{rng.choice('+-')}{factor}{_sample_bitwise(rng, variables, operator_count)}"


def _sample_bitwise(rng: random.Random, variables: Sequence[str], operator_count: int) -> str:
    if operator_count == 0:
        return rng.choice(variables)
    symbol = rng.choice("&|^~")
    if symbol == "~":
        return f"~{_sample_bitwise(rng, variables, operator_count - 1)}"
    left_count = rng.randrange(operator_count)
    left = _sample_bitwise(rng, variables, left_count)
    return f"({left}{symbol}{_sample_bitwise(rng, variables, operator_count - 1 - left_count)})"


def _expand_linear(rng: random.Random, text: str) -> str:
    """Return random summands, followed by the multiples of minterms that make their sum equal to the linear `text`."""
    variables = parse_expression(text, 64).input_names
    noise = "".join(_sample_summand(rng, variables, rng.randint(1, 4)) for _ in range(rng.randint(3, 7)))
    difference = parse_expression(f"({text}) - ({noise})", 64)
    summands = [noise]
    for bits in product((0, -1), repeat=len(variables)):
        # On words of all zeros or all ones, exactly one minterm is -1 and the others are 0.
        if coefficient := -int(difference(*bits).view("int64")):
            literals = (name if bit else f"~{name}" for name, bit in zip(variables, bits, strict=True))
            summands.append(f"{coefficient:+}*({'&'.join(literals)})")
    return "".join(summands).removeprefix("+")


FAMILIES: dict[str, Callable[[random.Random], Case]] = {
    "rewritten": _generate_rewritten_case,
    "eight variables": _generate_wide_case,
    "linear": _generate_linear_case,
    "polynomial": _generate_polynomial_case,
    "nested": _generate_nested_case,
}
