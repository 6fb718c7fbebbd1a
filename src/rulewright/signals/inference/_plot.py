"""Plotting a fit: its weights by distance and lag, beside its forecast and the recorded frame."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulewright.io.files import PathLike
from rulewright.io.plots import save_figure
from rulewright.signals._formula import CHANNEL_NAMES
from rulewright.signals._stencil_rule import StencilRule, normalize_frames
from rulewright.signals._stencils import FloatArray, Variable, list_components, sum_weights
from rulewright.signals._terms import differentiate_term
from rulewright.signals.inference._forecast import Forecast

_MAX_LABELLED_LAG = 12


def plot_fit(path: PathLike, rule: StencilRule, forecast: Forecast, title: str) -> None:
    """Write a PNG file with a row of panels for each channel."""
    figure = Figure(figsize=(15, 0.3 + 3.3 * len(rule.channels)), layout="constrained")
    figure.suptitle(title)
    mean_values = normalize_frames(forecast.initial, rule.channels).mean(axis=(1, 2))
    for channel, axes_row in enumerate(figure.subplots(len(rule.channels), 4, squeeze=False)):
        weight_axes, forecast_axes, recorded_axes, error_axes = axes_row
        name = CHANNEL_NAMES[channel]
        _draw_weights(weight_axes, compute_weights(rule, channel, mean_values), name)

        recorded = forecast.recorded[-1, channel]
        tick_count = len(forecast.recorded)
        panels = [
            (forecast_axes, forecast.predicted[-1, channel], f"{name}: forecast after {tick_count} ticks"),
            (recorded_axes, recorded, f"{name}: recorded"),
        ]
        for axes, frame, panel_title in panels:
            image = axes.imshow(frame, vmin=recorded.min(), vmax=recorded.max())
            axes.set_title(panel_title)
        figure.colorbar(image, ax=recorded_axes)

        for label, errors in (("forecast", forecast.errors), ("persistence", forecast.persistence_errors)):
            error_axes.plot(range(1, tick_count + 1), np.sqrt(errors[:, channel]), marker=".", label=label)
        error_axes.set(title="root mean square error", xlabel="ticks ahead", ylim=(0, None))
        error_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        error_axes.legend(frameon=False)
    save_figure(path, figure)


def compute_weights(rule: StencilRule, channel: int, values: FloatArray) -> FloatArray:
    """Linearize the change of `channel` with respect to its own cells, around a uniform field.

    Args:
        rule: The fitted rule.
        channel: The index of the channel.
        values: Shape (channel_count,), the normalized value of each channel in the uniform field.

    Returns:
        Shape (margin + 1, max_lag + 1), the total weight at each distance and lag.
    """

    def read_variable(variable: Variable) -> FloatArray:
        return np.asarray(values[variable.channel] * sum(map(sum_weights, list_components(variable))))

    weights = np.zeros((rule.margin + 1, rule.max_lag + 1))
    for term, coefficient in rule.equations[channel].items():
        for factor, derivative in zip(term, differentiate_term(term, read_variable), strict=True):
            if factor.variable.channel == channel:
                for component in list_components(factor.variable):
                    weights[component.kernel.distance, component.lag] += (
                        coefficient * derivative * sum_weights(component)
                    )
    return weights


def _draw_weights(axes: Axes, weights: FloatArray, name: str) -> None:
    limit = np.abs(weights).max() or 1
    image = axes.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    axes.set(title=f"total weight in the change of {name}", xlabel="lag (ticks)", ylabel="distance (cells)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.figure.colorbar(image, ax=axes)
    if weights.shape[1] <= _MAX_LABELLED_LAG:
        for distance, lag in np.argwhere(weights):
            weight = weights[distance, lag]
            colour = "white" if abs(weight) > limit / 2 else "black"
            axes.text(lag, distance, f"{weight:.2g}", ha="center", va="center", color=colour, fontsize="small")
