"""The part of a target rule that was assumed, because the frames that it was inferred from do not determine it."""

from typing import Any, NamedTuple

from rulewright.errors import InputError, join_truncated, quote_truncated

_MAX_LISTED_CASES = 20


class UndeterminedCases(NamedTuple):
    """The cases of a rule whose outcome is unknown. Both fields are empty for a rule that is fully known.

    Attributes:
        labels: The cases, in the notation of the rule's family, such as "B8".
        neighbourhoods: The indices of all neighbourhoods that those cases cover.
    """

    labels: tuple[str, ...] = ()
    neighbourhoods: tuple[int, ...] = ()

    def format_labels(self) -> str:
        """List the first of `labels`, and count the rest."""
        return join_truncated(self.labels, _MAX_LISTED_CASES, " ")


def serialize_undetermined_cases(cases: UndeterminedCases) -> dict[str, Any]:
    """Return the JSON object that model files store."""
    return {"cases": list(cases.labels), "neighbourhoods": list(cases.neighbourhoods)}


def parse_undetermined_cases(stored: object, state_count: int) -> UndeterminedCases:
    """Validate and convert a result of `serialize_undetermined_cases`."""
    neighbourhood_count = state_count**9
    match stored:
        case {"cases": list(labels), "neighbourhoods": list(indices)} if bool(labels) == bool(indices):
            has_valid_indices = all(type(index) is int and 0 <= index < neighbourhood_count for index in indices)
            if has_valid_indices and all(isinstance(label, str) for label in labels):
                return UndeterminedCases(tuple(labels), tuple(sorted(set(indices))))
    raise InputError(
        f"the setting 'undetermined' must list case labels and neighbourhood indices "
        f"in [0, {neighbourhood_count - 1}], got {quote_truncated(str(stored))}"
    )
