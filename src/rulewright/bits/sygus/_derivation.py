"""Deriving terms from a task's grammar."""

from typing import final

from rulewright.bits.formulas import OPERATIONS, Term
from rulewright.bits.sygus._sexpressions import SExpression, substitute_atoms
from rulewright.bits.sygus._task import (
    CONSTANT_SYMBOL,
    Rule,
    Sort,
    SygusTask,
    format_value,
    get_hole_symbol,
    is_hole,
    make_hole,
)


@final
class TermDeriver:
    """Finds the syntax of terms in the grammar of `task`, and caches the results."""

    def __init__(self, task: SygusTask) -> None:
        self._task = task
        self._derivations: dict[tuple[str, Term], SExpression | None] = {}
        self._equivalents: dict[Term, Term] = {}

    def derive_term(self, term: Term, symbol: str | None = None) -> SExpression | None:
        """Return the syntax of `term`, or None if the nonterminal `symbol`, by default the first, can't derive it."""
        key = (symbol or self._task.start_symbol, term)
        if key not in self._derivations:
            self._derivations[key] = None  # Equivalents may refer to each other.
            self._derivations[key] = self._find_derivation(term, key[0])
        return self._derivations[key]

    def register_equivalents(self, equivalents: dict[Term, Term]) -> None:
        """Where a key of `equivalents` can't be derived, derive its value, which must compute the same."""
        self._equivalents |= equivalents

    def _find_derivation(self, term: Term, symbol: str) -> SExpression | None:
        sort, rules = self._task.grammar[symbol]
        variants = [term]
        if len(term.operands) == 2 and OPERATIONS[term.operator].is_commutative:
            variants.append(Term(term.operator, *reversed(term.operands)))
        for variant in variants:
            for rule in rules:
                if derivation := self._apply_rule(variant, rule, sort):
                    return derivation
        return self.derive_term(self._equivalents[term], symbol) if term in self._equivalents else None

    def _apply_rule(self, term: Term, rule: Rule, sort: Sort) -> SExpression | None:
        if rule.pattern is None:
            if not term.is_constant or term.value >> max(sort, 1):
                return None
            return substitute_atoms(rule.syntax, {CONSTANT_SYMBOL: format_value(term.value, sort)})
        bindings: dict[Term, Term] = {}
        if not _match_pattern(rule.pattern, term, bindings):
            return None
        replacements = {}
        for index, symbol in rule.holes.items():
            derivation = self.derive_term(bindings[make_hole(index)], symbol)
            if derivation is None:
                return None
            replacements[get_hole_symbol(index)] = derivation
        return substitute_atoms(rule.syntax, replacements)


def _match_pattern(pattern: Term, term: Term, bindings: dict[Term, Term]) -> bool:
    """Return whether `term` matches `pattern`, and record in `bindings` the subterm that matches each subpattern."""
    pending = [(pattern, term)]
    while pending:
        subpattern, subterm = pending.pop()
        if subpattern not in bindings and not is_hole(subpattern):
            if subpattern.operator != subterm.operator or subpattern.value != subterm.value:
                return False
            pending += zip(subpattern.operands, subterm.operands, strict=True)
        if bindings.setdefault(subpattern, subterm) is not subterm:
            return False
    return True
