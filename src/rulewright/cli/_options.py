"""Options that several commands share."""

from collections.abc import Callable, Collection
from typing import Any

import click

from rulewright.io.files import match_suffix, reserve_output_paths
from rulewright.io.inputs import track_input_files

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
force_option = click.option("--force", is_flag=True, help="Overwrite existing output, but never an input.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="N",
    help="Random seed. The same seed gives the same result.",
)


def device_option[Command: Callable[..., Any]](default: str) -> Callable[[Command], Command]:
    return click.option(
        "--device", default=default, show_default=True, help="PyTorch device, such as cpu, cuda or cuda:1, or auto."
    )


def training_options[Command: Callable[..., Any]](out_required: bool = True) -> Callable[[Command], Command]:
    """Add --out, --steps, --minutes, --seed and --force, whose names match the parameters of each part's `learn`."""
    options = [
        click.option(
            "--out", required=out_required, metavar="FOLDER", help="Run directory. An unfinished run in it is resumed."
        ),
        click.option("--steps", type=click.IntRange(1), metavar="N", help="Maximum number of training steps."),
        click.option("--minutes", type=click.FloatRange(0), metavar="M", help="Time limit in minutes."),
        seed_option,
        force_option,
    ]

    def add_options(command: Command) -> Command:
        command = track_input_files()(command)  # A command may read its data before it calls `learn`.
        for option in reversed(options):  # Decorators apply from the bottom up.
            command = option(command)
        return command

    return add_options


def reserve_output_path(path: str | None, force: bool, suffixes: Collection[str] = ()) -> None:
    """Check an output path before any work is done, and protect it from being overwritten until the command ends.

    Call this before reading any input, so that an input that is also the output is rejected.

    Args:
        path: The value of the option, or None if it was not passed.
        force: Whether an existing file may be overwritten.
        suffixes: The allowed suffixes. If empty, any is allowed.
    """
    if path is not None and suffixes:
        match_suffix(path, suffixes)
    click.get_current_context().with_resource(reserve_output_paths(path, force=force))


def drop_none_values(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
