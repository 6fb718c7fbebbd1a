"""Rendering cells as people publish them: Matplotlib plots and screen captures, saved as GIFs, images or videos."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageDraw
lazy import av

type Cells = NDArray[np.uint8]  # (time, height, width)
type Colours = NDArray[np.uint8]  # (states, 3)

_COLORMAPS = ("viridis", "binary", "gray", "plasma", "Blues", "hot", "coolwarm", "cividis")
_MIN_COLOUR_DISTANCE = 70
_VIDEO_CODECS = {
    "mp4": ("libx264", {"preset": "veryfast"}),
    "webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "b": "0"}),
}


def sample_colours(rng: np.random.Generator, state_count: int) -> Colours:
    """Return the colours of a Matplotlib colormap, or random ones that a person could tell apart."""
    if rng.random() < 0.6:
        colormap = colormaps[str(rng.choice(_COLORMAPS))]
        return np.asarray(colormap(np.linspace(0, 1, state_count), bytes=True)[:, :3], np.uint8)
    while True:
        colours = rng.integers(256, size=(state_count, 3))
        distances = np.linalg.norm(colours[:, None] - colours, axis=2)[np.triu_indices(state_count, 1)]
        luminances = colours @ [0.299, 0.587, 0.114]
        if distances.min() >= _MIN_COLOUR_DISTANCE and np.ptp(luminances) >= 50:
            return colours.astype(np.uint8)


def render_plot(rng: np.random.Generator, frames: Cells, colours: Colours) -> Iterator[Image.Image]:
    """Render `imshow` plots of 640 × 480 pixels, with axes, a counter, and sometimes grid lines or a growing curve."""
    figure = Figure()
    canvas = FigureCanvasAgg(figure)
    has_curve = rng.random() < 0.2
    axes = figure.add_axes((0.08, 0.1, 0.62, 0.8)) if has_curve else figure.add_subplot()
    interpolation = str(rng.choice(["nearest", "auto", "auto", "bilinear", "lanczos"]))
    aspect = 1.0 if rng.random() < 0.7 else None
    plot = axes.imshow(colours[frames[0]], interpolation=interpolation, aspect=aspect or "auto", animated=True)
    counter = axes.set_title("", animated=True)
    axes.set_xlabel("x")
    artists = [plot, *axes.spines.values(), counter]
    height, width = frames.shape[1:]
    match rng.integers(5):
        case 0 if max(height, width) <= 50:
            artists.append(axes.vlines(np.arange(width + 1) - 0.5, -0.5, height - 0.5, "grey", linewidth=0.6))
            artists.append(axes.hlines(np.arange(height + 1) - 0.5, -0.5, width - 0.5, "grey", linewidth=0.6))
        case 1 if max(height, width) <= 50:  # As `grid(True)` draws them: through the centres of every tenth cell.
            artists.append(axes.vlines(np.arange(0, width, 10), -0.5, height - 0.5, "silver", linewidth=0.8))
            artists.append(axes.hlines(np.arange(0, height, 10), -0.5, width - 0.5, "silver", linewidth=0.8))
        case 2:
            axes.set_axis_off()
            artists = [plot, counter]
    populations = (frames == 1).mean(axis=(1, 2))
    if has_curve:
        curve_axes = figure.add_axes((0.78, 0.3, 0.2, 0.4), xlim=(0, len(frames)), ylim=(0, 1))
        (curve,) = curve_axes.plot([], [], animated=True)
        artists.append(curve)
    canvas.draw()  # type: ignore[no-untyped-call]
    background = canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
    for index, cells in enumerate(frames):
        canvas.restore_region(background)  # type: ignore[no-untyped-call]
        plot.set_data(colours[cells])
        counter.set_text(f"Generation {index}, density {populations[index]:.3f}")
        if has_curve:
            curve.set_data(np.arange(index), populations[:index])
        for artist in artists:
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def render_screen(rng: np.random.Generator, frames: Cells, colours: Colours) -> Iterator[Image.Image]:
    """Render captures of a window: square or round cells, a status bar, and sometimes a pointer or scaling."""
    height, width = frames.shape[1:]
    pitch = int(rng.integers(max(2, 240 // max(height, width)), max(3, 600 // max(height, width)) + 1))
    tile = _sample_tile(rng, pitch)
    coverage = Image.fromarray(np.tile(tile, (height, width)))
    gap_colour = colours[0] if rng.random() < 0.5 else 0.7 * colours[0] + 0.3 * 128
    left, top = rng.integers(0, 40, 2).tolist()
    top += 30
    window_size = (2 * left + width * pitch, top + height * pitch + int(rng.integers(0, 30)))
    window = Image.new("RGB", window_size, tuple(rng.integers(256, size=3).tolist()))
    window.paste(tuple(int(value) for value in gap_colour), (left, top, left + width * pitch, top + height * pitch))
    scale = rng.uniform(0.75, 1.3) if pitch > 3 and rng.random() < 0.5 else 1.0
    has_pointer = rng.random() < 0.2
    pointer = rng.random(2) * window_size
    for index, cells in enumerate(frames):
        image = window.copy()
        image.paste(
            Image.fromarray(colours[cells]).resize(coverage.size, Image.Resampling.NEAREST), (left, top), coverage
        )
        drawing = ImageDraw.Draw(image)
        drawing.rectangle((0, 0, window_size[0], 24), "gainsboro")
        drawing.text(
            (6, 5), f"Run   Step   Generation: {index}   Population: {(cells == 1).sum()}", "black", font_size=13
        )
        drawing.rectangle((0, 24, window_size[0] * index // len(frames), 26), "royalblue")
        if has_pointer:
            pointer += rng.normal(0, 6, 2)
            drawing.polygon((pointer + np.array([(0, 0), (0, 16), (11, 11)])).ravel().tolist(), "white", "black")
        yield image.resize((round(scale * image.width), round(scale * image.height)), Image.Resampling.BICUBIC)


def _sample_tile(rng: np.random.Generator, pitch: int) -> NDArray[np.uint8]:
    """Return the opacity (pitch, pitch) of a cell: a full square, one with a gap or grid line, or a disc."""
    tile = np.full((pitch, pitch), 255, np.uint8)
    shape = rng.integers(4) if pitch >= 4 else 0
    if shape == 3 and pitch >= 7:
        distances = np.hypot(*(np.indices(tile.shape) - (pitch - 1) / 2))
        tile = (255 * np.clip(0.45 * pitch - distances + 0.5, 0, 1)).astype(np.uint8)
    elif shape > 0:
        gap = int(rng.integers(1, max(1, pitch // 4) + 1))
        tile[:gap] = 0
        tile[:, :gap] = 0
    return tile


def save_recording(rng: np.random.Generator, images: Iterable[Image.Image], stem: Path, container: str) -> Path:
    """Write `images`, and return the path. `container` is gif, mp4, webm, or png or jpg for a directory."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    if container in ("png", "jpg"):
        stem.mkdir(exist_ok=True)
        quality = int(rng.integers(60, 96))
        for index, image in enumerate(images):
            image.save(stem / f"Screenshot {index}.{container}", quality=quality, compress_level=1)
        return stem
    path = stem.with_suffix(f".{container}")
    if container == "gif":
        first_image, *later_images = (image.quantize(method=Image.Quantize.FASTOCTREE) for image in images)
        first_image.save(path, save_all=True, append_images=later_images, duration=100, loop=0, optimize=False)
    else:
        _encode_video(images, path, container, quality=int(rng.integers(18, 31)))
    return path


def _encode_video(images: Iterable[Image.Image], path: Path, container: str, quality: int) -> None:
    """Encode with FFmpeg's libraries at the constant rate factor `quality`, with 4:2:0 chroma subsampling."""
    codec, options = _VIDEO_CODECS[container]
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=10, options={**options, "crf": str(quality)})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.thread_count = 1
        for index, image in enumerate(images):
            if index == 0:
                stream.cctx.width, stream.cctx.height = (side - side % 2 for side in image.size)
            pixels = np.asarray(image.crop((0, 0, stream.cctx.width, stream.cctx.height)))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
