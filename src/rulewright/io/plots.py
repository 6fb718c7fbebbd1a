"""Line plots and bar charts, written as PNG files."""

from collections.abc import Mapping, Sequence

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from rulewright.io.files import PathLike, replace_atomically

Line = tuple[Sequence[float], Sequence[float]]  # (x values, y values)

_DOTS_PER_INCH = 110
_MARKER_POINT_LIMIT = 40  # Lines with fewer points have a marker on each.
_LOG_SCALE_RATIO = 100


def plot_curves(path: PathLike, panels: Mapping[str, Mapping[str, Line]], x_label: str) -> None:
    """Plot panels side by side. A panel whose values span more than two orders of magnitude has a log scale.

    Args:
        path: The PNG file to write.
        panels: For each panel's title, its lines by label.
        x_label: The label of every x axis.
    """
    figure = Figure(figsize=(4 * len(panels), 3.2), layout="constrained")
    axes_row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, lines) in zip(axes_row, panels.items(), strict=True):
        _draw_lines(axes, lines)
        axes.set(title=title, xlabel=x_label)
    save_figure(path, figure)


def plot_bars(path: PathLike, fractions: Mapping[str, float], x_label: str) -> None:
    """Plot a horizontal bar for each label in `fractions`, from top to bottom, on an axis from 0 to 1."""
    figure = Figure(figsize=(6, 0.8 + 0.22 * len(fractions)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(fractions), list(fractions.values()))
    axes.set(xlabel=x_label, xlim=(0, 1), ylim=(len(fractions) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    save_figure(path, figure)


def _draw_lines(axes: Axes, lines: Mapping[str, Line]) -> None:
    all_y_values: list[float] = []
    for label, (x_values, y_values) in lines.items():
        marker = "." if len(x_values) < _MARKER_POINT_LIMIT else ""
        axes.plot(x_values, y_values, label=label, linewidth=1.3, marker=marker)
        all_y_values.extend(y_values)
    if all_y_values and min(all_y_values) > 0 and max(all_y_values) > _LOG_SCALE_RATIO * min(all_y_values):
        axes.set_yscale("log")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        axes.legend(frameon=False, fontsize="small")


def save_figure(path: PathLike, figure: Figure) -> None:
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format="png", dpi=_DOTS_PER_INCH)
