"""The `--json` output of `rulewright bits simplify`."""

from collections.abc import Mapping
from typing import Any

from rulewright import bits


def serialize_simplification(result: bits.Simplification) -> dict[str, Any]:
    return {
        "formula": result.to_python_expression(),
        "proved": result.proved,
        "proof": result.proof,
        "tested": result.tested_input_count,
        "notation": str(result),
        "width": result.formula.width,
        "inputs": result.formula.input_names,
        "operators": result.operator_count,
        "original_operators": result.original_operator_count,
        "timed_out": result.timed_out,
        "conjecture": result.conjecture and serialize_simplification(result.conjecture),
    }


def serialize_file_simplifications(results: Mapping[int, bits.Simplification]) -> dict[str, Any]:
    """Serialize the results by line number. `formula` is null unless there is only one."""
    items: list[dict[str, Any]] = [
        {"line": line, **serialize_simplification(result)} for line, result in results.items()
    ]
    return {
        "formula": items[0]["formula"] if len(items) == 1 else None,
        "proved": all(result.proved for result in results.values()),
        "results": items,
    }
