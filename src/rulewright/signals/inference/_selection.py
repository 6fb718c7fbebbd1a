"""The search over all channels: widening its limits, and refining the structures that remain plausible."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rulewright.signals._edges import PERIODIC_EDGES
from rulewright.signals._stencil_rule import StencilRule
from rulewright.signals.inference._boundary import infer_boundary
from rulewright.signals.inference._families import Structure
from rulewright.signals.inference._recording import Recording
from rulewright.signals.inference._search import Selection, StructureSearch, WeakFormCache

MAX_DELAY = 32

_LOCAL_STRUCTURE = Structure(0, 0)
_LIMIT_INCREMENT = 2
_FALLBACK_LIMITS = Structure(8, 8)
_MAX_FINALIST_COUNT = 8
_MAX_FINALIST_COST = 50.0


class SearchResult(NamedTuple):
    """The selection for each channel, and the structures within the initial limits, by whether they are testable."""

    selections: list[Selection]
    tested: list[Structure]
    untested: list[Structure]


def search_structures(recording: Recording, limits: Structure) -> SearchResult:
    """Select each channel's structure, starting with those within `limits`."""
    forms = WeakFormCache(recording)
    limits = limits._replace(radius=min(limits.radius, forms.max_radius))
    searches = [StructureSearch(forms, channel, is_extended=False) for channel in range(len(recording.channels))]
    is_changing = np.ptp(recording.training_frames, axis=0).any(axis=(1, 2))
    selections = [
        _search_channel(forms, search, limits) if is_changing[channel] else search.select_structure([_LOCAL_STRUCTURE])
        for channel, search in enumerate(searches)
    ]
    selections = _refine_selections(forms, selections)
    untested = [structure for structure in _list_structures(limits) if not forms.is_testable(structure)]
    tested = [structure for structure in _list_structures(limits) if structure not in untested]
    return SearchResult(selections, tested, untested)


def create_rule(recording: Recording, selections: list[Selection]) -> StencilRule:
    """Combine the channels' equations. A limit is kept only if the rule pushes the cells at it beyond it."""
    rule = StencilRule(tuple(selection.estimate.equation for selection in selections), tuple(recording.channels))
    frames = recording.training_frames[-rule.max_lag - 2 :]
    overshoots = -rule.compute_residuals(frames)[0]
    last_frame = frames[-1, :, rule.margin : -rule.margin, rule.margin : -rule.margin]
    channels = []
    for channel, noise, values, overshoot in zip(rule.channels, recording.noise, last_frame, overshoots, strict=True):
        for name, sign in (("lower_limit", -1), ("upper_limit", 1)):
            is_saturated = np.abs(values - getattr(channel, name)) < 2 * noise
            if (sign * overshoot[is_saturated] - noise / 2).sum() <= 0:
                channel = channel._replace(**{name: sign * np.inf})
        channels.append(channel)
    return replace(rule, channels=tuple(channels))


def _list_structures(limits: Structure) -> list[Structure]:
    pairs = product(range(1, limits.radius + 1), range(limits.delay + 1))
    return sorted((Structure(*pair) for pair in pairs), key=lambda structure: structure.warmup_ticks)


def _search_channel(forms: WeakFormCache, search: StructureSearch, limits: Structure) -> Selection:
    """Also raise both limits if the best equation within them may only mimic one beyond them."""
    selection = _select_widening(forms, search, limits)
    is_near_limit = any(radius == limits.radius or delay == limits.delay for radius, delay in selection.alternatives)
    if selection.estimate.is_within_noise and not selection.estimate.dynamics_cost and not is_near_limit:
        return selection
    return _select_widening(
        forms, search, Structure(*map(max, limits, _FALLBACK_LIMITS, selection.structure, strict=True))
    )


def _select_widening(forms: WeakFormCache, search: StructureSearch, limits: Structure) -> Selection:
    """Select a structure, and repeat with higher limits for as long as it is on one and they help."""
    previous_noise_ratio = np.inf
    while True:
        structures = [
            structure
            for structure in _list_structures(limits)
            if structure.radius <= forms.max_radius and forms.is_testable(structure)
        ]
        selection = search.select_structure([*structures, _LOCAL_STRUCTURE])
        radius, delay = selection.structure
        wider_limits = Structure(
            limits.radius + _LIMIT_INCREMENT * (radius == limits.radius < forms.max_radius),
            limits.delay + _LIMIT_INCREMENT * (delay == limits.delay < MAX_DELAY),
        )
        has_stalled = not selection.is_adequate and selection.estimate.noise_ratio > previous_noise_ratio / 2
        if wider_limits == limits or has_stalled:
            return selection
        previous_noise_ratio = selection.estimate.noise_ratio
        limits = wider_limits


def _refine_selections(forms: WeakFormCache, selections: list[Selection]) -> list[Selection]:
    """Compare the plausible structures again with more terms and, on a torus, with the cells near the edges too."""
    finalists = [_list_finalists(selection) for selection in selections]
    if not any(finalists):
        return selections
    recording = forms.recording
    is_periodic = (
        not recording.is_cropped
        and infer_boundary(recording, create_rule(recording, selections)).edges == PERIODIC_EDGES
    )
    if is_periodic:
        max_radius = max(structure.radius for structures in finalists for structure in structures)
        forms = WeakFormCache(recording, wrap_radius=max(1, max_radius))
    refined_selections = list(selections)
    for channel, structures in enumerate(finalists):
        if structures:
            refined = StructureSearch(forms, channel, is_extended=True).select_structure(structures)
            refined_selections[channel] = _merge_selections(selections[channel], refined, has_more_cells=is_periodic)
    return refined_selections


def _merge_selections(initial: Selection, refined: Selection, has_more_cells: bool) -> Selection:
    """Keep the alternatives of `initial` that `refined` has no new evidence against. A search can miss an equation."""
    if not initial.estimate.is_within_noise:
        return refined
    initial_costs = initial.excess_costs | {initial.structure: 0.0}
    excess_costs = dict(refined.excess_costs)
    for structure, cost in initial_costs.items():
        if structure != refined.structure and not (has_more_cells and structure in excess_costs):
            excess_costs[structure] = min(
                cost - initial_costs.get(refined.structure, 0), excess_costs.get(structure, np.inf)
            )
    return refined._replace(excess_costs=excess_costs)


def _list_finalists(selection: Selection) -> list[Structure]:
    """Return the structures to compare again, or none if `selection` is already exact and unambiguous."""
    # An uncommon kind of equation may only mimic a similar structure, whose true terms are among the extended ones.
    may_be_mimic = selection.estimate.dynamics_cost > 0 and not selection.estimate.is_exact
    if selection.estimate.is_within_noise and not selection.alternatives and not may_be_mimic:
        return []
    costs = selection.excess_costs
    plausible = [
        structure
        for structure in sorted(costs, key=costs.__getitem__)
        if costs[structure] < _MAX_FINALIST_COST or (may_be_mimic and structure.is_adjacent(selection.structure))
    ]
    return [selection.structure, *plausible[:_MAX_FINALIST_COUNT]]
