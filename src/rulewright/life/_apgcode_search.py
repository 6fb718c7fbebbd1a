"""Finding the canonical apgcode of a periodic pattern, by which Catagolue and LifeWiki index it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rulewright.life._annotations import remove_annotations
from rulewright.life._identify import Identity, find_recurrence, move_to_plane
from rulewright.life._neighbourhoods import NEIGHBOURHOOD_CELLS, READING_ORDER
from rulewright.life._pattern import Pattern
from rulewright.life._rule import Rule, step
from rulewright.life._run import iterate_generations, run
from rulewright.life.formats import format_apgcode_strips
from rulewright.life.rules import LargerThanLife

# The limit on the period times the area of a phase, where a phase counts as at least `_MIN_PHASE_AREA` cells.
_MAX_TOTAL_AREA = 20_000_000
_MIN_PHASE_AREA = 2000
_ORIENTATION_COUNT = 8


def find_apgcode(start: Pattern, identity: Identity) -> str | None:
    """Return the apgcode of the object that a pattern becomes, such as `xq4_153` for a glider.

    Of all phases, and all orientations in which the rule is the same, the shortest code and then the first in ASCII
    order is canonical.

    Args:
        start: The initial pattern.
        identity: The result of `identify` for `start`.

    Returns:
        The code, or None if the pattern is not periodic, has more than two states, depends on the edges of its grid,
        or has more than 20 million cells in the bounding boxes of all its phases.
    """
    start = remove_annotations(start)
    if identity.period is None or identity.since is None or start.rule.states > 2:
        return None
    if identity.kind == "empty":
        return "xs0_0"
    first_phase = run(start, identity.since - start.generation)
    if identity.period * max(first_phase.box.width * first_phase.box.height, _MIN_PHASE_AREA) > _MAX_TOTAL_AREA:
        return None
    first_phase = move_to_plane(first_phase)
    recurrence = find_recurrence(first_phase, identity.period) if start.rule.has_stable_background else None
    if recurrence is None:
        return None
    period, displacement = recurrence
    prefix = f"xq{period}" if any(displacement) else f"xp{period}" if period > 1 else f"xs{first_phase.population}"
    return f"{prefix}_{min(_iterate_strips(first_phase, period), key=lambda strips: (len(strips), strips))}"


def _iterate_strips(first_phase: Pattern, period: int) -> Iterator[str]:
    orientations = _list_symmetries(first_phase.rule)
    for universe in iterate_generations(first_phase, period - 1):
        # Under a B0 rule, only even generations have an empty background.
        if universe.generation % len(first_phase.rule.phases) == 0:
            cells = universe.to_pattern().to_array()
            yield from (format_apgcode_strips(_orient_cells(cells, orientation)) for orientation in orientations)


def _list_symmetries(rule: Rule) -> list[int]:
    """Return the orientations that leave a two-state rule unchanged."""
    if isinstance(rule.definition, LargerThanLife):
        mask = rule.definition.mask.astype(np.uint8)
        return [index for index in range(_ORIENTATION_COUNT) if np.array_equal(_orient_cells(mask, index), mask)]
    blocks = NEIGHBOURHOOD_CELLS[:, READING_ORDER].reshape(-1, 3, 3)
    outcomes = [step(_orient_cells(blocks, index), rule)[:, 1, 1] for index in range(_ORIENTATION_COUNT)]
    return [index for index in range(_ORIENTATION_COUNT) if np.array_equal(outcomes[index], outcomes[0])]


def _orient_cells(cells: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    """Rotate the last two axes by `orientation` quarter turns, after transposing them if it is 4 or more."""
    return np.rot90(cells.mT if orientation >= 4 else cells, orientation, axes=(-2, -1))
