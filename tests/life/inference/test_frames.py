"""Loading frames from files, tested through `life.infer`."""

import numpy as np
import pytest
from PIL import Image

from rulewright import InputError, life


@pytest.mark.parametrize(("live_shade", "dead_shade"), [("light", "dark"), ("dark", "light")])
def test_infer_reads_directory_of_upscaled_images(tmp_path, rng, live_shade, dead_shade):
    light_cell_pixels = np.full((3, 3), 200, np.uint8)
    for index, frame in enumerate(life.soup_frames(rng, "B36/S23", count=12)):
        is_light = frame if live_shade == "light" else 1 - frame
        Image.fromarray(np.kron(is_light, light_cell_pixels)).save(tmp_path / f"frame{index}.PNG")
    (tmp_path / "Thumbs.db").write_text("not a frame")

    inference = life.infer(tmp_path)
    assert str(inference.rule) == "B36/S23"
    assert inference.alive == live_shade
    assert inference.contradictions == 0
    assert inference.edges == "wrap"
    # With the colours swapped, the empty neighbourhood produces a live cell.
    assert life.infer(tmp_path, alive=dead_shade).rule.table[0]


@pytest.mark.parametrize("grid", ["", ":T64,64"])
def test_infer_reads_frames_from_every_writer(tmp_path, rng, grid):
    start = life.Pattern.from_array(life.make_soup(rng, (64, 64)), f"B368/S245{grid}")
    for universe in life.iterate_generations(start, 11):
        life.write(tmp_path / "patterns" / f"{universe.generation}.rle", universe.to_pattern())
    for name in ("run.gif", "run.npy"):
        life.write_run(tmp_path / name, start, 11, every=1)

    for name in ("patterns", "run.gif", "run.npy"):
        inference = life.infer(tmp_path / name)
        assert str(inference.rule) == "B368/S245", name
        assert inference.contradictions == 0, name


def test_infer_rejects_unpositioned_patterns_of_different_sizes(tmp_path):
    (tmp_path / "0.rle").write_text("x = 3, y = 1\n3o!")
    (tmp_path / "1.rle").write_text("x = 1, y = 3\no$o$o!")
    with pytest.raises(InputError, match="have no positions"):
        life.infer(tmp_path)


@pytest.mark.parametrize(
    ("frames", "expected_message"),
    [
        (np.zeros((8, 8)), "time × height × width"),
        (np.zeros((1, 8, 8)), "at least two frames"),
        (np.zeros((3, 2, 8)), "at least 3 × 3"),
        (np.arange(128).reshape(2, 8, 8) % 9, "at most 8 finite values, got the values 0, 1, 2"),
        (np.full((2, 8, 8), np.nan), "values nan"),
        (np.full((2, 8, 8), None), "not a numeric .npy array"),
    ],
)
def test_infer_rejects_invalid_array(tmp_path, frames, expected_message):
    path = tmp_path / "frames.npy"
    np.save(path, frames)
    with pytest.raises(InputError, match=f"frames.npy: .*{expected_message}"):
        life.infer(path)
