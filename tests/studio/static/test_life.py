import re

import numpy as np
from playwright.sync_api import expect

from rulewright import life
from rulewright.studio import export
from support.life_patterns import make_blinker_frames
from support.studio import click_button, draw_stroke, drop_file, open_paused_page, read_life_grid, upload_file

GLIDER_RLE = "bo$2bo$3o!"
PASTE_TEXT_SCRIPT = """(text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""


def test_model_and_reference_grids_match_python(page):
    model_name = "life-llm-untuned-table"  # It differs from Life, so the two grids diverge.
    generation_count = 3
    open_paused_page(page, "life")
    page.select_option("[name=model]", model_name)
    expect(page.locator(".model-status")).to_contain_text("SmolLM2")
    expect(page.locator(".model-status")).to_contain_text("plus an adapter of 921,600 parameters")
    expect(page.locator(".model-status")).to_contain_text("proved table")
    page.select_option("[name=size]", "32")
    initial_grid = read_life_grid(page, "model")

    click_button(page, "Step", click_count=generation_count)

    network = life.load(model_name)
    expected_model_grid = initial_grid
    expected_reference_grid = initial_grid
    for _ in range(generation_count):
        expected_model_grid = network.predict_next_generation(expected_model_grid)
        expected_reference_grid = life.step(expected_reference_grid, "B3/S23")
    np.testing.assert_array_equal(read_life_grid(page, "model"), expected_model_grid)
    np.testing.assert_array_equal(read_life_grid(page, "reference"), expected_reference_grid)
    expect(page.locator("figcaption").last).to_contain_text(f"{life.prove(network).correct} of 512")


def test_undetermined_neighbourhoods_do_not_count_as_correct(page, tmp_path):
    life.learn(life.infer(make_blinker_frames())).run.model.save(tmp_path / "model")
    export(tmp_path / "model", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("figcaption").last).to_contain_text("129 of 512")
    expect(page.locator("figcaption").last).to_contain_text("383 are undetermined")


def test_pointer_and_keyboard_draw_cells(page):
    page.goto("#life")
    click_button(page, "Clear")

    draw_stroke(page, [(0.1, 0.51), (0.35, 0.51)])
    grid = read_life_grid(page, "model")
    assert grid[32].sum() == 17
    assert grid.sum() == 17

    page.locator(".drawing-surface").focus()
    for key in ("ArrowUp", " ", " "):
        page.keyboard.press(key)
    assert read_life_grid(page, "reference")[31].sum() == 1


def test_opens_on_a_running_soup(page):
    page.goto("#life")
    expect(page.locator("figcaption").nth(2)).to_contain_text(re.compile("Generation [1-9]"))
    assert read_life_grid(page, "model").any()


def test_pattern_sets_its_declared_rule_and_the_status_explains_the_mismatch(page):
    open_paused_page(page, "life")
    upload_file(page, "glider.rle", b"x = 3, y = 3, rule = B36/S23\nbo$2bo$3o!")
    expect(page.locator("figcaption").first).to_contain_text("Model: 5 alive")
    expect(page.locator("[name=rule]")).to_have_value("B36/S23")
    expect(page.locator(".model-status")).to_contain_text("It was not trained on B36/S23")


def test_pattern_without_a_rule_keeps_the_typed_rule(page):
    open_paused_page(page, "life")
    page.fill("[name=rule]", "B36/S23")
    page.fill("[name=pattern]", GLIDER_RLE)
    click_button(page, "Load pattern")
    expect(page.locator("figcaption").nth(1)).to_have_text("Rule B36/S23: 5 alive")
    expect(page.locator("[name=rule]")).to_have_value("B36/S23")


def test_invalid_paste_shows_an_error_until_it_is_edited(page):
    open_paused_page(page, "life")
    page.wait_for_selector(".life")
    page.evaluate(PASTE_TEXT_SCRIPT, "not a pattern")
    error = page.locator(".pattern-input + .error")
    expect(error).to_contain_text("Pattern")
    expect(error).to_be_in_viewport()
    expect(page.locator("[name=pattern]")).to_have_value("not a pattern")

    page.fill("[name=pattern]", "bo$")
    expect(error).to_be_hidden()


def test_pattern_dropped_outside_the_grid_gets_a_margin(page):
    open_paused_page(page, "life")
    page.wait_for_selector(".life")
    assert drop_file(page, "row.rle", b"64o!", selector="header")
    expect(page.locator("[name=size]")).to_have_value("128")
    _, columns = read_life_grid(page, "model").nonzero()
    assert columns.tolist() == list(range(32, 96))


def test_resizing_keeps_a_pattern_that_straddles_the_edges(page):
    open_paused_page(page, "life")
    page.select_option("[name=size]", "16")
    click_button(page, "Glider")
    glider = read_life_grid(page, "model")[6:9, 6:9]
    page.get_by_role("button", name="Step").evaluate(
        "async (button) => { for (let i = 0; i < 32; i++) button.click() }"
    )
    assert read_life_grid(page, "model")[[0, -1]].any(axis=1).all()

    page.select_option("[name=size]", "32")

    np.testing.assert_array_equal(read_life_grid(page, "model"), np.pad(glider, (14, 15)))


def test_resizing_refuses_to_crop_and_cells_survive_a_change_of_page(page):
    open_paused_page(page, "life")
    upload_file(page, "row.rle", b"20o!")
    expect(page.locator("figcaption").first).to_contain_text("20 alive")
    page.select_option("[name=size]", "16")
    expect(page.get_by_role("alert")).to_contain_text("spans 20 cells")
    expect(page.locator("[name=size]")).to_have_value("64")

    page.get_by_role("link", name="Rulewright").click()
    page.get_by_role("link", name="Life", exact=True).click()
    expect(page.locator("figcaption").first).to_contain_text("20 alive")


def test_training_rejects_invalid_rule_and_learns_valid_rule(page):
    open_paused_page(page, "life")
    page.fill("[name=rule]", "<b>B9")
    click_button(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("<b>B9")

    page.fill("[name=rule]", "b36/s125")
    expect(page.get_by_role("alert")).to_have_count(0)
    click_button(page, "Train")
    expect(page.locator(".model-status")).to_contain_text("It implements B36/S125")
    expect(page.locator("figcaption").last).to_contain_text("512 of 512")
    expect(page.locator("[name=model] :checked")).to_have_text("B36/S125 mlp")


def test_compare_button_opens_comparison_table(page):
    open_paused_page(page, "life")
    click_button(page, "Compare all models")
    expect(page.locator("tr", has_text="(bert)")).to_contain_text("512")
    expect(page.locator("tr", has_text="Language model, tuned")).to_contain_text("921,600*")
