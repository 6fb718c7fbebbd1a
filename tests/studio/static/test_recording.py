import io

import numpy as np
from playwright.sync_api import expect

from rulewright import life
from support.life_recordings import draw_cells, save_gif, simulate_frames
from support.studio import upload_file

READ_RED_CHANNEL_SCRIPT = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [...data.filter((_, index) => index % 4 === 0)];
}"""


def upload_array(page, frames):
    content = io.BytesIO()
    np.save(content, frames)
    upload_file(page, "frames.npy", content.getvalue())


def test_opens_on_running_example(page):
    page.goto("#recording")
    expect(page.locator(".found .result")).to_have_text("B36/S23")
    expect(page.locator("[name=frame]")).not_to_have_value("1")
    expect(page.get_by_label("The grid that was found")).to_be_visible()


def test_rule_of_dropped_gif_runs_beside_it(page, rng, tmp_path):
    frames = life.soup_frames(rng, "B368/S245", size=48)
    path = save_gif(tmp_path / "capture.GIF", [draw_cells(cells, line_colour=(150, 150, 150)) for cells in frames])
    page.goto("#recording")
    upload_file(page, path.name, path.read_bytes())
    expect(page.locator(".found .result")).to_have_text("B368/S245")

    page.fill("[name=frame]", "10")
    expect(page.locator(".comparison")).to_have_text("0 of 2,304 cells differ from the recording.")
    red_channel = page.get_by_label("The run of the inferred rule").evaluate(READ_RED_CHANNEL_SCRIPT)
    assert np.array_equal(np.reshape(red_channel, (48, 48)) < 128, frames[9])


def test_undetermined_contradicted_and_invalid_recordings_are_not_found(page, rng):
    page.goto("#recording")
    upload_array(page, simulate_frames(np.pad([[1, 1, 1]], 4), "B3/S23", 5))
    expect(page.locator(".result-card.undecided")).to_contain_text("Not determined")

    upload_array(page, life.make_soup(rng, (4, 12, 12), 0.2))
    expect(page.locator(".result-card.none")).to_contain_text("No rule fits")

    upload_file(page, "notes.txt", b"text")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: is a text file")
    expect(page.locator(".result-card")).to_have_count(0)
