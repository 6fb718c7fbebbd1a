"""The printer for SMT-LIB."""

from collections import Counter
from collections.abc import Sequence
from typing import final

from rulewright.bits.formulas._definitions import (
    LOOP_INPUT_NAMES,
    OPERAND_NAMES,
    STATE_NAMES,
    expand_definitions,
    parse_loop,
)
from rulewright.bits.formulas._operations import OPERATIONS, compute_max_iterations
from rulewright.bits.formulas._simplify import fold_constants
from rulewright.bits.formulas._term import Term


def format_smt_literal(value: int, width: int) -> str:
    """Print a bit-vector literal, in hexadecimal if `width` is a multiple of 4 and otherwise in binary."""
    return f"#b{value:0{width}b}" if width % 4 else f"#x{value:0{width // 4}x}"


@final
class SmtPrinter:
    """Prints terms as SMT-LIB functions on bit vectors of `width` bits. Loops are unrolled."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._called_loops: dict[str, None] = {}  # An ordered set of the operators that need a helper function.

    def format_function(self, name: str, term: Term, input_names: Sequence[str]) -> str:
        """Print a `define-fun` that computes `term`, to be passed to `format_program`."""
        return self._format_definition(name, input_names, self._format_term(term, input_names))

    def format_program(self, *functions: str) -> str:
        """Join `functions` into a script, after the helper functions that they need."""
        helpers = [self._format_unrolled_loop(operator) for operator in list(self._called_loops)]
        return "\n".join([*helpers, *functions]) + "\n"

    def _format_definition(self, name: str, parameters: Sequence[str], body: str) -> str:
        sort = f"(_ BitVec {self._width})"
        typed_parameters = " ".join(f"({parameter} {sort})" for parameter in parameters)
        return f"(define-fun {name} ({typed_parameters}) {sort}\n  {body})"

    def _format_term(self, term: Term, input_names: Sequence[str], as_boolean: bool = False) -> str:
        """Print `term` as a bit vector, or as the condition that it is nonzero. Shared subterms are bound by `let`."""
        width = self._width
        term = expand_definitions(term, width, lambda operation: operation.smt_template is not None)
        term = fold_constants(term, width)
        subterms = term.list_subterms()
        use_counts = Counter(operand for subterm in subterms for operand in subterm.operands)
        false_literal = format_smt_literal(0, width)
        true_literal = format_smt_literal(1, width)

        # SMT-LIB distinguishes booleans from bit vectors, so each subterm is printed in both sorts.
        bit_vectors: dict[Term, str] = {}
        booleans: dict[Term, str] = {}
        let_prefixes: list[str] = []
        for subterm in subterms:
            operands = [bit_vectors[operand] for operand in subterm.operands]
            comparison = None
            if subterm.is_constant:
                text = format_smt_literal(subterm.value, width)
            elif subterm.is_input:
                text = input_names[subterm.value]
            elif subterm.operator == "if":
                text = f"(ite {booleans[subterm.operands[0]]} {operands[1]} {operands[2]})"
            elif OPERATIONS[subterm.operator].family == "comparisons":
                comparison = self._format_operation(subterm.operator, operands)
                text = f"(ite {comparison} {true_literal} {false_literal})"
            else:
                text = self._format_operation(subterm.operator, operands)
            if operands and use_counts[subterm] > 1:
                temporary = f"t{len(let_prefixes) + 1}"
                let_prefixes.append(f"(let (({temporary} {text})) ")
                text = temporary
                comparison = None
            bit_vectors[subterm] = text
            booleans[subterm] = comparison or f"(distinct {text} {false_literal})"

        return _nest_in_lets(let_prefixes, booleans[term] if as_boolean else bit_vectors[term])

    def _format_operation(self, operator: str, operands: list[str]) -> str:
        template = OPERATIONS[operator].smt_template
        if template is None:
            self._called_loops[operator] = None
            template = f"{operator}{self._width}"
        if "{" not in template:
            return f"({template} {' '.join(operands)})"
        return template.format(w=self._width, top=self._width - 1, **dict(zip(OPERAND_NAMES, operands, strict=True)))

    def _format_unrolled_loop(self, operator: str) -> str:
        """Define an update function for each state variable, then the loop itself with one `let` per iteration."""
        loop = parse_loop(operator, self._width)
        function_name = f"{operator}{self._width}"
        operand_names = OPERAND_NAMES[: OPERATIONS[operator].arity]
        state_names = STATE_NAMES[: len(loop.initial)]
        update_parameters = operand_names + state_names
        condition = self._format_term(loop.condition, LOOP_INPUT_NAMES, as_boolean=True)

        definitions = []
        initial_bindings = []
        update_bindings = []
        for name, initial, update in zip(state_names, loop.initial, loop.update, strict=True):
            update_name = function_name + name
            update_body = f"(ite {condition} {self._format_term(update, LOOP_INPUT_NAMES)} {name})"
            definitions.append(self._format_definition(update_name, update_parameters, update_body))
            initial_bindings.append(f"({name} {self._format_term(initial, LOOP_INPUT_NAMES)})")
            update_bindings.append(f"({name} ({update_name} {' '.join(update_parameters)}))")

        let_prefixes = [f"(let ({' '.join(initial_bindings)}) "]
        let_prefixes += [f"(let ({' '.join(update_bindings)}) "] * compute_max_iterations(self._width)
        definitions.append(self._format_definition(function_name, operand_names, _nest_in_lets(let_prefixes, "x")))
        return "\n".join(definitions)


def _nest_in_lets(let_prefixes: list[str], body: str) -> str:
    return "".join(let_prefixes) + body + ")" * len(let_prefixes)
