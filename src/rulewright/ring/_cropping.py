"""Fitting an image into a small square: by letterboxing, or by cropping as Fashion-MNIST and MNIST do.

An `intensity` array is (height, width), from 0 on the background to 1 on the strongest foreground.

The morphology uses OpenCV, since importing `scipy.ndimage` takes as long as the rest of `ring classify`.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
lazy import cv2

from rulewright.io.foreground import get_border_pixels

Intensity = NDArray[np.float32]

_OBJECT_THRESHOLD = 0.08
DIGIT_THRESHOLD = 0.35
MAX_COMPONENT_MASS_RATIO = 20  # A component this many times lighter than the heaviest is noise.
_SUPERSAMPLING = 8

_DIGIT_BOX_SIDE = 20  # MNIST scales each digit to fit this box, then centres it by mass in 28 × 28 pixels.
_DIGIT_WIDTH_SCALE = 0.8  # Fonts are wider than handwriting. Uncorrected, a 1 is read as 7 and a 6 as 5.
# The range of most MNIST stroke widths, in output pixels.
_MIN_STROKE_WIDTH = 2.0
_MAX_STROKE_WIDTH = 3.4


def letterbox_image(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """Resize `pixels` (height, width, channels) to fit `side` × `side`, and pad it with its border's median colour."""
    channels = [_resize_to_fit(Image.fromarray(channel), side) for channel in np.moveaxis(pixels, -1, 0)]
    resized = np.stack([np.asarray(channel) for channel in channels], axis=-1)
    height, width, channel_count = resized.shape
    canvas = np.full((side, side, channel_count), np.median(get_border_pixels(pixels), axis=0), np.float64)
    top = (side - height) // 2
    left = (side - width) // 2
    canvas[top : top + height, left : left + width] = resized
    return canvas.astype(np.uint8)


def crop_object(intensity: Intensity, side: int) -> Image.Image:
    """Return a greyscale image of `side` × `side` pixels that the foreground fills along its longer axis."""
    # Resampling an image that is already in this format would only blur it.
    if intensity.shape == (side, side) and _measure_foreground_extent(intensity) >= side - 2:
        return _to_greyscale_image(intensity)
    foreground = _extract_foreground(intensity, _OBJECT_THRESHOLD)
    supersampled = _resize_to_fit(foreground, side * _SUPERSAMPLING)
    patch = np.asarray(_resize_to_fit(supersampled, side))
    box_centre = (np.array(patch.shape) - 1) / 2
    return _pad_around_centre(patch, box_centre, side)


def crop_digit(intensity: Intensity, side: int) -> Image.Image:
    """Return a greyscale image of `side` × `side` pixels with MNIST's digit size, stroke width and centring."""
    if intensity.shape == (side, side) and _is_mnist_format(intensity):
        return _to_greyscale_image(intensity)
    foreground = _extract_foreground(intensity, DIGIT_THRESHOLD)
    narrowed_width = max(1, round(foreground.width * _DIGIT_WIDTH_SCALE))
    narrowed = foreground.resize((narrowed_width, foreground.height))
    supersampled = np.asarray(_resize_to_fit(narrowed, _DIGIT_BOX_SIDE * _SUPERSAMPLING))
    strokes = Image.fromarray(_normalise_stroke_width(supersampled))
    patch = np.asarray(_resize_to_fit(strokes, _DIGIT_BOX_SIDE))
    centre_of_mass = (np.indices(patch.shape) * patch).sum((1, 2)) / patch.sum() - 0.5
    return _pad_around_centre(patch, centre_of_mass, side)


def _measure_foreground_extent(intensity: Intensity) -> int:
    """Return the longer side of the bounding box of the non-zero pixels."""
    rows, columns = np.nonzero(intensity)
    return int(max(np.ptp(rows), np.ptp(columns))) + 1


def _is_mnist_format(intensity: Intensity) -> bool:
    rows, columns = np.nonzero(intensity)
    weights = intensity[rows, columns]
    image_centre = (len(intensity) - 1) / 2
    is_centred = all(abs(np.average(indices, weights=weights) - image_centre) <= 1.5 for indices in (rows, columns))
    return is_centred and abs(_measure_foreground_extent(intensity) - _DIGIT_BOX_SIDE) <= 1


def _extract_foreground(intensity: Intensity, threshold: float) -> Image.Image:
    """Crop to the large connected components above `threshold`, which drops specks and shadows."""
    _, label_image = cv2.connectedComponents((intensity > threshold).view(np.uint8), connectivity=8)
    component_ids = np.asarray(label_image, np.int32)
    mass_by_id = np.bincount(component_ids.ravel(), weights=intensity.ravel())
    mass_by_id[0] = 0  # The background has id 0.
    mask = mass_by_id[component_ids] > mass_by_id.max() / MAX_COMPONENT_MASS_RATIO
    # Dilation retains the anti-aliased edges, which are below the threshold.
    masked_intensity = intensity * cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return Image.fromarray(masked_intensity[_find_bounding_box(mask)])


def _normalise_stroke_width(supersampled: Intensity) -> Intensity:
    """Binarise a supersampled digit, and dilate or erode it until its stroke width is in MNIST's range."""
    min_width = _MIN_STROKE_WIDTH * _SUPERSAMPLING
    max_width = _MAX_STROKE_WIDTH * _SUPERSAMPLING
    mask = np.pad(supersampled > DIGIT_THRESHOLD * supersampled.max(), 2 * _SUPERSAMPLING)
    edge_distances = _compute_distance_transform(mask)
    # Across a stroke, the mean distance to the edge is a quarter of the width.
    stroke_width = 4 * edge_distances[mask].mean()
    dilation_radius = (np.clip(stroke_width, min_width, max_width) - stroke_width) / 2

    if dilation_radius >= 0:
        mask = _compute_distance_transform(~mask) <= dilation_radius
    else:
        # Erosion alone would erase thin strokes between thick ones, so a band around the medial axis is retained.
        is_local_maximum = edge_distances >= cv2.dilate(edge_distances, np.ones((3, 3), np.uint8)) - 0.5
        medial_axis = mask & is_local_maximum & (edge_distances > 2)
        near_medial_axis = _compute_distance_transform(~medial_axis) <= min_width / 2
        mask = (edge_distances > -dilation_radius) | (mask & near_medial_axis)

    return np.asarray(mask[_find_bounding_box(mask)], np.float32)


def _compute_distance_transform(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return each pixel's Euclidean distance to the nearest false pixel of `mask`."""
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)


def _find_bounding_box(mask: NDArray[np.bool_]) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def _resize_to_fit(image: Image.Image, longer_side: int) -> Image.Image:
    width, height = (max(1, round(length * longer_side / max(image.size))) for length in image.size)
    is_downscaling = longer_side < max(image.size)
    return image.resize((width, height), Image.Resampling.BOX if is_downscaling else Image.Resampling.BICUBIC)


def _pad_around_centre(patch: Intensity, centre: NDArray[np.float64], side: int) -> Image.Image:
    """Pad `patch` to `side` × `side`, with its point `centre` (row, column) as central as the borders allow."""
    total_padding = side - np.array(patch.shape)
    padding_before = np.round((side - 1) / 2 - centre).astype(int).clip(0, total_padding)
    padding_after = total_padding - padding_before
    return _to_greyscale_image(np.pad(patch, list(zip(padding_before, padding_after, strict=True))))


def _to_greyscale_image(intensity: Intensity) -> Image.Image:
    return Image.fromarray((intensity.clip(0, 1) * 255).round().astype(np.uint8))
