"""The compiled loops of the fit: stepwise selection, and the temporal half of the weak form."""

from typing import Any

import numpy as np

from rulewright.native.jit import jit

_MIN_PIVOT = 1e-13
_MIN_SWAP_GAIN_FRACTION = 1 / 20  # Of the smallest penalty.
_MAX_MOVES_PER_TERM = 8  # Rounding errors could otherwise cause a cycle.


@jit
def project_rows(basis: Any, series: Any, offset: int, frequency_indices: Any, mode_indices: Any, rows: Any) -> int:
    """Set each of `rows` to `basis[frequency] @ series[mode, offset:]`, over as many ticks as `basis` has."""
    tick_count = basis.shape[1]
    even_count = tick_count - tick_count % 2
    for row in range(len(rows)):
        weights = basis[frequency_indices[row]]
        values = series[mode_indices[row], offset:]
        even_total = 0.0
        odd_total = weights[tick_count - 1] * values[tick_count - 1] if tick_count % 2 else 0.0
        for tick in range(0, even_count, 2):
            even_total += weights[np.uintp(tick)] * values[np.uintp(tick)]
            odd_total += weights[np.uintp(tick + 1)] * values[np.uintp(tick + 1)]
        rows[row] = even_total + odd_total
    return 0


@jit
def solve_subset(matrix: Any, indices: Any, counts: Any, tableau: Any) -> int:
    """Call `_eliminate_terms` with the count `counts[0]`, so that the arguments can be bound once."""
    _eliminate_terms(matrix, indices, counts[0], tableau)
    return 0


@jit
def _eliminate_terms(matrix: Any, indices: Any, count: int, tableau: Any) -> None:
    """Regress every term and the target on the first `count` of `indices`, by Gauss-Jordan elimination.

    Args:
        matrix: (n + 1, n + 1), the normal equations of n terms, whose last row and column are those of the target.
        indices: (n,), the selected terms.
        count: The number of selected terms.
        tableau: Output, (n, 2n + 1). Row i has the coefficient of the i-th selected term in the regression of each
            column of `matrix`, followed by row i of the inverse of the selected terms' matrix.
    """
    size = len(matrix)
    width = size + count
    for row in range(count):
        for column in range(size):
            tableau[row, column] = matrix[indices[row], column]
        for column in range(count):
            tableau[row, size + column] = row == column
    for step in range(count):
        pivot_column = indices[step]
        pivot_row = step
        for row in range(step + 1, count):
            if abs(tableau[row, pivot_column]) > abs(tableau[pivot_row, pivot_column]):
                pivot_row = row
        scale = 1 / tableau[pivot_row, pivot_column]
        for column in range(width):
            value = tableau[pivot_row, column] * scale
            tableau[pivot_row, column] = tableau[step, column]
            tableau[step, column] = value
        for row in range(count):
            if row != step:
                factor = tableau[row, pivot_column]
                for column in range(width):
                    tableau[row, column] -= factor * tableau[step, column]


@jit
def select_terms(
    matrix: Any, penalties: Any, allowed: Any, is_required: Any, indices: Any, count: int, tableau: Any, losses: Any
) -> int:
    """Remove, add or swap one term at a time while that reduces the cost, and return the number of selected terms.

    Args:
        matrix: As in `_eliminate_terms`, with a diagonal of 1 for the terms.
        penalties: (n,), the cost of including each term.
        allowed: The terms that may be added.
        is_required: (n,). At least one of these terms is kept.
        indices: (n,), whose first `count` entries are the initial terms. It receives the selected ones.
        count: The number of initial terms.
        tableau: Output, that of `_eliminate_terms` for the selected terms.
        losses: Scratch, (n,).
    """
    _eliminate_terms(matrix, indices, count, tableau)
    for _ in range(_MAX_MOVES_PER_TERM * len(indices)):
        removed = _find_best_removal(penalties, is_required, indices, count, tableau, losses)
        added = -1
        if removed < 0:
            removed, added = _find_best_addition(matrix, penalties, allowed, indices, count, tableau, losses)
            if added < 0:
                break
        if removed >= 0:
            count -= 1
            for position in range(removed, count):
                indices[position] = indices[position + 1]
        if added >= 0:
            indices[count] = added
            count += 1
        _eliminate_terms(matrix, indices, count, tableau)
    return count


@jit
def _find_best_removal(penalties: Any, is_required: Any, indices: Any, count: int, tableau: Any, losses: Any) -> int:
    """Set `losses` to the cost of removing each selected term, and return the position of the lowest below 0, or -1."""
    target = len(indices)
    required_count = 0
    for position in range(count):
        required_count += is_required[indices[position]]
    best_position = -1
    best_loss = 0.0
    for position in range(count):
        inverse_diagonal = abs(tableau[position, target + 1 + position])
        losses[position] = tableau[position, target] ** 2 / inverse_diagonal - penalties[indices[position]]
        if required_count == 1 and is_required[indices[position]]:
            losses[position] = np.inf
        if losses[position] < best_loss:
            best_position = position
            best_loss = losses[position]
    return best_position


@jit
def _find_best_addition(
    matrix: Any, penalties: Any, allowed: Any, indices: Any, count: int, tableau: Any, losses: Any
) -> tuple[int, int]:
    """Return (-1, term) for the best addition, else (position, term) for the best swap, else (-1, -1)."""
    target = len(indices)
    best_term = -1
    best_gain = 0.0
    best_swap = (-1, -1)
    best_swap_gain = np.inf
    for penalty in penalties:
        best_swap_gain = min(best_swap_gain, _MIN_SWAP_GAIN_FRACTION * penalty)
    for term in allowed:
        is_selected = False
        pivot = 1.0
        correlation = matrix[target, term]
        for position in range(count):
            is_selected |= indices[position] == term
            pivot -= matrix[indices[position], term] * tableau[position, term]
            correlation -= matrix[indices[position], term] * tableau[position, target]
        if is_selected:
            continue
        pivot = max(pivot, _MIN_PIVOT)
        gain = correlation**2 / pivot - penalties[term]
        if gain > best_gain:
            best_term = term
            best_gain = gain
        for position in range(count):
            # The gain of the term, once the selected term at `position` is removed.
            ratio = tableau[position, term] / abs(tableau[position, target + 1 + position])
            swapped_correlation = correlation + ratio * tableau[position, target]
            swapped_pivot = pivot + ratio * tableau[position, term]
            gain = swapped_correlation**2 / swapped_pivot - penalties[term] - losses[position]
            if gain > best_swap_gain:
                best_swap = (position, term)
                best_swap_gain = gain
    return (-1, best_term) if best_term >= 0 else best_swap
