"""An external program as an oracle."""

import shlex
import subprocess
from collections.abc import Sequence
from typing import final

from rulewright.bits.formulas import DEFAULT_INPUT_NAMES
from rulewright.errors import InputError, quote_truncated

_TIMEOUT_SECONDS = 60  # for each run of the program
_MAX_QUOTED_CHARACTERS = 200
_PLACEHOLDERS = tuple(f"{{{name}}}" for name in DEFAULT_INPUT_NAMES)


@final
class CommandOracle:
    """A program that computes the unknown function. It is run without a shell.

    If its arguments contain any of `{a}` to `{h}`, it runs once per query, with those replaced by the inputs.
    Otherwise it reads one line of inputs per query from standard input. It must print one integer per query.

    Args:
        command: The program and its arguments, as a sequence or as a string with shell quoting.

    Attributes:
        input_count: The number of inputs that the placeholders imply, or 0 if there are no placeholders.
    """

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            self._arguments = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise InputError(f"cannot parse the oracle command {quote_truncated(str(command))}: {error}") from None
        if not self._arguments:
            raise InputError("the oracle command must name a program, got an empty command")
        text = "".join(self._arguments)
        self.input_count = max(
            (index + 1 for index, placeholder in enumerate(_PLACEHOLDERS) if placeholder in text), default=0
        )

    def query_outputs(self, queries: Sequence[Sequence[int]]) -> list[int]:
        """Run the program.

        Args:
            queries: Input values with shape (queries, inputs).

        Returns:
            One output per query.
        """
        if self.input_count == 0:
            stdin_text = "".join(" ".join(map(str, inputs)) + "\n" for inputs in queries)
            return _run_program(self._arguments, stdin_text, len(queries))
        outputs = []
        for inputs in queries:
            outputs += _run_program(self._substitute_inputs(inputs), stdin_text="", query_count=1)
        return outputs

    def _substitute_inputs(self, inputs: Sequence[int]) -> list[str]:
        arguments = self._arguments
        for placeholder, value in zip(_PLACEHOLDERS, inputs, strict=False):
            arguments = [argument.replace(placeholder, str(value)) for argument in arguments]
        return arguments


def _run_program(arguments: list[str], stdin_text: str, query_count: int) -> list[int]:
    try:
        process = subprocess.run(
            arguments, input=stdin_text, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"the oracle command failed: {error}") from None
    if process.returncode != 0:
        command = quote_truncated(shlex.join(arguments), _MAX_QUOTED_CHARACTERS)
        last_error_line = quote_truncated(process.stderr.strip().rpartition("\n")[2], _MAX_QUOTED_CHARACTERS)
        raise InputError(f"the oracle command {command} exited with status {process.returncode}: {last_error_line}")
    tokens = process.stdout.split()
    if len(tokens) != query_count:
        raise InputError(f"the oracle must print one value per query: expected {query_count}, got {len(tokens)}")
    try:
        return [int(token, 0) for token in tokens]
    except ValueError as error:
        raise InputError(f"the oracle must print decimal or 0x-prefixed integers ({error})") from None
