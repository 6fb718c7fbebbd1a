"""Drawing segmentations over their images."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rulewright.io.files import PathLike
from rulewright.io.images import Frame, write_gif
from rulewright.neural._render import join_panels
from rulewright.neural.segmentation._segmenter import Segmenter, choose_labels

# The colours of the classes after the background. They repeat if there are more.
CLASS_COLOURS = np.array(
    [(255, 176, 46), (70, 150, 255), (230, 70, 90), (70, 200, 130), (190, 110, 240), (60, 210, 220), (245, 130, 190)]
)

_OVERLAY_OPACITY = 0.55
_DISPLAY_RANGE = 2.5  # standard deviations on either side of the mean
_MAX_RENDERED_SIDE = 240  # cells
_FRAME_MILLISECONDS = 200
_LAST_FRAME_REPEATS = 8


def write_segmentation_animation(
    path: PathLike, model: Segmenter, inputs: NDArray[np.float32], labels: NDArray[np.uint8] | None = None
) -> None:
    """Write a GIF of the labels after each step, for at most 240 × 240 cells at the top left of an image.

    Args:
        path: The output file.
        model: The segmenter.
        inputs: The result of `model.prepare_input`.
        labels: The true class indices (height, width) to show beside the prediction, or None.
    """
    images = list(iterate_overlays(model, inputs, labels, range(model.steps + 1)))
    write_gif(path, images + images[-1:] * _LAST_FRAME_REPEATS, milliseconds=_FRAME_MILLISECONDS)


def iterate_overlays(
    model: Segmenter, inputs: NDArray[np.float32], labels: NDArray[np.uint8] | None, steps: range
) -> Iterator[Frame]:
    """Yield the panels of `write_segmentation_animation` after each of `steps`."""
    rendered_inputs = inputs[:_MAX_RENDERED_SIDE, :_MAX_RENDERED_SIDE]
    colours = rendered_inputs if rendered_inputs.shape[-1] == 3 else rendered_inputs[..., :1].repeat(3, -1)
    image = (255 * (0.5 + colours / (2 * _DISPLAY_RANGE)).clip(0, 1)).astype(np.uint8)
    panels = {"image": image}
    if labels is not None:
        rows, columns = (
            ((np.arange(image.shape[axis]) + 0.5) * labels.shape[axis] / inputs.shape[axis]).astype(int)
            for axis in (0, 1)
        )
        panels["mask"] = _overlay_labels(image, labels[np.ix_(rows, columns)])
    for step in steps:
        predictions = choose_labels(model.compute_logits(rendered_inputs, step), image.shape)
        yield join_panels({**panels, f"step {step}": _overlay_labels(image, predictions)})


def _overlay_labels(image: Frame, labels: NDArray[np.uint8]) -> Frame:
    colours = CLASS_COLOURS[(labels.astype(int) - 1) % len(CLASS_COLOURS)]
    opacities = _OVERLAY_OPACITY * (labels[..., None] > 0)
    return np.asarray(image + opacities * (colours - image), np.uint8)
