import io
import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from rulewright import neural, studio
from support.neural_models import build_forecaster_file, build_segmenter_file
from support.studio import upload_file

FORECAST_SCRIPT = """(view) => {
    view.resetToExample();
    view.advanceFrame();
    view.advanceFrame();
    return JSON.stringify([...view.getValues()]);
}"""


def open_exported_page(page, model_file, directory):
    model_file.save(directory / "model.safetensors")
    studio.export(directory, directory / "page.html")
    page.emulate_media(reduced_motion="reduce")
    page.goto((directory / "page.html").as_uri())
    return neural.load(directory)


def test_forecast_matches_python(page, tmp_path):
    model = open_exported_page(page, build_forecaster_file(), tmp_path)

    actual = json.loads(page.locator(".neural").evaluate(FORECAST_SCRIPT))

    expected = model.format.normalise_fields(model.predict(model.format.denormalise_fields(model.example), 2)[-1])
    assert np.allclose(actual, expected.ravel(), atol=1e-4)


def test_labels_of_an_opened_image_match_python(page, tmp_path, rng):
    model = open_exported_page(page, build_segmenter_file(), tmp_path)
    image = rng.integers(256, size=(9, 14), dtype=np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")

    upload_file(page, "image.png", buffer.getvalue())

    expect(page.locator("canvas").first).to_have_attribute("width", "14")
    expect(page.get_by_text("Step 3 of 3")).to_be_visible()
    expected = model.predict(image)
    assert page.locator(".neural").evaluate("(view) => [...view.getLabels()]") == expected.ravel().tolist()
    assert 0 < expected.mean() < 1
