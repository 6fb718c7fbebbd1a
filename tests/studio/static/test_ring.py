import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from support.studio import DIGIT_SEVEN_STROKE, assert_circle_means_match_python, click_button, draw_stroke, upload_file

READ_CANVAS_SCRIPT = "(canvas) => canvas.toDataURL()"
# The fraction of cells that have either end colour of a hidden channel's key.
MEASURE_SATURATION_SCRIPT = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isSaturated = (value, index) => (index % 4 === 0 || index % 4 === 2) && value === 255;
    return data.filter(isSaturated).length / (canvas.width * canvas.height);
}"""
SHOW_MANY_CLASSES_SCRIPT = """async () => {
    const { createReadout } = await import("./ring-readout.js");
    const classes = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
    const geometry = { circleCentres: classes.map(() => [0, 0]), circleRadius: 1, fullGridSize: 9, horizon: 1 };
    const readout = createReadout({ classes, ...geometry, calibration: { scale: 10 } });
    readout.showMeans(classes.map((_, index) => index / 25), 1);
    document.querySelector("main").replaceChildren(readout.panel);
}"""


def test_classifies_drawn_uploaded_and_sampled_digits(page, digits_directory):
    page.goto("#ring")
    predicted_class = page.locator(".result b")
    expect(predicted_class).to_have_text("3")  # The example, which the first stroke replaces.

    draw_stroke(page, DIGIT_SEVEN_STROKE)
    expect(predicted_class).to_have_text("7")

    # There is a prediction only from the training horizon on.
    page.fill("[name=step]", "10")
    expect(page.locator(".result")).to_contain_text("step 45")
    page.fill("[name=step]", "50")
    expect(predicted_class).to_be_visible()

    upload_file(page, "0.png", (digits_directory / "0/0.png").read_bytes())
    expect(predicted_class).to_have_text("0")

    page.select_option("[name=dataset]", "digits")
    click_button(page, "Random sample")
    expect(page.get_by_text("Its label is")).to_be_visible()


@pytest.mark.parametrize(
    ("model_name", "digit_count"), [("ring-mnist", 10), ("ring-mnist-dual", 2), ("ring-cifar-10", 2)]
)
def test_circle_means_match_python(page, digits_directory, model_name, digit_count):
    page.goto("")
    paths = [digits_directory / f"{digit}/{digit}.png" for digit in range(digit_count)]
    assert_circle_means_match_python(page, model_name, paths)


def test_drawing_survives_a_change_of_model_and_of_page(page):
    page.goto("#ring")
    draw_stroke(page, DIGIT_SEVEN_STROKE)
    pad = page.locator(".drawing-surface canvas")
    drawing = pad.evaluate(READ_CANVAS_SCRIPT)

    page.select_option("[name=model]", "user-0")
    expect(page.locator(".result b")).to_contain_text("7</script>")
    assert pad.evaluate(READ_CANVAS_SCRIPT) == drawing

    page.get_by_role("link", name="Rulewright").click()
    page.get_by_role("link", name="Ring", exact=True).click()
    assert pad.evaluate(READ_CANVAS_SCRIPT) == drawing


def test_error_is_on_screen_and_is_cleared_by_the_next_input(page):
    page.set_viewport_size({"width": 360, "height": 500})
    page.goto("#ring")
    upload_file(page, "notes.png", b"plain text")
    error = page.locator(".ring .error")
    expect(error).to_have_text("notes.png: is not an image in a supported format.")
    expect(error).to_be_in_viewport()
    expect(page.locator(".result b")).to_have_count(0)

    click_button(page, "Clear")
    expect(error).to_be_hidden()


def test_empty_pad_and_blank_image_get_no_prediction(page):
    page.goto("#ring")
    click_button(page, "Clear")
    expect(page.locator(".result")).to_have_text("The pad is empty.")
    expect(page.get_by_role("button", name="Replay")).to_be_disabled()
    expect(page.locator("[name=step]")).to_be_disabled()

    buffer = io.BytesIO()
    Image.new("L", (64, 64), 255).save(buffer, "PNG")
    upload_file(page, "paper.png", buffer.getvalue())
    expect(page.get_by_role("alert")).to_contain_text("paper.png")
    expect(page.locator(".result b")).to_have_count(0)


def test_hidden_channel_is_scaled_to_its_colour_key(page):
    page.goto("#ring")
    expect(page.locator(".result b")).to_be_visible()
    for channel in ("3", "8", "12"):
        page.select_option("[name=channel]", channel)
        # The extreme cell has an end colour, as do all cells at the model's state limit.
        assert 0 < page.locator(".layered canvas").evaluate(MEASURE_SATURATION_SCRIPT) < 0.5
        expect(page.locator(".legend")).to_have_text(re.compile(r"^-([\d.]+)0\1$"))


def test_readout_of_many_classes_lists_the_highest_scores(page):
    page.goto("")
    page.evaluate(SHOW_MANY_CLASSES_SCRIPT)
    expect(page.locator(".score-bar span")).to_have_text(list("ZYXWVUTSRQPO"))
    expect(page.locator(".result b")).to_have_text("Z")


def test_class_names_are_not_parsed_as_html(page):
    page.goto("#ring")
    page.select_option("[name=model]", "user-0")
    expect(page.locator(".score-bar").first).to_contain_text("0</script><img")
