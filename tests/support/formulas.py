"""Helpers for the tests of formulas, checksums and SyGuS tasks."""

import shutil
import subprocess

import pytest
import z3

from rulewright.bits import Formula, sample_mixed_inputs
from rulewright.bits.formulas import OPERATIONS, Term, make_constant, make_variable

INPUT_NAMES = ("a", "b", "c")
TEST_WIDTHS = [8, 13, 32, 64]

# These are sampled more often, because they determine where the printers need parentheses and masks.
_COMMON_OPERATORS = ["add", "sub", "and", "xor", "not", "shl", "if", "lt", "neg"]
_OPERATOR_POOL = [*OPERATIONS, *_COMMON_OPERATORS * 4]

requires_c_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler is installed")


def make_test_formulas(rng, width, random_count):
    """Return a formula for each single operation, followed by `random_count` random ones."""
    terms = [Term(name, *map(make_variable, range(operation.arity))) for name, operation in OPERATIONS.items()]
    terms += [_sample_term(rng, width, max_depth=3) for _ in range(random_count)]
    return [Formula(term, width, INPUT_NAMES) for term in terms]


def _sample_term(rng, width, max_depth):
    if max_depth > 0 and rng.random() >= 0.15:
        operator = _OPERATOR_POOL[rng.integers(len(_OPERATOR_POOL))]
        operands = [_sample_term(rng, width, max_depth - 1) for _ in range(OPERATIONS[operator].arity)]
        return Term(operator, *operands)
    if rng.random() < 0.7:
        return make_variable(int(rng.integers(len(INPUT_NAMES))))
    return make_constant(sample_mixed_inputs(rng, 1, 1, width).item(), width)


def load_python_function(source):
    """Execute `source` and return the function `f` that it defines."""
    namespace = {}
    exec(source, namespace)
    return namespace["f"]


def run_c_program(source, directory, stdin=""):
    """Compile and run `source`, and return its output. Undefined behaviour raises `CalledProcessError`."""
    executable = directory / "program"
    flags = ["-fsanitize=undefined", "-fno-sanitize-recover=all", "-w"]
    subprocess.run(["cc", *flags, "-x", "c", "-", "-o", executable], input=source, text=True, check=True)
    return subprocess.check_output(executable, input=stdin, text=True)


def evaluate_smt_claims(definitions, claims):
    """Return whether Z3 simplifies the conjunction of `claims` to true."""
    (assertion,) = z3.parse_smt2_string(f"{definitions}(assert (and {' '.join(claims)}))")
    return z3.is_true(z3.simplify(assertion))
