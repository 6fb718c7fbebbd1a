"""Terms: immutable expression graphs, interned so that equal subterms are the same object."""

import threading
from collections.abc import Callable, Container, Mapping, Sequence
from typing import final
from weakref import WeakValueDictionary

from rulewright.bits.formulas._words import make_mask

# The operators of leaves.
INPUT = "input"
CONSTANT = "constant"

type _FlatTerm = list[tuple[str, int, list[int]]]  # Each subterm's operator, value and indices of operands.

_interned_terms: WeakValueDictionary[tuple[object, ...], Term] = WeakValueDictionary()
_intern_lock = threading.Lock()


@final
class Term:
    """An input, a constant, or an operation on other terms, such as `Term("add", x, y)`.

    Terms are interned, so `is` compares them structurally.

    Attributes:
        operator: A key of `OPERATIONS`, or `INPUT` or `CONSTANT` for a leaf.
        operands: The operation's arguments. A leaf has none.
        value: A constant's value or an input's index, and 0 for an operation.
        depth: The number of nodes on the longest path to a leaf, which has depth 1.
    """

    __slots__ = ("__weakref__", "depth", "operands", "operator", "value")
    operator: str
    operands: tuple[Term, ...]
    value: int
    depth: int

    def __new__(cls, operator: str, *operands: Term, value: int = 0) -> Term:
        key = (operator, value, *operands)
        with _intern_lock:
            term = _interned_terms.get(key)
            if term is None:
                term = super().__new__(cls)
                term.operator = operator
                term.operands = operands
                term.value = value
                term.depth = 1 + max((operand.depth for operand in operands), default=0)
                _interned_terms[key] = term
        return term

    def __reduce__(self) -> tuple[Callable[[_FlatTerm], Term], tuple[_FlatTerm]]:
        """Pickle the term as a flat list, which needs no recursion and is interned again on loading."""
        indices = {subterm: index for index, subterm in enumerate(self.list_subterms())}
        nodes = [(node.operator, node.value, [indices[operand] for operand in node.operands]) for node in indices]
        return _restore_term, (nodes,)

    def __repr__(self) -> str:
        return f"{self.operator}{self.operands}" if self.operands else f"{self.operator}({self.value})"

    @property
    def is_constant(self) -> bool:
        return self.operator == CONSTANT

    @property
    def is_input(self) -> bool:
        return self.operator == INPUT

    def list_subterms(self) -> list[Term]:
        """Return each distinct subterm once, in post-order: operands come first, and the term itself is last."""
        return list_subterms([self])

    def rewrite_bottom_up(self, rewrite: Callable[[Term, tuple[Term, ...]], Term]) -> Term:
        """Replace each subterm with `rewrite(subterm, rewritten_operands)`, starting from the leaves."""
        rewritten: dict[Term, Term] = {}
        for subterm in self.list_subterms():
            operands = tuple(rewritten[operand] for operand in subterm.operands)
            rewritten[subterm] = rewrite(subterm, operands)
        return rewritten[self]

    def replace_subterms(self, replacements: Mapping[Term, Term]) -> Term:
        """Substitute the values of `replacements` for its keys, all at once."""
        return self.rewrite_bottom_up(
            lambda subterm, operands: replacements.get(subterm) or subterm.with_operands(operands)
        )

    def with_operands(self, operands: tuple[Term, ...]) -> Term:
        """Apply this term's operator to `operands`."""
        return self if operands == self.operands else Term(self.operator, *operands)


def list_subterms(roots: Sequence[Term], known: Container[Term] = ()) -> list[Term]:
    """Return each distinct subterm of `roots` once, operands first. Terms in `known` are neither listed nor entered."""
    # The traversal is iterative because a term can be deeper than the recursion limit.
    visited: dict[Term, None] = {}
    stack = [root for root in reversed(roots) if root not in known]
    while stack:
        for operand in stack[-1].operands:
            if operand not in visited and operand not in known:
                stack.append(operand)
                break
        else:
            visited[stack.pop()] = None
    return list(visited)


def _restore_term(nodes: _FlatTerm) -> Term:
    subterms: list[Term] = []
    for operator, value, operand_indices in nodes:
        operands = [subterms[index] for index in operand_indices]
        subterms.append(Term(operator, *operands, value=value))
    return subterms[-1]


def make_variable(index: int) -> Term:
    """Return the leaf that reads input number `index`."""
    return Term(INPUT, value=index)


def make_constant(value: int, width: int) -> Term:
    """Return the leaf that holds `value` modulo 2^`width`."""
    return Term(CONSTANT, value=int(value) & make_mask(width))
