"""The `rulewright grow` command."""

from typing import Any

import click

from rulewright import grow as library
from rulewright.cli._options import device_option, json_option, training_options
from rulewright.cli._output import format_run_status, print_message, print_result
from rulewright.cli.schemas.grow import serialize_training_result
from rulewright.errors import add_error_location


@click.command()
@click.argument("image")
@click.option("--size", default=40, show_default=True, help="Maximum length of the image's longer side, in cells.")
@click.option(
    "--background",
    type=click.Choice(["auto", "keep", "remove"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="Whether to make the corners' colour transparent. auto does so if it surrounds a subject.",
)
@click.option("--batch", type=int, help="Batch size per process.  [default: 4 on a CPU, 16 on a GPU]")
@training_options()
@device_option("auto")
@json_option
def grow(image: str, out: str, as_json: bool, **options: Any) -> None:
    """Train an automaton that grows IMAGE from one cell and regenerates it after damage."""
    with add_error_location(image):
        background_colour = library.detect_background(image, options["background"])
    if background_colour is not None:
        print_message(f"Removing the background colour #{bytes(background_colour).hex()}; --background keep keeps it.")
    result = library.learn(image, out=out, **options)
    score = result.score
    animation_path = f"{out}/{library.ANIMATION_FILE_NAME}"
    lines = [
        f"PSNR {score.psnr:.1f} dB after growth, {score.psnr_lasting:.1f} dB at step 5,000, "
        f"{score.psnr_healed:.1f} dB after regeneration (each the minimum of 8 rollouts)",
        format_run_status(result.run, out),
        f"Animation: {animation_path}",
    ]
    print_result(
        as_json, serialize_training_result(result, animation_path, background_colour), lines, not result.run.failure
    )
