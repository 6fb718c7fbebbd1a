import io

import numpy as np
import pytest
from PIL import Image

from rulewright import InputError
from rulewright.neural.segmentation._masks import MaskStatistics

LABELS = np.hypot(*np.indices((32, 32)) - 15.0) < 9


def infer_encoding(*masks, binary=False):
    statistics = MaskStatistics()
    for mask in masks:
        statistics.add_mask(mask)
    return statistics.infer_encoding(binary)


@pytest.mark.parametrize("values", [[[0], [1]], [[0], [255]], [[3], [700]], [[0, 0, 0], [128, 0, 0]]])
def test_values_and_colours_are_classes(values):
    mask = np.array(values, np.min_scalar_type(np.max(values)))[LABELS.astype(int)]
    encoding = infer_encoding(mask)
    assert encoding.pixel_values == values
    assert np.array_equal(encoding.convert_to_labels(mask), LABELS)


def test_jpeg_mask_is_thresholded():
    buffer = io.BytesIO()
    Image.fromarray(LABELS).convert("L").save(buffer, "JPEG")
    mask = np.asarray(Image.open(buffer))[..., None]
    assert np.array_equal(infer_encoding(mask).convert_to_labels(mask), LABELS)


def test_evenly_spaced_levels_stay_classes():
    mask = np.linspace(0, 255, 10).astype(np.uint8).reshape(2, 5, 1)
    assert len(infer_encoding(mask).values) == 10


def test_numbered_objects_need_the_binary_option():
    mask = np.arange(100, dtype=np.uint16).reshape(10, 10, 1)
    with pytest.raises(InputError, match="use --binary"):
        infer_encoding(mask)
    assert infer_encoding(mask, binary=True).convert_to_labels(mask).sum() == 99
