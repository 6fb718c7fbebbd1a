import pytest

ROUTES = ["", "life", "recording", "signals", "ring", "grow", "checksum", "formula", "bits", "results", "compare"]
PHONE_VIEWPORT = {"width": 360, "height": 700}
DARK_BACKGROUND_COLOUR = "rgb(12, 14, 20)"


@pytest.mark.parametrize("route", ROUTES)
def test_page_fits_phone_viewport_and_switches_to_dark_theme(page, route):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"#{route}")
    page.wait_for_selector("main :is(canvas, table, .bit-row, .result-card, a.card)")
    page.get_by_label("Switch between light and dark").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == DARK_BACKGROUND_COLOUR
