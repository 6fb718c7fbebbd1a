"""Each translated function must compute what Z3 computes, also in a word that is wider than its operands."""

from itertools import product

import numpy as np
import pytest
import z3

from rulewright.bits.formulas import evaluate_term, make_variable
from rulewright.bits.sygus._script import Script, get_value
from rulewright.bits.sygus._sexpressions import parse_commands
from rulewright.bits.sygus._task import Signature
from rulewright.bits.sygus._translation import translate_body

BINARY_FUNCTIONS = "add sub mul udiv urem sdiv srem smod and or xor nand nor xnor shl lshr ashr".split()  # noqa: SIM905
COMPARISONS = ["=", "distinct", *(f"bv{sign}{order}" for sign in "us" for order in ("lt", "le", "gt", "ge"))]
BODIES = [
    *(f"(bv{name} x y)" for name in BINARY_FUNCTIONS),
    *(f"(ite ({name} x y) x (bvnot y))" for name in COMPARISONS),
    "(bvadd x y (bvneg (bvmul x x y)))",
    "(bvxor ((_ rotate_left 1) x) ((_ rotate_right 7) y))",
    "(concat (bvcomp x y) ((_ extract 2 2) y) (bvredand x) (bvredor y))",
    "(bvadd ((_ sign_extend 2) ((_ extract 2 1) x)) ((_ zero_extend 2) ((_ repeat 2) ((_ extract 0 0) y))))",
    "(ite (xor (=> (bvult x y) (= x #x3)) (or (not (= y #x1)) (and (bvslt x y) (distinct x y #x9)))) x y)",
    "(let ((t (bvadd x y))) (bvand t (bvneg t)))",
]


@pytest.mark.parametrize("width", [4, 64])
def test_functions_match_z3(width):
    script = Script([])
    points = list(product([0, 1, 3, 7, 8, 9, 15], repeat=2))
    for body in BODIES:
        expression, parameters = script.parse_body(
            Signature("f", {"x": 4, "y": 4}, 4), parse_commands(body)[0].elements
        )
        term = translate_body(expression, parameters, [make_variable(0), make_variable(1)], width)
        substitutions = [
            zip(parameters, (script.make_value(value, 4) for value in point), strict=True) for point in points
        ]
        expected = [get_value(z3.simplify(z3.substitute(expression, *pairs))) for pairs in substitutions]
        assert evaluate_term(term, np.array(points).T, width).tolist() == expected, body
