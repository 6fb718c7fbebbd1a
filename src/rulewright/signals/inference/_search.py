"""Selecting the radius and delay of one channel's equation.

A structure can be fitted only to the ticks after its warm-up and to the cells at least its radius from the edges. So
structures are compared in pairs, on the ticks and cells that both can use.
"""

import math
from functools import cache
from typing import NamedTuple, final

import numpy as np

from rulewright.progress import track_progress
from rulewright.signals._terms import is_linear
from rulewright.signals.inference._estimate import Estimate
from rulewright.signals.inference._families import Structure, list_families
from rulewright.signals.inference._projection import SpatialProjection
from rulewright.signals.inference._recording import Recording
from rulewright.signals.inference._term_selector import estimate_equation, refit_equation
from rulewright.signals.inference._weak_form import WeakForm

DECISIVE_COST = 20.0  # In units of chi-square: odds of e¹⁰ to 1.
MODEL_ERROR_TOLERANCE = 0.01  # As a fraction of the change. The terms only approximate an arbitrary smooth function.

_MIN_FITTED_TICKS = 4
_MAX_EXCESS_COST = 80.0
_SKIPPED_SIGNAL_COST = 8.0  # For each factor of e by which a structure's ticks and cells have less signal.
_APPROXIMATION_COST = 7.0
_MAX_BARRIER_NOISE_RATIO = 1.1
_INADEQUACY_COST = 30.0

# Structures share a few margins and first ticks, since each needs its own projection.
_MARGINS = (1, 3, 6, 8, 10, 12, 16, 24, 32)
_FIRST_TICKS = (1, 2, 4, 6, 9, 12, 16, 20, 24)


class Selection(NamedTuple):
    """The result of comparing structures.

    Attributes:
        structure: The most probable structure.
        estimate: Its equation, on all the ticks and cells that it can use.
        excess_costs: The cost of each other structure that is not far worse, relative to `structure`.
        is_adequate: Whether the residual is at the level of the noise.
    """

    structure: Structure
    estimate: Estimate
    excess_costs: dict[Structure, float]
    is_adequate: bool

    @property
    def alternatives(self) -> list[Structure]:
        """The structures that the frames do not rule out, most probable first."""
        ranking = sorted(self.excess_costs, key=self.excess_costs.__getitem__)
        # Many nonlinear terms only approximate the true function, and the search may have missed another's best terms.
        nonlinear_count = sum(
            not is_linear(term) and any(factor.variable.radius for factor in term) for term in self.estimate.equation
        )
        decisive_cost = DECISIVE_COST + _APPROXIMATION_COST * nonlinear_count + self.estimate.dynamics_cost
        return [structure for structure in ranking if self.excess_costs[structure] < decisive_cost]


class _Domain(NamedTuple):
    first_tick: int
    margin: int


@final
class WeakFormCache:
    """The weak forms of a recording, for each channel, first tick and margin.

    Args:
        recording: The frames.
        wrap_radius: If positive, the frames are periodic, and are padded by this many cells so that none is lost.
    """

    def __init__(self, recording: Recording, wrap_radius: int = 0) -> None:
        self.recording = recording
        self._wrap_radius = wrap_radius
        padding = [(0, 0), (0, 0), (wrap_radius, wrap_radius), (wrap_radius, wrap_radius)]
        frames = np.pad(recording.training_frames, padding, "wrap")
        is_valid = recording.mask_saturation(frames)
        self.max_radius = min((min(frames.shape[2:]) - 3) // 2, _MARGINS[-1])

        @cache
        def get_projection(margin: int) -> SpatialProjection:
            return SpatialProjection(frames, is_valid, recording.noise_model, margin, is_periodic=wrap_radius > 0)

        @cache
        def get_form(channel: int, domain: _Domain) -> WeakForm:
            return WeakForm(get_projection(domain.margin), channel, domain.first_tick)

        self.get_form = get_form

    def is_testable(self, structure: Structure) -> bool:
        return structure.warmup_ticks + _MIN_FITTED_TICKS < len(self.recording.training_frames)

    def get_domain(self, *structures: Structure) -> _Domain:
        """Return the ticks and cells that all `structures` can use."""
        radius = max(structure.radius for structure in structures)
        margin = min(next(margin for margin in _MARGINS if margin >= radius), self.max_radius)
        warmup_ticks = max(structure.warmup_ticks for structure in structures)
        first_ticks = [tick for tick in _FIRST_TICKS if warmup_ticks <= tick < len(self.recording.training_frames) / 2]
        return _Domain(min(first_ticks, default=warmup_ticks), self._wrap_radius or margin)


@final
class StructureSearch:
    """Compares structures for the equation of `channel`, and caches their estimates."""

    def __init__(self, forms: WeakFormCache, channel: int, is_extended: bool) -> None:
        self._forms = forms
        self._channel = channel
        self._is_extended = is_extended
        self._estimates: dict[tuple[Structure, _Domain], Estimate | None] = {}

    def select_structure(self, structures: list[Structure]) -> Selection:
        """Compare each of `structures` with the best so far, starting from the first that has an equation."""
        local_structure = Structure(0, 0)  # Always has an equation.
        best = next((structure for structure in structures if self._get_own_estimate(structure)), local_structure)
        for structure in track_progress(structures, "fitting"):
            if (
                structure != best
                and not self._is_beyond_barrier(structure, best, structures)
                and self._is_preferred(structure, best)
            ):
                best = structure
            if structure == best and self._is_isolated_exact_fit(best, structures):
                structures = []
                break
        others = [
            other for other in structures if other != best and not self._is_beyond_barrier(other, best, structures)
        ]
        excess_costs = {other: self._compute_excess_cost(other, best) for other in others}
        estimate = self._get_own_estimate(best)
        assert estimate is not None
        finite_costs = {structure: cost for structure, cost in excess_costs.items() if cost < math.inf}
        return Selection(best, estimate, finite_costs, self._is_adequate(estimate))

    def _is_isolated_exact_fit(self, best: Structure, structures: list[Structure]) -> bool:
        """Whether `best` fits noise-free frames and no adjacent structure does, so that the others need no test."""
        estimate = self._get_own_estimate(best)
        if not (best.radius and estimate and estimate.is_exact):
            return False
        adjacent_structures = [other for other in structures if other.is_adjacent(best)]
        return all(self._compute_excess_cost(other, best) > _MAX_EXCESS_COST for other in adjacent_structures)

    def _is_beyond_barrier(self, structure: Structure, best: Structure, structures: list[Structure]) -> bool:
        """Whether `best` leaves only noise, and a radius between it and `structure` is far worse at every delay."""
        estimate = self._get_own_estimate(best)
        if (
            not best.radius
            or structure.radius < best.radius + 2
            or not estimate
            or estimate.noise_ratio > _MAX_BARRIER_NOISE_RATIO
        ):
            return False
        barrier = [other for other in structures if other.radius == best.radius + 1]
        return not self._is_extended and all(
            self._compute_excess_cost(other, best) > _MAX_EXCESS_COST / 2 for other in barrier
        )

    def _is_preferred(self, structure: Structure, best: Structure) -> bool:
        """A structure that fails on the ticks that only it can use is less probable, but is not ruled out."""
        excess_cost = self._compute_excess_cost(structure, best)
        best_estimate = self._get_own_estimate(best)
        if best_estimate and not self._is_adequate(best_estimate) and excess_cost < _INADEQUACY_COST:
            estimate = self._get_own_estimate(structure)
            if estimate and self._is_adequate(estimate):
                return True
        return excess_cost < 0 and self._get_own_estimate(structure) is not None

    def _compute_excess_cost(self, structure: Structure, best: Structure) -> float:
        domain = self._forms.get_domain(structure, best)
        best_estimate = self._get_reference_estimate(best, domain)
        estimate = self._get_estimate(structure, domain, best_estimate)
        if estimate is None:
            return math.inf
        best_energy, energy = (self._get_own_form(item).signal_energy + 1 for item in (best, structure))
        skipped_cost = _SKIPPED_SIGNAL_COST * math.log(best_energy / energy)
        return estimate.compute_excess_cost(best_estimate) + skipped_cost

    def _get_reference_estimate(self, structure: Structure, domain: _Domain) -> Estimate:
        """Refit the terms that `structure` has on its own domain. Some may be insignificant on a smaller one."""
        own_estimate = self._get_own_estimate(structure)
        assert own_estimate is not None
        estimate = self._estimates.get((structure, domain))
        if estimate is None:
            estimate = refit_equation(self._forms.get_form(self._channel, domain), own_estimate)
            self._estimates[structure, domain] = estimate
        return estimate

    def _get_own_form(self, structure: Structure) -> WeakForm:
        return self._forms.get_form(self._channel, self._forms.get_domain(structure))

    def _get_own_estimate(self, structure: Structure) -> Estimate | None:
        return self._get_estimate(structure, self._forms.get_domain(structure), competitor=None)

    def _get_estimate(self, structure: Structure, domain: _Domain, competitor: Estimate | None) -> Estimate | None:
        if (structure, domain) not in self._estimates:
            channel_count = len(self._forms.recording.channels)
            # Functions of the neighbour mean take most of the time, and can't improve on an exact linear equation.
            is_linear_fit = (
                competitor and competitor.is_within_noise and all(map(is_linear, filter(None, competitor.equation)))
            )
            has_nonlinear_mean = self._is_extended or (channel_count == 1 and not is_linear_fit)
            families = list_families(structure, self._channel, channel_count, self._is_extended, has_nonlinear_mean)
            form = self._forms.get_form(self._channel, domain)
            self._estimates[structure, domain] = estimate_equation(
                form, families, competitor, self._get_max_chi_square(competitor)
            )
        return self._estimates[structure, domain]

    def _get_max_chi_square(self, competitor: Estimate | None) -> float:
        """Return the chi-square beyond which an equation doesn't matter. It is lower if `competitor` is inadequate."""
        if competitor is None:
            return math.inf
        if not self._is_adequate(competitor) and not self._is_extended:
            return competitor.chi_square / 4
        return competitor.chi_square + competitor.evidence_unit * (competitor.complexity + _MAX_EXCESS_COST)

    def _is_adequate(self, estimate: Estimate) -> bool:
        noise_chi_square = (
            float(self._forms.recording.noise_model.max_ratios[self._channel]) * estimate.whitening.row_count
        )
        model_chi_square = 0 if estimate.dynamics_cost else MODEL_ERROR_TOLERANCE**2 * estimate.change_chi_square
        return estimate.chi_square <= noise_chi_square + model_chi_square
