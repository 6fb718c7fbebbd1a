"""A normal form is a proof, so terms in one class must agree on every input. At 4 bits, all inputs are tested."""

import math
import random

import numpy as np

from rulewright.bits.formulas import OPERATIONS, Term, evaluate_terms, make_constant, make_variable
from rulewright.bits.simplifier._graph import EquivalenceGraph
from rulewright.bits.simplifier._prover import prove_by_algebra

WIDTH = 4
ALL_INPUTS = np.indices((2**WIDTH, 2**WIDTH), np.uint64).reshape(2, -1)
OPERATORS = ("add", "sub", "mul", "and", "or", "xor") * 3 + ("not", "neg", "shl", "shr", "pow", "if", "eq")


def sample_terms(rng, count):
    terms = [make_variable(0), make_variable(1), *(make_constant(rng.randrange(16), WIDTH) for _ in range(3))]
    for _ in range(count):
        operator = rng.choice(OPERATORS)
        # Early terms are preferred, so that many terms are equal.
        operands = (terms[int(len(terms) * rng.random() ** 3)] for _ in range(OPERATIONS[operator].arity))
        terms.append(Term(operator, *operands))
    return terms


def test_terms_equal_the_shortest_term_of_their_class():
    shortened_count = 0
    for seed in range(30):
        terms = sample_terms(random.Random(seed), 300)
        graph = EquivalenceGraph(WIDTH, math.inf)
        classes = list(map(graph.add_term, terms))
        shortest_terms = [graph.shortest_terms[index] for index in classes]
        assert (evaluate_terms(terms, ALL_INPUTS, WIDTH) == evaluate_terms(shortest_terms, ALL_INPUTS, WIDTH)).all()
        shortened_count += sum(term is not shortest for term, shortest in zip(terms, shortest_terms, strict=True))
    assert shortened_count > 3000


def test_algebraic_lemmas_hold_on_every_input():
    lemma_count = 0
    for seed in range(8):
        terms = sample_terms(random.Random(seed), 100)
        graph = EquivalenceGraph(WIDTH, math.inf)
        classes = list(map(graph.add_term, terms))
        values = evaluate_terms(terms, ALL_INPUTS, WIDTH)
        # The pairs that nearly agree are those that a wrong rule would accept.
        for left, right in np.argwhere((values[:, None] == values).mean(axis=2) > 0.7).tolist():
            if classes[left] < classes[right] and prove_by_algebra(terms[left], terms[right], graph):
                assert (values[left] == values[right]).all()
                lemma_count += 1
    assert lemma_count > 10
