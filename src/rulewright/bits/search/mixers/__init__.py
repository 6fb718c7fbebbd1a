"""Mixers: invertible chains of xorshifts, rotations, additions and multiplications, as at the end of a hash function.

- `_known` compares the rows with well-known mixers, and names a formula.
- `_affine` solves chains with one unknown multiplier, by meeting in the middle.
- `_linear_runs` solves those with more steps on one side, by finding the multiplier first.
- `_two_products` solves chains with two. The steps outside the multiplications are enumerated, and each choice is
  tested by `_lattice_scan` or `_collisions`. `_lifting` then finds the remaining constants.
- `_left_xorshift` tests and solves the choices with a left xorshift between the multiplications.
- `_strategy` schedules these within the search's work budget.
"""
