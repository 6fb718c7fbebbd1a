"""Solvers for formulas that enumeration cannot reach: conditionals, and formulas with several arbitrary constants.

A strategy is a generator of candidate terms. Candidates need not be correct, since the search scores each on all rows.
"""
