import io
import json

import numpy as np
import torch
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from rulewright import grow
from support.studio import click_button, draw_stroke, upload_file

STEP_COUNT = 60
GROW_FROM_SEED_SCRIPT = """(view, stepCount) => {
    view.resetToSeed();
    while (view.automaton.stepCount < stepCount) view.automaton.runStep();
}"""
# One JSON string crosses the browser's protocol far faster than an array of numbers does.
READ_PLANES_SCRIPT = "(view) => JSON.stringify(view.automaton.readState().map((plane) => [...plane]))"


def read_state(page, height, width):
    """Return the automaton's state, with shape (height, width, 16)."""
    planes = json.loads(page.locator(".grow").evaluate(READ_PLANES_SCRIPT))
    return np.concatenate(np.reshape(planes, (4, height, width, 4)), axis=-1)


def test_growth_matches_python_and_stroke_erases_cells(page):
    model = grow.load("grow-ladybird")
    random_keys = torch.zeros(1, dtype=torch.int64)
    with torch.no_grad():
        expected_state = model.automaton(model.make_seed_states(1), STEP_COUNT, random_keys)[0].numpy()
    height, width, _ = expected_state.shape

    page.goto("#grow")
    click_button(page, "Pause")
    page.locator(".grow").evaluate(GROW_FROM_SEED_SCRIPT, STEP_COUNT)
    grown_state = read_state(page, height, width)
    assert np.abs(grown_state - expected_state).max() < 1e-3

    draw_stroke(page, [(0.3, 0.5), (0.7, 0.5)])
    damaged_state = read_state(page, height, width)
    assert np.count_nonzero(damaged_state) < 0.9 * np.count_nonzero(grown_state)


def encode_disc_image():
    image = Image.new("RGB", (12, 12), "white")
    ImageDraw.Draw(image).circle((6, 6), 4, "teal")
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def test_stopped_training_is_listed_as_unfinished_and_survives_reload(page):
    page.goto("#grow")
    upload_file(page, "disc.png", encode_disc_image())
    expect(page.locator(".training-status")).to_contain_text("of 1,000")
    click_button(page, "Stop")
    expect(page.locator(".result-card.undecided")).to_contain_text("Stopped at step")

    page.reload()
    expect(page.locator("[name=model] :checked")).to_have_text("disc (unfinished)")
    expect(page.locator(".grow canvas")).to_have_attribute("width", "25")  # 9 cells and two margins of 8.


def test_finished_training_with_low_accuracy_is_not_a_success(page):
    def limit_steps(route):
        route.continue_(post_data=route.request.post_data_json | {"steps": 2, "size": 4})

    page.route("**/api/grow/train", limit_steps)
    page.goto("#grow")
    upload_file(page, "dot.png", encode_disc_image())
    expect(page.locator(".result-card.undecided")).to_contain_text("Errors are obvious")
    expect(page.locator("[name=model] :checked")).to_have_text("dot")

    upload_file(page, "notes.png", b"text")
    expect(page.get_by_role("alert")).to_contain_text("notes.png")
    expect(page.locator(".grow canvas")).to_be_visible()
