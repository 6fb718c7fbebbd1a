"""Syntax-guided synthesis (SyGuS) of one function on bit vectors, from examples or from a logical specification.

- `_read` parses a task. Z3 checks its sorts and expands its definitions (`_script`), and `_translation` converts the
  results to terms. `_rules` does that for the grammar.
- `_solve` is the counterexample-guided loop, and `_sample` holds the constraints at the inputs found so far.
- Three strategies propose bodies: the formula search (`_search`, with `_grammar` and `_derivation`), which is the
  fastest; `_enumeration`, which follows any grammar exactly; and `_templates`, which solves for constants.
"""

lazy from rulewright.bits.sygus._read import read_sygus
lazy from rulewright.bits.sygus._result import SygusSolution
lazy from rulewright.bits.sygus._solve import solve_sygus
lazy from rulewright.bits.sygus._task import SygusTask

__all__ = ["SygusSolution", "SygusTask", "read_sygus", "solve_sygus"]
