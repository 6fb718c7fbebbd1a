"""The endpoints of the Signals page."""

from rulewright import signals, training
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio._serialize import serialize_signals_model

_TRAINING_TIMEOUT_MINUTES = 0.5
_MODEL_NAMES = {
    "published": "My network, single ticks",
    "through-time": "My network, whole runs",
    "compensating": "My network, delay cancelled",
}


def get_reference_model(_registry: ModelRegistry, _request: ApiRequest) -> Payload:
    return serialize_signals_model(signals.reference_rule, signals.Medium())


def train_student(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Train a new student, stream the loss of every step, and save it."""

    def report_progress(_task: object, step: int, metrics: training.Metrics) -> None:
        request.send_progress({"step": step, "loss": metrics["loss"]})

    method = request.get_choice("method", tuple(_MODEL_NAMES))
    with training.register_step_callback(report_progress):
        result = signals.learn(method, minutes=_TRAINING_TIMEOUT_MINUTES)
    return {
        "trainedModel": registry.add_trained_model(result.run.model, _MODEL_NAMES[method]),
        "heldOutError": result.held_out_error,
        "rolloutError": result.rollout_error,
    }
