import numpy as np
import pytest

from rulewright import InputError, neural
from rulewright.neural.segmentation._data import SegmentationData
from support.neural_models import draw_squares


def test_segmenter_labels_an_image_of_another_size_and_depth(rng):
    result = neural.learn_segmentation(*draw_squares(rng), steps=50, batch=2)

    (image,), (mask,) = draw_squares(rng, count=1, side=27)
    labels = result.segmenter.predict(image)
    assert np.sum(labels != mask) < 8
    assert np.array_equal(result.segmenter.predict(image.astype(np.uint16) * 257), labels)
    assert result.score.mean > 0.9
    assert 0.8 < result.baseline.parameter_count / result.score.parameter_count < 1.25
    with pytest.raises(InputError, match="check its units"):
        result.segmenter.predict(image.astype(np.float32))


def test_thick_regions_are_learned_at_a_lower_resolution(rng):
    images, masks = (array.repeat(10, 1).repeat(10, 2) for array in draw_squares(rng))
    data = SegmentationData(list(zip(images, masks, strict=True)), None, False)
    assert data.format.downscale in (4, 5)
    assert data.withheld_samples[0].labels.shape == (160, 160)


def test_mask_of_another_size_is_rejected(rng):
    images, masks = draw_squares(rng)
    with pytest.raises(InputError, match=r"image 0: must have its mask's \(height, width\) of \(15, 16\)"):
        neural.learn_segmentation(images, masks[:, 1:])
