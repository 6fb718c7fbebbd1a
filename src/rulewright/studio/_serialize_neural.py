"""The payloads of `static/neural.js`, and the weights that `static/shaders.js` needs."""

import numpy as np
from numpy.typing import NDArray

from rulewright import neural
from rulewright.errors import InputError
from rulewright.studio._payload import Payload, encode_array

# The limits of static/shaders.js.
_SHADER_CHANNEL_COUNT = 16
_MAX_SHADER_HIDDEN_SIZE = 256
_HIDDEN_MULTIPLE = 4


def serialize_automaton(automaton: neural.StoredAutomaton) -> Payload:
    """Return the configuration and weights from which static/shaders.js generates its shaders.

    A smaller automaton gets trailing channels and hidden units with zero weights.
    """
    config = automaton.config
    if config.channels > _SHADER_CHANNEL_COUNT or config.hidden > _MAX_SHADER_HIDDEN_SIZE:
        raise InputError(
            f"channels must be <= {_SHADER_CHANNEL_COUNT} and hidden <= {_MAX_SHADER_HIDDEN_SIZE} to run in a page, "
            f"got {config.channels} and {config.hidden}"
        )
    channel_padding = (0, _SHADER_CHANNEL_COUNT - config.channels)
    hidden_padding = (0, -config.hidden % _HIDDEN_MULTIPLE)
    no_padding = (0, 0)
    hidden_weight = automaton.hidden_weight.reshape(config.hidden, -1, config.channels)
    parameters = {
        "filters": np.pad(automaton.filters, (no_padding, channel_padding, no_padding, no_padding)),
        "hiddenWeight": np.pad(hidden_weight, (hidden_padding, no_padding, channel_padding)),
        "hiddenBias": np.pad(automaton.hidden_bias, hidden_padding),
        "outputWeight": np.pad(automaton.output_weight, (channel_padding, hidden_padding)),
        "outputBias": np.pad(automaton.output_bias, channel_padding),
    }
    return {
        "hiddenSize": len(parameters["hiddenBias"]),
        "frozenChannelCount": _SHADER_CHANNEL_COUNT - config.writable_channels,
        "aliveChannel": config.alive_channel,
        "wrap": config.wrap,
        "stateLimit": config.limit,
        "fireThreshold": neural.compute_fire_threshold(config.fire_rate),
        **{name: encode_array(parameter) for name, parameter in parameters.items()},
    }


def serialize_neural_model(model: neural.StateRunner | neural.Forecaster | neural.Segmenter) -> Payload:
    height, width, channel_count = model.example.shape
    payload = {
        "task": "states",
        "automaton": serialize_automaton(model.automaton),
        "height": height,
        "width": width,
        "channelCount": channel_count,
        "example": encode_array(model.example),
    }
    if isinstance(model, neural.Forecaster):
        return payload | _serialize_dynamics(model)
    if isinstance(model, neural.Segmenter):
        return payload | _serialize_segmentation(model)
    return payload


def _serialize_dynamics(model: neural.Forecaster) -> Payload:
    field_format = model.format
    layout = model.layout
    forecast = neural.Forecast(model, field_format.denormalise_fields(model.example))
    limits = {
        "minima": field_format.minima,
        "maxima": field_format.maxima,
        "lowerBounds": forecast.lower_bounds,
        "upperBounds": forecast.upper_bounds,
        "zeroLevels": np.zeros(field_format.field_count),
    }
    row_terms, column_terms = (
        _list_ghost_terms(size, layout.steps, boundary)
        for size, boundary in zip(model.example.shape[:2], field_format.boundaries, strict=True)
    )
    return {
        "task": "dynamics",
        "shownChannelCount": field_format.channel_count,
        "stepsPerFrame": layout.steps,
        "copyCount": layout.copy_count,
        "copyStride": layout.copy_stride,
        "rowTerms": row_terms,
        "columnTerms": column_terms,
        **{name: field_format.normalise_fields(np.array(values)).tolist() for name, values in limits.items()},
    }


def _list_ghost_terms(size: int, halo: int, boundary: str) -> list[list[tuple[int, float]]]:
    """Express each index of a padded axis as (index, weight) terms, so that the page needs no boundary logic."""
    matrix: NDArray[np.float64] = neural.extract_window(np.eye(size), 0, -halo, size + halo, boundary)
    return [[(int(index), float(row[index])) for index in np.flatnonzero(row)] for row in matrix]


def _serialize_segmentation(model: neural.Segmenter) -> Payload:
    return {
        "task": "segmentation",
        "steps": model.steps,
        "downscale": model.format.downscale,
        "means": model.format.means,
        "scales": model.format.scales,
        "classCount": len(model.format.mask_values),
        "classColours": neural.CLASS_COLOURS.tolist(),
    }
