"""The `rulewright bits simplify` command."""

import sys
from typing import Literal

import click

from rulewright import bits
from rulewright.cli._options import json_option, seed_option
from rulewright.cli._output import print_result
from rulewright.cli.schemas.bits_simplify import serialize_file_simplifications, serialize_simplification
from rulewright.errors import InputError
from rulewright.io.text import decode_text
from rulewright.progress import track_progress

_MAX_STDIN_MEGABYTES = 1
_PROOF_NAMES = {"algebra": "algebra", "smt": "algebra and an SMT solver"}


# An expression such as `-x - 1` or `-h` must not be parsed as an option.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("expression", required=False)
@click.option("--file", "path", metavar="FILE", help="Simplify the expression on each line of this file.")
@click.option("--width", default=64, show_default=True, metavar="W", help="Bits per variable.")
@click.option("--seconds", default=10.0, show_default=True, help="The time limit for each expression.")
@click.option("--syntax", type=click.Choice(["c", "python"]), help="The operator precedence, where it is ambiguous.")
@click.option("--unproved", "allows_unproved", is_flag=True, help="Prefer a shorter result that is only tested.")
@seed_option
@json_option
def simplify(
    expression: str | None,
    path: str | None,
    width: int,
    seconds: float,
    syntax: Literal["c", "python"] | None,
    allows_unproved: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Simplify an integer expression in C or Python syntax, and prove the result equal to it.

    With - as EXPRESSION, it is read from standard input.
    """

    def simplify_source(source: str | bits.Formula) -> bits.Simplification:
        result = bits.simplify(source, width, seconds=seconds, syntax=syntax, seed=seed)
        return result.conjecture if allows_unproved and result.conjecture else result

    if expression is not None and path is None:
        if expression == "-":
            expression = decode_text(sys.stdin.buffer, _MAX_STDIN_MEGABYTES, "pass it as UTF-8")
        result = simplify_source(expression)
        print_result(as_json, serialize_simplification(result), [str(result), *_format_notes(result)], result.proved)
    elif path is not None and expression is None:
        formulas = list(bits.read_expressions(path, width, syntax).items())
        results = {line: simplify_source(formula) for line, formula in track_progress(formulas, "expressions")}
        payload = serialize_file_simplifications(results)
        print_result(as_json, payload, _format_file_report(results), payload["proved"])
    else:
        raise InputError("exactly one of EXPRESSION and --file is required")


def _format_notes(result: bits.Simplification) -> list[str]:
    """Return comments on the proof, the length and the limits of the search."""
    inputs = f"{result.formula.width}-bit inputs"
    if result.proof is None:
        evidence = f"Not proved: equal on {result.tested_input_count:,} tested {inputs}"
    else:
        evidence = f"Proved for all {inputs}, by {_PROOF_NAMES[result.proof]}"
    return [
        f"# {evidence}. Operators: {result.operator_count:,}, from {result.original_operator_count:,}.",
        *_format_caveats(result),
    ]


def _format_caveats(result: bits.Simplification) -> list[str]:
    caveats = []
    if result.timed_out:
        caveats.append("# The search reached its time or memory limit, so a shorter result may exist.")
    if result.conjecture:
        caveats.append(
            f"# Not proved, but equal on {result.conjecture.tested_input_count:,} tested inputs: {result.conjecture}"
        )
    return caveats


def _format_file_report(results: dict[int, bits.Simplification]) -> list[str]:
    """Return one line for each expression, and a summary."""
    lines = []
    for result in results.values():
        notes = _format_caveats(result) if result.proved else _format_notes(result)
        lines.append("  ".join([str(result), *notes]))
    proved_count = sum(result.proved for result in results.values())
    width = next(iter(results.values())).formula.width
    return [*lines, f"# {proved_count:,} of {len(results):,} proved for all {width}-bit inputs."]
