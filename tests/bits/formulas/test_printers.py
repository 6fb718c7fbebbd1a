"""Each printed language must compute the same function as the evaluator."""

import numpy as np
import pytest

from rulewright.bits import Formula, sample_mixed_inputs
from rulewright.bits.formulas import OPERATIONS, format_smt_literal
from support.formulas import (
    INPUT_NAMES,
    TEST_WIDTHS,
    evaluate_smt_claims,
    load_python_function,
    make_test_formulas,
    requires_c_compiler,
    run_c_program,
)


@pytest.mark.parametrize("width", TEST_WIDTHS)
def test_python_and_notation_match_evaluator(rng, width):
    inputs = sample_mixed_inputs(rng, 3, 30, width)
    rows = inputs.T.tolist()
    for formula in make_test_formulas(rng, width, random_count=80):
        expected = formula(*inputs).tolist()

        function = load_python_function(formula.python())
        assert [function(*row) for row in rows] == expected, formula.python()

        expression = compile(formula.to_python_expression(), "formula", "eval")
        assert [eval(expression, {}, dict(zip(INPUT_NAMES, row, strict=True))) for row in rows] == expected, formula

        reparsed = Formula.parse(str(formula), width, INPUT_NAMES)
        assert reparsed(*inputs).tolist() == expected, formula


def build_c_program(formulas, width):
    """Return a program that reads rows of three inputs, and prints every formula's output for each row."""
    # The formulas define functions of the same names, so macros add each formula's index to them.
    function_names = ["f", *(f"{operator}{width}" for operator in OPERATIONS)]
    lines = ["#include <stdio.h>"]
    print_statements = []
    for index, formula in enumerate(formulas):
        source = formula.c()
        lines += [f"#undef {name}\n#define {name} {name}_{index}" for name in function_names if name in source]
        lines.append(source)
        print_statements.append(f'printf("%llu\\n", (unsigned long long)f_{index}(a, b, c));')
    lines += [
        "int main(void) {",
        "unsigned long long a, b, c;",
        'while (scanf("%llu %llu %llu", &a, &b, &c) == 3) {',
        *print_statements,
        "}}",
    ]
    return "\n".join(lines)


@requires_c_compiler
@pytest.mark.parametrize("width", TEST_WIDTHS)
def test_c_matches_evaluator_without_undefined_behaviour(rng, width, tmp_path):
    row_count = 100
    inputs = sample_mixed_inputs(rng, 3, row_count, width)
    formulas = make_test_formulas(rng, width, random_count=40)

    stdout = run_c_program(build_c_program(formulas, width), tmp_path, stdin=" ".join(map(str, inputs.T.flat)))

    outputs = np.array(stdout.split(), np.uint64).reshape(row_count, len(formulas))
    for formula, actual in zip(formulas, outputs.T, strict=True):
        assert actual.tolist() == formula(*inputs).tolist(), formula.c()


def format_smt_claim(inputs, output, width):
    arguments = " ".join(format_smt_literal(value, width) for value in inputs)
    return f"(= (f {arguments}) {format_smt_literal(output, width)})"


@pytest.mark.parametrize("width", TEST_WIDTHS)
def test_smt_matches_evaluator(rng, width):
    inputs = sample_mixed_inputs(rng, 3, 6, width)
    for formula in make_test_formulas(rng, width, random_count=15):
        examples = zip(inputs.T.tolist(), formula(*inputs).tolist(), strict=True)
        claims = [format_smt_claim(row, output, width) for row, output in examples]
        assert evaluate_smt_claims(formula.smt(), claims), formula


def test_unrolled_gcd_has_enough_iterations_for_worst_case():
    # Consecutive Fibonacci numbers are the slowest inputs for Euclid's algorithm.
    fibonacci = [1, 2]
    while sum(fibonacci[-2:]) < 2**64:
        fibonacci.append(sum(fibonacci[-2:]))
    claim = format_smt_claim(fibonacci[-2:], output=1, width=64)
    assert evaluate_smt_claims(Formula.parse("gcd(a, b)", 64).smt(), [claim])


def test_formula_deeper_than_recursion_limit_prints_and_evaluates():
    formula = Formula.parse("-~" * 2000 + "a" + "+a" * 2000)  # Each `-~` adds 1.
    function = load_python_function(formula.python())
    assert function(3) == formula(3) == 3 * 2001 + 2000
