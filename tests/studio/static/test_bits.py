from pathlib import Path

from playwright.sync_api import expect

from support.studio import click_button, upload_file

HASH_TABLE_PATH = Path(__file__).parents[3] / "examples/hash.csv"


def test_predicts_output_of_typed_rule_and_rejects_invalid_rule(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("#bits")
    page.fill("[name=rule]", "a ^ b")
    page.fill("[name=query]", "0x1234, 999")
    click_button(page, "Predict")
    expect(page.locator(".answer b")).to_have_text(str(0x1234 ^ 999))
    expect(page.locator(".bit-row", has_text="network").locator("output")).to_be_visible()

    page.fill("[name=rule]", "a <script>")
    click_button(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("'script'")
    expect(page.locator(".bit-row")).to_have_count(0)


def test_answers_from_formula_until_the_examples_change(page):
    page.goto("#bits")
    upload_file(page, "hash.csv", HASH_TABLE_PATH.read_bytes())
    expect(page.locator(".answer")).to_contain_text("from 19 examples in 32 bits")  # Of 20 rows, one is the query.
    expect(page.locator("[name=width]")).to_be_hidden()

    page.fill("[name=query]", "12345")
    click_button(page, "Find the formula")
    expect(page.locator(".answer")).to_have_text("3983159819 from the formula, for key = 12345.")

    click_button(page, "a + b")
    expect(page.locator(".answer")).to_contain_text("from the network")
    expect(page.locator(".formula")).to_be_empty()


def test_search_is_cancelled_when_the_rule_changes(page):
    pending_routes = []
    page.route("**/api/bits/solve", lambda route: pending_routes.append(route))
    page.goto("#bits")
    with page.expect_request("**/api/bits/solve"):
        click_button(page, "Find the formula")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("bits/solve")):
        page.fill("[name=rule]", "a ^ b")
    expect(page.locator(".formula")).to_be_empty()
