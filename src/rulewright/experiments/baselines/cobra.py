"""CoBRA, through the `cobra-mba` package, as a baseline for the simplifier."""

import importlib.util
from collections.abc import Sequence

lazy import cobra_mba


def is_installed() -> bool:
    return importlib.util.find_spec("cobra_mba") is not None


def simplify_expressions(expressions: Sequence[str]) -> list[str]:
    """Simplify on all cores. An expression that CoBRA can't simplify is returned unchanged.

    By default CoBRA discards results that have no Lean certificate, which is nearly all of them. So that is turned off,
    and its results are only tested.
    """
    results = cobra_mba.simplify_many(expressions, require_lean_certificate=False, on_error="none")
    return [
        str(result) if result is not None and result.kind == cobra_mba.OutcomeKind.SIMPLIFIED else expression
        for expression, result in zip(expressions, results, strict=True)
    ]
