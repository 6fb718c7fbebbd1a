"""Classes of terms that have the same normal form, each with its shortest known term."""

import heapq
from typing import NamedTuple, final

from rulewright import native
from rulewright.bits.formulas import Term, list_subterms, make_constant
from rulewright.bits.simplifier._length import get_root_length
from rulewright.bits.simplifier._normal_form import Normalizer
from rulewright.bits.simplifier._polynomials import Polynomial, get_constant_value

_MAX_STORED_MONOMIALS = 5_000_000  # about 400 MB


class _Node(NamedTuple):
    """An operation on classes, whose result is in the class `target`."""

    operator: str
    operands: tuple[int, ...]
    own_length: int
    target: int


@final
class EquivalenceGraph:
    """An e-graph whose classes are identified by normal forms. Classes are numbered from 0.

    Args:
        width: The number of bits in a word.
        deadline: The time on `native.read_compile_free_clock` after which `add_term` raises `TimeoutError`.

    Attributes:
        normalizer: The owner of the atoms.
        polynomials: The normal form of each class.
        first_terms: The first term that was added to each class.
        shortest_terms: The shortest known term of each class.
        lengths: The length of each of `shortest_terms`.
        factors: The classes that are an operand of a multiplication, as an ordered set.
    """

    def __init__(self, width: int, deadline: float) -> None:
        self.width = width
        self.normalizer = Normalizer(width)
        self.polynomials: list[Polynomial] = []
        self.first_terms: list[Term] = []
        self.shortest_terms: list[Term] = []
        self.lengths: list[int] = []
        self.factors: dict[int, None] = {}
        self.deadline = deadline
        self._monomial_count = 0
        self._classes_by_polynomial: dict[Polynomial, int] = {}
        self._classes_by_term: dict[Term, int] = {}
        self._classes_by_operation: dict[tuple[str, tuple[int, ...]], int] = {}
        self._parent_nodes: list[list[_Node]] = []
        self._shortened_classes: list[tuple[int, int]] = []  # A heap of lengths and classes.

    def __contains__(self, term: Term) -> bool:
        return term in self._classes_by_term

    def get_class(self, term: Term) -> int:
        return self._classes_by_term[term]

    def find_shortest_term(self, polynomial: Polynomial) -> Term | None:
        index = self._classes_by_polynomial.get(polynomial)
        return None if index is None else self.shortest_terms[index]

    def add_term(self, term: Term) -> int:
        """Add `term` and its subterms, update the shortest terms, and return the class of `term`."""
        for subterm in list_subterms([term], self._classes_by_term):
            self._classes_by_term[subterm] = (
                self._add_operation(subterm) if subterm.operands else self._add_leaf(subterm)
            )
        while self._shortened_classes:
            length, index = heapq.heappop(self._shortened_classes)
            if length == self.lengths[index]:
                for node in self._parent_nodes[index]:
                    self._relax_node(node)
        return self._classes_by_term[term]

    def check_limits(self) -> None:
        """Raise `TimeoutError` if the deadline has passed or the normal forms take too much memory."""
        if native.read_compile_free_clock() > self.deadline or self._monomial_count > _MAX_STORED_MONOMIALS:
            raise TimeoutError

    def _add_leaf(self, leaf: Term) -> int:
        normalizer = self.normalizer
        polynomial = (
            normalizer.normalize_input(leaf.value) if leaf.is_input else normalizer.ring.make_constant(leaf.value)
        )
        if polynomial not in self._classes_by_polynomial:
            self._create_class(polynomial, leaf, leaf, get_root_length(leaf, self.width))
        return self._classes_by_polynomial[polynomial]

    def _add_operation(self, term: Term) -> int:
        operands = tuple(map(self._classes_by_term.__getitem__, term.operands))
        key = (term.operator, operands)
        if key in self._classes_by_operation:
            return self._classes_by_operation[key]
        self.check_limits()
        polynomial = self.normalizer.normalize_operation(term.operator, [self.polynomials[index] for index in operands])
        value = get_constant_value(polynomial)
        if value is not None:
            target = self._add_leaf(make_constant(value, self.width))
            self._classes_by_term[self.shortest_terms[target]] = target
        else:
            target = self._classes_by_polynomial.get(polynomial, len(self.polynomials))
            node = _Node(term.operator, operands, get_root_length(term, self.width), target)
            if target == len(self.polynomials):
                self._create_class(polynomial, term, self._build_term(node), self._compute_length(node))
            else:
                self._relax_node(node)
            for index in operands:
                self._parent_nodes[index].append(node)
        if term.operator == "mul":
            self.factors |= dict.fromkeys(operands)
        self._classes_by_operation[key] = target
        return target

    def _create_class(self, polynomial: Polynomial, first_term: Term, shortest_term: Term, length: int) -> None:
        self._classes_by_polynomial[polynomial] = len(self.polynomials)
        self._monomial_count += len(polynomial)
        self.polynomials.append(polynomial)
        self.first_terms.append(first_term)
        self.shortest_terms.append(shortest_term)
        self.lengths.append(length)
        self._parent_nodes.append([])

    def _relax_node(self, node: _Node) -> None:
        length = self._compute_length(node)
        if length < self.lengths[node.target]:
            self.lengths[node.target] = length
            self.shortest_terms[node.target] = self._build_term(node)
            heapq.heappush(self._shortened_classes, (length, node.target))

    def _compute_length(self, node: _Node) -> int:
        return node.own_length + sum(map(self.lengths.__getitem__, node.operands))

    def _build_term(self, node: _Node) -> Term:
        term = Term(node.operator, *map(self.shortest_terms.__getitem__, node.operands))
        self._classes_by_term[term] = node.target
        return term
