"""The `rulewright life infer` command."""

from pathlib import Path
from typing import Literal

import click

from rulewright import life as library
from rulewright.cli._options import force_option, json_option, reserve_output_path
from rulewright.cli._output import print_result
from rulewright.cli.schemas.life import serialize_inference

alive_option = click.option(
    "--alive",
    type=click.Choice(["light", "dark"], case_sensitive=False),
    help="The colour of live cells in images.  [default: the colour of the bounded pattern]",
)


@click.command("infer")
@click.argument("frames")
@alive_option
@click.option(
    "--out",
    "output_paths",
    multiple=True,
    metavar="FILE",
    help="Write the recovered cells (.npy), the grid over a frame (.png) or the rule for Golly (.rule). Repeatable.",
)
@force_option
@json_option
def infer_rule(
    frames: str, alive: Literal["light", "dark"] | None, output_paths: tuple[str, ...], force: bool, as_json: bool
) -> None:
    """Infer the rule behind a recording.

    FRAMES is a GIF, a video, a directory of images or patterns, a .npy array, or a space-time image.
    """
    for path in output_paths:
        reserve_output_path(path, force, library.INFERENCE_SUFFIXES)
    inference = library.infer(Path(frames), alive)
    lines = inference.format_details()
    for path in dict.fromkeys(output_paths):
        library.write_inference(path, inference)
        lines.append(f"Wrote {path}")
    is_table = isinstance(inference.rule, library.Rule) and inference.rule.radius == 1 and inference.rule.definition
    if is_table and not any(path.lower().endswith(".rule") for path in output_paths):
        lines.append("--out NAME.rule saves this table for Golly and `life run`")
    print_result(as_json, serialize_inference(inference), lines, inference.is_conclusive)
