"""Simplifying mixed Boolean-arithmetic (MBA) expressions, with proofs.

Only `_normal_form` and `_prover` decide that two terms are equal. The other modules propose terms, so an error in one
of them can make a result longer, but not wrong.

- `_normal_form` maps a term to a polynomial (`_polynomials`) in conjunctions of its variables and opaque subterms.
- `_graph` groups terms by normal form, and keeps the shortest term of each class.
- `_synthesis` proposes a term for a normal form, using `_linear`, `_bitwise` and `_sums`.
- `_recombination` proposes one operation on two classes whose sampled values match those of a third.
- `_prover` decides equalities that the normal form misses.
- `_simplify` is the entry point, and `_read` reads a file of expressions.
"""

lazy from rulewright.bits.simplifier._length import count_operators
lazy from rulewright.bits.simplifier._read import read_expressions
lazy from rulewright.bits.simplifier._result import Simplification
lazy from rulewright.bits.simplifier._simplify import simplify

__all__ = ["Simplification", "count_operators", "read_expressions", "simplify"]
