"""The `rulewright neural` commands."""

from typing import Any

import click
from click.core import ParameterSource

from rulewright import neural as library
from rulewright.cli._options import device_option, force_option, json_option, seed_option, training_options
from rulewright.cli._output import format_run_status, format_table, print_result
from rulewright.cli.schemas.neural import serialize_dynamics_result, serialize_run_output, serialize_segmentation_result
from rulewright.errors import InputError

_DYNAMICS_OPTIONS = ("time_axis", "history", "boundary", "steps_per_frame")
_SEGMENTATION_OPTIONS = ("masks", "downscale", "binary")

_time_axis_option = click.option(
    "--time-axis", default=0, metavar="N", help="Dynamics: the axis of an array that is time.  [default: 0]"
)


@click.group("neural")
def neural_group() -> None:
    """Train a neural automaton on your own frames or masks, and run it."""


@neural_group.command("train")
@click.argument("data")
@_time_axis_option
@click.option(
    "--history",
    type=click.IntRange(1, 2),
    metavar="N",
    help="Dynamics: the number of frames that determine the next, 1 or 2.  [default: inferred]",
)
@click.option(
    "--boundary",
    metavar="B[,B]",
    help="Dynamics: periodic, insulated, mirrored, fixed, zero or open; or two, for the top and bottom and for the "
    "sides.  [default: inferred]",
)
@click.option(
    "--steps-per-frame", type=int, metavar="N", help="Dynamics: automaton steps per frame.  [default: 8 or 16]"
)
@click.option("--masks", metavar="DIRECTORY", help="Segmentation: the masks, if DATA holds only the images.")
@click.option("--downscale", type=int, metavar="N", help="Segmentation: pixels per cell.  [default: inferred]")
@click.option("--binary", is_flag=True, help="Segmentation: treat all mask values above 0 as one class.")
@click.option("--batch", type=int, help="Batch size per process.  [default: depends on the task and device]")
@training_options()
@device_option("auto")
@json_option
def train_model(data: str, out: str, as_json: bool, **options: Any) -> None:
    """Train on DATA, and report a withheld score beside a baseline.

    Dynamics: DATA is one trajectory, as a .npy array (time, height, width[, channels]), a TIFF stack, a GIF, a video
    or a directory of frames. The automaton learns to continue it.

    Segmentation: DATA is a directory with the subdirectories images and masks. The automaton learns to label each
    pixel.
    """
    if options["masks"] is not None or library.has_mask_directory(data):
        _remove_options(options, _DYNAMICS_OPTIONS, "segmentation")
        _report_segmentation(library.learn_segmentation(data, out=out, **options), out, as_json)
        return
    _remove_options(options, _SEGMENTATION_OPTIONS, "dynamics")
    if options["boundary"] is not None:
        boundaries = tuple(name.strip() for name in options["boundary"].lower().split(","))
        options["boundary"] = boundaries[0] if len(boundaries) == 1 else boundaries
    _report_dynamics(library.learn_dynamics(data, out=out, **options), out, as_json)


@neural_group.command("run")
@click.argument("source", metavar="INPUT")
@click.option("--model", required=True, help="Model file or run directory.")
@click.option("--frames", "frame_count", type=click.IntRange(1), metavar="N", help="Frames to predict.  [default: 20]")
@click.option("--out", required=True, metavar="FILE", help="A .npy or .gif file, a .png mask, or a directory of masks.")
@_time_axis_option
@seed_option
@force_option
@json_option
def run_model(source: str, model: str, out: str, as_json: bool, **options: Any) -> None:
    """Continue the frames in INPUT, or segment the image or directory INPUT.

    A .npy output holds the frames after INPUT, in the units of the training data. A mask has the values or colours of
    the training masks.
    """
    output = library.run_on_files(model, source, out, **options)
    if output.frame_count is not None:
        summary = f"Wrote {output.frame_count:,} frames to {out}"
    else:
        summary = f"Wrote {out}" if len(output.paths) == 1 else f"Wrote {len(output.paths):,} masks to {out}"
    lines = [summary, *(f"Unreliable: {warning}" for warning in output.warnings)]
    print_result(as_json, serialize_run_output(output), lines, not output.warnings)


def _remove_options(options: dict[str, Any], names: tuple[str, ...], task_name: str) -> None:
    """Remove the other task's options, and reject any that the user passed."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise InputError(f"--{name.replace('_', '-')} does not apply, since DATA is a {task_name} task")
        del options[name]


def _report_dynamics(result: library.DynamicsResult, out: str, as_json: bool) -> None:
    score = result.score
    field_format = result.forecaster.format
    animation_path = f"{out}/{library.ANIMATION_FILE_NAME}"
    header = [f"{score.horizon} withheld frames ahead", "RMS error / standard deviation"]
    rows = [("automaton", f"{score.error:.3g}"), ("persistence", f"{score.persistence_error:.3g}")]
    beats_persistence = score.skill > 1
    lines = [
        *format_table(header, rows),
        f"The error is {score.skill:,.1f} times smaller than persistence's."
        if beats_persistence
        else "The automaton is no better than persistence.",
        "A rollout of 500 frames stays bounded."
        if result.divergence_frame is None
        else f"A long rollout diverges at frame {result.divergence_frame}.",
        f"Boundaries {' and '.join(dict.fromkeys(field_format.boundaries))}; input frames {field_format.history}; "
        f"steps per frame {result.forecaster.layout.steps}.",
        format_run_status(result.run, out),
        f"Animation: {animation_path}",
    ]
    is_reliable = beats_persistence and result.divergence_frame is None and not result.run.failure
    print_result(as_json, serialize_dynamics_result(result, animation_path), lines, is_reliable)


def _report_segmentation(result: library.SegmentationResult, out: str, as_json: bool) -> None:
    animation_path = f"{out}/{library.ANIMATION_FILE_NAME}"
    class_names = result.run.model.classes
    header = [f"{result.withheld_count:,} withheld images", "Dice", "parameters"]
    rows = [
        (name, f"{score.mean:.3f}", f"{score.parameter_count:,}")
        for name, score in (("automaton", result.score), ("U-Net", result.baseline))
    ]
    lines = [
        *format_table(header, rows),
        f"Mask values {'; '.join(class_names)} (the first is the background); "
        f"pixels per cell {result.segmenter.format.downscale}.",
        format_run_status(result.run, out),
        f"Animation: {animation_path}",
    ]
    is_reliable = result.score.mean > 0 and not result.run.failure
    print_result(as_json, serialize_segmentation_result(result, animation_path), lines, is_reliable)
