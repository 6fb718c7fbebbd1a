from support.studio import click_button, read_life_grid


def swipe_upwards(page):
    """Send real touch events across the drawing surface, which Playwright's own API cannot do."""
    surface = page.locator(".drawing-surface")
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    session = page.context.new_cdp_session(page)
    for step in range(8):
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] * (0.8 - 0.05 * step)}
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_swipe_scrolls_until_drawing_is_enabled(browser, studio_url):
    with browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True, reduced_motion="reduce") as page:
        page.goto(f"{studio_url}#life")
        click_button(page, "Clear")
        page.locator(".drawing-surface").scroll_into_view_if_needed()
        initial_scroll = page.evaluate("scrollY")

        swipe_upwards(page)
        page.wait_for_function("(initialScroll) => scrollY > initialScroll", arg=initial_scroll)
        assert not read_life_grid(page, "model").any()

        click_button(page, "Draw")
        swipe_upwards(page)
        assert read_life_grid(page, "model").sum() > 10
