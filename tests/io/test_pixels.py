import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from rulewright import InputError
from rulewright.io.pixels import read_pixels, read_rgba

LEVELS = np.linspace(0, 255, 20 * 30).round().reshape(20, 30)
COLOURS = np.stack([LEVELS, 255 - LEVELS, LEVELS // 2], axis=-1)

ENCODINGS = {
    "8 in 16": lambda levels: levels.astype(np.uint16),
    "12 in 16": lambda levels: (levels * 16).astype(np.uint16),
    "16": lambda levels: (levels * 257).astype(np.uint16),
    "8 in 32": lambda levels: levels.astype(np.int32),
    "32": lambda levels: (levels * 0x01010101).astype(np.uint32),
    "signed": lambda levels: (levels * 8 - 1024).astype(np.int16),
    "unit float": lambda levels: (levels / 255).astype(np.float32),
    "float levels": lambda levels: levels,
    "tiny float": lambda levels: (levels * 1e-9).astype(np.float32),
}


def assert_reads_as(source, expected):
    actual = np.asarray(read_rgba(source), float)[..., :3]
    assert np.abs(actual - expected.reshape(*LEVELS.shape, -1)).max() <= 1


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("levels", [LEVELS, COLOURS], ids=["grey", "colour"])
def test_sample_types_read_as_the_same_image(tmp_path, encoding, levels):
    values = ENCODINGS[encoding](levels)
    tifffile.imwrite(tmp_path / "image.TIF", values, photometric="rgb" if levels.ndim == 3 else "minisblack")
    np.save(tmp_path / "image.npy", values)
    sources = [tmp_path / "image.TIF", tmp_path / "image.npy", values]
    if values.dtype == np.uint16:
        (tmp_path / "image.png").write_bytes(imagecodecs.png_encode(values))
        sources.append(tmp_path / "image.png")

    for source in sources:
        assert_reads_as(source, levels)


def test_float_pillow_image_is_scaled():
    assert_reads_as(Image.fromarray(ENCODINGS["unit float"](LEVELS)), LEVELS)


def test_white_is_zero_tiff_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "image.tif", ENCODINGS["16"](255 - LEVELS), photometric="miniswhite")
    assert_reads_as(tmp_path / "image.tif", LEVELS)


def test_only_the_first_page_of_a_document_is_read(tmp_path):
    first_page, second_page = (Image.fromarray(levels.astype(np.uint8)) for levels in (LEVELS, 255 - LEVELS))
    first_page.save(tmp_path / "pages.tif", save_all=True, append_images=[second_page])
    assert_reads_as(tmp_path / "pages.tif", LEVELS)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("layout", ["pages", "samples", "imagej"])
def test_multichannel_tiff_keeps_its_channels(tmp_path, rng, layout, dtype):
    expected = rng.integers(256, size=(20, 30, 5)).astype(dtype)
    if layout == "samples":
        tifffile.imwrite(tmp_path / "image.tif", expected, photometric="minisblack", planarconfig="contig")
    else:
        tifffile.imwrite(tmp_path / "image.tif", np.moveaxis(expected, -1, 0), imagej=layout == "imagej")

    assert np.array_equal(read_pixels(tmp_path / "image.tif").values, expected)


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.full((9, 9), np.nan), "finite"), (np.zeros((9, 9, 9)), "shape"), (np.zeros((9, 9, 5)), "got 5 channels")],
)
def test_invalid_array_is_rejected(array, message):
    with pytest.raises(InputError, match=message):
        read_rgba(array)
