import pytest
from playwright.sync_api import expect

from rulewright.io.experiment_records import list_experiments, load_result

RESULTS = {experiment.name: result for experiment in list_experiments() if (result := load_result(experiment))}


def get_entry(page, name):
    return page.locator(".experiment", has=page.get_by_text(name, exact=True))


@pytest.mark.parametrize("is_static_site", [False, True])
def test_comparison_table_links_to_collapsed_experiments(page, command, tmp_path, is_static_site):
    if is_static_site:
        command("studio", "--results", "site")
    page.goto((tmp_path / "site/index.html").as_uri() if is_static_site else "#results")
    expect(page.locator(".experiment")).to_have_count(len(RESULTS))
    expect(page.locator("article")).to_have_count(0)
    accuracy = RESULTS["ring-cifar-10"]["summary"]["test at step 45"]
    cells = page.locator(".published-comparison tr", has_text="CIFAR-10").locator("td")
    expect(cells).to_contain_text(["CIFAR-10", "0.505", f"{accuracy:.3f}"])

    page.get_by_role("link", name="Sample efficiency").click()

    expect(page.locator("article")).to_be_in_viewport()
    expect(get_entry(page, "ring-plateau").locator("polyline")).to_have_count(4)


def test_linked_experiment_shows_every_row_and_its_recorded_time(page):
    result = RESULTS["life-random-rules"]
    page.goto("#results/life-random-rules")
    entry = get_entry(page, "life-random-rules")
    expect(entry).to_contain_text(f"took {round(result['seconds'] / 60)} minutes")

    entry.get_by_text(f"rows ({len(result['rows'])})").click()
    assert len(result["rows"]) > 200
    expect(entry.locator("article details tbody tr")).to_have_count(len(result["rows"]))


def test_every_experiment_expands(page):
    page.goto("#results")
    page.wait_for_selector(".experiment")
    page.locator(".experiment").evaluate_all("(entries) => entries.forEach((entry) => entry.expand())")
    expect(page.locator("article")).to_have_count(len(RESULTS))
    assert "NaN" not in page.inner_text("main")
