"""The search for a short formula that fits a table.

The search runs in rounds, each with four times the work budget of the previous one. In a round, several strategies
propose terms. The best term is the one with the shortest description, including the cost of listing the rows that it
misses. Work is counted rather than timed, and results are collected in a fixed order, so a search that finishes before
its timeout always returns the same formula.

- `_solve` and `_oracle` are the entry points, and `_search` is the loop over rounds.
- `_oracle_*` query an oracle: `_oracle_survey` and `_oracle_parts` before the search, and `_oracle_probes` for each
  formula.
- `enumeration/` enumerates the terms of a grammar, bottom-up and top-down at once.
- `strategies/` holds the solvers for conditionals and for arbitrary constants.
- `mixers/` solves chains of xorshifts, rotations and multiplications, and names the well-known ones.
- `_alternatives` minimizes the best term and finds other formulas that fit equally well.
- `_widths` chooses the width if the user gave none.
- `_status` decides whether the result is reliable, from `_plausible_inputs` and `_special_cases`.
"""

lazy from rulewright.bits.search._budget import Budget
lazy from rulewright.bits.search._command_oracle import CommandOracle
lazy from rulewright.bits.search._grammar import Grammar, Predicate, Production
lazy from rulewright.bits.search._oracle import solve_with_oracle
lazy from rulewright.bits.search._oracle_coverage import OracleCoverage
lazy from rulewright.bits.search._row_set import RowSet
lazy from rulewright.bits.search._search import DEFAULT_MEGABYTES, Search, SearchLimits, Strategy, make_search_limits
lazy from rulewright.bits.search._solution import AlternativeFormula, FormulaAnswers, Solution
lazy from rulewright.bits.search._solve import precompile_search, solve
lazy from rulewright.bits.search.enumeration._bank import TermBank

__all__ = [
    "DEFAULT_MEGABYTES",
    "AlternativeFormula",
    "Budget",
    "CommandOracle",
    "FormulaAnswers",
    "Grammar",
    "OracleCoverage",
    "Predicate",
    "Production",
    "RowSet",
    "Search",
    "SearchLimits",
    "Solution",
    "Strategy",
    "TermBank",
    "make_search_limits",
    "precompile_search",
    "solve",
    "solve_with_oracle",
]
