"""The `--json` output of `rulewright bits solve`."""

from dataclasses import asdict
from typing import Any

from rulewright import bits


def serialize_formula_solution(solution: bits.Solution, answers: bits.FormulaAnswers) -> dict[str, Any]:
    formula = solution.formula
    return {
        "formula": formula.to_python_expression(),
        "status": solution.status,
        "notation": str(formula),
        "answers": answers.values.tolist(),
        "sure": answers.sure.tolist(),
        "rivals": [
            {
                "formula": alternative.to_python_expression(),
                "notation": str(alternative),
                "inputs": inputs,
                "results": [formula(*inputs).item(), alternative(*inputs).item()],
            }
            for alternative, inputs in solution.rivals
        ],
        "width": formula.width,
        "inputs": formula.input_names,
        "unused_inputs": solution.unused_inputs,
        "name": solution.name,
        "input_ranges": solution.table.input_ranges,
        "coverage": solution.coverage and asdict(solution.coverage),
        "interrupted": solution.interrupted,
        **_serialize_shared_fields(solution),
    }


def serialize_sygus_solution(result: bits.SygusSolution, answers: bits.FormulaAnswers) -> dict[str, Any]:
    """Without a verified definition, every form of the formula is null."""
    payload = serialize_formula_solution(result.solution, answers)
    if result.definition is None:
        payload |= dict.fromkeys(("notation", "python", "c", "smt"))
    return payload | {"formula": result.definition, "infeasible": result.is_infeasible}


def serialize_checksum_solution(
    solution: bits.ChecksumSolution, answers: list[int], doubts: dict[int, str]
) -> dict[str, Any]:
    checksum = solution.formula
    return {
        "formula": checksum.to_python_expression(),
        "status": solution.status,
        "notation": str(checksum),
        "answers": answers,
        "sure": [index not in doubts for index in range(len(answers))],
        "rivals": [
            {"formula": alternative.to_python_expression(), "notation": str(alternative), "message": message.hex()}
            for alternative, message in solution.rivals
        ],
        "width": checksum.width,
        "name": checksum.name,
        "kind": checksum.kind,
        "parameters": checksum.parameters,
        "interrupted": False,
        **_serialize_shared_fields(solution),
    }


def _serialize_shared_fields(solution: bits.Solution | bits.ChecksumSolution) -> dict[str, Any]:
    return {
        "rows": len(solution.table),
        "missed": [int(solution.table.line_numbers[row]) for row in solution.missed_rows],
        "checked": solution.validation_row_count,
        "evidence": round(solution.evidence_bits),
        "python": solution.formula.python(),
        "c": solution.formula.c(),
        "smt": solution.formula.smt(),
    }
