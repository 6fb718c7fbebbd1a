import base64
import io

import numpy as np
import pytest
from PIL import Image

from rulewright import ring
from rulewright.experiments.runners.grow import draw_ladybird
from rulewright.experiments.runners.photos import CONDITIONS, composite_photo
from support.ring import compute_similarity, render_mnist_style_digit

PREPROCESS_SCRIPT = """async ({ modelName, files }) => {
    const { fetchResult } = await import("./api.js");
    const { decodeBytes } = await import("./numeric.js");
    const { preprocessImageFile } = await import("./preprocessing.js");
    const { preprocessing } = await fetchResult("model", { model: modelName });
    const preprocess = async (file) => [...(await preprocessImageFile(new Blob([decodeBytes(file)]), preprocessing))];
    return Promise.all(files.map(preprocess));
}"""


def encode_png(image):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return base64.b64encode(file.getvalue()).decode()


def preprocess_in_both(page, model_name, images):
    expected = ring.preprocess_images(ring.load_stored(model_name), images)
    page.goto("")
    actual = page.evaluate(PREPROCESS_SCRIPT, {"modelName": model_name, "files": list(map(encode_png, images))})
    return np.array(actual, np.uint8).reshape(expected.shape), expected


def test_photos_are_read_as_in_python(page):
    rng = np.random.default_rng(0)
    photos = [
        composite_photo(render_mnist_style_digit(str(index % 10)), condition, rng)
        for index, condition in enumerate(CONDITIONS)
    ]
    photos.append(Image.fromarray(render_mnist_style_digit("5")[..., 0]))

    actual, expected = preprocess_in_both(page, "ring-mnist", photos)

    # The two resample differently, which moves strokes by a fraction of a pixel.
    assert min(map(compute_similarity, actual, expected, strict=True)) > 0.9
    classifier = ring.load_stored("ring-mnist")
    actual_labels, expected_labels = (ring.predict_probabilities(classifier, x).argmax(1) for x in (actual, expected))
    assert np.array_equal(actual_labels, expected_labels)


@pytest.mark.parametrize("model_name", ["ring-fashion-mnist", "ring-cifar-10"])
def test_other_styles_are_read_as_in_python(page, model_name):
    image = draw_ladybird().crop((0, 0, 400, 300))
    actual, expected = preprocess_in_both(page, model_name, [image, image.convert("RGB")])
    assert np.abs(actual - expected.astype(float)).mean() < 5
