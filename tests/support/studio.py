"""Driving the studio's pages with Playwright."""

import base64
import math

import numpy as np
import torch

from rulewright import ring

# Points of a stroke, as fractions of the drawing surface's width and height.
DIGIT_SEVEN_STROKE = [(0.25, 0.25), (0.75, 0.22), (0.45, 0.85)]
COMPUTE_CIRCLE_MEANS_SCRIPT = """async ({ modelName, images }) => {
    const { fetchResult } = await import(`${location.origin}/api.js`);
    const { Classifier } = await import(`${location.origin}/ring-classifier.js`);
    const model = await fetchResult("model", { model: modelName });
    const classifier = new Classifier(model);
    return images.map((image) => {
        classifier.loadImage(image);
        while (classifier.automaton.stepCount < model.horizon) classifier.automaton.runStep();
        return classifier.computeCircleMeans(classifier.automaton.readState([0]));
    });
}"""
DROP_FILE_SCRIPT = """({ selector, fileName, base64 }) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], fileName));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector(selector).dispatchEvent(event);
    return event.defaultPrevented;
}"""


def draw_stroke(page, points):
    surface = page.locator(".drawing-surface")
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    positions = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
    page.mouse.move(*positions[0])
    page.mouse.down()
    for position in positions[1:]:
        page.mouse.move(*position, steps=3)
    page.mouse.up()


def click_button(page, name, click_count=1):
    page.get_by_role("button", name=name, exact=True).click(click_count=click_count)


def upload_file(page, file_name, content):
    page.locator("input[type=file]").set_input_files({"name": file_name, "mimeType": "text/plain", "buffer": content})


def drop_file(page, file_name, content, selector="h1"):
    """Drop a file on an element, and return whether the page stopped the browser from navigating to it."""
    arguments = {"selector": selector, "fileName": file_name, "base64": base64.b64encode(content).decode()}
    return page.evaluate(DROP_FILE_SCRIPT, arguments)


def open_paused_page(page, route):
    """Open a page without autoplay."""
    page.emulate_media(reduced_motion="reduce")
    page.goto(f"#{route}")


def assert_circle_means_match_python(page, model_name, image_paths):
    """Run a ring classifier in `page`, which is at the studio's origin, and compare it with the library."""
    classifier = ring.load(model_name)
    images = ring.preprocess_images(classifier, image_paths)
    with torch.no_grad():
        expected_means = classifier(torch.tensor(images)).numpy() / ring.LOGIT_SCALE

    arguments = {"modelName": model_name, "images": images.reshape(len(images), -1).tolist()}
    actual_means = np.array(page.evaluate(COMPUTE_CIRCLE_MEANS_SCRIPT, arguments))

    np.testing.assert_array_equal(actual_means.argmax(axis=1), expected_means.argmax(axis=1))
    assert np.abs(actual_means - expected_means).max() < 1e-2


def read_life_grid(page, grid_name):
    """Return the "model" or "reference" grid of the Life view, with shape (size, size)."""
    cells = page.locator(".life").evaluate("(view, gridName) => [...view.grids[gridName]]", grid_name)
    size = math.isqrt(len(cells))
    return np.reshape(cells, (size, size))
