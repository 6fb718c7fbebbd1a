"""The endpoints of the Bits page. A request's examples come from an uploaded `file`, or from a `rule` and `width`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright import bits
from rulewright.bits.formulas import MAX_WIDTH, to_unsigned
from rulewright.errors import InputError
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._formula import solve_examples

_InputSampler = Callable[[np.random.Generator, int, int, int], NDArray[np.uint64]]

_WIDTHS = (8, 16, 32)
_EXAMPLE_COUNT = 999


class _Examples(NamedTuple):
    table: bits.Table
    rule: bits.Formula | None  # that generated the table, or None for an uploaded table
    layout: Sequence[str]  # sentences that say how the columns were read


def predict_output(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Predict the output for one query, with the network and with the lookup baseline."""
    table, rule, _ = _load_examples(request, bits.sample_uniform_inputs)
    signed_query = _select_query(request.get_field("query", str), table, is_uploaded=rule is None)
    table = table.widen_for_queries(signed_query)

    # A row that equals the query would give the network its answer.
    matches_query = (table.inputs == to_unsigned(signed_query, table.width)).all(axis=0)
    if matches_query.all():
        raise InputError("the table must have at least 1 row that differs from the query, got 0")
    examples = bits.widen_for_prediction(table.select_rows(~matches_query), signed_query)
    table = table.widen(examples.width)
    query = to_unsigned(signed_query, table.width)
    expected_outputs = rule(*query) if rule else table.outputs[matches_query]

    network = registry.load_bits_network(request.get_field("model", str))
    prediction, bit_probabilities = bits.predict_with_rounds(examples, signed_query, network)  # (rounds, width, 1)
    lookup_prediction = bits.look_up(examples, signed_query)
    return {
        "inputs": [
            {"name": name, **_serialize_integer(value, table.width)}
            for name, value in zip(table.input_names, query[:, 0], strict=True)
        ],
        "query": ", ".join(map(str, signed_query[:, 0].tolist())),
        "width": table.width,
        "roundProbabilities": bit_probabilities[:, ::-1, 0].tolist(),  # The most significant bit is first.
        "value": str(prediction.values[0]),
        "confidence": prediction.confidence[0],
        "lookup": _serialize_integer(lookup_prediction.values[0], table.width),
        "expected": _serialize_integer(expected_outputs[0], table.width) if len(expected_outputs) else None,
        "exampleCount": len(examples),
    }


def find_formula(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    table, _, layout = _load_examples(request, bits.sample_mixed_inputs)
    return solve_examples(table, layout)


def _load_examples(request: ApiRequest, sample_inputs: _InputSampler) -> _Examples:
    if "file" in request:
        with request.open_upload() as path:
            table, _, layout = bits.read_examples(path)
        if not isinstance(table, bits.Table):
            raise InputError("the table must hold integers, got messages; the Formula page finds their checksum")
        return _Examples(table, None, layout)
    rule = bits.Formula.parse(request.get_field("rule", str), request.get_choice("width", _WIDTHS))
    inputs = sample_inputs(np.random.default_rng(0), len(rule.input_names), _EXAMPLE_COUNT, rule.width)
    rows = np.vstack([inputs, rule(*inputs)]).T
    return _Examples(bits.Table.of(rows, rule.width), rule, layout=())


def _select_query(query_text: str, table: bits.Table, is_uploaded: bool) -> NDArray[np.integer]:
    """Return a query of shape (inputs, 1): `query_text`, or if that is blank, a random one whose output is known."""
    input_count = len(table.input_names)
    if query_text.strip():
        if table.is_width_inferred:
            return bits.parse_query(query_text, input_count, MAX_WIDTH).view(np.int64)
        return bits.parse_query(query_text, input_count, table.width)
    rng = np.random.default_rng()
    if is_uploaded:
        return table.widen(MAX_WIDTH).inputs[:, [rng.integers(len(table))]].view(np.int64)
    return bits.sample_uniform_inputs(rng, input_count, 1, table.width)


def _serialize_integer(value: int, width: int) -> Payload:
    """The value is a string because a JavaScript number cannot hold 64 bits. The most significant bit is first."""
    return {"value": str(value), "bits": [int(bit) for bit in f"{value:0{width}b}"]}
