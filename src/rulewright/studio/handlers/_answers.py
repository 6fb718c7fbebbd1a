"""Answering queries from a result that the Formula page or the Bits page has found."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rulewright import bits
from rulewright.bits.tables import parse_queries, parse_query_messages
from rulewright.errors import InputError, add_error_location
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._result_cache import ResultCache

MAX_ANSWER_COUNT = 1000

_SAMPLE_INPUTS = (12345, 678, 90, 1, 2, 3, 4, 5)

type _Evaluator = Callable[[NDArray[np.integer]], bits.FormulaAnswers]  # Its argument has shape (inputs, queries).

# Each function maps the text of some queries to their answers.
_answer_functions = ResultCache[Callable[[str], list[Payload]]](capacity=16)


def answer_queries(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    answer_text = _answer_functions.get_result(request.get_field("solutionKey", str))
    with add_error_location("Query"):
        return {"answers": answer_text(request.get_field("queries", str))}


def register_formula(formula: bits.Formula, evaluate: _Evaluator, base: int | None, is_signed: bool) -> Payload:
    """Return the fields with which a page asks for answers. `base` is that of inputs without a prefix."""
    answer_text = partial(_answer_integers, formula, evaluate, base, is_signed)
    sample_values = [value % (1 << formula.width) for value in _SAMPLE_INPUTS[: len(formula.input_names)]]
    return {
        "solutionKey": _answer_functions.add_result(answer_text),
        "queryFormat": ", ".join(formula.input_names),
        "sampleQuery": " ".join(map(str if base in (None, 10) else hex, sample_values)),
    }


def register_checksum(solution: bits.ChecksumSolution) -> Payload:
    """Return the fields with which a page asks for the checksums of messages."""
    is_hex = solution.table.encoding == "hex"
    first_message = solution.table.messages[0]
    return {
        "solutionKey": _answer_functions.add_result(partial(_answer_messages, solution)),
        "queryFormat": "a message in hexadecimal" if is_hex else "a message as text",
        "sampleQuery": first_message.hex(" ") if is_hex else "123456789",
    }


def _answer_integers(
    formula: bits.Formula, evaluate: _Evaluator, base: int | None, is_signed: bool, text: str
) -> list[Payload]:
    queries = parse_queries(text, formula.input_names, formula.width, base)
    _check_query_count(queries.shape[1])
    labels = [
        ", ".join(f"{name} = {value}" for name, value in zip(formula.input_names, query, strict=True))
        for query in queries.T.tolist()
    ]
    outputs, doubts = evaluate(queries)
    return _serialize_answers(labels, outputs.tolist(), doubts, formula.width, is_signed)


def _answer_messages(solution: bits.ChecksumSolution, text: str) -> list[Payload]:
    encoding = solution.table.encoding
    messages = parse_query_messages(text, encoding)
    _check_query_count(len(messages))
    labels = [message.hex(" ") if encoding == "hex" else repr(message.decode()) for message in messages]
    checksum = solution.formula
    return _serialize_answers(
        labels, checksum(messages), solution.find_doubts(messages), checksum.width, is_signed=False
    )


def _check_query_count(query_count: int) -> None:
    if query_count > MAX_ANSWER_COUNT:
        raise InputError(f"the number of rows must be at most {MAX_ANSWER_COUNT:,}, got {query_count:,}")


def _serialize_answers(
    labels: Sequence[str], outputs: Sequence[int], doubts: dict[int, str], width: int, is_signed: bool
) -> list[Payload]:
    """`outputs` are unsigned. If `is_signed`, their decimal form is in two's complement of `width` bits."""
    values = bits.format_words(outputs, width, is_signed)
    return [
        {"query": label, "value": value, "hex": hex(output), "doubt": doubts.get(index)}
        for index, (label, value, output) in enumerate(zip(labels, values, outputs, strict=True))
    ]
