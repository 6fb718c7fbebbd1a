"""Sampling the router's training and validation rules, mostly from the whole operation grammar."""

from itertools import compress
from random import Random

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import Term, evaluate_terms, list_subterms, make_constant
from rulewright.bits.network._episodes import match_held_out_rules, parse_rule
from rulewright.bits.network._grammar import GRAMMAR_WIDTH, assign_splits, sample_term
from rulewright.bits.network._rule_families import RULE_FAMILIES, sample_rule_text

_FAMILY_FRACTION = 0.12  # of the candidates, which resemble handwritten rules more than the grammar's do
_OPERATION_COUNTS = (1, *[2] * 4, *[3] * 8, *[4] * 10, *[5] * 8)  # Longer terms are rejected more often.
_PROBES = sample_uniform_inputs(np.random.default_rng(0), 2, 16, GRAMMAR_WIDTH)


def sample_terms(random: Random, count: int, width: int, split: str) -> list[Term]:
    """Sample `count` rules that `assign_splits` puts in `split` and behave like no held-out rule."""
    terms: list[Term] = []
    while len(terms) < count:
        candidates = [_sample_candidate(random) for _ in range(2 * (count - len(terms)) + 4)]
        is_usable = _check_operations(candidates) & ~match_held_out_rules(candidates, GRAMMAR_WIDTH)
        terms += compress(candidates, is_usable & (np.array(assign_splits(candidates)) == split))
    return [_narrow_constants(term, width) for term in terms[:count]]


def _sample_candidate(random: Random) -> Term:
    if random.random() < _FAMILY_FRACTION:
        return parse_rule(
            sample_rule_text(random.choice(list(RULE_FAMILIES)), GRAMMAR_WIDTH, random), GRAMMAR_WIDTH
        ).term
    return sample_term(random, random.choice(_OPERATION_COUNTS))


def _check_operations(terms: list[Term]) -> NDArray[np.bool_]:
    """Return for each term whether every operation on a variable varies, and differs from its operands."""
    subterms = list_subterms(terms)
    values = evaluate_terms(subterms, _PROBES, GRAMMAR_WIDTH)
    fingerprints = dict(zip(subterms, map(bytes, values), strict=True))
    is_useful: dict[Term, bool] = {}
    for subterm, is_constant in zip(subterms, (values == values[:, :1]).all(axis=1).tolist(), strict=True):
        is_useful[subterm] = all(
            is_useful[operand] and not is_constant and fingerprints[operand] != fingerprints[subterm]
            for operand in subterm.operands
        )
    return np.array([is_useful[term] for term in terms])


def _narrow_constants(term: Term, width: int) -> Term:
    if width == GRAMMAR_WIDTH:
        return term
    constants = [subterm for subterm in term.list_subterms() if subterm.is_constant]
    return term.replace_subterms({constant: make_constant(constant.value, width) for constant in constants})
