import numpy as np
import pytest
from playwright.sync_api import expect

from rulewright import signals
from support.studio import click_button, open_paused_page

FIELD_SIZE = 48
TICK_COUNT = 20


def read_field(page, field_name):
    values = page.locator(".signals").evaluate("(view, fieldName) => [...view.fields[fieldName].values]", field_name)
    return np.reshape(values, (FIELD_SIZE, FIELD_SIZE))


def run_to_tick(page, tick):
    page.fill("[name=tick]", str(tick))
    click_button(page, "Go")
    expect(page.locator(".result b")).to_have_text(f"Tick {tick}")


@pytest.mark.parametrize("rule_key", ["reference", "signals-through-time"])
def test_fields_match_python(page, rule_key):
    open_paused_page(page, "signals")
    page.select_option("[name=model]", rule_key)
    if rule_key != "reference":
        expect(page.get_by_text("selected model")).to_be_visible()
    page.select_option("[name=start]", "islands 2")
    page.select_option("[name=schedule]", "expanding")
    run_to_tick(page, 2 * TICK_COUNT)

    # Seek backwards, step, and then change a setting, which recomputes the same tick.
    run_to_tick(page, TICK_COUNT - 1)
    click_button(page, "Step")
    page.fill("[name=delay]", "2")
    expect(page.locator(".result b")).to_have_text(f"Tick {TICK_COUNT}")

    rule = signals.reference_rule if rule_key == "reference" else signals.load(rule_key).rule
    config = signals.Medium(radius=3, delay=2, expanding=True)
    expected = signals.Pair(signals.islands(FIELD_SIZE, seed=1), config, rule)
    expected.advance(TICK_COUNT)
    assert np.abs(read_field(page, "instant") - expected.instant.values).max() < 1e-4
    assert np.abs(read_field(page, "delayed") - expected.delayed.values).max() < 1e-4
    expect(page.locator("figcaption").nth(1)).to_contain_text(f"{expected.delayed.active_count} active")
    expect(page.locator(".inspector tr").last).to_contain_text(f"tick {expected.measures().sources[3]}")


def test_training_matches_python_and_selects_trained_rule(page):
    page.goto("#signals")
    click_button(page, "Train")
    expected_error = signals.learn().held_out_error
    expect(page.locator(".training-status")).to_contain_text(f"{expected_error:.4f}")
    expect(page.locator("[name=model] :checked")).to_have_text("My network, single ticks")


def test_leaving_the_page_aborts_training(page):
    open_paused_page(page, "signals")
    page.select_option("[name=method]", "compensating")
    click_button(page, "Train")
    page.wait_for_selector(".chart")
    with page.expect_event("requestfailed") as event:
        page.get_by_role("link", name="Rulewright").click()
    assert event.value.url.endswith("signals/train")
