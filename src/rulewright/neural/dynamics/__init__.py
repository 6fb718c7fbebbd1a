"""Learning an automaton that continues the frames of a simulation or a video.

`_analysis` infers the boundaries and the number of frames that determine the next. Training first fits a small model
with the form of a PDE by Gauss-Newton (`_stencil_fit`), and then, unless that is already accurate, trains all weights
of the equivalent automaton by gradient descent (`_task`).
"""

from rulewright.neural.dynamics._boundaries import extract_window
from rulewright.neural.dynamics._evaluate import score_forecast
from rulewright.neural.dynamics._forecaster import DYNAMICS_KIND, Forecast, Forecaster
lazy from rulewright.neural.dynamics._render import write_forecast_animation
lazy from rulewright.neural.dynamics._train import DynamicsResult, learn_dynamics

__all__ = [
    "DYNAMICS_KIND",
    "DynamicsResult",
    "Forecast",
    "Forecaster",
    "extract_window",
    "learn_dynamics",
    "score_forecast",
    "write_forecast_animation",
]
