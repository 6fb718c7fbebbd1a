import numpy as np
import pytest
from PIL import Image

from rulewright import InputError, life
from rulewright.life import Pattern, Rule
from support.life_patterns import GLIDER_CELLS

GLIDER = Pattern.from_array(GLIDER_CELLS)
WIDE_PATTERN = Pattern.from_cells(x=[0, 10**8], y=[0, 10**8])


@pytest.mark.parametrize("suffix", [".rle", ".mc", ".RLE.gz", ".mc.gz"])
@pytest.mark.parametrize("rule", ["B3/S23", "23/3/256", "B2-a/S12:T90,70"])
@pytest.mark.parametrize(("density", "generations"), [(0, 0), (0.002, 0), (0.6, 1)])
def test_write_and_read_round_trip(tmp_path, rng, suffix, rule, density, generations):
    shape = (70, 90)
    cells = life.make_soup(rng, shape, density) * rng.integers(1, Rule.parse(rule).states, shape)
    expected = life.run(Pattern.from_array(cells, rule).translate(-1000, 77), generations)
    path = tmp_path / f"pattern{suffix}"
    life.write(path, expected)
    actual = life.read(path)
    assert actual.has_same_cells(expected)
    assert actual.rule == expected.rule
    assert actual.generation == expected.generation


def test_write_npy_stores_cells(tmp_path):
    life.write(tmp_path / "glider.npy", GLIDER)
    assert np.load(tmp_path / "glider.npy").tolist() == GLIDER_CELLS


def test_write_png_adds_one_cell_margin(tmp_path):
    life.write(tmp_path / "glider.png", GLIDER, scale=1)
    with Image.open(tmp_path / "glider.png") as image:
        assert np.array_equal(image, np.pad(GLIDER_CELLS, 1))


def test_write_run_npy_stores_frames_in_common_viewport(tmp_path):
    life.write_run(tmp_path / "frames.npy", GLIDER, generations=9, every=4)
    frames = np.load(tmp_path / "frames.npy")
    assert frames.shape == (4, 6, 5)  # generations 0, 4, 8 and 9
    assert frames[2, 2:5, 2:].tolist() == GLIDER_CELLS


def test_write_run_gif_has_frame_per_generation(tmp_path):
    life.write_run(tmp_path / "glider.gif", GLIDER, generations=8)
    with Image.open(tmp_path / "glider.gif") as image:
        assert image.n_frames == 9


def test_write_gif_downsamples_wide_pattern(tmp_path):
    life.write(tmp_path / "wide.gif", WIDE_PATTERN)
    with Image.open(tmp_path / "wide.gif") as image:
        assert np.count_nonzero(image) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["wide.gif"]


def test_write_npy_rejects_wide_pattern_and_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="too large for an array"):
        life.write(tmp_path / "wide.npy", WIDE_PATTERN)
    assert not list(tmp_path.iterdir())
