"""Deciding whether two terms with different normal forms are equal."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import z3

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import (
    DEFAULT_INPUT_NAMES,
    MAX_INPUT_COUNT,
    SmtPrinter,
    Term,
    evaluate_term,
    list_subterms,
    make_mask,
    make_variable,
)
from rulewright.bits.simplifier._graph import EquivalenceGraph
from rulewright.bits.simplifier._normal_form import BitPolynomial, Normalizer
from rulewright.bits.simplifier._polynomials import (
    ALL_ONES,
    ZERO,
    Polynomial,
    get_constant_value,
    get_degree,
    iterate_set_bits,
)

_CONSTANT_ROW_FRACTION = 0.25


class CheckResult(NamedTuple):
    """The outcome of a check. `counterexample` has a value for each input if the outcome is `different`."""

    outcome: Literal["equal", "different", "unknown"]
    counterexample: tuple[int, ...] = ()


def prove_by_algebra(term: Term, match: Term, graph: EquivalenceGraph) -> bool:
    """Return whether two terms of `graph` are equal for a reason that needs no solver."""
    left, right = (graph.polynomials[graph.get_class(side)] for side in (term, match))
    difference = graph.normalizer.ring.add_multiple(left, right, -1)
    if not difference or _is_zero_in_every_bit(difference, graph.normalizer):
        return True
    first_term = graph.first_terms[graph.get_class(term)]
    return any(_is_equal_for_any_operands(side, match, graph) for side in (first_term, term))


def _is_equal_for_any_operands(term: Term, match: Term, graph: EquivalenceGraph) -> bool:
    """Compare normal forms with a new variable for each operand of `match`, in case the full ones were too large."""
    ring = graph.normalizer.ring
    operation = match.operands[0] if match.operator == "not" else match
    replacements: dict[Polynomial, Term] = {}
    for index, operand in enumerate(operation.operands, start=MAX_INPUT_COUNT):
        polynomial = graph.polynomials[graph.get_class(operand)]
        variable = make_variable(index)
        replacements[ring.add_multiple(ZERO, polynomial, -1)] = Term("neg", variable)
        replacements[ring.add_multiple(ALL_ONES, polynomial, -1)] = Term("not", variable)
        replacements[polynomial] = variable

    def generalize_subterm(subterm: Term, operands: tuple[Term, ...]) -> Term:
        return replacements.get(graph.polynomials[graph.get_class(subterm)]) or subterm.with_operands(operands)

    general_graph = EquivalenceGraph(graph.width, graph.deadline)
    return len({general_graph.add_term(side.rewrite_bottom_up(generalize_subterm)) for side in (term, match)}) == 1


def _is_zero_in_every_bit(polynomial: Polynomial, normalizer: Normalizer) -> bool:
    """Prove that a linear `polynomial` is 0, by substituting the bits of its constant atoms at each position.

    This covers identities between masks, such as (x & 0xf0) + (x & 0x0f) = x & 0xff.
    """
    ring = normalizer.ring
    constants = {
        1 << index: value
        for index in iterate_set_bits(normalizer.compound_mask)
        if (value := get_constant_value(normalizer.atoms[index])) is not None
    }
    if not constants or get_degree(polynomial) > 1:
        return False
    constant_mask = sum(constants)
    total = polynomial.get((), 0)
    for position in range(ring.width):
        zero_mask = sum(atom_mask for atom_mask, value in constants.items() if not value >> position & 1)
        combination: BitPolynomial = {}
        for monomial, coefficient in polynomial.items():
            if monomial and not monomial[0] & zero_mask:
                ring.accumulate_multiple(combination, {monomial[0] & ~constant_mask: coefficient}, 1 << position)
        total += combination.pop(0, 0)
        if combination:
            return False
    return ring.wrap_signed(total) == 0


def compare_on_samples(
    left: Term, right: Term, input_count: int, width: int, row_count: int, rng: np.random.Generator
) -> CheckResult:
    """Test random inputs, edge cases and the terms' own constants. The outcome is never `equal`."""
    inputs = sample_mixed_inputs(rng, input_count, row_count, width)
    constants = [subterm.value for subterm in list_subterms([left, right]) if subterm.is_constant]
    if constants:
        is_replaced = rng.random(inputs.shape) < _CONSTANT_ROW_FRACTION
        offsets = rng.integers(-1, 2, inputs.shape).astype(np.uint64)
        neighbours = (rng.choice(np.array(constants, np.uint64), inputs.shape) + offsets) & np.uint64(make_mask(width))
        inputs = np.where(is_replaced, neighbours, inputs)
    return compare_on_inputs(left, right, inputs, width)


def compare_on_inputs(left: Term, right: Term, inputs: NDArray[np.uint64], width: int) -> CheckResult:
    """Test each row of `inputs` (inputs, rows). The outcome is never `equal`."""
    rows = np.flatnonzero(evaluate_term(Term("xor", left, right), inputs, width))
    return CheckResult("different", tuple(inputs[:, rows[0]].tolist())) if len(rows) else CheckResult("unknown")


def compare_with_solver(left: Term, right: Term, input_count: int, width: int, timeout_seconds: float) -> CheckResult:
    """Ask Z3 for an input on which the terms differ."""
    names = DEFAULT_INPUT_NAMES[:input_count]
    printer = SmtPrinter(width)
    definition = printer.format_program(printer.format_function("differs", Term("ne", left, right), names))
    declarations = "".join(f"(declare-const {name} (_ BitVec {width}))" for name in names)
    context = z3.Context()  # A context must not be shared between threads.
    solver = z3.SolverFor("QF_BV", ctx=context)
    solver.set(timeout=int(min(max(timeout_seconds * 1000, 1), 2**31)), ctrl_c=False)
    solver.from_string(f"{definition}{declarations}(assert (= (differs {' '.join(names)}) (_ bv1 {width})))")
    result = solver.check()
    if result != z3.sat:
        return CheckResult("equal" if result == z3.unsat else "unknown")
    values = (solver.model().eval(z3.BitVec(name, width, context), model_completion=True) for name in names)
    return CheckResult("different", tuple(value.as_long() for value in values))
