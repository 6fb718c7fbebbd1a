"""The endpoints of the Recording page."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright import life
from rulewright.io.images import upscale_nearest
from rulewright.life.inference import Shade
from rulewright.studio._payload import Payload, encode_array
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._options import get_optional_choice, replace_option_hints

_SHADES: tuple[Shade, ...] = ("light", "dark")
_MAX_REPLAYED_CELLS = 1 << 22

_EXAMPLE_RULES = ("B36/S23", "345/2/4")
_EXAMPLE_FRAME_COUNT = 60
_EXAMPLE_GRID_SIZE = 40
_EXAMPLE_CELL_PIXELS = 8
_EXAMPLE_MARGIN_PIXELS = 18
_EXAMPLE_COLOURS = ((250, 250, 245), (30, 60, 120), (230, 130, 40), (140, 200, 170))  # By state.
_EXAMPLE_LINE_COLOUR = (205, 205, 205)


def render_example(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Return a GIF of a rule, with grid lines and a margin like a screen capture. The page uploads it like any file."""
    rule = request.get_choice("rule", _EXAMPLE_RULES)
    generations = life.soup_frames(np.random.default_rng(0), rule, _EXAMPLE_FRAME_COUNT, _EXAMPLE_GRID_SIZE)
    palette = np.array([*_EXAMPLE_COLOURS, _EXAMPLE_LINE_COLOUR], np.uint8)
    line_index = len(_EXAMPLE_COLOURS)
    images = []
    for cells in generations:
        indices = upscale_nearest(cells, _EXAMPLE_CELL_PIXELS).copy()
        indices[::_EXAMPLE_CELL_PIXELS] = line_index
        indices[:, ::_EXAMPLE_CELL_PIXELS] = line_index
        images.append(Image.fromarray(np.pad(indices, _EXAMPLE_MARGIN_PIXELS, constant_values=line_index)))
        images[-1].putpalette(palette.tobytes())
    return {"file": _encode_image(images[0], "GIF", save_all=True, append_images=images[1:], optimize=False)}


def infer_rule(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    with request.open_upload() as path:
        inference = life.infer(path, get_optional_choice(request, "alive", _SHADES))
    recording = inference.recording
    frame_count = max(2, _MAX_REPLAYED_CELLS // recording.cells[0].size)
    recorded_cells = recording.cells[:frame_count]
    return _serialize_status(inference) | {
        "notes": [f"{replace_option_hints(line)}." for line in _list_details(inference)],
        "overlay": _encode_overlay(life.draw_grid_overlay(recording)) if recording.grid else None,
        "colours": recording.colours,
        "stateCount": recording.state_count,
        "shape": recorded_cells.shape,
        "totalFrameCount": len(recording.cells),
        "isRandom": inference.update_probability < 1,
        "recordedCells": encode_array(recorded_cells, np.uint8),
        "replayedCells": encode_array(inference.replay_recording(frame_count), np.uint8),
        "ruleFile": _format_rule_file(inference.rule),
    }


def _serialize_status(inference: life.Inference) -> Payload:
    if inference.is_conclusive:
        status = "found"
        heading = "Found: the frames determine the whole rule, and it explains them"
    elif inference.contradictions:
        status = "none"
        heading = "No rule fits exactly: this is only the majority rule"
    elif inference.problems:
        status = "undecided"
        heading = "Not determined: this rule is unreliable"
    else:
        status = "undecided"
        heading = "Not determined: this rule explains the frames, but some of its cases never occur in them"
    return {"status": status, "heading": heading, "formula": str(inference.rule)}


def _list_details(inference: life.Inference) -> list[str]:
    """Return the report, with the reasons to doubt the rule first."""
    return list(dict.fromkeys([*inference.problems, *inference.format_details()]))


def _format_rule_file(rule: life.Rule | life.LineRule) -> Payload | None:
    """Return a Golly rule file for a table, which its name alone doesn't define."""
    if not isinstance(rule, life.Rule) or rule.radius > 1 or rule.definition is None:
        return None
    return {"name": f"{rule}.rule", "content": rule.to_rule_file(str(rule))}


def _encode_overlay(pixels: NDArray[np.uint8]) -> str:
    return _encode_image(Image.fromarray(pixels), "PNG", compress_level=1)


def _encode_image(image: Image.Image, image_format: str, **options: Any) -> str:
    content = io.BytesIO()
    image.save(content, image_format, **options)
    return base64.b64encode(content.getvalue()).decode()
