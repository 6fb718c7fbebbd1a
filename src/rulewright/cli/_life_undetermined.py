"""The text that the `rulewright life` commands print about the undetermined cases of a rule."""

from rulewright import life as library


def format_undetermined_cases(cases: library.UndeterminedCases) -> list[str]:
    """Return a line that lists `cases`, or no line if there are none."""
    if not cases.labels:
        return []
    return [f"The frames left these cases of the rule undetermined, so they are assumed: {cases.format_labels()}"]
