"""Parsing and inlining the definitions in the table of operations."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from rulewright.bits.formulas._operations import OPERATIONS, Loop, Operation
from rulewright.bits.formulas._parser import parse_terms
from rulewright.bits.formulas._term import Term, make_variable

OPERAND_NAMES = "abc"
STATE_NAMES = "xyz"
LOOP_INPUT_NAMES = OPERAND_NAMES + STATE_NAMES


class LoopTerms(NamedTuple):
    """A parsed `Loop`. The inputs of its terms are `LOOP_INPUT_NAMES`."""

    initial: list[Term]
    condition: Term
    update: list[Term]


@cache
def parse_loop(operator: str, width: int) -> LoopTerms:
    loop = OPERATIONS[operator].definition
    assert isinstance(loop, Loop)
    return LoopTerms(
        initial=parse_terms(loop.initial, width, LOOP_INPUT_NAMES),
        condition=parse_terms(loop.condition, width, LOOP_INPUT_NAMES)[0],
        update=parse_terms(loop.update, width, LOOP_INPUT_NAMES),
    )


def expand_definitions(term: Term, width: int, is_supported: Callable[[Operation], bool]) -> Term:
    """Recursively replace operations with their definitions, except for primitives, loops and supported operations."""

    def expand_subterm(subterm: Term, operands: tuple[Term, ...]) -> Term:
        if not operands:
            return subterm
        operation = OPERATIONS[subterm.operator]
        if is_supported(operation) or not isinstance(operation.definition, str):
            return subterm.with_operands(operands)
        body = expand_definitions(_parse_definition(operation.definition, width), width, is_supported)
        return body.replace_subterms({make_variable(index): operand for index, operand in enumerate(operands)})

    return term.rewrite_bottom_up(expand_subterm)


@cache
def _parse_definition(definition: str, width: int) -> Term:
    return parse_terms(definition, width, OPERAND_NAMES)[0]
