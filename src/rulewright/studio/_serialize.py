"""Models as the JSON payloads that the modules in `static/` read."""

import numpy as np

from rulewright import grow, life, neural, ring, signals
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, resolve_model_path
from rulewright.studio._payload import Payload, encode_array, encode_bit_string
from rulewright.studio._serialize_neural import serialize_automaton, serialize_neural_model

_MIN_FIELD_SIZE = 48
_ISLAND_SEED_COUNT = 3


def read_model_part(model: PathLike) -> str:
    """Return the part that a model belongs to: "life" for the kind "life/mlp"."""
    return ModelFile.load(model).kind.partition("/")[0]


def serialize_model(model: PathLike) -> Payload:
    """Load a model and return the argument of `createView` in its part's JavaScript module."""
    with add_error_location(resolve_model_path(model)):
        part = read_model_part(model)
        match part:
            case "life":
                return serialize_life_network(life.load(model))
            case "signals":
                return serialize_signals_model(*signals.load(model))
            case "ring":
                return serialize_classifier(ring.load_stored(model))
            case "grow":
                return serialize_growing_automaton(grow.load_stored(model))
            case "neural":
                return serialize_neural_model(neural.load_stored(model))
        raise InputError(
            f"a page runs only life, signals, ring, grow and neural models, got a {quote_truncated(part)} model"
        )


def serialize_life_rule(rule: life.Rule) -> Payload:
    return {"rule": str(rule), "referenceTable": encode_bit_string(rule.table), "undeterminedNeighbourhoods": []}


def serialize_life_network(network: life.Network) -> Payload:
    """Describe a network by its proved rule table. `modelTable` and `modelRule` are None if it is not provable."""
    life.require_two_states(network.rule)
    proved_rule = life.prove(network).rule if network.is_provable else None
    return {
        **serialize_life_rule(network.rule),
        "undeterminedNeighbourhoods": network.undetermined.neighbourhoods,
        "undeterminedCases": network.undetermined.labels,
        "parameterCount": network.parameter_count,
        "baseModel": network.base,
        "modelTable": encode_bit_string(proved_rule.table) if proved_rule else None,
        "modelRule": str(proved_rule) if proved_rule else None,
    }


def serialize_signals_model(rule: signals.Rule, config: signals.Medium) -> Payload:
    field_size = max(_MIN_FIELD_SIZE, 2 * config.radius + 1)
    initial_states = {"pulse": signals.pulse(field_size), "one cell": signals.pulse(field_size, 0)}
    for seed in range(_ISLAND_SEED_COUNT):
        initial_states[f"islands {seed + 1}"] = signals.islands(field_size, seed)
    return {
        "rule": signals.export_rule_weights(rule),
        "config": {"radius": config.radius, "delay": config.delay, "expanding": config.expanding},
        "initialStates": {name: encode_array(state) for name, state in initial_states.items()},
    }


def serialize_classifier(classifier: ring.StoredClassifier) -> Payload:
    geometry = classifier.architecture.geometry
    preprocessor = classifier.architecture.preprocessor
    packed_masks = [np.packbits(mask > 0, bitorder="little") for mask in geometry.make_circle_masks()]
    return {
        "automaton": serialize_automaton(classifier.automaton),
        "gridSize": geometry.side,
        "horizon": geometry.steps,
        "halfResolution": geometry.half,
        "classes": classifier.classes,
        "layout": classifier.architecture.layout,
        "preprocessing": {
            "imageSize": preprocessor.side,
            "channelCount": preprocessor.colours,
            "style": preprocessor.style,
            "background": preprocessor.background,
            "gain": preprocessor.gain,
        },
        "calibration": classifier.architecture.calibration.to_settings(),
        "circleRadius": geometry.circle_radius,
        "fullGridSize": geometry.full_side,
        "circleCentres": geometry.compute_circle_centres().tolist(),
        "circleMasks": [encode_array(mask, np.uint8) for mask in packed_masks],
    }


def serialize_growing_automaton(model: grow.StoredGrowingAutomaton) -> Payload:
    seed_mask = model.seed_state[..., -1]  # (height, width)
    height, width = seed_mask.shape
    return {
        "automaton": serialize_automaton(model.automaton),
        "height": height,
        "width": width,
        "seedIndex": int(seed_mask.argmax()),
    }
