"""The `rulewright signals fit` command."""

from pathlib import Path

import click

from rulewright import signals
from rulewright.cli._options import force_option, json_option, reserve_output_path
from rulewright.cli._output import print_result
from rulewright.cli.schemas.signals import serialize_fit
from rulewright.errors import InputError, quote_truncated


@click.command("fit")
@click.argument("frames")
@click.option(
    "--most-radius",
    "max_radius",
    type=click.IntRange(1, 32),
    default=6,
    show_default=True,
    help="Largest radius to try at first. A best fit on a limit widens the search.",
)
@click.option(
    "--most-delay",
    "max_delay",
    type=click.IntRange(0, 32),
    default=4,
    show_default=True,
    help="Largest delay to try at first.",
)
@click.option(
    "--time-axis", type=int, help="The axis that is time.  [default: the first, or the last if it looks like time]"
)
@click.option("--out", metavar="FILE", help="Save the model, unless it is rejected, for use with `run --model`.")
@click.option("--plot", metavar="FILE", help="Write a .png of the weights by distance and lag, and of the forecast.")
@force_option
@json_option
def fit_frames(
    frames: str,
    max_radius: int,
    max_delay: int,
    time_axis: int | None,
    out: str | None,
    plot: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Infer the radius, delay, rule and boundary of a field from FRAMES.

    FRAMES is a .npy array of shape (time, height, width) or (time, height, width, channels), a TIFF stack, an
    animation or a directory of images, in any units. The exit status is 1 unless the frames support one fit.
    """
    reserve_output_path(out, force)
    reserve_output_path(plot, force, (".png",))
    if out is not None and plot is not None and Path(plot).resolve() == Path(out).resolve():
        raise InputError(f"--out and --plot must be different files, got {quote_truncated(out)} for both")
    fit = signals.fit(frames, max_radius, max_delay, time_axis)
    lines = _format_fit(fit)
    if out is not None and fit.failures:
        lines.append(f"Did not write {out}, since the fit is rejected")
    elif out is not None:
        fit.save(out)
        lines.append(f"Wrote {out}")
    if plot is not None:
        fit.write_plot(plot)
        lines.append(f"Wrote {plot}")
    print_result(as_json, serialize_fit(fit), lines, fit.is_acceptable)


def _format_fit(fit: signals.Fit) -> list[str]:
    summary = f"radius {fit.medium.radius}, delay {fit.medium.delay}, boundary {fit.boundary}"
    if fit.schedule != "unseen":
        summary += f", {fit.schedule} schedule"
    lines = [summary.capitalize() if fit.is_acceptable else f"{fit.status.capitalize()}. The closest fit has {summary}"]
    if len(fit.structures) > 1:
        lines.append(f"(radius, delay) of each channel: {', '.join(str(tuple(item)) for item in fit.structures)}")
    if fit.time_axis:
        lines.append(f"Time is axis {fit.time_axis}")
    lines += [
        *fit.rule.format_lines(),
        f"Noise: {fit.noise:.2g}. Residual: {fit.residual_ratio:.2g} times that expected from the noise",
        f"Forecast error on the held-out frames (the last {fit.forecast_frames}): {fit.forecast_error:.2g}; "
        f"persistence baseline: {fit.unchanged_error:.2g}",
        *(f"Failed: {failure}" for failure in fit.failures),
    ]
    if fit.failures:
        lines.append("Check --time-axis and that the frames are consecutive, or raise --most-radius or --most-delay")
    elif fit.rivals:
        lines.append(f"Alternative (radius, delay) that the frames do not rule out: {_format_media(fit.rivals)}")
    if fit.untested:
        lines.append(f"Too few frames to test these (radius, delay): {_format_media(fit.untested)}")
    return lines


def _format_media(media: list[signals.Medium]) -> str:
    return ", ".join(f"({medium.radius}, {medium.delay})" for medium in media)
