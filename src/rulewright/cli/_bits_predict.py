"""The `rulewright bits predict` command."""

import click

from rulewright import bits
from rulewright.cli._bits_solve import base_option
from rulewright.cli._options import json_option
from rulewright.cli._output import print_result
from rulewright.cli.schemas.bits_predict import serialize_prediction


@click.command("predict")
@click.argument("sequence_path", metavar="SEQUENCE")
@click.option("--count", default=10, show_default=True, metavar="N", help="The number of values to predict.")
@base_option
@click.option("--seconds", default=5.0, show_default=True, help="The time limit of the final search for a formula.")
@json_option
def predict_sequence(sequence_path: str, count: int, base: int | None, seconds: float, as_json: bool) -> None:
    """Recover the generator of a sequence, and predict its next values.

    SEQUENCE has consecutive outputs, in one column or as a list. The generator may be linear congruential (truncated
    too), xorshift, an LFSR, a linear recurrence or the Mersenne Twister. A ? marks a value that is not determined.
    """
    values, layout = bits.read_sequence(sequence_path, base)
    prediction = bits.predict_sequence(values, count, seconds=seconds)
    lines = [*layout, *prediction.format_details()]
    if prediction.values:
        lines.append("Next values:")
        lines += [
            str(value) if is_sure else f"{value}  ?"
            for value, is_sure in zip(prediction.values, prediction.sure, strict=True)
        ]
    print_result(as_json, serialize_prediction(prediction, layout), lines, prediction.found)
