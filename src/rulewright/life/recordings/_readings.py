"""Choosing among the grids and palettes of an animation, from a sample of its frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._board import find_dense_region
from rulewright.life.recordings._changes import ChangeMap, compute_difference
from rulewright.life.recordings._decoding import Pixels
from rulewright.life.recordings._lattice import CONVINCING_STRENGTH, GridCandidate, iterate_grids
from rulewright.life.recordings._morphology import Region, get_bounding_region
from rulewright.life.recordings._palette import Palette, fit_palettes
from rulewright.life.recordings._predictability import find_two_state_merge, measure_error_ratio
from rulewright.life.recordings._sampling import CellColours, CellSampler

type FramePairs = Sequence[tuple[Pixels, Pixels]]

_MAX_READING_COUNT = 3
_MAX_SAMPLED_CELLS = 1 << 17
_EXACT_ERROR_RATIO = 0.025
_CONVINCING_ERROR_RATIO = 0.1
_MAX_PROMOTED_ERROR_RATIO = 0.5
_PROMOTION_FACTOR = 0.6  # A reading overtakes a more likely one if its error ratio is smaller by this factor.


class Reading(NamedTuple):
    """One way to turn frames into cells."""

    sampler: CellSampler
    palette: Palette
    error_ratio: float  # see `measure_error_ratio`

    def classify_cells(self, frame: Pixels) -> NDArray[np.uint8]:
        """Return the states (rows, columns) in `frame`."""
        return self.palette.classify_cells(self.sampler.sample_colours(frame))


def rank_readings(changes: ChangeMap, samples: FramePairs) -> Iterator[Reading]:
    """Yield the readings in the order of their grids and palettes, unless a later one is much more predictable."""
    readings: list[Reading] = []
    has_yielded = False
    for index, candidate in enumerate(iterate_grids(changes, samples)):
        readings += _list_grid_readings(candidate, changes, samples)
        is_grid_clear = index == 0 and candidate.strength > CONVINCING_STRENGTH
        is_predictable = any(reading.error_ratio < _CONVINCING_ERROR_RATIO for reading in readings)
        if readings and not has_yielded and (is_grid_clear or is_predictable):
            has_yielded = True
            best_reading = _pop_best_reading(readings)
            yield best_reading
            yield from _pop_finer_readings(readings, best_reading)
    for _ in range(min(len(readings), _MAX_READING_COUNT - has_yielded)):
        yield _pop_best_reading(readings)


def _pop_best_reading(readings: list[Reading]) -> Reading:
    ratios = [reading.error_ratio for reading in readings]
    is_promoted = min(ratios) < min(_MAX_PROMOTED_ERROR_RATIO, _PROMOTION_FACTOR * ratios[0])
    return readings.pop(ratios.index(min(ratios)) if is_promoted else 0)


def _pop_finer_readings(readings: list[Reading], reading: Reading) -> list[Reading]:
    """Remove and return the readings with the grid of `reading` and more states, if they are nearly as predictable.

    The error ratio penalizes each context, so it can favour a palette that merges two similar colours.
    """
    finer_readings = [
        other
        for other in readings
        if other.sampler is reading.sampler
        and other.palette.state_count > reading.palette.state_count
        and other.error_ratio < min(2 * reading.error_ratio, _MAX_PROMOTED_ERROR_RATIO)
    ]
    readings[:] = [other for other in readings if other not in finer_readings]
    return finer_readings


def _list_grid_readings(candidate: GridCandidate, changes: ChangeMap, samples: FramePairs) -> list[Reading]:
    """Return the grid's readings with its most likely palettes, and with others that are much more predictable."""
    grid = candidate.grid
    samples = samples[:: 1 + len(samples) * grid.row_count * grid.column_count // (2 * _MAX_SAMPLED_CELLS)]
    readings: list[Reading] = []
    for reading in _iterate_palette_readings(CellSampler(candidate, changes), changes, samples):
        readings.append(reading)
        if reading.error_ratio < _EXACT_ERROR_RATIO:
            return readings
    max_ratio = _PROMOTION_FACTOR * readings[0].error_ratio if readings else 0
    return readings[:2] + [reading for reading in readings[2:] if reading.error_ratio < max_ratio]


def _iterate_palette_readings(sampler: CellSampler, changes: ChangeMap, samples: FramePairs) -> Iterator[Reading]:
    before, after = (_sample_frames(sampler, frames) for frames in zip(*samples, strict=True))
    spreads = np.maximum(before.spreads, after.spreads)
    is_changed = (compute_difference(before.means, after.means) > changes.contrast // 8) & ~sampler.is_foreign
    if not is_changed.any():
        return
    # Dithering, compression and glyphs give cells a spread of their own, which is not that of text or a pointer.
    max_spread = min(max(0.4 * changes.contrast, 2 * float(np.median(spreads[is_changed]))), 254)
    is_changed &= spreads <= max_spread
    activity = sampler.sample_centres(changes.total) * ~sampler.is_foreign
    region = find_dense_region(activity) or _find_changing_region(is_changed)
    is_changed = is_changed[:, *region]
    before, after = (CellColours(*(array[:, *region] for array in cells)) for cells in (before, after))
    is_background = _find_enclosed_cells(is_changed.any(axis=0)) & (before.spreads <= max_spread)
    colour_sets = [before.means[is_changed], after.means[is_changed], before.means[is_background]]
    palettes = fit_palettes(colour_sets, max_spread)

    def make_reading(palette: Palette) -> Reading:
        states = palette.classify_cells(before), palette.classify_cells(after)
        return Reading(sampler, palette, measure_error_ratio(*states, palette.state_count))

    for palette in palettes:
        if palette is palettes[0] or palette.state_count == max(other.state_count for other in palettes):
            states = palette.classify_cells(before), palette.classify_cells(after)
            if (classes := find_two_state_merge(*states, palette.state_count)) is not None:
                yield make_reading(replace(palette, states=classes))
        yield make_reading(palette)


def _sample_frames(sampler: CellSampler, frames: Sequence[Pixels]) -> CellColours:
    means, spreads = zip(*map(sampler.sample_colours, frames), strict=True)
    return CellColours(np.stack(means), np.stack(spreads))


def _find_changing_region(is_changed: NDArray[np.bool_]) -> Region:
    """Return the bounding region of the changes (time, rows, columns), with the neighbours of their neighbours."""
    rows, columns = get_bounding_region(is_changed.any(axis=0))
    return slice(max(rows.start - 2, 0), rows.stop + 2), slice(max(columns.start - 2, 0), columns.stop + 2)


def _find_enclosed_cells(is_active: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the cells between active cells, which show any state that never changes, such as WireWorld's empty one.

    Cells around the active area are excluded, since they may belong to the page.
    """
    is_enclosed = np.ones_like(is_active)
    for axis in (0, 1):
        is_enclosed &= np.maximum.accumulate(is_active, axis)
        is_enclosed &= np.flip(np.maximum.accumulate(np.flip(is_active, axis), axis), axis)
    return is_enclosed
