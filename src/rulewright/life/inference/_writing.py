"""Writing what inference recovered: the cells, the grid or the rule."""

from pathlib import Path

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, match_suffix, write_atomic, write_npy
from rulewright.life._rule import Rule
from rulewright.life.inference._result import Inference
lazy from rulewright.io.images import write_png
lazy from rulewright.life.recordings._overlay import draw_grid_overlay

INFERENCE_SUFFIXES = (".npy", ".png", ".rule")


def write_inference(path: PathLike, inference: Inference) -> None:
    """Write part of a result of `infer`, atomically.

    Args:
        path: The output file, whose suffix selects the content. A .npy file gets the recovered cells, with 255 for an
            unreadable one. A .png file gets a frame with the grid drawn over it. A .rule file gets the rule for Golly.
        inference: The result.

    Raises:
        InputError: If the suffix is unknown, or the result has no such content.
    """
    recording = inference.recording
    with add_error_location(path):
        match match_suffix(path, INFERENCE_SUFFIXES):
            case ".npy":
                cells = recording.cells[:, 0] if recording.is_one_dimensional else recording.cells
                write_npy(path, cells.shape, cells.dtype, cells)
            case ".png":
                write_png(path, draw_grid_overlay(recording))
            case _:
                if not isinstance(inference.rule, Rule):
                    raise InputError(f"a .rule file can't hold the one-dimensional rule {inference.rule}")
                write_atomic(path, inference.rule.to_rule_file(Path(path).stem))
