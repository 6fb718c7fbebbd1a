"""Finding the pitch and offset of the cells from the edges of the changes.

Along each axis, the rising edges of changed cells lie on a lattice, and so do the falling edges. The pitch is the
period of a strong Fourier coefficient of both, and the two phases enclose a cell, whatever gap separates the cells.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._changes import ChangeMap, measure_extremity
from rulewright.life.recordings._decoding import Pixels
from rulewright.life.recordings._morphology import dilate_square, get_bounding_region, label_components
from rulewright.life.recordings._types import CellGrid

CONVINCING_STRENGTH = 0.45

_MAX_GRID_COUNT = 4
_MAX_ALTERNATIVE_GRID_COUNT = 2  # from the luminance, and from the extremity
_PEAKS_PER_AXIS = 4
_SPECTRUM_OVERSAMPLING = 16
_BLOCK_PIXELS = 4
_MAX_COMPONENT_COUNT = 24
_MAX_GROUP_COUNT = 4
_MIN_AGREEMENT = 0.5
_MIN_FILL = 0.3  # the smallest fraction of the pitch that a drawn cell covers
_MIN_MARKER_COUNT = 9
_PITCH_EXPONENT = 0.35  # Harmonics can be as strong as the fundamental, so a longer pitch scores higher.
_SQUARE_CELL_BONUS = 1.5
_PITCH_TOLERANCE = 0.06
_CHROMA_PITCH = 2  # Chroma subsampling puts colour edges on this lattice, whatever the cells' pitch.
_MAX_CHROMA_STRENGTH = 0.9
_MIN_SMOOTH_PITCH = 2.5
# Every edge lies on the lattice of pitch 1, so only short runs of changes are evidence for it.
_SINGLE_PIXEL_STRENGTH = 0.4


class _Lattice(NamedTuple):
    pitch: float
    centre: float  # the coordinate of any cell's centre
    strength: float  # the normalized Fourier coefficient, in [0, 1]


@final
class _EdgeProfile:
    """The rising and the falling edges along the last axis, or the extremity's `slopes` if they are given."""

    def __init__(
        self,
        total: NDArray[np.int32],
        maxima: NDArray[np.int32],
        slopes: NDArray[np.float32] | None,
        mask: NDArray[np.bool_],
    ) -> None:
        edge_mask = mask[:, 1:] | mask[:, :-1]
        rising = np.sum(maxima - total[:, :-1], axis=0, where=edge_mask)
        falling = np.sum(maxima - total[:, 1:], axis=0, where=edge_mask)
        activity = np.sum(total, axis=0, where=mask)
        self._activity = activity / np.maximum(activity.sum(), 1)
        self._is_smooth = slopes is not None
        if slopes is None:
            profiles = np.stack([rising, falling])
            self._edges = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1)
        else:
            # With this norm, a Fourier coefficient is the correlation with a sinusoid.
            self._edges = slopes[None] / max(math.sqrt(np.count_nonzero(slopes) * (slopes @ slopes) / 2), 1)
        self._coordinates = np.arange(len(rising)) + 1
        self._span = max(int(np.ptp(np.flatnonzero(mask.any(axis=0)))), 1)
        self.mean_run_length = max(1.0, float(activity.sum() / max(rising.sum(), falling.sum(), 1)))

    def fit_lattice(self, pitch: float) -> _Lattice:
        """Return the lattice of `pitch`. Its strength is 0 if the changes rule it out."""
        if pitch == 1:
            return _Lattice(1.0, 0.5, 0.0 if self._is_smooth else _SINGLE_PIXEL_STRENGTH / self.mean_run_length**2)
        coefficients = self._edges @ np.exp(2j * np.pi * self._coordinates / pitch)
        phases = np.angle(coefficients) / (2 * np.pi)
        if self._is_smooth:
            is_plausible = _MIN_SMOOTH_PITCH < pitch <= 1.5 * self.mean_run_length
            # The slope peaks a quarter of a period before the extremity.
            centre = float((phases[0] + 0.25) * pitch)
            return _Lattice(pitch, centre, min(float(abs(coefficients[0])), 1) * is_plausible)
        rising_phase, falling_phase = phases
        fill = (falling_phase - rising_phase - _MIN_FILL) % 1 + _MIN_FILL
        strength = float(np.abs(coefficients).mean())
        # Edges that are off the lattice, such as those of compression artefacts, shorten the measured runs.
        is_plausible = min(fill, 1) * pitch <= 1.15 * self.mean_run_length / max(strength, 0.5) + 0.5
        lattice = _Lattice(pitch, float((rising_phase + fill / 2) * pitch), strength)
        return lattice if is_plausible else self._check_long_pitch(lattice)

    def _check_long_pitch(self, lattice: _Lattice) -> _Lattice:
        """Accept cells that are longer than the runs of changes only if many are in use: any two areas form a lattice.

        The runs are short if the frames are dithered, or if cells are drawn as markers or glyphs. Markers are located
        by the changes themselves.
        """
        pitch = lattice.pitch
        coordinates = np.arange(len(self._activity)) + 0.5
        coefficient = self._activity @ np.exp(2j * np.pi * coordinates / pitch)
        centre = float(np.angle(coefficient) / (2 * np.pi) * pitch)
        cell_activity = np.bincount(((coordinates - centre) / pitch + 1.5).astype(np.intp), self._activity)
        if pitch < 3 or np.square(cell_activity).sum() > 1 / _MIN_MARKER_COUNT:
            return lattice._replace(strength=0.0)
        is_marker = abs(coefficient) > 0.8 * lattice.strength
        return _Lattice(pitch, centre, float(abs(coefficient))) if is_marker else lattice

    def find_lattices(self) -> list[_Lattice]:
        """Return the lattices at the best peaks of the spectrum, best first."""
        size = _SPECTRUM_OVERSAMPLING << len(self._coordinates).bit_length()
        spectrum = np.abs(np.fft.rfft(self._edges, size)).sum(axis=0)
        spectrum = np.append(spectrum, spectrum[-2])  # It is symmetric about the pitch of 2 pixels.
        peaks = 1 + np.flatnonzero((spectrum[1:-1] > spectrum[:-2] + 1e-12) & (spectrum[1:-1] >= spectrum[2:]))
        max_pitch = max(self.mean_run_length / _MIN_FILL + 1, self._span / _MIN_MARKER_COUNT)
        peaks = peaks[size / peaks <= max_pitch]
        peaks = peaks[np.argsort(-spectrum[peaks] / peaks**_PITCH_EXPONENT)[: 4 * _PEAKS_PER_AXIS]]
        lower, centre, upper = (spectrum[peaks + offset] for offset in (-1, 0, 1))
        frequencies = (peaks + (upper - lower) / (2 * (2 * centre - lower - upper))) / size
        if self.mean_run_length < 6:
            # A pitch below 2 pixels appears at its alias.
            frequencies = np.concatenate([frequencies, 1 - frequencies[:2]])
        lattices = [self.fit_lattice(self._snap_pitch(1 / frequency)) for frequency in frequencies]
        return sorted(lattices, key=_score_lattice, reverse=True)[:_PEAKS_PER_AXIS]

    def _snap_pitch(self, pitch: float) -> float:
        """Round `pitch` if that moves no edge by more than a fraction of a pixel."""
        return float(round(pitch)) if abs(pitch - round(pitch)) * self._span / pitch < 0.4 else float(pitch)


class GridCandidate(NamedTuple):
    grid: CellGrid  # covers the whole frame
    is_foreign: NDArray[np.bool_]  # (height, width) the changing areas whose edges are not on the grid, such as text
    strength: float  # in [0, 1]
    is_smooth: bool  # whether the colours are interpolated between the centres of the cells


class _Component(NamedTuple):
    """A connected changing area."""

    label: int
    box: tuple[slice, slice]
    profiles: tuple[_EdgeProfile, _EdgeProfile]  # horizontal and vertical, relative to `box`


def iterate_grids(changes: ChangeMap, samples: Sequence[tuple[Pixels, Pixels]]) -> Iterator[GridCandidate]:
    """Yield candidate grids, the most likely first. `samples` are some of the pairs of frames in `changes`."""
    sharp_candidates = _iterate_candidates(changes)
    candidates = list(islice(sharp_candidates, 1))
    if candidates and candidates[0].strength > CONVINCING_STRENGTH:
        yield candidates.pop()
    for alternative_changes in (ChangeMap.from_luminance(samples), changes.attach_pairs(samples)):
        if alternative_changes.contrast:
            candidates += islice(_iterate_candidates(alternative_changes), _MAX_ALTERNATIVE_GRID_COUNT)
    yield from sorted(candidates, key=lambda candidate: candidate.strength, reverse=True)
    yield from sharp_candidates


def _iterate_candidates(changes: ChangeMap) -> Iterator[GridCandidate]:
    height, width = changes.total.shape
    labels, components = _find_components(changes)
    total_weight = changes.total.sum(dtype=np.int64)
    candidates = []
    for mask in _list_regions(labels, components):
        weight = (np.sum(changes.total, where=mask, dtype=np.int64) / total_weight) ** 0.15
        pairs = _rank_lattice_pairs(*_measure_profiles(changes, mask))
        _, best_horizontal, best_vertical = pairs[0]
        # Scores of different regions are comparable only without the preference for a long pitch.
        scale = weight / (best_horizontal.pitch * best_vertical.pitch) ** _PITCH_EXPONENT
        candidates += [(score * scale, horizontal, vertical) for score, horizontal, vertical in pairs if score > 0]

    grids: list[CellGrid] = []
    for _, horizontal, vertical in sorted(candidates, reverse=True):
        grid = _cover_frame(horizontal, vertical, width, height)
        is_new = not any(_are_equivalent(grid, other) for other in grids)
        is_within_limit = len(grids) < _MAX_GRID_COUNT or horizontal.pitch == vertical.pitch == 1
        if min(grid.column_count, grid.row_count) >= 3 and is_new and is_within_limit:
            grids.append(grid)
            is_foreign = np.isin(labels, _list_foreign_labels(components, horizontal, vertical))
            yield GridCandidate(grid, is_foreign, _combine_strengths(horizontal, vertical), changes.pairs is not None)


def _combine_strengths(horizontal: _Lattice, vertical: _Lattice) -> float:
    """Return the strength of a grid, which is halved if chroma subsampling may have caused it."""
    strength = min(horizontal.strength, vertical.strength)
    may_be_chroma = _CHROMA_PITCH in (horizontal.pitch, vertical.pitch) and strength < _MAX_CHROMA_STRENGTH
    return strength / 2 if may_be_chroma else strength


def _score_lattice(lattice: _Lattice) -> float:
    return float(lattice.strength * lattice.pitch**_PITCH_EXPONENT)


def _measure_profiles(changes: ChangeMap, mask: NDArray[np.bool_]) -> tuple[_EdgeProfile, _EdgeProfile]:
    slopes = (None, None) if changes.pairs is None else _sum_slopes(changes.pairs, mask & _find_active_pixels(changes))
    horizontal_profile = _EdgeProfile(changes.total, changes.horizontal_maxima, slopes[0], mask)
    return horizontal_profile, _EdgeProfile(changes.total.T, changes.vertical_maxima.T, slopes[1], mask.T)


def _sum_slopes(pairs: NDArray[np.uint8], mask: NDArray[np.bool_]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Sum the extremity's differences within `mask` between columns (width − 1,) and between rows (height − 1,)."""
    extremity = measure_extremity(pairs, mask)
    horizontal_slopes = np.sum(np.diff(extremity, axis=1), axis=0, where=mask[:, 1:] & mask[:, :-1])
    return horizontal_slopes, np.sum(np.diff(extremity, axis=0), axis=1, where=mask[1:] & mask[:-1])


def _find_active_pixels(changes: ChangeMap) -> NDArray[np.bool_]:
    return changes.peak > changes.contrast // 5


def _rank_lattice_pairs(
    horizontal_profile: _EdgeProfile, vertical_profile: _EdgeProfile
) -> list[tuple[float, _Lattice, _Lattice]]:
    """Return the scores of pairs of a horizontal and a vertical lattice, best first."""
    horizontal_lattices = horizontal_profile.find_lattices()
    vertical_lattices = vertical_profile.find_lattices()
    pairs = list(product(horizontal_lattices, vertical_lattices))
    # An axis along which few cells change has no peak of its own, so square cells are always candidates.
    for pitch in {1.0, *(lattice.pitch for lattice in horizontal_lattices + vertical_lattices)}:
        if not any(_are_similar(pitch, first.pitch) and _are_similar(pitch, second.pitch) for first, second in pairs):
            pairs.append((horizontal_profile.fit_lattice(pitch), vertical_profile.fit_lattice(pitch)))
    pairs.append((horizontal_profile.fit_lattice(1.0), vertical_profile.fit_lattice(1.0)))

    scored_pairs = []
    for horizontal, vertical in pairs:
        bonus = _SQUARE_CELL_BONUS if _are_similar(horizontal.pitch, vertical.pitch) else 1.0
        scored_pairs.append((bonus * _score_lattice(horizontal) * _score_lattice(vertical), horizontal, vertical))
    return sorted(scored_pairs, reverse=True)


def _find_components(changes: ChangeMap) -> tuple[NDArray[np.int32], list[_Component]]:
    """Label the connected changing areas in an array (height, width), and list those that change most."""
    height, width = changes.total.shape
    padded = np.pad(_find_active_pixels(changes), [(0, -height % _BLOCK_PIXELS), (0, -width % _BLOCK_PIXELS)])
    blocks = padded.reshape(-1, _BLOCK_PIXELS, padded.shape[1] // _BLOCK_PIXELS, _BLOCK_PIXELS).any(axis=(1, 3))
    block_labels = label_components(dilate_square(blocks, 3))
    labels = block_labels.repeat(_BLOCK_PIXELS, axis=0).repeat(_BLOCK_PIXELS, axis=1)[:height, :width]
    weights = np.bincount(labels.ravel(), changes.total.ravel())[1:]
    components = []
    for index in np.argsort(-weights)[:_MAX_COMPONENT_COUNT].tolist():
        is_component = labels == index + 1
        box = get_bounding_region(is_component)
        profiles = _measure_profiles(changes.crop_region(*box), is_component[box])
        components.append(_Component(index + 1, box, profiles))
    return labels, components


def _list_regions(labels: NDArray[np.int32], components: list[_Component]) -> list[NDArray[np.bool_]]:
    """Return masks of all changing areas, and of each group of them that has one pitch.

    A counter can change more than a sparse pattern does, and its glyphs then dominate the whole frame's spectrum.
    """
    groups: dict[tuple[float, float], list[int]] = {}
    for component in components:
        _, horizontal, vertical = _rank_lattice_pairs(*component.profiles)[0]
        pitches = horizontal.pitch, vertical.pitch
        key = next((other for other in groups if all(map(_are_similar, pitches, other, strict=True))), pitches)
        groups.setdefault(key, []).append(component.label)
    group_masks = [np.isin(labels, members) for members in list(groups.values())[:_MAX_GROUP_COUNT]]
    return [labels > 0, *(group_masks if len(groups) > 1 else [])]


def _list_foreign_labels(components: list[_Component], horizontal: _Lattice, vertical: _Lattice) -> list[int]:
    """Return the labels of the components whose edges agree much less with the lattices than those of others."""
    agreements = []
    for component in components:
        axis_agreements = []
        for profile, lattice, axis in zip(component.profiles, (horizontal, vertical), component.box[::-1], strict=True):
            own_lattice = profile.fit_lattice(lattice.pitch)
            phase_error = 2 * math.pi * (axis.start + own_lattice.centre - lattice.centre) / lattice.pitch
            axis_agreements.append(own_lattice.strength * math.cos(phase_error))
        agreements.append(min(axis_agreements))
    threshold = _MIN_AGREEMENT * min(max(agreements), horizontal.strength * 2, vertical.strength * 2)
    return [
        component.label for component, agreement in zip(components, agreements, strict=True) if agreement < threshold
    ]


def _cover_frame(horizontal: _Lattice, vertical: _Lattice, width: int, height: int) -> CellGrid:
    """Return the grid of all cells whose centres lie in the frame."""
    first_x = horizontal.centre % horizontal.pitch
    first_y = vertical.centre % vertical.pitch
    return CellGrid(
        left=first_x - horizontal.pitch / 2,
        top=first_y - vertical.pitch / 2,
        cell_width=horizontal.pitch,
        cell_height=vertical.pitch,
        column_count=math.ceil((width - first_x) / horizontal.pitch),
        row_count=math.ceil((height - first_y) / vertical.pitch),
    )


def _are_similar(first_pitch: float, second_pitch: float) -> bool:
    return math.isclose(first_pitch, second_pitch, rel_tol=_PITCH_TOLERANCE)


def _are_equivalent(first: CellGrid, second: CellGrid) -> bool:
    """Return whether two grids differ by less than a fifth of a cell everywhere."""
    x_error = abs(first.left - second.left) + abs(first.cell_width - second.cell_width) * first.column_count
    y_error = abs(first.top - second.top) + abs(first.cell_height - second.cell_height) * first.row_count
    return x_error < first.cell_width / 5 and y_error < first.cell_height / 5
