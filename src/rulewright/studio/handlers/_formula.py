"""The searches of the Formula page. Each result has the fields that static/solution.js renders."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rulewright import bits
from rulewright.bits.formulas import MAX_WIDTH, Syntax, parse_expression
from rulewright.bits.tables import MAX_FILE_MEGABYTES, STANDARD_WIDTHS
from rulewright.errors import InputError, validate_integer
from rulewright.io.text import read_text
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._answers import MAX_ANSWER_COUNT, register_checksum, register_formula
from rulewright.studio.handlers._options import get_optional_choice, name_page_controls

_BASES = (2, 10, 16)
_SYNTAXES: tuple[Syntax, ...] = ("c", "python")
_MESSAGE_ENCODINGS: tuple[Literal["hex", "text"], ...] = ("hex", "text")
_SEARCH_MEGABYTES = 1000
_MAX_EXPRESSION_COUNT = 1000
_EXPRESSION_LIST_TIMEOUT_SECONDS = 120
_LISTED_EXPRESSION_TIMEOUT_SECONDS = 2
_SYGUS_COMMAND = re.compile(rb"^\s*\(\s*synth-fun\b", re.MULTILINE)
_STATEMENT = re.compile(r"^[^#\n]*?(\breturn\b|\w\s*=(?!=))", re.MULTILINE)
_CODE_FENCE = re.compile(r"^[ \t]*```.*", re.MULTILINE)
_PROOF_NAMES = {"algebra": "algebra", "smt": "algebra and an SMT solver"}
_TABLE_HEADINGS = {
    "found": ("found", "Found: it fits every row, but is not proved for other inputs"),
    "undecided": ("undecided", "Not determined: this is only the shortest formula that fits the rows"),
    "exceptions": ("undecided", "Not determined: no formula fits every row, and this one misses a few"),
}
_SEQUENCE_HEADINGS = {
    "found": "Found: it predicted values that were withheld, but is not proved",
    "undecided": "Not determined: this generator fits, but the sequence doesn't establish it",
    "none": "No generator was found",
}


def solve_table(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Find the formula of a table of integers, the checksum of a table of messages, or a SyGuS task's function."""
    width = get_optional_choice(request, "width", STANDARD_WIDTHS)
    base = get_optional_choice(request, "base", _BASES)
    encoding = get_optional_choice(request, "messages", _MESSAGE_ENCODINGS)
    with name_page_controls(), request.open_upload() as path:
        if _SYGUS_COMMAND.search(path.read_bytes()):
            return _solve_sygus_task(bits.read_sygus(path))
        table, _, layout = bits.read_examples(path, width=width, base=base, message_encoding=encoding)
    return solve_examples(table, layout, base)


def solve_examples(table: bits.Table | bits.Messages, layout: Sequence[str], base: int | None = None) -> Payload:
    """Search `table`. `layout` has the sentences that say how it was read."""
    solution = bits.solve(table, megabytes=_SEARCH_MEGABYTES) if isinstance(table, bits.Table) else bits.recover(table)
    if solution.status == "none":  # The closest candidate is withheld, since its answers would be wrong.
        return {"status": "none", "heading": "No formula was found", "notes": layout}
    status, heading = _TABLE_HEADINGS[solution.status]
    formula = solution.formula
    if isinstance(solution, bits.Solution):
        query_fields = register_formula(
            solution.formula, solution.answer_queries, base, solution.table.has_signed_outputs
        )
    else:
        query_fields = register_checksum(solution)
    return query_fields | {
        "status": status,
        "heading": heading,
        "formula": str(formula),
        "notes": [*layout, f"Values have {formula.width} bits.", *solution.format_details()],
        "sourceCode": _serialize_source_code(formula),
    }


def _solve_sygus_task(task: bits.SygusTask) -> Payload:
    result = bits.solve_sygus(task, megabytes=_SEARCH_MEGABYTES)
    if result.definition is None:
        return {"status": "none", "heading": "No function was found", "notes": result.format_details()}
    formula = result.solution.formula
    return register_formula(formula, result.answer_queries, base=None, is_signed=False) | {
        "status": "found",
        "heading": "Proved for all inputs" if result.is_logical else _TABLE_HEADINGS["found"][1],
        "formula": str(formula),
        "notes": ["The input is read as a SyGuS task.", *result.format_details()],
        "sourceCode": _serialize_source_code(formula) | {"SMT-LIB": result.definition},
    }


def simplify_expressions(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Simplify one expression. For a list of them, stream a row for each, and return a summary."""
    width = get_optional_choice(request, "width", STANDARD_WIDTHS) or MAX_WIDTH
    with name_page_controls(), request.open_upload() as path:
        formulas = _read_expressions(path, width, get_optional_choice(request, "syntax", _SYNTAXES))
    if len(formulas) > 1:
        return _simplify_list(formulas, request)
    (formula,) = formulas.values()
    result = bits.simplify(formula)
    payload = _serialize_simplification(result) | {"sourceCode": _serialize_source_code(result.formula)}
    if not formula.input_names:
        return payload
    return payload | register_formula(
        result.formula, lambda queries: bits.FormulaAnswers(result.formula(*queries), {}), base=None, is_signed=False
    )


def _read_expressions(path: Path, width: int, syntax: Syntax | None) -> dict[int, bits.Formula]:
    """Read statements as one expression, and any other text as an expression on each line."""
    text = _CODE_FENCE.sub("", read_text(path, MAX_FILE_MEGABYTES))
    if _STATEMENT.search(text):
        return {1: parse_expression(text, width, syntax)}
    formulas = bits.read_expressions(path, width, syntax)
    if len(formulas) > _MAX_EXPRESSION_COUNT:
        raise InputError(f"must have at most {_MAX_EXPRESSION_COUNT:,} expressions, got {len(formulas):,}")
    return formulas


def _simplify_list(formulas: dict[int, bits.Formula], request: ApiRequest) -> Payload:
    deadline = time.monotonic() + _EXPRESSION_LIST_TIMEOUT_SECONDS
    shortened_count = 0
    notes = []
    for line_number, formula in formulas.items():
        if time.monotonic() > deadline:
            notes.append(f"The time limit stopped the search before line {line_number:,}.")
            break
        row = _serialize_simplification(bits.simplify(formula, seconds=_LISTED_EXPRESSION_TIMEOUT_SECONDS))
        shortened_count += row["status"] == "found"
        request.send_progress(row | {"lineNumber": line_number})
    return {
        "status": "found" if shortened_count == len(formulas) else "undecided",
        "heading": f"{shortened_count:,} of {len(formulas):,} expressions were shortened and proved equal",
        "notes": notes,
    }


def _serialize_simplification(result: bits.Simplification) -> Payload:
    is_shorter = result.operator_count < result.original_operator_count
    notes = [f"Operators: {result.operator_count:,}, from {result.original_operator_count:,}."]
    if result.proof is not None:
        notes.append(f"The equality is proved by {_PROOF_NAMES[result.proof]}.")
    if result.timed_out:
        notes.append("The search reached its time or memory limit, so a shorter result may exist.")
    if conjecture := result.conjecture:
        notes.append(f"Not proved, but equal on {conjecture.tested_input_count:,} tested inputs: {conjecture}")
    is_simplified = is_shorter and result.proved
    return {
        "status": "found" if is_simplified else "undecided",
        "heading": f"Proved equal for all {result.formula.width}-bit inputs"
        if is_simplified
        else "No shorter form was proved",
        "formula": str(result),
        "notes": notes,
    }


def predict_sequence(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    count = request.get_field("count", int)
    validate_integer("the number of values to predict", count, 1, MAX_ANSWER_COUNT)
    with name_page_controls(), request.open_upload() as path:
        values, layout = bits.read_sequence(path, get_optional_choice(request, "base", _BASES))
    prediction = bits.predict_sequence(values, count)
    answers = [
        {
            "query": f"x[{index}]",
            "value": str(value),
            "hex": hex(value),
            "doubt": None if is_sure else "the sequence doesn't determine it",
        }
        for index, (value, is_sure) in enumerate(zip(prediction.values, prediction.sure, strict=True), len(values))
    ]
    definition = prediction.generator and prediction.generator.definition
    return {
        "status": prediction.status,
        "heading": _SEQUENCE_HEADINGS[prediction.status],
        "formula": definition,
        "notes": [*layout, *(line for line in prediction.format_details() if line.strip() != definition)],
        "answers": answers,
    }


def _serialize_source_code(formula: bits.Formula | bits.Checksum) -> dict[str, str]:
    return {"Python": formula.python(), "C": formula.c(), "SMT-LIB": formula.smt()}
