"""Reading the PATTERN and --rule arguments of `rulewright life run`."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rulewright import life as library
from rulewright.errors import InputError, add_error_location


def read_pattern(
    source: str, rule: library.Rule | str | None, grid: str | None, keep_grid: bool, rule_directories: Sequence[str]
) -> library.Pattern:
    """Return the pattern in the file `source`, on standard input if it is `-`, or of the apgcode that it is."""
    if isinstance(rule, str) and rule.lower().endswith(".rule"):
        rule = library.Rule.read(rule)
        keep_grid = True  # A rule file can't state a grid.
    if re.fullmatch(r"x[spq]\d+_[\w/-]+", source) and not Path(source).exists():
        return library.parse(source, rule, grid=grid, rule_directories=[*rule_directories, "."])
    if source != "-":
        return library.read(source, rule, grid=grid, keep_grid=keep_grid, rule_directories=rule_directories)
    with add_error_location("standard input"):
        if sys.stdin is None:
            raise InputError("is closed")
        directories = [*rule_directories, "."]
        return library.read(sys.stdin.buffer, rule, grid=grid, keep_grid=keep_grid, rule_directories=directories)
