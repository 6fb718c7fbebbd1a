"""Recovering cells from animations and videos, tested through `life.infer`."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rulewright import InputError, life
from rulewright.experiments.runners.life_recording_rendering import render_plot, save_recording
from rulewright.life.recordings import _animation, _changes
from support.life_patterns import GLIDER_CELLS
from support.life_recordings import draw_cells, save_gif, simulate_frames

VIRIDIS = np.array([(68, 1, 84), (253, 231, 37)], np.uint8)


@pytest.fixture
def frames(rng):
    return simulate_frames(life.make_soup(rng, (30, 40), 0.4), "B36/S23", 8)


@pytest.mark.parametrize("line_colour", [None, (128, 128, 128), (255, 255, 255)], ids=["plain", "lines", "gaps"])
def test_cells_are_recovered_exactly(tmp_path, frames, line_colour):
    path = save_gif(tmp_path / "run.gif", [draw_cells(cells, line_colour=line_colour) for cells in frames])
    inference = life.infer(path)
    assert str(inference.rule) == "B36/S23"
    assert inference.alive == "dark"
    assert np.array_equal(inference.recording.cells, frames)


@pytest.mark.parametrize(
    ("size", "resampling"),
    [((197, 101), Image.Resampling.LANCZOS), ((59, 44), Image.Resampling.NEAREST), ((40, 30), Image.Resampling.BOX)],
)
def test_non_integer_and_non_square_cells_are_measured(tmp_path, frames, size, resampling):
    path = save_gif(tmp_path / "run.gif", [draw_cells(cells).resize(size, resampling) for cells in frames])
    inference = life.infer(path)
    grid = inference.recording.grid
    assert str(inference.rule) == "B36/S23"
    assert (grid.cell_width, grid.cell_height) == pytest.approx((size[0] / 40, size[1] / 30), rel=0.01)


@pytest.mark.parametrize("container", ["jpg", "mp4", "webm"])
def test_lossy_plot_with_axes_and_counter_is_read(tmp_path, frames, container):
    rng = np.random.default_rng(2)
    inference = life.infer(save_recording(rng, render_plot(rng, frames, VIRIDIS), tmp_path / "run", container))
    assert str(inference.rule) == "B36/S23"
    assert inference.contradictions == 0
    assert np.array_equal(inference.recording.cells, frames)


def test_counter_that_changes_more_than_the_pattern_is_ignored(tmp_path):
    images = []
    for index, cells in enumerate(simulate_frames(np.pad(GLIDER_CELLS, (12, 15)), "B3/S23", 12)):
        images.append(draw_cells(cells, pitch=5))
        ImageDraw.Draw(images[-1]).text((4, 4), f"{7919**5 * (index + 1)}", "black", font_size=14)
    inference = life.infer(save_gif(tmp_path / "run.gif", images))
    assert str(inference.rule) == "B3/S23"
    assert inference.known_rule == "Life"
    assert inference.contradictions == 0


def test_page_with_the_dead_colour_is_not_part_of_a_torus(tmp_path, frames):
    images = [draw_cells(np.pad(cells, 5)) for cells in frames]
    inference = life.infer(save_gif(tmp_path / "run.gif", images))
    assert inference.edges == "wrap"
    assert inference.recording.grid == pytest.approx((30, 30, 6, 6, 40, 30), abs=0.1)


def test_colours_that_show_history_are_merged(tmp_path, frames):
    colours = ((0, 0, 0), (0, 200, 0), (160, 0, 0), (255, 255, 255))  # dead, born, died and surviving
    images = [draw_cells(cells, colours) for cells in frames[1:] + 2 * frames[:-1]]
    inference = life.infer(save_gif(tmp_path / "run.gif", images))
    assert str(inference.rule) == "B36/S23"
    assert "4 colours were merged" in inference.recording.notes[0]


@pytest.mark.parametrize(("rule", "stride"), [("345/2/4", 1), ("23/34/8", 1), ("WireWorld", 1), ("345/2/4", 2)])
def test_colours_are_numbered_as_the_rule_numbers_its_states(tmp_path, rng, rule, stride):
    state_count = life.Rule.parse(rule).states
    colours = rng.permutation(np.indices((2, 2, 2)).reshape(3, -1).T * 255)[:state_count]
    start = rng.integers(state_count, size=(40, 40)) if rule == "WireWorld" else life.make_soup(rng, (40, 40))
    frames = simulate_frames(start, rule, 12, stride)
    inference = life.infer(save_gif(tmp_path / "run.gif", [draw_cells(cells, colours, 3) for cells in frames]))
    assert str(inference.rule) == rule
    assert inference.generations_per_frame == stride
    assert np.array_equal(inference.recording.colours, colours)


def test_bounded_pattern_decides_the_live_colour(tmp_path, rng):
    """Under this rule, uniform areas of both colours are stable."""
    frames = simulate_frames(np.pad(life.make_soup(rng, (20, 20), 0.65), 10), "B3/S45678", 12)
    inference = life.infer(save_gif(tmp_path / "run.gif", map(draw_cells, frames)))
    assert str(inference.rule) == "B3/S45678"
    assert np.array_equal(life.step(1 - frames[:-1], inference.alternative_rule), 1 - frames[1:])
    assert inference.problems == ()


def test_undecidable_live_colour_is_a_problem_unless_given(tmp_path, rng):
    path = save_gif(tmp_path / "run.gif", map(draw_cells, life.soup_frames(rng, "B35/S1238", size=48)))
    assert "--alive" in life.infer(path).problems[0]
    inference = life.infer(path, alive="dark")
    assert str(inference.rule) == "B35/S1238"
    assert inference.is_conclusive


def test_memory_is_bounded_and_truncation_is_reported(tmp_path, rng, monkeypatch):
    for module in (_animation, _changes):
        monkeypatch.setattr(module, "MAX_FRAME_COUNT", 40)
    frames = life.soup_frames(rng, "B34/S34", 240, 24)
    peaks = []
    for count in (120, 240):
        path = save_gif(tmp_path / f"{count}.gif", map(draw_cells, frames[:count]))
        tracemalloc.start()
        inference = life.infer(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert inference.recording.notes == ("Only the first 40 distinct frames were read",)
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("run.mp4", b"not a video", "not a video in a supported format"),
        ("run.webm", b"", "not a video in a supported format"),
        ("run.gif", b"GIF89a", "not an image"),
    ],
)
def test_damaged_file_is_rejected(tmp_path, name, content, expected_message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{expected_message}"):
        life.infer(tmp_path / name)


def test_16_bit_images_are_not_clipped(tmp_path, frames):
    for index, cells in enumerate(frames):
        Image.fromarray(np.where(cells, 40_000, 1000).astype(np.uint16)).save(tmp_path / f"{index}.png")
    assert np.array_equal(life.infer(tmp_path).recording.cells, frames)
