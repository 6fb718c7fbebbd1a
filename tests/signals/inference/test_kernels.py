"""The compiled loops of the fit, against NumPy."""

import numpy as np
import pytest

from rulewright.signals.inference._subset import NormalEquations
from rulewright.signals.inference._weak_form import _project_rows

TERM_COUNT = 12
PENALTY = 5.0


@pytest.mark.parametrize("tick_count", [1, 8, 9])
def test_rows_match_a_matrix_product(rng, tick_count):
    basis = rng.normal(size=(5, tick_count))
    series = rng.normal(size=(7, tick_count + 3))
    frequency_indices, mode_indices = rng.integers(5, size=(2, 20))
    rows = np.empty(20)
    _project_rows(basis, series, 2, frequency_indices, mode_indices, rows)
    np.testing.assert_allclose(rows, (basis @ series[:, 2:-1].T)[frequency_indices, mode_indices])


@pytest.mark.parametrize("initial", [[0], [0, 1, 2], list(range(TERM_COUNT - 1))])
@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_the_selection(seed, initial):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(80, 3)) @ rng.normal(size=(3, TERM_COUNT)) + 0.3 * rng.normal(size=(80, TERM_COUNT))
    target = terms[:, [3, 5, 8, 11]].sum(axis=1) + rng.normal(size=80)
    columns = np.column_stack([terms, target])
    equations = NormalEquations(columns.T @ columns)
    equations.penalties[:] = PENALTY
    allowed = set(range(TERM_COUNT - 1))
    required = {0, 1}

    def compute_cost(indices):
        return np.linalg.lstsq(terms[:, list(indices)], target)[1].item() + PENALTY * len(indices)

    cost, indices = equations.select_stepwise(initial, sorted(allowed), required)
    selected = set(indices)
    assert selected <= allowed and selected & required
    assert cost == pytest.approx(compute_cost(indices))
    np.testing.assert_allclose(
        equations.solve_coefficients(indices)[indices], np.linalg.lstsq(terms[:, indices], target)[0]
    )
    moves = [selected - {removed} | {added} for removed in [*selected, None] for added in allowed]
    moves += [selected - {removed} for removed in selected]
    # The only required term is never swapped, and a swap must gain a twentieth of the penalty.
    retained = selected & required if len(selected & required) == 1 else set()
    assert min(compute_cost(move) for move in moves if retained <= move) > cost - PENALTY / 20
