"""The `rulewright` command. Each command parses its options, calls the library and prints the result."""

import click

from rulewright.cli._bits import bits
from rulewright.cli._experiments import reproduce_experiment, run_benchmarks
from rulewright.cli._group import ErrorHandlingGroup
from rulewright.cli._grow import grow
from rulewright.cli._life import life
from rulewright.cli._neural import neural_group
from rulewright.cli._precompile import precompile_kernels
from rulewright.cli._ring import ring
from rulewright.cli._signals import signals_group
from rulewright.cli._studio import export_model, run_studio


@click.group(
    cls=ErrorHandlingGroup,
    commands=[
        life,
        signals_group,
        ring,
        grow,
        neural_group,
        bits,
        run_studio,
        export_model,
        reproduce_experiment,
        run_benchmarks,
        precompile_kernels,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="rulewright")
def main() -> None:
    """Learn a small rule from examples, check it, and run it fast.

    Exit status: 0 success; 1 a negative or undetermined result, which is still printed; 2 invalid input;
    130 interrupted.
    """
