"""Finding a written or printed character in a photo or a form. `studio/static/ink.js` is the browser's copy.

A `darkness` array is uint8 (height, width): how much darker each pixel is than the paper around it, from 0 to 255.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
lazy import cv2

from rulewright.io.foreground import composite_on_background, compute_foreground_intensity, get_border_pixels
from rulewright.ring._cropping import DIGIT_THRESHOLD, MAX_COMPONENT_MASS_RATIO, Intensity
from rulewright.ring._ruled_lines import Darkness, erase_ruled_lines

_MAX_SIDE = 400
_MIN_BLURRED_SIDE = 128
_MIN_SIDE = 33  # A smaller image is a sample of a dataset, with no room for more than its digit.
_MAX_STROKE_FRACTION = 0.25  # of the image's longer side. Anything wider is a shadow or a surface.
_MAX_FLAT_RANGE = 4
_MIN_SHEET_FILL = 0.85  # of its bounding box
_MIN_PAPER_LEVEL = 32  # Dividing by less would only amplify noise.
_NOISE_DARKNESS = 12
_MIN_DARKNESS = 24
_MIN_LOCAL_CONTRAST = 12
_MIN_EXTENT_FRACTION = 1 / 30
_MIN_RELATIVE_DARKNESS = 0.2  # of the darkest pixel, which may be in a desk or a line
_MAX_GAP_FRACTION = 0.5  # of the main component's extent
_MAX_COVERAGE = 0.35  # Ink covers less of an image than this.
_MIN_STROKE_ELONGATION = 40
_MAX_CROPPED_STROKE_FRACTION = 0.4
_MAX_BORDER_CONTACT = 0.8
_MIN_STROKE_DARKNESS = 0.65
_MIN_EXTENT_IN_LINE_WIDTHS = 4  # A character is at least this many times as large as a line or box around it is thick.
_MIN_FRAMED_FRACTION = 0.25  # of a frame's shorter side. A smaller mark in it is a speck, or the dot in a zero.
_DILATIONS_PER_CHECK = 16


class _Ink(NamedTuple):
    """The pixels that are taken for the character, with the measurements of their mask."""

    darkness: Darkness
    mask: NDArray[np.bool_]
    extent: int
    area: int
    perimeter: int
    component_count: int

    @property
    def elongation(self) -> float:
        """The squared perimeter of an average component, over its area: 16 for a square, and more for a stroke."""
        return self.perimeter**2 / (self.area * self.component_count)

    @property
    def score(self) -> float:
        """High for long, thin and dark strokes. With the wrong polarity, the mask is their holes or the paper."""
        return float(self.darkness.max()) ** 2 * self.perimeter**3 / self.area


def extract_ink(image: Image.Image) -> Intensity:
    """Return the character in an RGBA image, without uneven light, ruled lines, boxes or the paper's surroundings.

    If no character is found, everything but the border's colour is returned.
    """
    ink = None
    if max(image.size) >= _MIN_SIDE:
        luminance = _compute_luminance(image)
        ink = (
            _find_tightly_cropped_ink(luminance)
            or _find_ink_on_flat_background(luminance)
            or _find_ink_of_either_polarity(_blur_grain(luminance))
        )
    if ink is None:
        return compute_foreground_intensity(image)
    return np.asarray(ink.darkness / ink.darkness.max(), np.float32)


def _find_tightly_cropped_ink(luminance: NDArray[np.uint8]) -> _Ink | None:
    """Look for a single stroke that touches all four sides, since the other methods discard what touches the border."""
    if np.ptp(luminance) < _MIN_DARKNESS:
        return None
    for darkness in (luminance.max() - luminance, luminance - luminance.min()):
        paper_darkness = np.median(darkness[darkness <= DIGIT_THRESHOLD * darkness.max()]).astype(np.uint8)
        darkness = darkness.clip(paper_darkness) - paper_darkness
        mask = darkness > DIGIT_THRESHOLD * darkness.max()
        is_two_tone = np.median(darkness[mask]) > _MIN_STROKE_DARKNESS * darkness.max()  # unlike a gradient
        if is_two_tone and _is_single_stroke(mask):
            return _measure_ink(darkness, mask, 1)
    return None


def _is_single_stroke(mask: NDArray[np.bool_]) -> bool:
    """Return whether `mask` is one component that spans the image, and is not a desk, a shadow or a grid."""
    _, starts, ends = _label_components(mask)
    sizes = (ends - starts)[(ends - starts).max(1) >= _MIN_EXTENT_FRACTION * max(mask.shape)]
    if len(sizes) != 1 or (sizes[0] < np.array(mask.shape[::-1]) - 2).any():
        return False
    stroke_width = 2 * mask.sum() / _measure_perimeter(mask)
    if get_border_pixels(mask).mean() > _MAX_BORDER_CONTACT or stroke_width < _MIN_EXTENT_FRACTION * max(mask.shape):
        return False
    side = int(_MAX_CROPPED_STROKE_FRACTION * max(mask.shape)) | 1
    kernel = np.ones((side, side), np.uint8)
    return not cv2.erode(mask.view(np.uint8), kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0).any()


def _find_ink_on_flat_background(luminance: NDArray[np.uint8]) -> _Ink | None:
    """In a rendered or scanned image, the border gives the paper's level, so strokes may have any width."""
    border = get_border_pixels(luminance)
    if np.ptp(border) > _MAX_FLAT_RANGE:
        return None
    darkness = np.abs(luminance - np.median(border).round()).astype(np.uint8)
    ink = _select_ink_between_lines(darkness) or _select_ink(darkness)
    if ink is None:
        return None
    _, _, width, height = cv2.boundingRect(ink.mask.view(np.uint8))
    is_sheet = ink.area > _MIN_SHEET_FILL * width * height
    return None if is_sheet else ink


def _find_ink_of_either_polarity(luminance: NDArray[np.uint8]) -> _Ink | None:
    dark_ink = _find_ink(luminance, is_dark=True)
    if dark_ink is not None and dark_ink.elongation >= _MIN_STROKE_ELONGATION:
        return dark_ink
    candidates = filter(None, [dark_ink, _find_ink(luminance, is_dark=False)])
    return max(candidates, key=lambda ink: ink.score, default=None)


def _compute_luminance(image: Image.Image) -> NDArray[np.uint8]:
    grey_image = composite_on_background(image, dark=False).convert("L")
    return np.asarray(grey_image.reduce(math.ceil(max(image.size) / _MAX_SIDE)))


def _blur_grain(luminance: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if max(luminance.shape) < _MIN_BLURRED_SIDE:
        return luminance
    return np.asarray(cv2.GaussianBlur(luminance, (3, 3), 0, borderType=cv2.BORDER_REPLICATE), np.uint8)


def _find_ink(luminance: NDArray[np.uint8], is_dark: bool) -> _Ink | None:
    levels = luminance if is_dark else 255 - luminance
    darkness = _flatten_illumination(levels, is_dark)
    ink = _select_ink_between_lines(darkness) or _select_ink(darkness)
    return ink if ink is not None and _is_plausible(ink, levels) else None


def _is_plausible(ink: _Ink, levels: NDArray[np.uint8]) -> bool:
    """Reject what the wrong polarity finds: a sheet of paper, the inside of a box, or the gaps between strokes."""
    left, top, width, height = cv2.boundingRect(ink.mask.view(np.uint8))
    margin = ink.extent // 2
    surroundings = levels[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
    contrast = np.median(surroundings) - np.median(levels[ink.mask])
    return bool(ink.area <= _MAX_COVERAGE * levels.size and contrast >= _MIN_LOCAL_CONTRAST)


def _flatten_illumination(levels: NDArray[np.uint8], is_dark: bool) -> Darkness:
    """Compare with the paper's level, which a morphological closing estimates without blurring a shadow's edge."""
    side = int(_MAX_STROKE_FRACTION * max(levels.shape)) | 1
    paper = cv2.morphologyEx(levels, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)).astype(np.int32)
    darkness = paper - levels
    if is_dark:  # A shadow dims ink and paper by the same factor.
        darkness = 255 * darkness // np.maximum(paper, _MIN_PAPER_LEVEL)
    return np.asarray(darkness * (darkness > _NOISE_DARKNESS), np.uint8)


def _select_ink_between_lines(darkness: Darkness) -> _Ink | None:
    """Return None if there are no lines, or if they may be strokes of the character, such as the bar of a 7."""
    erasure = erase_ruled_lines(darkness)
    ink = None if erasure is None else _select_ink(erasure.darkness)
    if erasure is None or ink is None:
        return None
    return ink if _MIN_EXTENT_IN_LINE_WIDTHS * erasure.line_width <= ink.extent <= erasure.max_extent else None


def _select_ink(darkness: Darkness) -> _Ink | None:
    """Retain the large components that are clear of the border and enclose no other."""
    min_darkness = max(_MIN_DARKNESS, _MIN_RELATIVE_DARKNESS * int(darkness.max()))
    darkness = _subtract_border_structures(darkness)
    # A frame may be darker than the character in it, so it is found at a low threshold.
    darkness = darkness * ~_dilate_mask(_find_frames(darkness > min_darkness))
    if darkness.max() < min_darkness:
        return None

    ink = _measure_ink(darkness, *_select_main_components(darkness))
    return ink if ink.extent >= _MIN_EXTENT_FRACTION * max(darkness.shape) else None


def _measure_ink(darkness: Darkness, mask: NDArray[np.bool_], component_count: int) -> _Ink:
    extent = max(cv2.boundingRect(mask.view(np.uint8))[2:])
    return _Ink(darkness * _dilate_mask(mask), mask, extent, int(mask.sum()), _measure_perimeter(mask), component_count)


def _select_main_components(darkness: Darkness) -> tuple[NDArray[np.bool_], int]:
    """Return the mask and the number of the heaviest component and the heavy ones close to it."""
    labels, starts, ends = _label_components(darkness > DIGIT_THRESHOLD * darkness.max())
    masses = np.bincount(labels.ravel(), weights=darkness.ravel())[1:]
    main = masses.argmax()
    gaps = np.maximum(starts - ends[main], starts[main] - ends).max(1)
    is_close = gaps <= _MAX_GAP_FRACTION * (ends - starts)[main].max()
    is_selected = is_close & (masses > masses[main] / MAX_COMPONENT_MASS_RATIO)
    return np.append(False, is_selected)[labels], int(is_selected.sum())


def _label_components(mask: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Return each pixel's component number, from 1, and the corners (components, 2) of their bounding boxes."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    boxes = np.asarray(statistics[1:], np.int32)
    return np.asarray(labels, np.int32), boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]


def _subtract_border_structures(darkness: Darkness) -> Darkness:
    """Subtract whatever is connected to the border, at every grey level, by morphological reconstruction."""
    reconstruction = darkness.copy()
    reconstruction[1:-1, 1:-1] = 0
    kernel = np.ones((3, 3), np.uint8)
    previous_sum = -1
    while (current_sum := int(reconstruction.sum())) != previous_sum:
        previous_sum = current_sum
        for _ in range(_DILATIONS_PER_CHECK):
            reconstruction = np.minimum(cv2.dilate(reconstruction, kernel), darkness)
    return darkness - reconstruction


def _find_frames(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the largest component if it is a thin outline around another, such as a drawn box or circle."""
    labels, starts, ends = _label_components(mask)
    sizes = ends - starts
    if len(sizes) < 2:
        return np.zeros_like(mask)
    outer_index = int(sizes.prod(1).argmax())
    outline = labels == outer_index + 1
    is_inside = ((starts > starts[outer_index]) & (ends < ends[outer_index])).all(1)
    line_width = 2 * outline.sum() / _measure_perimeter(outline)
    min_extent = max(_MIN_EXTENT_IN_LINE_WIDTHS * line_width, _MIN_FRAMED_FRACTION * sizes[outer_index].min())
    return np.asarray(outline & (is_inside & (sizes.max(1) >= min_extent)).any())


def _measure_perimeter(mask: NDArray[np.bool_]) -> int:
    return int(np.diff(mask, axis=0).sum() + np.diff(mask, axis=1).sum())


def _dilate_mask(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Include the anti-aliased pixels around `mask`."""
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)), np.bool_)
