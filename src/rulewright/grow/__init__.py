"""A neural automaton that grows an image from one cell and regenerates it after damage."""

lazy from rulewright.grow._damage import make_half_plane_masks
lazy from rulewright.grow._evaluate import Score, score
lazy from rulewright.grow._model import GrowingAutomaton, load
lazy from rulewright.grow._preprocessing import detect_background, read_target_image
lazy from rulewright.grow._render import film
lazy from rulewright.grow._stored import StoredGrowingAutomaton, load_stored
lazy from rulewright.grow._task import ANIMATION_FILE_NAME
lazy from rulewright.grow._train import TrainingResult, learn

__all__ = [
    "ANIMATION_FILE_NAME",
    "GrowingAutomaton",
    "Score",
    "StoredGrowingAutomaton",
    "TrainingResult",
    "detect_background",
    "film",
    "learn",
    "load",
    "load_stored",
    "make_half_plane_masks",
    "read_target_image",
    "score",
]
