"""A parsed SyGuS task.

Every value is stored in a word: a bit vector in its low bits, and a Boolean as 0 or 1. In a grammar rule, each
occurrence of a nonterminal is a hole. A hole is a generated symbol in an S-expression, and an input beyond the
function's own in a term.
"""

from dataclasses import dataclass
from typing import NamedTuple, final

from rulewright.bits.formulas import MAX_INPUT_COUNT, Term, format_smt_literal, make_variable
from rulewright.bits.sygus._sexpressions import Command, SExpression
from rulewright.bits.tables import Table

type Sort = int  # The number of bits, or `BOOLEAN`.

BOOLEAN: Sort = 0
CONSTANT_SYMBOL = "|any constant|"


class Signature(NamedTuple):
    """The function to synthesize. `parameters` maps each name to its sort."""

    name: str
    parameters: dict[str, Sort]
    sort: Sort


class Rule(NamedTuple):
    """A production of the grammar.

    Attributes:
        pattern: The term that it computes, or None for `(Constant …)`, whose syntax has `CONSTANT_SYMBOL`.
        syntax: Its S-expression.
        holes: Maps the index of each hole to its nonterminal.
    """

    pattern: Term | None
    syntax: SExpression
    holes: dict[int, str]


class Nonterminal(NamedTuple):
    """A sort and its rules, none of which is just a hole."""

    sort: Sort
    rules: list[Rule]


@final
@dataclass(frozen=True, eq=False)
class SygusTask:
    """The specification and the grammar of a task.

    Attributes:
        table: The examples, or None unless all constraints are examples.
        signature: The function to synthesize.
        width: The number of bits in a word, which holds every value that the function computes.
        definition_prefix: The solution's `define-fun`, up to its body.
        grammar: The nonterminals by name. The first is the start symbol.
        definitions: The SMT-LIB commands that precede the function.
        specification: The SMT-LIB commands that follow it. Unless there is a `table`, the last asserts all constraints.
        variables: The sort of each universally quantified variable.
    """

    table: Table | None
    signature: Signature
    width: int
    definition_prefix: str
    grammar: dict[str, Nonterminal]
    definitions: list[Command]
    specification: list[Command]
    variables: dict[str, Sort]

    @property
    def start_symbol(self) -> str:
        return next(iter(self.grammar))

    @property
    def allows_any_constant(self) -> bool:
        return any(rule.pattern is None for nonterminal in self.grammar.values() for rule in nonterminal.rules)


def make_hole(index: int) -> Term:
    return make_variable(MAX_INPUT_COUNT + index)


def is_hole(term: Term) -> bool:
    return term.is_input and term.value >= MAX_INPUT_COUNT


def get_hole_index(hole: Term) -> int:
    return hole.value - MAX_INPUT_COUNT


def get_hole_symbol(index: int) -> str:
    return f"|hole {index}|"


def format_sort(sort: Sort) -> str:
    return "Bool" if sort == BOOLEAN else f"(_ BitVec {sort})"


def format_value(value: int, sort: Sort) -> str:
    """Print the literal for the low bits of `value`."""
    if sort == BOOLEAN:
        return "true" if value & 1 else "false"
    return format_smt_literal(value % (1 << sort), sort)
