import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from rulewright.errors import InputError
from rulewright.io import frames as frames_module
from rulewright.io.frames import arrange_frames, read_frames
from rulewright.io.pixels import read_pixels

COUNTS = np.random.default_rng(0).integers(0, 60_000, (12, 9, 10), dtype=np.uint16)
GRAY = (COUNTS >> 8).astype(np.uint8)


def test_npy_is_memory_mapped_with_any_time_axis(tmp_path):
    np.save(tmp_path / "frames.npy", np.moveaxis(COUNTS, 0, -1))
    frames = read_frames(tmp_path / "frames.npy", time_axis=-1)
    assert frames.dtype == np.uint16 and not frames.flags.writeable
    np.testing.assert_array_equal(frames, COUNTS[..., None])


@pytest.mark.parametrize("shape", [(12, 9, 10, 2), (12, 2, 9, 10)])
def test_channels_are_moved_last(shape):
    assert arrange_frames(np.zeros(shape)).shape == (12, 9, 10, 2)


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"imagej": True}, {"byteorder": ">"}])
def test_tiff_stack_keeps_its_counts(tmp_path, options):
    tifffile.imwrite(tmp_path / "stack.TIF", COUNTS, **options)
    np.testing.assert_array_equal(read_frames(tmp_path / "stack.TIF"), COUNTS[..., None])


def test_tiff_written_frame_by_frame(tmp_path):
    for frame in COUNTS:
        tifffile.imwrite(tmp_path / "stack.tif", frame, append=True)
    np.testing.assert_array_equal(read_frames(tmp_path / "stack.tif"), COUNTS[..., None])


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_truncated_tiff_is_rejected(tmp_path, compression):
    path = tmp_path / "stack.tif"
    images = [Image.fromarray(frame) for frame in COUNTS]
    images[0].save(path, save_all=True, append_images=images[1:], compression=compression)
    np.testing.assert_array_equal(read_frames(path), COUNTS[..., None])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"stack\.tif: is a damaged"):
        read_frames(path)


def test_gray_gif_has_one_channel(tmp_path):
    images = [Image.fromarray(frame) for frame in GRAY]
    images[0].save(tmp_path / "frames.gif", save_all=True, append_images=images[1:])
    np.testing.assert_array_equal(read_frames(tmp_path / "frames.gif"), GRAY[..., None])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
def test_directory_is_sorted_by_number(tmp_path, suffix):
    for index, frame in enumerate(COUNTS):
        path = tmp_path / f"frame{index}{suffix}"
        np.save(path, frame) if suffix == ".npy" else Image.fromarray(frame).save(path)
    (tmp_path / "notes.txt").write_text("exposure 10 ms")
    (tmp_path / f"._frame0{suffix}").write_text("macOS metadata")
    np.testing.assert_array_equal(read_frames(tmp_path), COUNTS[..., None])


def test_gray_frame_among_colour_frames(tmp_path):
    expected = np.stack([GRAY, GRAY // 2, GRAY // 3], axis=-1)
    expected[0] = 0
    for index, frame in enumerate(expected):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    np.testing.assert_array_equal(read_frames(tmp_path), expected)


def test_frame_of_another_size_is_named(tmp_path):
    Image.fromarray(GRAY[0]).save(tmp_path / "1.png")
    Image.fromarray(GRAY[1, :5]).save(tmp_path / "2.png")
    with pytest.raises(InputError, match=r"2\.png: every frame must match the first"):
        read_frames(tmp_path)


def test_decoded_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(frames_module, "MAX_DECODED_BYTES", 100)
    tifffile.imwrite(tmp_path / "stack.tif", COUNTS, compression="zlib")
    with pytest.raises(InputError, match="decoded frames must take"):
        read_frames(tmp_path / "stack.tif")


@pytest.mark.parametrize(
    ("frames", "time_axis", "message"),
    [(np.zeros((4, 4)), 0, "must have shape"), (COUNTS * 1j, 0, "real numbers"), (COUNTS, 3, "time_axis must be")],
)
def test_invalid_arrays_are_rejected(frames, time_axis, message):
    with pytest.raises(InputError, match=message):
        arrange_frames(frames, time_axis)


def test_video_is_read_as_frames(tmp_path):
    av = pytest.importorskip("av")
    frames = np.arange(0, 200, 50, dtype=np.uint8)[:, None, None].repeat(16, 1).repeat(24, 2)
    with av.open(tmp_path / "clip.mkv", "w") as file:
        stream = file.add_stream("ffv1", rate=10, width=24, height=16, pix_fmt="gray")
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        file.mux(stream.encode())

    assert np.array_equal(read_frames(tmp_path / "clip.mkv"), frames[..., None])


COLOUR_COUNTS = np.stack([COUNTS, COUNTS // 300, COUNTS // 3], axis=-1)


def encode_ppm(frame, is_plain=False):
    header = b"%s %d %d 65535\n" % (b"P3" if is_plain else b"P6", frame.shape[1], frame.shape[0])
    return header + (" ".join(map(str, frame.flat)).encode() if is_plain else frame.astype(">u2").tobytes())


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [
        (".png", imagecodecs.png_encode),
        (".png", lambda frame: imagecodecs.png_encode(np.dstack([frame, np.full_like(frame[..., 0], 65535)]))),
        (".ppm", encode_ppm),
        (".ppm", lambda frame: encode_ppm(frame, is_plain=True)),
    ],
)
def test_16_bit_colours_keep_their_low_bytes(tmp_path, suffix, encode):
    for index, frame in enumerate(COLOUR_COUNTS):
        (tmp_path / f"{index}{suffix}").write_bytes(encode(frame))
    np.testing.assert_array_equal(read_frames(tmp_path), COLOUR_COUNTS)
    np.testing.assert_array_equal(read_pixels(tmp_path / f"0{suffix}").values, COLOUR_COUNTS[0])

    path = tmp_path / f"0{suffix}"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="is a damaged image file"):
        read_frames(tmp_path)


def test_16_bit_colour_animation_keeps_its_low_bytes(tmp_path):
    (tmp_path / "frames.png").write_bytes(imagecodecs.apng_encode(COLOUR_COUNTS))
    np.testing.assert_array_equal(read_frames(tmp_path / "frames.png"), COLOUR_COUNTS)


def test_exif_orientation_is_applied_at_any_bit_depth(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # A quarter turn clockwise.
    Image.fromarray(GRAY[0]).save(tmp_path / "gray.png", exif=exif)
    np.testing.assert_array_equal(read_frames(tmp_path / "gray.png")[0, ..., 0], np.rot90(GRAY[0], -1))

    gray_data = (tmp_path / "gray.png").read_bytes()
    exif_chunk = gray_data[gray_data.index(b"eXIf") - 4 : gray_data.index(b"IDAT") - 4]
    data = bytes(imagecodecs.png_encode(COLOUR_COUNTS[0]))
    offset = data.index(b"IDAT") - 4
    (tmp_path / "colour.png").write_bytes(data[:offset] + exif_chunk + data[offset:])
    np.testing.assert_array_equal(read_frames(tmp_path / "colour.png")[0], np.rot90(COLOUR_COUNTS[0], -1))
