"""Lookup methods, which predict from the examples most similar to a query. They are the network's baseline.

Each takes example inputs (inputs, examples), example outputs (examples,), queries (inputs, queries) and the width. It
returns predictions and confidences, both (queries,).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

type Words = NDArray[np.uint64]
type Predictions = tuple[Words, NDArray[np.float64]]
type LookupMethod = Callable[[Words, Words, Words, int], Predictions]

_MAX_PAIRS_PER_CHUNK = 1 << 22  # queries × examples
_MAX_VALIDATION_EXAMPLES = 200


def predict_by_nearest_example(inputs: Words, outputs: Words, queries: Words, width: int) -> Predictions:
    """Copy the output of the example at the smallest Hamming distance. Confidence is 1 at distance 0, and else 0.5."""
    chunk_count = 1 + queries.shape[1] * len(outputs) // _MAX_PAIRS_PER_CHUNK
    index_chunks = []
    for chunk in np.array_split(queries, chunk_count, axis=1):
        distances = np.bitwise_count(chunk[..., None] ^ inputs[:, None]).sum(axis=0)  # (queries, examples)
        index_chunks.append(distances.argmin(axis=1))
    nearest_indices = np.concatenate(index_chunks)
    is_exact_match = (inputs[:, nearest_indices] == queries).all(axis=0)
    return outputs[nearest_indices], np.where(is_exact_match, 1.0, 0.5)


def predict_by_vote(inputs: Words, outputs: Words, queries: Words, width: int, window_offset: int) -> Predictions:
    """Predict bit k by majority vote among the examples that match the query from bit k to k + `window_offset`."""
    predictions = np.zeros(queries.shape[1], np.uint64)
    confidences = np.ones(queries.shape[1])
    for bit in range(width):
        lowest_bit = max(0, min(bit, bit + window_offset))
        window_size = max(bit, bit + window_offset) - lowest_bit + 1
        example_keys = _pack_windows(inputs, lowest_bit, window_size)
        query_keys = _pack_windows(queries, lowest_bit, window_size)

        key_count = 1 << (window_size * len(inputs))
        output_bits = (outputs >> np.uint64(bit)) & np.uint64(1)
        positive_counts = np.bincount(example_keys, output_bits.astype(float), minlength=key_count)
        example_counts = np.bincount(example_keys, minlength=key_count)
        # Additive smoothing gives a window with no examples the probability 0.5.
        probabilities = ((positive_counts + 0.5) / (example_counts + 1))[query_keys]

        predictions |= (probabilities > 0.5).astype(np.uint64) << np.uint64(bit)
        confidences = np.minimum(confidences, np.maximum(probabilities, 1 - probabilities))
    return predictions, confidences


def _pack_windows(inputs: Words, lowest_bit: int, window_size: int) -> NDArray[np.intp]:
    """Concatenate the same `window_size` bits of every input into one integer key for each row."""
    mask = np.uint64((1 << window_size) - 1)
    keys = np.zeros(inputs.shape[1], np.intp)
    for input_index, values in enumerate(inputs):
        window = (values >> np.uint64(lowest_bit)) & mask
        keys |= window.astype(np.intp) << (window_size * input_index)
    return keys


LOOKUP_METHODS: dict[str, LookupMethod] = {
    "nearest example": predict_by_nearest_example,
    "vote with 1 below": partial(predict_by_vote, window_offset=-1),
    "vote with 2 below": partial(predict_by_vote, window_offset=-2),
    "vote with 1 above": partial(predict_by_vote, window_offset=1),
    "vote with 2 above": partial(predict_by_vote, window_offset=2),
}


def select_lookup_method(inputs: Words, outputs: Words, width: int) -> str:
    """Return the name of the method that best predicts the first examples from the rest. Bit errors break ties."""
    validation_count = min(_MAX_VALIDATION_EXAMPLES, len(outputs) // 4)
    validation_inputs, training_inputs = np.split(inputs, [validation_count], axis=1)
    validation_outputs, training_outputs = np.split(outputs, [validation_count])

    def score_method(name: str) -> tuple[int, int]:
        predictions, _ = LOOKUP_METHODS[name](training_inputs, training_outputs, validation_inputs, width)
        error_bits = predictions ^ validation_outputs
        return int((error_bits == 0).sum()), -int(np.bitwise_count(error_bits).sum())

    return max(LOOKUP_METHODS, key=score_method)
