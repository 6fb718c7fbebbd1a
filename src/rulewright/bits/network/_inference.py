"""Running a network on integer examples and queries, in chunks that bound its memory use."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from rulewright.bits.network._base import Network, pack_bits
from rulewright.bits.network._layers import MAX_WIDTH
from rulewright.errors import InputError
from rulewright.progress import track_progress
from rulewright.training import autocast_bf16

# The size of a chunk, as rules × rows × width.
_MAX_EXAMPLE_BITS = 1 << 17
_MAX_QUERY_BITS = 1 << 11
_MAX_SEPARATE_RULE_COUNT = 32

type _Words = NDArray[np.uint64]


def predict_outputs(
    network: Network, inputs: _Words, outputs: _Words, queries: _Words, width: int
) -> tuple[_Words, NDArray[np.float64]]:
    """Return the last round's predictions and confidences, both (rules, queries). See `iterate_logits`."""
    rules_per_chunk = max(1, _MAX_EXAMPLE_BITS // outputs.shape[1] // width)
    if network.fits_rules_separately:
        rules_per_chunk = _MAX_SEPARATE_RULE_COUNT
    prediction_blocks = []
    confidence_blocks = []
    for start in track_progress(range(0, len(outputs), rules_per_chunk), "rules"):
        logit_chunks = iterate_logits(network, inputs, outputs[start : start + rules_per_chunk], queries, width)
        predictions, confidences = zip(*(decode_logits(logits[-1]) for logits in logit_chunks), strict=True)
        prediction_blocks.append(np.hstack(predictions))
        confidence_blocks.append(np.hstack(confidences))
    return np.vstack(prediction_blocks), np.vstack(confidence_blocks)


@torch.no_grad()
def iterate_logits(
    network: Network, inputs: _Words, outputs: _Words, queries: _Words, width: int
) -> Iterator[NDArray[np.float32]]:
    """Encode the examples once, and predict the queries chunk by chunk.

    Args:
        network: The network to run.
        inputs: (1 or 2, examples) the example inputs.
        outputs: (rules, examples) each rule's outputs.
        queries: (1 or 2, queries) the query inputs.
        width: The word width in bits.

    Yields:
        Logits (rounds, bits, rules, queries in the chunk).
    """
    if width > MAX_WIDTH or len(inputs) > 2:
        raise InputError(
            f"the network supports 1 or 2 inputs of up to {MAX_WIDTH} bits, got {len(inputs)} of {width} bits; "
            "use `bits solve` instead"
        )
    input_bits = network.to_bit_tensor(_to_input_pairs(inputs), width)
    query_bits = network.to_bit_tensor(_to_input_pairs(queries), width)
    with autocast_bf16(input_bits.device):  # the precision of training
        context = network.encode_examples(input_bits, network.to_bit_tensor(outputs, width))

    concurrent_rule_count = 1 if network.fits_rules_separately else len(outputs)
    queries_per_chunk = max(1, _MAX_QUERY_BITS // concurrent_rule_count // width)
    for start in track_progress(range(0, queries.shape[1], queries_per_chunk), "predicting"):
        with autocast_bf16(input_bits.device):
            logits = network.predict_queries(context, query_bits[:, start : start + queries_per_chunk])
        yield logits.cpu().numpy()


def decode_logits(logits: NDArray[np.float32]) -> tuple[_Words, NDArray[np.float64]]:
    """Convert logits (bits, ...) to integers (...), and the probability of each integer's least certain bit."""
    min_magnitudes = np.abs(logits).min(axis=0).astype(np.float64)
    return pack_bits(logits), 1 / (1 + np.exp(-min_magnitudes))


def _to_input_pairs(inputs: _Words) -> _Words:
    """Return (rows, 2). A single input serves as both a and b, so that a rule of either one fits it."""
    return np.broadcast_to(inputs, (2, inputs.shape[1])).T
