"""Operations on masks (height, width). They use OpenCV, since importing SciPy takes longer than most inferences."""

import cv2
import numpy as np
from numpy.typing import NDArray

type Region = tuple[slice, slice]  # rows and columns


def get_bounding_region(mask: NDArray[np.bool_]) -> Region:
    """Return the smallest region that contains the true elements of `mask`, which must have one."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def dilate_square(mask: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
    """Return whether the square of `side` elements around each element has a true one."""
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)), np.bool_)


def label_components(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Number the 8-connected components from 1, in the order of their first elements. False elements are 0."""
    _, labels = cv2.connectedComponentsWithAlgorithm(mask.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_SAUF)
    return np.asarray(labels, np.int32)
