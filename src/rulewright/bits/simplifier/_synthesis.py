"""Proposing a short term for a normal form, by factoring its nonlinear part and decomposing its linear part."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import final

from rulewright.bits.formulas import Term
from rulewright.bits.simplifier._bitwise import build_bitwise_term, get_full_table
from rulewright.bits.simplifier._graph import EquivalenceGraph
from rulewright.bits.simplifier._length import count_operators
from rulewright.bits.simplifier._linear import BitwiseSummand, LinearDecomposer
from rulewright.bits.simplifier._polynomials import Polynomial, get_degree, iterate_set_bits
from rulewright.bits.simplifier._sums import Summand, build_shortest_sum

_MAX_MONOMIALS = 520
_MAX_NONLINEAR_MONOMIALS = 100
_MAX_VIEWS = 3
_MAX_VIEW_ATOMS = 10
_MAX_DIVISORS = 8  # of each kind
_MAX_BRANCHING_MONOMIALS = 40  # A larger polynomial is factored in only one way.


@final
class Synthesizer:
    """Builds terms from the shortest terms of a graph's atoms. The results are proposals, which the graph checks."""

    def __init__(self, graph: EquivalenceGraph) -> None:
        self._graph = graph
        self._normalizer = graph.normalizer
        self._ring = graph.normalizer.ring
        self._decomposer = LinearDecomposer(self._ring)
        self._lengths: dict[Term, int] = {}
        self._terms: dict[Polynomial, Term] = {}

    def synthesize_term(self, polynomial: Polynomial) -> Term | None:
        """Return a term for `polynomial`, or None if it is too large."""
        nonlinear_count = sum(len(monomial) > 1 for monomial in polynomial)
        if len(polynomial) > _MAX_MONOMIALS or nonlinear_count > _MAX_NONLINEAR_MONOMIALS:
            return None
        self._terms.clear()  # The atoms' terms may have become shorter.
        return self._find_term(polynomial)

    def _get_length(self, term: Term) -> int:
        length = self._lengths.get(term)
        return count_operators(term, self._ring.width, self._lengths) if length is None else length

    def _find_term(self, polynomial: Polynomial) -> Term:
        if polynomial not in self._terms:
            self._graph.check_limits()
            known_term = self._graph.find_shortest_term(polynomial)
            terms = [] if known_term is None else [known_term]
            max_length = min(map(self._get_length, terms), default=math.inf) - 1
            for view in self._list_views(polynomial) if max_length > 0 else []:
                for products, linear_part in self._list_factorizations(view):
                    if term := self._build_sum(products, linear_part, max_length):
                        terms.append(term)
                        max_length = min(max_length, self._get_length(term) - 1)
            self._terms[polynomial] = min(terms, key=self._get_length)
        return self._terms[polynomial]

    def _list_views(self, polynomial: Polynomial) -> list[Polynomial]:
        """Return equal polynomials in which compound atoms may occur on their own, rather than expanded."""
        bit_polynomial = self._normalizer.find_bit_polynomial(polynomial)
        if bit_polynomial is not None:
            return [
                frozendict({(key,) if key else (): value if key else -value for key, value in bit_polynomial.items()})
            ]
        views = [polynomial]
        pending_mask = self._normalizer.compound_mask
        for _ in range(_MAX_VIEW_ATOMS):
            pending_mask &= reduce(or_, (key for view in views for monomial in view for key in monomial), 0)
            if not pending_mask:
                break
            atom_mask = 1 << (pending_mask.bit_length() - 1)
            pending_mask = self._normalizer.compound_mask & (atom_mask - 1)
            identity = self._ring.add_multiple(
                frozendict({(atom_mask,): 1}), self._normalizer.atoms[atom_mask.bit_length() - 1], -1
            )
            views = [
                self._ring.add_multiple(view, identity, factor)
                for view in views
                for factor in _list_view_factors(view, identity, atom_mask)
            ]
            views = sorted(views, key=_estimate_size)[:_MAX_VIEWS]
        return views

    def _list_factorizations(self, polynomial: Polynomial) -> list[tuple[tuple[Summand, ...], Polynomial]]:
        """Return ways to write `polynomial` as some products plus a linear polynomial."""
        if get_degree(polynomial) < 2:
            return [((), polynomial)]
        # The linear monomials either join the products or don't.
        min_degrees = (2, 1) if len(polynomial) <= _MAX_BRANCHING_MONOMIALS else (2,)
        return list(dict.fromkeys(self._extract_products(polynomial, min_degree) for min_degree in min_degrees))

    def _extract_products(self, polynomial: Polynomial, min_degree: int) -> tuple[tuple[Summand, ...], Polynomial]:
        products = []
        while (nonlinear_count := _count_nonlinear(polynomial)) > 0:
            self._graph.check_limits()
            divisions = [
                (divisor, *self._ring.divide_polynomials(polynomial, divisor, min_degree))
                for divisor in self._list_divisors(polynomial)
            ]
            divisor, quotient, polynomial = min(
                (division for division in divisions if _count_nonlinear(division[2]) < nonlinear_count),
                key=lambda division: (_count_nonlinear(division[2]), sum(map(_estimate_size, division))),
            )
            content, quotient = _split_content(quotient)
            factors = [self._find_term(self._expand_view(factor)) for factor in (divisor, quotient)]
            products.append(Summand(self._ring.wrap_signed(content), Term("mul", *factors)))
        return tuple(products), polynomial

    def _list_divisors(self, polynomial: Polynomial) -> Iterator[Polynomial]:
        """Yield frequent variables, their cofactors, and operands of the multiplications in the graph."""
        degree = get_degree(polynomial)
        counts = Counter(key for monomial in polynomial if len(monomial) > 1 for key in set(monomial))
        for conjunction, _ in counts.most_common(_MAX_DIVISORS // 2):
            variable: Polynomial = frozendict({(conjunction,): 1})
            yield variable
            cofactor, _ = self._ring.divide_polynomials(polynomial, variable, 2)
            if len(cofactor) > 1:
                yield _split_content(cofactor)[1]
        graph = self._graph
        known_factors = [
            index
            for index in graph.factors
            if 1 < len(factor := graph.polynomials[index]) <= len(polynomial)
            and get_degree(factor) < degree
            and all(key in counts for monomial in factor for key in monomial)
        ]
        for index in sorted(known_factors, key=graph.lengths.__getitem__)[: 2 * _MAX_DIVISORS]:
            yield graph.polynomials[index]

    def _expand_view(self, view: Polynomial) -> Polynomial:
        """Expand the compound atoms that occur on their own in the linear part of `view`."""
        linear_part = {monomial[0]: value for monomial, value in view.items() if len(monomial) == 1}
        others = {monomial: value for monomial, value in view.items() if len(monomial) != 1}
        return self._ring.add_multiple(self._normalizer.expand_bit_polynomial(linear_part), others, 1)

    def _build_sum(self, products: tuple[Summand, ...], linear_part: Polynomial, max_length: float) -> Term | None:
        """Return the sum, or None if it can't have at most `max_length` operators."""
        combination = {monomial[0]: value for monomial, value in linear_part.items() if monomial}
        atoms = list(iterate_set_bits(reduce(or_, combination, 0)))
        max_length -= sum(self._get_length(self._get_atom_term(index)) for index in atoms)
        max_length -= sum(1 + self._get_length(product.term) for product in products)
        if max_length < len(atoms) - 1:
            return None
        parts = [[list(products)]]
        for decompositions in self._decomposer.decompose_components(combination, max_length):
            parts.append([list(map(self._build_summand, decomposition)) for decomposition in decompositions])
        return build_shortest_sum(parts, linear_part.get((), 0), self._ring, self._get_length)

    def _build_summand(self, summand: BitwiseSummand) -> Summand:
        coefficient, table, atoms = summand
        variables = list(map(self._get_atom_term, atoms))
        complement = table ^ get_full_table(len(atoms))
        return Summand(coefficient, build_bitwise_term(table, variables), build_bitwise_term(complement, variables))

    def _get_atom_term(self, index: int) -> Term:
        term = self._graph.find_shortest_term(self._normalizer.atoms[index])
        assert term is not None  # Every atom is the normal form of a term in the graph.
        return term


def _list_view_factors(view: Polynomial, identity: Polynomial, atom_mask: int) -> list[int]:
    """Return likely coefficients of an atom: they cancel a monomial of its expansion, or complete `|` or `^`."""
    factors = [0]
    for monomial, value in identity.items():
        if monomial in view and view[monomial] % value == 0:
            factors.append(-view[monomial] // value)
    for monomial, value in view.items():
        if len(monomial) == 1 and monomial[0] & atom_mask and monomial[0].bit_count() == 2:
            factors += [-value] if value % 2 else [-value, -value // 2]
    return list(dict.fromkeys(factors))[: 2 * _MAX_VIEWS]


def _estimate_size(polynomial: Polynomial) -> int:
    return sum(1 + len(monomial) + (abs(value) != 1) for monomial, value in polynomial.items())


def _count_nonlinear(polynomial: Polynomial) -> int:
    return sum(len(monomial) > 1 for monomial in polynomial)


def _split_content(polynomial: Polynomial) -> tuple[int, Polynomial]:
    """Return the coefficients' greatest common divisor, signed like the first variable's, and the quotient."""
    content = math.gcd(*polynomial.values())
    if polynomial[min(filter(None, polynomial))] < 0:
        content = -content
    return content, frozendict({monomial: value // content for monomial, value in polynomial.items()})
