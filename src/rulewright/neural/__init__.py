"""The neural automaton: a reference step, fused rollouts for CPU and GPU, and training on a user's own task."""

lazy from rulewright.neural._config import ALIVE_THRESHOLD, Design, deserialize_config, serialize_config
lazy from rulewright.neural._files import RunOutput, run_on_files
lazy from rulewright.neural._firing import compute_fire_threshold, derive_keys
lazy from rulewright.neural._loading import load, load_stored
lazy from rulewright.neural._model import Automaton, sample_keys
lazy from rulewright.neural._pool import StatePool
lazy from rulewright.neural._render import ANIMATION_FILE_NAME
lazy from rulewright.neural._stored import StoredAutomaton
lazy from rulewright.neural._train import TrainingResult, learn
lazy from rulewright.neural._user_model import StateRunner
lazy from rulewright.neural.cpu import is_bf16_faster
lazy from rulewright.neural.dynamics import (
    DynamicsResult,
    Forecast,
    Forecaster,
    extract_window,
    learn_dynamics,
    score_forecast,
)
lazy from rulewright.neural.segmentation import (
    CLASS_COLOURS,
    SegmentationResult,
    Segmenter,
    has_mask_directory,
    learn_segmentation,
)

__all__ = [
    "ALIVE_THRESHOLD",
    "ANIMATION_FILE_NAME",
    "CLASS_COLOURS",
    "Automaton",
    "Design",
    "DynamicsResult",
    "Forecast",
    "Forecaster",
    "RunOutput",
    "SegmentationResult",
    "Segmenter",
    "StatePool",
    "StateRunner",
    "StoredAutomaton",
    "TrainingResult",
    "compute_fire_threshold",
    "derive_keys",
    "deserialize_config",
    "extract_window",
    "has_mask_directory",
    "is_bf16_faster",
    "learn",
    "learn_dynamics",
    "learn_segmentation",
    "load",
    "load_stored",
    "run_on_files",
    "sample_keys",
    "score_forecast",
    "serialize_config",
]
