"""Predicting a table's outputs for new inputs, by a network or by lookup, without finding its formula."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits._lookup import LOOKUP_METHODS, select_lookup_method
from rulewright.bits._wrapping import find_filled_width, predict_wrapping
from rulewright.bits.formulas import to_integer_array, to_unsigned
from rulewright.bits.tables import Table
from rulewright.errors import InputError
lazy from rulewright.bits.network._base import Network
lazy from rulewright.bits.network._inference import decode_logits, iterate_logits, predict_outputs
lazy from rulewright.bits.network._model import load

CONFIDENCE_THRESHOLD = 0.99
MAX_NETWORK_EXAMPLES = 2048  # A larger table is subsampled.

_UNWRAPPED_WIDTH = 32  # the most that the network supports
_MIN_CONFIDENCE = 0.5


class Answers(NamedTuple):
    """The predictions for a batch of queries.

    Attributes:
        values: (queries,) the predicted outputs.
        confidence: (queries,) the estimated probability, in [0.5, 1], of each prediction's least certain bit.
        method: "model", or "lookup, " followed by the name of the lookup method.
        width: The number of bits in each prediction.
    """

    values: NDArray[np.uint64]
    confidence: NDArray[np.float64]
    method: str
    width: int

    @property
    def sure(self) -> NDArray[np.bool_]:
        """(queries,) whether each confidence is at least `CONFIDENCE_THRESHOLD`."""
        return self.confidence >= CONFIDENCE_THRESHOLD


def ask(table: Table, questions: ArrayLike, network: Network | None = None) -> Answers:
    """Predict outputs with a network.

    Args:
        table: The examples, with one or two inputs of up to 32 bits. At most 2,048 distinct rows are used.
        questions: (inputs, queries) the inputs for which to predict.
        network: The network to run. The default is the bundled `bits-composer`.

    Returns:
        A prediction and a confidence for each query.
    """
    network = network or load()
    table = widen_for_prediction(table, questions)
    inputs, outputs = _sample_examples(table, MAX_NETWORK_EXAMPLES)
    queries = to_unsigned(questions, table.width)
    predictions, confidences = predict_outputs(network, inputs, outputs[None], queries, table.width)
    return _make_answers(table, questions, predictions[0], confidences[0], "model")


def predict_with_rounds(table: Table, queries: ArrayLike, network: Network) -> tuple[Answers, NDArray[np.float32]]:
    """Predict outputs as `ask` does, and also return the network's intermediate predictions.

    Args:
        table: The examples.
        queries: (inputs, queries) the inputs for which to predict.
        network: The network to run.

    Returns:
        The predictions, and (rounds, bits, queries) the probability that each bit is 1 after each round.
    """
    table = widen_for_prediction(table, queries)
    inputs, outputs = _sample_examples(table, MAX_NETWORK_EXAMPLES)
    logit_chunks = iterate_logits(network, inputs, outputs[None], to_unsigned(queries, table.width), table.width)
    logits = np.concatenate(list(logit_chunks), axis=-1)[:, :, 0]
    predictions, confidences = decode_logits(logits[-1])
    probabilities = (1 + np.tanh(logits / 2)) / 2  # the sigmoid, in a form that can't overflow
    return _make_answers(table, queries, predictions, confidences, "model"), probabilities


def look_up(table: Table, questions: ArrayLike) -> Answers:
    """Predict outputs with the lookup method that is most accurate on a validation subset of the table.

    Args:
        table: The examples.
        questions: (inputs, queries) the inputs for which to predict.

    Returns:
        A prediction and a confidence for each query.
    """
    table = widen_for_prediction(table, questions)
    inputs, outputs = _sample_examples(table, len(table))
    method = select_lookup_method(inputs, outputs, table.width)
    queries = to_unsigned(questions, table.width)
    predictions, confidences = LOOKUP_METHODS[method](inputs, outputs, queries, table.width)
    return _make_answers(table, questions, predictions, confidences, f"lookup, {method}")


def widen_for_prediction(table: Table, queries: ArrayLike) -> Table:
    """Return the table at the width in which `ask` and `look_up` predict.

    Args:
        table: The examples. An inferred width is raised to 32, unless the inputs span the whole word, as they would
            have shown any wrapping, and the outputs have no trend that leaves the word at a query.
        queries: (inputs, queries) the inputs for which to predict.
    """
    values = to_integer_array(queries)
    input_count = len(table.input_names)
    if values.ndim != 2 or len(values) != input_count or values.size == 0:
        raise InputError(f"questions must have shape ({input_count}, n) with n >= 1, got {values.shape}")
    if not table.is_width_inferred:
        return table
    table = table.widen_for_queries(values)
    if find_filled_width(table) == table.width and not predict_wrapping(table, values).any():
        return table
    return table.widen(_UNWRAPPED_WIDTH)


def _make_answers(
    table: Table, queries: ArrayLike, predictions: NDArray[np.uint64], confidences: NDArray[np.float64], method: str
) -> Answers:
    """Remove the confidence of each prediction that an inferred width is likely to have wrapped."""
    if table.is_width_inferred:
        confidences = np.where(predict_wrapping(table, to_integer_array(queries)), _MIN_CONFIDENCE, confidences)
    return Answers(predictions, confidences, method, table.width)


def _sample_examples(table: Table, max_count: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Return the inputs and outputs of distinct rows, in a shuffled order that is independent of the table's order."""
    distinct_rows = table.find_distinct_rows()[0]
    row_indices = np.random.default_rng(0).permutation(distinct_rows)[:max_count]
    return table.inputs[:, row_indices], table.outputs[row_indices]
