import numpy as np
import pytest
from playwright.sync_api import expect

from support.studio import DIGIT_SEVEN_STROKE, click_button, draw_stroke, read_life_grid

MAX_PAGE_BYTES = 250_000


@pytest.fixture
def open_exported_page(page, command, tmp_path):
    """A function that exports a model and opens the file in `page`, with the network disabled."""
    page.context.set_offline(True)

    def export_and_open(model):
        assert command.run_json("export", model, "--html", "page.html")["bytes"] < MAX_PAGE_BYTES
        page.goto((tmp_path / "page.html").as_uri())
        expect(page.locator("h1")).to_have_text(page.title())
        expect(page.locator("h1 + .introduction")).not_to_be_empty()

    return export_and_open


def test_exported_classifier_predicts_and_escapes_class_names(page, open_exported_page, markup_model_path):
    open_exported_page(markup_model_path)
    draw_stroke(page, DIGIT_SEVEN_STROKE)
    expect(page.locator(".result b")).to_contain_text("7</script>")


def test_exported_life_network_moves_glider(page, open_exported_page):
    page.emulate_media(reduced_motion="reduce")
    open_exported_page("life-bert")
    click_button(page, "Glider")
    expected = np.roll(read_life_grid(page, "model"), shift=(1, 1), axis=(0, 1))
    click_button(page, "Step", click_count=4)
    np.testing.assert_array_equal(read_life_grid(page, "model"), expected)


def test_exported_signals_student_advances(page, open_exported_page):
    open_exported_page("signals-student")
    expect(page.locator(".result")).to_contain_text("Tick 30")


def test_exported_growing_automaton_starts_playback(page, open_exported_page):
    open_exported_page("grow-ladybird")
    page.wait_for_function("document.querySelector('.grow').automaton.stepCount > 10")
