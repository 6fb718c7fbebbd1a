"""The handlers of the studio's API, by endpoint. Each bounds the size of its input and its running time."""

from collections.abc import Callable

from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers import (
    _answers,
    _bits,
    _catalogue,
    _checksum,
    _formula,
    _grow,
    _life,
    _recording,
    _ring,
    _signals,
)

Handler = Callable[[ModelRegistry, ApiRequest], Payload]

CONCURRENT_HANDLERS: dict[str, Handler] = {
    "catalogue": _catalogue.get_catalogue,
    "model": _catalogue.get_model,
    "model/download": _catalogue.download_model,
    "model/delete": _catalogue.delete_model,
    "results": _catalogue.get_results,
    "life/rule": _life.parse_rule,
    "signals/reference": _signals.get_reference_model,
    "ring/preprocess": _ring.preprocess_upload,
    "ring/sample": _ring.sample_image,
    "bits/ask": _bits.predict_output,
    "checksum/fix": _checksum.fix_frames,
    "formula/answer": _answers.answer_queries,
    "recording/example": _recording.render_example,
    "grow/stop": _grow.stop_training,
}
# Only one of these runs at a time, so that a page cannot exhaust the machine's cores or memory.
SERIALIZED_HANDLERS: dict[str, Handler] = {
    "life/step": _life.run_language_model_step,
    "life/pattern": _life.parse_pattern,
    "life/learn": _life.train_network,
    "life/compare": _life.compare_models,
    "signals/train": _signals.train_student,
    "bits/solve": _bits.find_formula,
    "checksum/find": _checksum.find_checksum,
    "formula/table": _formula.solve_table,
    "formula/expression": _formula.simplify_expressions,
    "formula/sequence": _formula.predict_sequence,
    "recording/infer": _recording.infer_rule,
    "grow/train": _grow.train_automaton,
}
HANDLERS = CONCURRENT_HANDLERS | SERIALIZED_HANDLERS

__all__ = ["HANDLERS", "SERIALIZED_HANDLERS"]
