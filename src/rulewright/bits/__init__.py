"""Rules on machine integers: a search for the formula behind examples, and a network that predicts their outputs."""

lazy from rulewright.bits._predict import (
    CONFIDENCE_THRESHOLD,
    Answers,
    ask,
    look_up,
    predict_with_rounds,
    widen_for_prediction,
)
lazy from rulewright.bits._result import STATUS_MESSAGES
lazy from rulewright.bits._sampling import sample_mixed_inputs, sample_uniform_inputs
lazy from rulewright.bits.captures import Capture, parse_capture, read_capture
lazy from rulewright.bits.checksums import (
    CaptureSolution,
    Checksum,
    ChecksumConstraints,
    ChecksumSolution,
    FixedFrames,
    FrameChecksum,
    FrameFormat,
    find_checksum,
    recover,
)
lazy from rulewright.bits.formulas import Formula, format_words
lazy from rulewright.bits.network._base import Network
lazy from rulewright.bits.network._config import PRESETS, TrainingConfig
lazy from rulewright.bits.network._evaluate import Score, average_scores, evaluate, score_rules
lazy from rulewright.bits.network._generated_rules import generate_rules
lazy from rulewright.bits.network._model import load
lazy from rulewright.bits.network._teenie import TeenieNetwork
lazy from rulewright.bits.network._train import TrainingResult, learn
lazy from rulewright.bits.search import (
    AlternativeFormula,
    CommandOracle,
    FormulaAnswers,
    Solution,
    precompile_search,
    solve,
    solve_with_oracle,
)
lazy from rulewright.bits.sequences import SequenceGenerator, SequencePrediction, predict_sequence
lazy from rulewright.bits.simplifier import Simplification, read_expressions, simplify
lazy from rulewright.bits.sygus import SygusSolution, SygusTask, read_sygus, solve_sygus
lazy from rulewright.bits.tables import (
    Examples,
    Messages,
    SequenceValues,
    Table,
    parse_examples,
    parse_query,
    parse_sequence,
    read_examples,
    read_query_file,
    read_sequence,
    read_table,
)

__all__ = [
    "CONFIDENCE_THRESHOLD",
    "PRESETS",
    "STATUS_MESSAGES",
    "AlternativeFormula",
    "Answers",
    "Capture",
    "CaptureSolution",
    "Checksum",
    "ChecksumConstraints",
    "ChecksumSolution",
    "CommandOracle",
    "Examples",
    "FixedFrames",
    "Formula",
    "FormulaAnswers",
    "FrameChecksum",
    "FrameFormat",
    "Messages",
    "Network",
    "Score",
    "SequenceGenerator",
    "SequencePrediction",
    "SequenceValues",
    "Simplification",
    "Solution",
    "SygusSolution",
    "SygusTask",
    "Table",
    "TeenieNetwork",
    "TrainingConfig",
    "TrainingResult",
    "ask",
    "average_scores",
    "evaluate",
    "find_checksum",
    "format_words",
    "generate_rules",
    "learn",
    "load",
    "look_up",
    "parse_capture",
    "parse_examples",
    "parse_query",
    "parse_sequence",
    "precompile_search",
    "predict_sequence",
    "predict_with_rounds",
    "read_capture",
    "read_examples",
    "read_expressions",
    "read_query_file",
    "read_sequence",
    "read_sygus",
    "read_table",
    "recover",
    "sample_mixed_inputs",
    "sample_uniform_inputs",
    "score_rules",
    "simplify",
    "solve",
    "solve_sygus",
    "solve_with_oracle",
    "widen_for_prediction",
]
