"""Rendering rollouts. A panel shows channel 0 of one state, with the circles, their class names and a caption."""

from collections.abc import Iterator
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rulewright.io.files import PathLike
from rulewright.io.images import Frame, apply_colormap, upscale_nearest, write_gif, write_png
from rulewright.neural import derive_keys
from rulewright.ring._architecture import Architecture, average_over_circles
from rulewright.ring._preprocessing import ImageBatch
from rulewright.ring._stored import Predictor

MAX_ANIMATED_IMAGES = 12

_MAX_FRAMES = 120
_FIRST_FRAME_REPEATS = 6
_LAST_FRAME_REPEATS = 20
_FRAME_MILLISECONDS = 80
_PANELS_PER_ROW = 3

# Lengths in pixels.
_CELL_SIDE = 4  # at full scale
_PANEL_GAP = 4
_CAPTION_HEIGHT = 24
_CAPTION_INDENT = 6
_FONT_SIZE = 13

_BACKGROUND_COLOUR = (38, 42, 54)
_OUTLINE_COLOUR = (96, 104, 124)
_LABEL_COLOUR = (190, 196, 210)


def film(classifier: Predictor, images: ImageBatch, path: PathLike, steps: int | None = None) -> None:
    """Write a GIF of the classifier's rollouts.

    Args:
        classifier: A trained classifier.
        images: Preprocessed uint8 images, (count, side, side, colours). Only the first 12 are shown.
        path: The output file.
        steps: The number of automaton steps. The default is the number used in training.
    """
    if steps is None:
        steps = classifier.architecture.geometry.steps
    stride = 1 + steps // _MAX_FRAMES
    frame_steps = [*range(0, steps, stride), steps]
    frames = [
        _tile_panels(panels, _PANELS_PER_ROW)
        for panels in _render_rollout(classifier, images[:MAX_ANIMATED_IMAGES], frame_steps)
    ]
    opening_pause = [frames[0]] * _FIRST_FRAME_REPEATS
    closing_pause = [frames[-1]] * _LAST_FRAME_REPEATS
    write_gif(path, opening_pause + frames + closing_pause, milliseconds=_FRAME_MILLISECONDS)


def write_preview_image(classifier: Predictor, images: ImageBatch, path: PathLike) -> None:
    """Write a PNG with one column per image, and rows for the first, middle and last step."""
    last_step = classifier.architecture.geometry.steps
    rows = _render_rollout(classifier, images, [0, last_step // 2, last_step])
    write_png(path, _tile_panels([panel for row in rows for panel in row], len(images)))


def _render_rollout(classifier: Predictor, images: ImageBatch, frame_steps: list[int]) -> Iterator[list[Frame]]:
    """Yield one panel per image at each of the ascending `frame_steps`."""
    renderer = _PanelRenderer(classifier.architecture)
    circle_masks = classifier.architecture.geometry.make_circle_masks()
    rollout = classifier.iterate_activations(images, frame_steps, derive_keys(len(images)))
    for step, activations in zip(frame_steps, rollout, strict=True):
        circle_means = average_over_circles(activations, circle_masks).tolist()
        yield [renderer.render_panel(grid, means, step) for grid, means in zip(activations, circle_means, strict=True)]


class _PanelRenderer:
    def __init__(self, architecture: Architecture) -> None:
        self._class_names = architecture.classes
        self._readout_step = architecture.geometry.steps
        self._font = ImageFont.load_default(_FONT_SIZE)
        geometry = architecture.geometry
        self._side = _CELL_SIDE * geometry.full_side
        self._circle_radius = _CELL_SIDE * geometry.circle_radius
        self._circle_centres = (self._side / 2 + _CELL_SIDE * geometry.compute_circle_centres()).tolist()
        self._calibration = architecture.calibration

    def render_panel(self, activations: NDArray[np.float32], circle_means: list[float], step: int) -> Frame:
        """Draw channel 0 (height, width). From the readout step on, the predicted class is marked."""
        heatmap = apply_colormap(np.nan_to_num(activations))
        panel = Image.new("RGB", (self._side + _PANEL_GAP, self._side + _CAPTION_HEIGHT), _BACKGROUND_COLOUR)
        panel.paste(Image.fromarray(upscale_nearest(heatmap, self._side // len(heatmap))))

        draw = ImageDraw.Draw(panel)
        is_read = step >= self._readout_step
        prediction = int(np.argmax(circle_means)) if is_read and self._calibration.is_lit(max(circle_means)) else None
        for label, (name, centre) in enumerate(zip(self._class_names, self._circle_centres, strict=True)):
            draw.circle(centre, self._circle_radius, outline="white" if label == prediction else _OUTLINE_COLOUR)
            is_bright = circle_means[label] > 0.5
            draw.text(centre, name[:10], "black" if is_bright else _LABEL_COLOUR, self._font, anchor="mm")

        caption = f"step {step}"
        if is_read:
            caption += f": {'none' if prediction is None else self._class_names[prediction][:30]}"
        draw.text((_CAPTION_INDENT, self._side + _CAPTION_HEIGHT // 2), caption, "white", self._font, anchor="lm")
        return np.asarray(panel)


def _tile_panels(panels: list[Frame], max_columns: int) -> Frame:
    """Arrange panels in rows, and pad the last row with black."""
    column_count = min(max_columns, len(panels))
    padding = [np.zeros_like(panels[0])] * (-len(panels) % column_count)
    rows = batched(panels + padding, column_count, strict=True)
    return np.concatenate([np.concatenate(row, axis=1) for row in rows])
