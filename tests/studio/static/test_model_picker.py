from playwright.sync_api import expect

from rulewright import life
from support.studio import click_button, open_paused_page

RULE = "B3678/S34678"


def download_file(page, button_name, directory):
    with page.expect_download() as event:
        click_button(page, button_name)
    path = directory / event.value.suggested_filename
    event.value.save_as(path)
    return path


def test_trained_model_survives_a_reload_and_can_be_downloaded_and_deleted(page, tmp_path):
    selected_option = page.locator("[name=model] :checked")
    open_paused_page(page, "life")
    expect(page.get_by_role("button", name="Download model file")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    page.fill("[name=rule]", RULE)
    click_button(page, "Train")
    expect(selected_option).to_have_text(f"{RULE} mlp")

    page.reload()
    expect(selected_option).to_have_text(f"{RULE} mlp")
    expect(page.locator(".model-status")).to_contain_text(f"It implements {RULE}")
    model_path = download_file(page, "Download model file", tmp_path)
    assert model_path.name == "b3678-s34678-mlp.safetensors"
    assert life.prove(life.load(model_path), RULE).exact
    page_path = download_file(page, "Download web page", tmp_path)

    click_button(page, "Delete")
    expect(page.locator(".model-status")).to_contain_text("It implements B3/S23")
    page.reload()
    expect(selected_option).to_have_text("Perceptron (mlp)")
    expect(page.locator("option", has_text=RULE)).to_have_count(0)

    page.goto(page_path.as_uri())
    expect(page.locator("h1")).to_contain_text(f"{RULE} mlp")
    expect(page.locator("figcaption").last).to_contain_text("512 of 512")
