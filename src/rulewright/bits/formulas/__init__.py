"""Formulas on machine integers: the operations, and the parser, evaluator, simplifier and printers for terms."""

from rulewright.bits.formulas._c_types import extend_sign
from rulewright.bits.formulas._cost import (
    INPUT_COST,
    compute_constant_cost,
    compute_description_length,
    find_cheapest_constant,
)
from rulewright.bits.formulas._definitions import expand_definitions
from rulewright.bits.formulas._evaluate import (
    LANE_COUNT,
    RoutineSpec,
    TermEvaluator,
    compile_routines,
    evaluate_term,
    evaluate_terms,
    get_routine_addresses,
)
from rulewright.bits.formulas._expression import parse_expression
from rulewright.bits.formulas._formula import Formula
from rulewright.bits.formulas._functions import rotate_field
from rulewright.bits.formulas._names import DEFAULT_INPUT_NAMES, MAX_INPUT_COUNT, sanitize_input_names
from rulewright.bits.formulas._operations import FAMILIES, OPERATIONS, Operation
from rulewright.bits.formulas._parser import Syntax, parse_terms
from rulewright.bits.formulas._simplify import fold_constants, simplify_term
from rulewright.bits.formulas._term import INPUT, Term, list_subterms, make_constant, make_variable
from rulewright.bits.formulas._words import (
    HASH_MULTIPLIER,
    MAX_WIDTH,
    MIN_WIDTH,
    WordArray,
    check_width,
    format_words,
    get_lane_dtype,
    get_value_range,
    hash_rows,
    is_small_negative,
    make_mask,
    to_integer_array,
    to_unsigned,
    view_as_signed,
)
from rulewright.bits.formulas.printers import (
    CPrinter,
    NotationPrinter,
    PythonPrinter,
    SmtPrinter,
    format_smt_literal,
    indent_lines,
)

__all__ = [
    "DEFAULT_INPUT_NAMES",
    "FAMILIES",
    "HASH_MULTIPLIER",
    "INPUT",
    "INPUT_COST",
    "LANE_COUNT",
    "MAX_INPUT_COUNT",
    "MAX_WIDTH",
    "MIN_WIDTH",
    "OPERATIONS",
    "CPrinter",
    "Formula",
    "NotationPrinter",
    "Operation",
    "PythonPrinter",
    "RoutineSpec",
    "SmtPrinter",
    "Syntax",
    "Term",
    "TermEvaluator",
    "WordArray",
    "check_width",
    "compile_routines",
    "compute_constant_cost",
    "compute_description_length",
    "evaluate_term",
    "evaluate_terms",
    "expand_definitions",
    "extend_sign",
    "find_cheapest_constant",
    "fold_constants",
    "format_smt_literal",
    "format_words",
    "get_lane_dtype",
    "get_routine_addresses",
    "get_value_range",
    "hash_rows",
    "indent_lines",
    "is_small_negative",
    "list_subterms",
    "make_constant",
    "make_mask",
    "make_variable",
    "parse_expression",
    "parse_terms",
    "rotate_field",
    "sanitize_input_names",
    "simplify_term",
    "to_integer_array",
    "to_unsigned",
    "view_as_signed",
]
