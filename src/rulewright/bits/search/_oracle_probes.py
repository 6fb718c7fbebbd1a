"""The queries that are most likely to refute a given formula."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import OPERATIONS, Term, evaluate_term
from rulewright.bits.search._alternatives import sample_probe_inputs
from rulewright.bits.search._oracle_boundaries import find_boundaries
from rulewright.bits.search._oracle_survey import list_runs, substitute_each_input

type _Words = NDArray[np.uint64]


class ProbeSettings(NamedTuple):
    """How many queries to spend on one formula.

    Attributes:
        random_count: The number of random queries.
        run_radius: The largest distance from a constant that is queried.
        rows_per_region: How many known rows to vary in each region, in which all conditions have fixed values.
        max_rows: The limit on these rows over all regions.
        max_mismatch_origins: From how many counterexamples to search for the boundaries of a disagreement.
    """

    random_count: int
    run_radius: int
    rows_per_region: int
    max_rows: int
    max_mismatch_origins: int


_FAST_ORACLE_SETTINGS = ProbeSettings(
    random_count=4096, run_radius=128, rows_per_region=8, max_rows=128, max_mismatch_origins=12
)
_SLOW_ORACLE_SETTINGS = ProbeSettings(
    random_count=200, run_radius=2, rows_per_region=1, max_rows=8, max_mismatch_origins=2
)
_MAX_FAST_QUERY_SECONDS = 2e-5


def select_probe_settings(seconds_per_query: float) -> ProbeSettings:
    """Return the settings that an oracle of the given speed can afford."""
    return _FAST_ORACLE_SETTINGS if seconds_per_query <= _MAX_FAST_QUERY_SECONDS else _SLOW_ORACLE_SETTINGS


def sample_probes(
    term: Term, known_inputs: _Words, width: int, settings: ProbeSettings, rng: np.random.Generator
) -> _Words:
    """Return inputs near the constants of `term`, at the boundaries of its conditions, and inside each region.

    Args:
        term: The formula to test.
        known_inputs: Shape (inputs, rows). Varying these reaches regions that random inputs would miss.
        width: The word size in bits.
        settings: The number of queries of each kind.
        rng: The source of randomness.

    Returns:
        An array of shape (inputs, queries).
    """
    conditions = _list_conditions(term)

    def label_regions(inputs: _Words) -> NDArray[np.uint64]:
        labels = np.zeros(inputs.shape[1], np.uint64)
        for condition in conditions:
            labels = labels * np.uint64(3) + (evaluate_term(condition, inputs, width) != 0)
        return labels

    shuffled_inputs = rng.permutation(known_inputs, axis=1)
    origins = shuffled_inputs[:, _select_from_each_region(label_regions(shuffled_inputs), settings)]

    constants = np.array([subterm.value for subterm in term.list_subterms() if subterm.is_constant], np.uint64)
    run_values = list_runs(np.concatenate([constants, -constants]), settings.run_radius, width)
    # The other inputs can hide a difference, so the nearest values are tried with several of them.
    run_values = np.concatenate([run_values, list_runs(constants, 1, width).repeat(settings.rows_per_region)])
    run_queries = substitute_each_input(rng.choice(origins, len(run_values), axis=1), run_values)

    # Flipping each bit shows whether a condition depends on too few bits or on too many.
    repeated_origins = origins.repeat(width, axis=1)
    bit_masks = np.tile(np.uint64(1) << np.arange(width, dtype=np.uint64), origins.shape[1])
    flipped_queries = substitute_each_input(repeated_origins, repeated_origins ^ bit_masks)

    random_queries = sample_probe_inputs(term, len(origins), settings.random_count, width, rng)
    return np.hstack([find_boundaries(label_regions, origins, width), run_queries, flipped_queries, random_queries])


def _list_conditions(term: Term) -> list[Term]:
    operations = [subterm for subterm in term.list_subterms() if subterm.operands]
    comparisons = [subterm for subterm in operations if OPERATIONS[subterm.operator].family == "comparisons"]
    return comparisons + [subterm.operands[0] for subterm in operations if subterm.operator == "if"]


def _select_from_each_region(labels: NDArray[np.uint64], settings: ProbeSettings) -> NDArray[np.intp]:
    """Return the first indices with each label, taking one from every region before a second from any."""
    order = np.argsort(labels, kind="stable")
    ranks = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    selected_count = min(int((ranks < settings.rows_per_region).sum()), settings.max_rows)
    return order[np.argsort(ranks, kind="stable")[:selected_count]]
