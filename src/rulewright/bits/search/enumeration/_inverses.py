"""Inverse semantics: what an operation's result implies about one operand, given the other operand.

Inverses are written in the formula notation and compiled to SIMD routines. Their variables are `result`, the `mask` of
its known bits, the `other` operand, and those in `_COMMON_DEFINITIONS`; `w` is the width. An inverse must be sound but
need not be complete: it may determine fewer bits than follow logically, never more.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rulewright import native
from rulewright.bits.formulas import RoutineSpec, compile_routines, parse_terms

_VARIABLES = ("result", "mask", "other")
_COMMON_DEFINITIONS = (
    "is_exact = mask == ones;"
    "low_mask = mask & ~(mask + 1);"  # the known bits that are contiguous from the lowest bit
    "high_mask = ones << bitlength(~mask);"  # and from the highest bit
    "run_mask = mask & ~(mask + (mask & -mask));"  # the lowest contiguous run of known bits
    "below_run = (mask & -mask) - 1;"  # the bits below that run
)


class _Inverse(NamedTuple):
    value: str = "0"  # the unknown operand
    known_mask: str = "0"  # the bits of `value` that are determined
    is_infeasible: str = "0"  # nonzero if no operand gives this result
    definitions: str = ""  # statements that the three expressions can refer to


def _make_additive_inverse(lower_bound: str) -> _Inverse:
    """The operand is in [lower, lower + below_run], so the bits of the run that no carry reaches are determined."""
    return _Inverse(
        definitions=f"lower = {lower_bound};",
        value="lower",
        known_mask="run_mask & (ones << bitlength((lower ^ (lower + below_run)) & (run_mask | below_run)))",
    )


def _make_interval_inverse(definitions: str, is_valid: str, is_infeasible: str) -> _Inverse:
    """Where `is_valid`, the operand is in [lower, upper], so the common prefix of those bounds is determined."""
    return _Inverse("lower", f"{is_valid} ? ones << bitlength(lower ^ upper) : 0", is_infeasible, definitions)


def _make_xorshift_inverse(shift_symbol: str, known_mask: str) -> _Inverse:
    """A xorshift by k is undone by xorshifts by k, 2k, 4k and so on."""
    definitions = "operand = result;"
    for power in range(6):
        amount = f"({2**power} < w ? min(other, w) << {power} : w)"
        definitions += f"operand = operand ^ (operand {shift_symbol} {amount});"
    return _Inverse("operand", f"other ? {known_mask} : 0", definitions=definitions)


def _make_multiplication_inverse() -> _Inverse:
    """Shift out the factor's trailing zeros, and multiply by the modular inverse of its odd part."""
    # The initial guess has 5 correct bits, and each Newton iteration doubles that.
    newton_iteration = "inverse * (2 - odd_part * inverse)"
    return _Inverse(
        definitions=(
            "zero_count = ctz(other);"
            "odd_part = other >> zero_count;"
            "inverse = (3 * odd_part) ^ 2;"
            f"inverse = {newton_iteration};"
            f"inverse = {newton_iteration};"
            f"inverse = {newton_iteration};"
            f"inverse = w > 40 ? {newton_iteration} : inverse;"
        ),
        value="(result >> zero_count) * inverse",
        known_mask="low_mask >> zero_count",
        is_infeasible="result & ~(ones << zero_count)",
    )


def _make_selection_inverse(is_infeasible: str) -> _Inverse:
    """For min and max: a result that differs from the other operand equals the unknown operand."""
    return _Inverse("result", "(result ^ other) & mask ? mask : 0", is_infeasible)


def _make_shift_amount_inverse(definitions: str, shifted_other: str) -> _Inverse:
    """Where `is_valid`, the only possible shift is `amount`, and it must reproduce the result."""
    return _Inverse("amount", "-is_valid", f"is_valid & ({shifted_other} != result)", definitions)


_BOOLEAN_INVERSE = _Inverse(is_infeasible="result > 1")

_LEFT_OPERAND_INVERSES = {
    "add": _make_additive_inverse("(result & run_mask) - other"),
    "sub": _make_additive_inverse("(result & run_mask) + other"),
    "neg": _make_additive_inverse("-(result & run_mask) - below_run"),
    "mul": _make_multiplication_inverse(),
    "div": _make_interval_inverse(
        "lower = result * other; upper = lower + min(other - 1, ~lower);",
        is_valid="is_exact & (other != 0)",
        is_infeasible="other ? result > ones / other : result != mask",
    ),
    "rem": _Inverse("result", "mask & ~(ones << ctz(other))", is_infeasible="result > other - 1"),
    "srem": _Inverse(is_infeasible="is_exact & (abs(result) > abs(other) - 1)"),
    "sdiv": _Inverse(is_infeasible="is_exact & (abs(result) > sign / abs(other))"),
    "and": _Inverse("result", "mask & other", is_infeasible="result & ~other"),
    "or": _Inverse("result", "mask & ~other", is_infeasible="~result & mask & other"),
    "xor": _Inverse("result ^ other", "mask"),
    "not": _Inverse("~result", "mask"),
    "shl": _Inverse("result >> other", "mask >> other", is_infeasible="result & ~(ones << other)"),
    "shr": _Inverse("result << other", "mask << other", is_infeasible="result & ~(ones >> other)"),
    "sar": _Inverse(
        definitions="amount = min(other, w - 1);",
        value="result << amount",
        known_mask="mask << amount",
        is_infeasible="is_exact & (sar(result << amount, amount) != result)",
    ),
    "xorshl": _make_xorshift_inverse("<<", "low_mask"),
    "xorshr": _make_xorshift_inverse(">>", "high_mask"),
    "rotl": _Inverse("rotr(result, other)", "rotr(mask, other)"),
    "rotr": _Inverse("rotl(result, other)", "rotl(mask, other)"),
    "bswap": _Inverse("bswap(result)", "bswap(mask)"),
    "reverse": _Inverse("reverse(result)", "reverse(mask)"),
    "average": _make_interval_inverse(
        "lower = 2 * result - other; upper = lower + 1;",
        is_valid="is_exact",
        is_infeasible="is_exact & (result - (other >> 1) > sign)",
    ),
    "mulhi": _Inverse(is_infeasible="result > other"),
    "min": _make_selection_inverse(is_infeasible="result > other"),
    "max": _make_selection_inverse(is_infeasible="(result | ~mask) < other"),
    "smin": _make_selection_inverse(is_infeasible="is_exact & slt(other, result)"),
    "smax": _make_selection_inverse(is_infeasible="is_exact & slt(result, other)"),
    "abs": _Inverse(is_infeasible="result > sign"),
    "eq": _Inverse("other", "result ? ones : 0", is_infeasible="result > 1"),
    "ne": _Inverse("other", "mask & ~result & 1 ? ones : 0", is_infeasible="result > 1"),
    **dict.fromkeys(("lt", "le", "slt", "sle", "parity"), _BOOLEAN_INVERSE),
    **dict.fromkeys(("popcount", "bitlength", "clz", "ctz", "digits"), _Inverse(is_infeasible="result > w")),
    "digitsum": _Inverse(is_infeasible="(result >> 2) > w"),
    "gcd": _Inverse(is_infeasible="is_exact & (other % result != 0)"),
    "lcm": _Inverse(is_infeasible="(other == 0) & (result != 0)"),
    "isqrt": _make_interval_inverse(
        "lower = result * result; upper = lower + min(2 * result, ~lower);",
        is_valid="is_exact",
        is_infeasible="result >> ((w + 1) / 2)",
    ),
    "ungray": _Inverse("result ^ (result >> 1)", "mask & ((mask >> 1) | sign)"),
    "pdep": _Inverse(is_infeasible="result & ~other"),
    "pext": _Inverse(is_infeasible="result >> popcount(other)"),
}

# Commutative operations need no entry here.
_RIGHT_OPERAND_INVERSES = {
    "sub": _make_additive_inverse("other - (result & run_mask) - below_run"),
    "div": _make_interval_inverse(
        "lower = other / (result + 1) + 1; upper = other / result; is_valid = is_exact & (result + 1 > 1);",
        is_valid="is_valid",
        is_infeasible="is_valid & (lower > upper)",
    ),
    "rem": _Inverse(is_infeasible="(result > other) | (is_exact & (result != other) & (other - result <= result))"),
    "srem": _Inverse(is_infeasible="is_exact & (abs(result) > abs(other))"),
    "sdiv": _Inverse(is_infeasible="is_exact & (abs(result) > max(abs(other), 1))"),
    "shl": _make_shift_amount_inverse(
        "amount = ctz(result) - ctz(other); is_valid = is_exact & (result != 0);",
        shifted_other="other << amount",
    ),
    "shr": _make_shift_amount_inverse(
        "amount = bitlength(other) - bitlength(result); is_valid = is_exact & (result != 0);",
        shifted_other="other >> amount",
    ),
    "sar": _make_shift_amount_inverse(
        "sign_fill = sar(other, w);"
        "amount = bitlength(other ^ sign_fill) - bitlength(result ^ sign_fill);"
        "is_valid = is_exact & (result != sign_fill);",
        shifted_other="sar(other, amount)",
    ),
    **dict.fromkeys(("rotl", "rotr"), _Inverse(is_infeasible="is_exact & (popcount(result) != popcount(other))")),
    **dict.fromkeys(("lt", "le", "slt", "sle"), _BOOLEAN_INVERSE),
    **dict.fromkeys(("pdep", "pext"), _Inverse(is_infeasible="popcount(result) > popcount(other)")),
}

_INVERSES = {
    (name, operand_index): inverse
    for operand_index, inverses in enumerate((_LEFT_OPERAND_INVERSES, _RIGHT_OPERAND_INVERSES))
    for name, inverse in inverses.items()
}


def get_inverse_addresses(width: int) -> dict[tuple[str, int], int]:
    """Return the address of each compiled inverse, by operation name and index of the unknown operand.

    A routine takes the addresses of the arrays `result`, `mask`, `other`, `value` (output) and `known_mask` (output),
    and their length. It returns the total number of determined bits, or -1 if any lane is infeasible.
    """
    return _compile_inverses(width, native.get_target_cpu())


@cache
def _compile_inverses(width: int, _cpu: native.TargetCpu) -> dict[tuple[str, int], int]:
    def build_specs() -> Iterator[RoutineSpec]:
        return (_build_routine_spec(inverse, width) for inverse in _INVERSES.values())

    addresses = compile_routines("inverses", width, len(_INVERSES), build_specs)
    return dict(zip(_INVERSES, addresses, strict=True))


def _build_routine_spec(inverse: _Inverse, width: int) -> RoutineSpec:
    source = (
        f"{_COMMON_DEFINITIONS}{inverse.definitions}"
        f"value = {inverse.value}; known_mask = {inverse.known_mask}; is_infeasible = {inverse.is_infeasible};"
        "value & known_mask, known_mask, is_infeasible ? ones : popcount(known_mask)"
    )
    value, known_mask, known_bit_count = parse_terms(source, width, _VARIABLES)
    return RoutineSpec(input_count=len(_VARIABLES), outputs=[value, known_mask], summed_term=known_bit_count)
