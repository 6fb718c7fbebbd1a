"""Recovering the cells of a space-time image, in which each row is one generation of a one-dimensional automaton."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rulewright.life.recordings._board import find_best_interval
from rulewright.life.recordings._changes import ChangeMap, compute_difference
from rulewright.life.recordings._decoding import Pixels
from rulewright.life.recordings._lattice import GridCandidate, iterate_grids
from rulewright.life.recordings._morphology import Region, get_bounding_region, label_components
from rulewright.life.recordings._palette import fit_palettes
from rulewright.life.recordings._sampling import CellSampler
from rulewright.life.recordings._types import UNKNOWN_STATE, Recording

_MAX_STATE_COUNT = 4
_MIN_ROW_COUNT = 6
_MAX_READING_COUNT = 4
_ERROR_PENALTY = 8
_CONVINCING_COVERAGE = 0.85
_MIN_COVERAGE = 0.4


def iterate_space_time_readings(image: Pixels) -> Iterator[Recording]:
    """Yield the diagrams that `image` may show, with time running downward, the most likely first."""
    candidates = []
    for coverage, recording in _iterate_candidates(image):
        if coverage >= _CONVINCING_COVERAGE:
            yield recording
        elif coverage >= _MIN_COVERAGE:
            candidates.append((coverage, recording))
    candidates.sort(key=lambda candidate: candidate[0], reverse=True)
    yield from (recording for _, recording in candidates[:_MAX_READING_COUNT])


def _iterate_candidates(image: Pixels) -> Iterator[tuple[float, Recording]]:
    """Yield a diagram for each area, grid and palette, with the fraction of the area's content that it explains."""
    for rows, columns in _list_plot_areas(image):
        pixels = image[rows, columns]
        changes = ChangeMap(*pixels.shape[:2])
        background = _find_modal_colour(pixels)
        if not changes.add_difference(compute_difference(pixels, background)):
            continue
        for candidate in _iterate_grid_variants(changes, background, pixels):
            grid = candidate.grid
            colours = CellSampler(candidate, changes).sample_colours(pixels)
            max_spread = min(max(0.4 * changes.contrast, 2.5 * float(np.median(colours.spreads))), 254)
            palettes = fit_palettes([colours.means[colours.spreads <= max_spread]], max_spread)
            for palette in [palette for palette in palettes if palette.state_count <= _MAX_STATE_COUNT]:
                states = palette.classify_cells(colours)
                coverage, region = _find_diagram(states, palette.state_count, radius=1)
                if palette.state_count == 2 and coverage < _CONVINCING_COVERAGE:
                    wide_diagram = _find_diagram(states, palette.state_count, radius=2)
                    coverage, region = wide_diagram if wide_diagram[0] > 1.2 * coverage else (coverage, region)
                cells = states[region]
                if min(cells.shape) >= _MIN_ROW_COUNT:
                    shifted_grid = grid._replace(left=grid.left + columns.start, top=grid.top + rows.start)
                    diagram_grid = shifted_grid.crop_region(*region)
                    recording = Recording(
                        cells[:, None], palette.state_count, diagram_grid, palette.colours, image, cells
                    )
                    yield coverage, recording


def _iterate_grid_variants(changes: ChangeMap, background: Pixels, pixels: Pixels) -> Iterator[GridCandidate]:
    """Yield the grids of `pixels`, and the first one also as smooth: grid lines give interpolated cells sharp edges."""
    for index, candidate in enumerate(iterate_grids(changes, [(np.broadcast_to(background, pixels.shape), pixels)])):
        yield candidate
        if index == 0 and not candidate.is_smooth:
            yield candidate._replace(is_smooth=True)


def _find_modal_colour(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the most frequent colour (3,) of `pixels` (..., 3)."""
    colours = pixels.reshape(-1, 3)
    bins = (colours >> 3) @ np.array([1 << 10, 1 << 5, 1])
    return np.asarray(np.median(colours[bins == np.bincount(bins).argmax()], axis=0), np.uint8)


def _list_plot_areas(image: Pixels) -> list[Region]:
    """Return the largest connected figure on the page if there is one, and the whole image."""
    height, width = image.shape[:2]
    full_region = slice(0, height), slice(0, width)
    page_colour = _find_modal_colour(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]))
    is_drawn = compute_difference(image, page_colour) > 24
    if not is_drawn.any():
        return [full_region]
    labels = label_components(is_drawn)
    is_figure = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    area = get_bounding_region(is_figure)
    # Long lines are the axes or a filled background, and leave out the tick marks.
    is_long_row = is_figure.sum(axis=1) > 0.9 * is_figure[area].shape[1]
    is_long_column = is_figure.sum(axis=0) > 0.9 * is_figure[area].shape[0]
    if is_long_row.sum() > 1 and is_long_column.sum() > 1:
        area = get_bounding_region(is_long_row[:, None] & is_long_column)
    is_plausible = area != full_region and is_figure[area].size > 0.15 * is_figure.size
    return [area, full_region] if is_plausible and min(is_figure[area].shape) >= 3 else [full_region]


def _find_diagram(states: NDArray[np.uint8], state_count: int, radius: int) -> tuple[float, Region]:
    """Find the rectangle in which each row predicts the next.

    Returns:
        The rectangle's score divided by the number of cells that are not in a uniform area, and the rectangle.
    """
    padded = np.pad(states, [(0, 0), (radius, radius)], "wrap")
    windows = sliding_window_view(padded[:-1], 2 * radius + 1, axis=1)  # (rows − 1, columns, window)
    outcomes = states[1:]
    is_known = (windows != UNKNOWN_STATE).all(axis=2) & (outcomes != UNKNOWN_STATE)
    contexts = (windows @ state_count ** np.arange(2 * radius + 1)) * is_known
    context_count = state_count ** (2 * radius + 1)
    counts = np.bincount((contexts * state_count + outcomes)[is_known], minlength=context_count * state_count)
    is_correct = counts.reshape(-1, state_count).argmax(axis=1)[contexts] == outcomes
    is_informative = (windows != outcomes[..., None]).any(axis=2)
    scores = np.where(is_known, np.where(is_correct, is_informative + 1e-3, -_ERROR_PENALTY), -0.1)

    columns = slice(None)
    for _ in range(2):
        rows = find_best_interval(scores[:, columns].sum(axis=1))
        columns = find_best_interval(scores[rows].sum(axis=0))
    cells = states[rows, columns]
    coverage = 0.0 if _has_repeated_lines(cells) else float(scores[rows, columns].sum() / max(is_informative.sum(), 1))
    return coverage, (slice(rows.start, rows.stop + 1), slice(max(columns.start - 1, 0), columns.stop + 1))


def _has_repeated_lines(cells: NDArray[np.uint8]) -> bool:
    """Return whether many rows or columns repeat. The true cells are then larger, or the image is not a diagram."""
    if min(cells.shape) < 2:
        return True
    is_row_repeated = (cells[1:] == cells[:-1]).all(axis=1)
    varying_columns = cells[:, (cells != cells[0]).any(axis=0)]
    is_column_repeated = (varying_columns[:, 1:] == varying_columns[:, :-1]).all(axis=0)
    return bool(is_row_repeated.mean() > 0.3 or is_column_repeated.sum() > 0.3 * len(is_column_repeated))
