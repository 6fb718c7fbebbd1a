"""Life-like rules: train a network to implement one, prove it exact, infer a rule from frames, and run patterns.

The exports are imported on first use, so running a pattern never loads PyTorch.
"""

lazy from rulewright.life._annotations import find_base_rule, remove_annotations
lazy from rulewright.life._apgcode_search import find_apgcode
lazy from rulewright.life._compare import ModelComparison, compare
lazy from rulewright.life._engine import MemoryLimitError
lazy from rulewright.life._evaluate import Proof, prove
lazy from rulewright.life._grid import Grid
lazy from rulewright.life._identify import Identity, identify
lazy from rulewright.life._model import load, serialize_network
lazy from rulewright.life._model_rule import load_model_rule
lazy from rulewright.life._neighbourhoods import (
    NEIGHBOURHOOD_CELLS,
    NEIGHBOURHOOD_COUNT,
    compute_neighbourhood_indices,
    format_neighbourhood,
)
lazy from rulewright.life._pattern import Box, Pattern
lazy from rulewright.life._random import make_random_rule, make_soup, soup_frames
lazy from rulewright.life._rule import Rule, step
lazy from rulewright.life._run import iterate_generations, run
lazy from rulewright.life._train import TrainingResult, learn
lazy from rulewright.life._undetermined import UndeterminedCases
lazy from rulewright.life._universe import Universe
lazy from rulewright.life.formats import (
    Animation,
    get_output_suffix,
    parse,
    read,
    to_rle,
    write,
    write_animation,
    write_run,
)
lazy from rulewright.life.hashlife import precompile_hashlife
lazy from rulewright.life.inference import INFERENCE_SUFFIXES, Inference, LineRule, infer, write_inference
lazy from rulewright.life.networks._architectures import ProvedTable
lazy from rulewright.life.networks._base import Network, require_two_states
lazy from rulewright.life.networks._language_model import LanguageModel
lazy from rulewright.life.networks._pretrained import is_base_model_cached
lazy from rulewright.life.recordings import CellGrid, Recording, draw_grid_overlay
lazy from rulewright.life.rules import LargerThanLife, RuleTree

__all__ = [
    "INFERENCE_SUFFIXES",
    "NEIGHBOURHOOD_CELLS",
    "NEIGHBOURHOOD_COUNT",
    "Animation",
    "Box",
    "CellGrid",
    "Grid",
    "Identity",
    "Inference",
    "LanguageModel",
    "LargerThanLife",
    "LineRule",
    "MemoryLimitError",
    "ModelComparison",
    "Network",
    "Pattern",
    "Proof",
    "ProvedTable",
    "Recording",
    "Rule",
    "RuleTree",
    "TrainingResult",
    "UndeterminedCases",
    "Universe",
    "compare",
    "compute_neighbourhood_indices",
    "draw_grid_overlay",
    "find_apgcode",
    "find_base_rule",
    "format_neighbourhood",
    "get_output_suffix",
    "identify",
    "infer",
    "is_base_model_cached",
    "iterate_generations",
    "learn",
    "load",
    "load_model_rule",
    "make_random_rule",
    "make_soup",
    "parse",
    "precompile_hashlife",
    "prove",
    "read",
    "remove_annotations",
    "require_two_states",
    "run",
    "serialize_network",
    "soup_frames",
    "step",
    "to_rle",
    "write",
    "write_animation",
    "write_inference",
    "write_run",
]
