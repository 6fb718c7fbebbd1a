"""cvc5's SyGuS solver as a baseline for the formula search, with Z3 to check its answers."""

import importlib.util
import math
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import z3

from rulewright.bits import Formula
from rulewright.bits.formulas import (
    DEFAULT_INPUT_NAMES,
    OPERATIONS,
    SmtPrinter,
    Term,
    format_smt_literal,
    make_variable,
)

_BASIC_OPERATIONS = ("add", "sub", "mul", "and", "or", "xor", "not", "shl", "shr")
_MAX_LISTED_CONSTANT = 1024  # cvc5 must synthesize larger constants itself.
_INITIAL_ROW_COUNTS = (20, 100)

# Reads a problem from standard input, and prints the solver's CPU time and its answer. CPU time excludes start-up and
# does not penalize cvc5 on a busy machine.
_SOLVER_SCRIPT = """
import resource
import sys
import time

import cvc5

timeout_seconds = int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_CPU, (timeout_seconds, timeout_seconds))
term_manager = cvc5.TermManager()
solver = cvc5.Solver(term_manager)
for option in ["sygus=true", *sys.argv[2:]]:
    solver.setOption(*option.split("="))
parser = cvc5.InputParser(solver)
parser.setStringInput(cvc5.InputLanguage.SYGUS_2_1, sys.stdin.read(), "problem")
start_time = time.process_time()
while not (command := parser.nextCommand()).isNull():
    answer = command.invoke(solver, parser.getSymbolManager())
print(time.process_time() - start_time, answer)
"""


class SolverResult(NamedTuple):
    cpu_seconds: float
    definition: str  # the `define-fun` of `f`


def is_installed() -> bool:
    return all(importlib.util.find_spec(module) for module in ("cvc5", "z3"))


def measure_synthesis_seconds(
    formula: Formula, training_rows: NDArray[np.uint64], test_rows: NDArray[np.uint64], timeout_seconds: float
) -> float | None:
    """Time cvc5 on recovering `formula` from examples.

    cvc5 is much faster on few examples, so it receives more of them only if its answer misses a training row.

    Args:
        formula: The function to recover. cvc5's grammar includes the operations and small constants that it uses.
        training_rows: Shape (rows, inputs + 1), with the output last.
        test_rows: Rows in the same layout, which cvc5 does not see.
        timeout_seconds: The CPU time allowed for all attempts together.

    Returns:
        The CPU time in seconds, or None if cvc5 timed out or its answer misses a row.
    """
    helper_definitions, synth_fun = _format_grammar(formula)
    total_seconds = 0.0
    for row_count in (*_INITIAL_ROW_COUNTS, len(training_rows)):
        constraints = [f"(constraint {equation})" for equation in _format_equations(training_rows[:row_count], formula)]
        problem = "\n".join(["(set-logic BV)", helper_definitions, synth_fun, *constraints, "(check-synth)"])
        result = run_solver(problem, timeout_seconds - total_seconds)
        if result is None:
            return None
        total_seconds += result.cpu_seconds
        definitions = f"{helper_definitions}\n{result.definition}"
        if _check_equations(definitions, _format_equations(training_rows, formula)):
            return total_seconds if _check_equations(definitions, _format_equations(test_rows, formula)) else None
    return None


def run_solver(problem: str, timeout_seconds: float, options: Sequence[str] = ()) -> SolverResult | None:
    """Solve a SyGuS `problem` with `options` of the form `name=value`. Return None on a timeout or a failure."""
    arguments = [sys.executable, "-c", _SOLVER_SCRIPT, str(max(1, math.ceil(timeout_seconds))), *options]
    stdout = subprocess.run(arguments, input=problem.encode(), capture_output=True).stdout.decode()
    seconds_text, _, answer = stdout.partition(" ")
    if "define-fun" not in answer or float(seconds_text) > timeout_seconds:
        return None
    return SolverResult(float(seconds_text), answer.strip().removeprefix("(").removesuffix(")"))


def _check_equations(definitions: str, equations: list[str]) -> bool:
    (assertion,) = z3.parse_smt2_string(f"{definitions}(assert (and {' '.join(equations)}))", ctx=z3.Context())
    return bool(z3.is_true(z3.simplify(assertion)))


def _format_equations(rows: NDArray[np.uint64], formula: Formula) -> list[str]:
    """Return `(= (f inputs...) output)` for each row."""
    equations = []
    for row in rows.tolist():
        *inputs, output = (format_smt_literal(value, formula.width) for value in row)
        equations.append(f"(= (f {' '.join(inputs)}) {output})")
    return equations


def _format_grammar(formula: Formula) -> tuple[str, str]:
    """Return definitions of the operations that SMT-LIB lacks, and a `synth-fun` that can express `formula`."""
    width = formula.width
    sort = f"(_ BitVec {width})"
    subterms = formula.term.list_subterms()

    productions = list(formula.input_names)
    constants = {0, 1, *(subterm.value for subterm in subterms if subterm.is_constant)}
    if max(constants) > _MAX_LISTED_CONSTANT:
        productions.append(f"(Constant {sort})")
    productions += [format_smt_literal(value, width) for value in constants if value <= _MAX_LISTED_CONSTANT]

    operators = dict.fromkeys([*_BASIC_OPERATIONS, *(subterm.operator for subterm in subterms if subterm.operands)])
    operations = [OPERATIONS[operator] for operator in operators]
    comparisons = [operation.smt_template for operation in operations if operation.family == "comparisons"] or ["="]
    printer = SmtPrinter(width)
    helper_functions = []
    for operation in operations:
        function_name = operation.smt_template or ""
        # Comparisons return Bool in SMT-LIB, so as bit-vector operations they also need a helper.
        if not function_name.startswith("bv") or operation.family == "comparisons":
            function_name = f"op_{operation.name}"
            body = Term(operation.name, *map(make_variable, range(operation.arity)))
            helper_functions.append(
                printer.format_function(function_name, body, DEFAULT_INPUT_NAMES[: operation.arity])
            )
        if operation.name == "if":
            productions += [f"(ite ({comparison} S S) S S)" for comparison in comparisons]
        else:
            productions.append(f"({function_name}{' S' * operation.arity})")

    parameters = " ".join(f"({name} {sort})" for name in formula.input_names)
    synth_fun = f"(synth-fun f ({parameters}) {sort} ((S {sort})) ((S {sort} ({' '.join(productions)}))))"
    return printer.format_program(*helper_functions), synth_fun
