"""Applying a stored model to input files, and writing its output."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, add_error_location, validate_integer
from rulewright.io.files import PathLike, match_suffix, reserve_output_paths, write_npy
from rulewright.io.frames import read_single_frame, read_stored_array
from rulewright.io.images import write_gif, write_png
from rulewright.neural._loading import load_stored
from rulewright.neural._render import render_channels
from rulewright.neural._user_model import StateRunner
from rulewright.neural.dynamics import Forecaster, write_forecast_animation
from rulewright.neural.segmentation import Segmenter, find_image_files, write_segmentation_animation
from rulewright.progress import Progress, track_progress

_DEFAULT_FRAME_COUNT = 20
_MAX_FRAME_COUNT = 10**7
_MAX_GIF_FRAMES = 2000  # Pillow keeps all frames in memory.


class RunOutput(NamedTuple):
    """The result of `run_on_files`.

    Attributes:
        paths: The files that were written.
        frame_count: The number of predicted frames, or None for a segmentation.
        warnings: The reasons why the output can't be relied on.
    """

    paths: list[Path]
    frame_count: int | None
    warnings: list[str]


def run_on_files(
    model: PathLike,
    source: PathLike,
    out: PathLike,
    *,
    frame_count: int | None = None,
    time_axis: int = 0,
    seed: int = 0,
    force: bool = False,
) -> RunOutput:
    """Apply a model from `learn_dynamics`, `learn_segmentation` or `learn`, without importing PyTorch.

    Args:
        model: A model file or a run directory.
        source: For dynamics, one or more frames. For segmentation, an image or a directory of images. Otherwise a
            .npy state (height, width, channels).
        out: A .npy or .gif file. For segmentation also a .png mask, or the directory for the masks of a directory.
        frame_count: The number of frames to write; by default 20. It does not apply to segmentation.
        time_axis: The axis of `source` that is time.
        seed: Decides which cells fire, at a fire rate below 1.
        force: Whether to overwrite existing files.
    """
    with reserve_output_paths(None if Path(out).is_dir() else out, force=force):
        loaded_model = load_stored(model)
        if isinstance(loaded_model, Segmenter):
            if frame_count is not None:
                raise InputError(f"{model}: is a segmentation model, so --frames does not apply")
            return RunOutput(_segment_files(loaded_model, Path(source), Path(out), force), None, [])

        if frame_count is None:
            frame_count = _DEFAULT_FRAME_COUNT
        is_animation = match_suffix(out, [".npy", ".gif"]) == ".gif"
        validate_integer("frame_count", frame_count, 1, _MAX_GIF_FRAMES if is_animation else _MAX_FRAME_COUNT)
        array = read_stored_array(source)
        with add_error_location(source):
            if isinstance(loaded_model, Forecaster):
                validate_integer("time_axis", time_axis, -array.ndim, array.ndim - 1)
                warnings = _write_forecast(
                    loaded_model, np.moveaxis(array, time_axis, 0), frame_count, out, is_animation
                )
            else:
                warnings = _write_states(loaded_model, array, frame_count, seed, out, is_animation)
    return RunOutput([Path(out)], frame_count, warnings)


def _write_forecast(
    model: Forecaster, array: NDArray[Any], frame_count: int, out: PathLike, is_animation: bool
) -> list[str]:
    forecast = model.start_forecast(array)
    frames = _track_frames(forecast, frame_count)
    if is_animation:
        write_forecast_animation(out, model, frames)
    else:
        dtype = np.float64 if array.dtype.itemsize == 8 else np.float32
        frame_shape = model.match_axes(forecast.current_frame, array.shape).shape
        rows = (model.match_axes(frame, array.shape).astype(dtype) for frame in frames)
        write_npy(out, (frame_count, *frame_shape), dtype, rows)
    warnings = []
    if forecast.is_extrapolating:
        warnings.append("the input is far outside the range of the training frames")
    if forecast.divergence_frame is not None:
        warnings.append(f"the forecast diverged, and is clamped from frame {forecast.divergence_frame:,}")
    return warnings


def _write_states(
    model: StateRunner, state: NDArray[Any], frame_count: int, seed: int, out: PathLike, is_animation: bool
) -> list[str]:
    non_finite_numbers = []

    def iterate_states() -> Iterator[NDArray[np.float32]]:
        for number, next_state in enumerate(
            _track_frames(model.iterate_frames(state, frame_count, seed), frame_count), 1
        ):
            if not np.isfinite(next_state).all():
                non_finite_numbers.append(number)
            yield next_state

    if is_animation:
        write_gif(out, (render_channels(next_state[None]) for next_state in iterate_states()))
    else:
        write_npy(out, (frame_count, *state.shape), np.float32, iterate_states())
    return [f"the state is not finite from frame {number:,}" for number in non_finite_numbers[:1]]


def _track_frames(frames: Iterator[NDArray[Any]], frame_count: int) -> Iterator[NDArray[Any]]:
    """Yield the first `frame_count` of `frames`, with a progress bar."""
    with Progress("running", frame_count, " frames") as progress:
        for index in range(frame_count):
            progress.update(index)
            yield next(frames)


def _segment_files(model: Segmenter, source: Path, out: Path, force: bool) -> list[Path]:
    if not source.is_dir():
        _segment_file(model, source, out)
        return [out]
    if out.is_file() or out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out}: --out must be a directory outside {source}, since the input is a directory")
    sources_by_output: dict[Path, Path] = {}
    for path in find_image_files(source):
        output_path = out / path.relative_to(source).with_suffix(".png")
        if output_path in sources_by_output:
            raise InputError(f"{path}: its mask would replace that of {sources_by_output[output_path].name}")
        sources_by_output[output_path] = path
    with reserve_output_paths(*sources_by_output, force=force):
        for output_path, path in track_progress(list(sources_by_output.items()), "segmenting"):
            _segment_file(model, path, output_path)
    return list(sources_by_output)


def _segment_file(model: Segmenter, source: Path, out: Path) -> None:
    suffix = match_suffix(out, [".png", ".npy", ".gif"])
    with add_error_location(source):
        image = read_single_frame(source)
        if suffix == ".gif":
            write_segmentation_animation(out, model, model.prepare_input(image))
            return
        mask = model.convert_to_mask(model.predict(image))
    if suffix == ".npy":
        write_npy(out, mask.shape, mask.dtype, mask)
    elif mask.dtype in (np.uint8, np.uint16):
        write_png(out, mask)
    else:
        raise InputError(f"{out}: a PNG holds values in [0, 65,535], but the mask is {mask.dtype}; write a .npy file")
