"""Bit tricks from Warren's Hacker's Delight, as SyGuS tasks with logical specifications."""

from typing import NamedTuple

from rulewright.bits.formulas import format_smt_literal

_FULL_UNARY_FUNCTIONS = "bvnot bvneg"
_FULL_BINARY_FUNCTIONS = "bvand bvor bvxor bvadd bvsub bvmul bvudiv bvurem bvshl bvlshr bvashr"


class Trick(NamedTuple):
    """A specification of `(f x …)`, and the functions and constants of a known solution.

    In the texts, `zero`, `one`, `ones` and `top` (the highest bit's index) are defined constants.
    """

    variables: str
    constraint: str
    functions: str
    constants: str = "zero one"


def _specify_value(variables: str, value: str, functions: str, constants: str = "zero one") -> Trick:
    return Trick(variables, f"(= (f {variables}) {value})", functions, constants)


# `lowest` isolates the lowest set bit. The specifications describe the results, and avoid the known solutions.
TRICKS = {
    "clear the lowest 1": _specify_value("x", "(bvsub x (lowest x))", "bvand bvsub"),
    "clear the trailing 1s": _specify_value("x", "(bvsub x (bvsub (lowest (bvnot x)) one))", "bvand bvadd"),
    "isolate the lowest 1": _specify_value("x", "(bvxor x (bvand x (bvsub x one)))", "bvand bvneg"),
    "mask through the lowest 1": _specify_value("x", "(bvsub (bvshl (lowest x) one) one)", "bvxor bvsub"),
    "fill the trailing 0s": _specify_value("x", "(bvadd x (bvsub (lowest x) one))", "bvor bvsub"),
    "set the lowest 0": _specify_value("x", "(bvadd x (lowest (bvnot x)))", "bvor bvadd"),
    "isolate the lowest 0": _specify_value("x", "(lowest (bvnot x))", "bvand bvnot bvadd"),
    "mask the trailing 0s": _specify_value("x", "(bvsub (lowest x) one)", "bvand bvnot bvsub"),
    "clear the lowest run of 1s": _specify_value("x", "(bvand x (bvadd x (lowest x)))", "bvand bvor bvadd bvsub"),
    "absolute value": _specify_value("x", "(ite (bvslt x zero) (bvneg x) x)", "bvxor bvsub bvashr", "top"),
    "negated absolute value": _specify_value("x", "(ite (bvslt x zero) x (bvneg x))", "bvxor bvsub bvashr", "top"),
    "sign": _specify_value(
        "x", "(ite (bvslt x zero) ones (ite (= x zero) zero one))", "bvor bvneg bvashr bvlshr", "top"
    ),
    "is nonzero": _specify_value("x", "(ite (= x zero) zero one)", "bvor bvneg bvlshr", "top"),
    "is unequal": _specify_value("x y", "(ite (= x y) zero one)", "bvor bvsub bvlshr", "top"),
    "floor of the average": _specify_value(
        "x y", "(bvadd (bvlshr x one) (bvlshr y one) (bvand x y one))", "bvand bvxor bvadd bvlshr"
    ),
    "ceiling of the average": _specify_value(
        "x y", "(bvadd (bvlshr x one) (bvlshr y one) (bvand (bvor x y) one))", "bvor bvxor bvsub bvlshr"
    ),
    "transfer of sign": _specify_value(
        "x y", "(ite (= (bvslt x zero) (bvslt y zero)) x (bvneg x))", "bvxor bvsub bvashr", "top"
    ),
    "signed overflow of a sum": _specify_value(
        "x y",
        "(ite (= (bvslt (bvadd x y) x) (bvslt y zero)) zero one)",
        "bvand bvxor bvadd bvlshr",
        "top",
    ),
    "carry of a sum": _specify_value(
        "x y", "(ite (bvult (bvadd x y) x) one zero)", "bvand bvor bvxor bvadd bvsub bvlshr", "top"
    ),
    "unsigned less than": _specify_value("x y", "(ite (bvult x y) one zero)", "bvand bvor bvxor bvsub bvlshr", "top"),
    "select by a mask": _specify_value("x y z", "(bvor (bvand x z) (bvand y (bvnot z)))", "bvand bvxor"),
    "majority": _specify_value("x y z", "(bvor (bvand x y) (bvand x z) (bvand y z))", "bvand bvxor"),
    "alternate between two values": Trick(
        "x y z", "(and (=> (= x y) (= (f x y z) z)) (=> (= x z) (= (f x y z) y)))", "bvxor bvand"
    ),
    "some set bit": Trick(
        "x",
        "(and (= (bvand (f x) x) (f x)) (= (lowest (f x)) (f x)) (= (= x zero) (= (f x) zero)))",
        "bvand bvneg",
    ),
    "a value between": Trick(
        "x y",
        "(and (= (f x y) (f y x)) (=> (bvule x y) (and (bvule x (f x y)) (bvule (f x y) y))))",
        "bvand bvxor bvadd bvlshr",
    ),
}


def format_task(trick: Trick, width: int, has_full_grammar: bool) -> str:
    """Return the task, with the trick's own functions and constants, or with 13 functions and 4 constants."""
    sort = f"(_ BitVec {width})"
    values = {"zero": 0, "one": 1, "ones": 2**width - 1, "top": width - 1}
    functions = f"{_FULL_UNARY_FUNCTIONS} {_FULL_BINARY_FUNCTIONS}" if has_full_grammar else trick.functions
    rules = trick.variables.split()
    rules += [
        format_smt_literal(values[name], width) for name in (values if has_full_grammar else trick.constants.split())
    ]
    rules += [f"({name} S)" if name in _FULL_UNARY_FUNCTIONS.split() else f"({name} S S)" for name in functions.split()]
    parameters = " ".join(f"({name} {sort})" for name in trick.variables.split())
    commands = [
        "(set-logic BV)",
        *(f"(define-fun {name} () {sort} {format_smt_literal(value, width)})" for name, value in values.items()),
        f"(define-fun lowest ((v {sort})) {sort} (bvand v (bvadd (bvnot v) one)))",
        f"(synth-fun f ({parameters}) {sort} ((S {sort})) ((S {sort} ({' '.join(rules)}))))",
        *(f"(declare-var {name} {sort})" for name in trick.variables.split()),
        f"(constraint {trick.constraint})",
        "(check-synth)",
    ]
    return "\n".join(commands) + "\n"
