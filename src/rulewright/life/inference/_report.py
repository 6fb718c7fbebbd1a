"""Describing the result of inference in sentences."""

from rulewright.errors import join_truncated
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases
lazy from rulewright.life.inference._result import Inference

_MAX_LISTED_FRAMES = 5
_EDGE_DESCRIPTIONS = {"wrap": "Edges wrap", "dead": "Edges are dead", None: "The outermost cells were excluded"}


def format_inference(inference: Inference) -> list[str]:
    """Describe the rule, how the frames were read, and everything that was assumed."""
    states = f" with {inference.states} states" if inference.states > 2 else ""
    return [
        f"{inference.rule}, a {inference.family} rule{states}, from {inference.transitions:,} transitions",
        *_format_grid(inference),
        *_format_timing(inference),
        *inference.recording.notes,
        *_format_assumptions(inference),
        *inference.problems,
    ]


def _format_grid(inference: Inference) -> list[str]:
    recording = inference.recording
    lines = []
    if (grid := recording.grid) is not None:
        source = "each row a generation" if recording.is_one_dimensional else f"{len(recording.cells):,} frames"
        lines.append(
            f"{grid.column_count} × {grid.row_count} cells of {grid.cell_width:.3g} × {grid.cell_height:.3g} pixels "
            f"at ({round(grid.left)}, {round(grid.top)}), {source}"
        )
    if recording.colours and inference.states > 2:
        colours = (f"{state} #{bytes(colour).hex()}" for state, colour in enumerate(recording.colours))
        lines.append(f"States: {', '.join(colours)}")
    edges = _EDGE_DESCRIPTIONS[inference.edges]
    if inference.alive is None:
        return [*lines, edges]
    other_shade = "dark" if inference.alive == "light" else "light"
    alternative = f"With {other_shade} cells alive, the rule would be {inference.alternative_rule}"
    return [*lines, f"{edges}; {inference.alive} cells are alive", alternative]


def _format_timing(inference: Inference) -> list[str]:
    lines = []
    if inference.generations_per_frame > 1:
        lines.append(f"Frames are {inference.generations_per_frame} generations apart")
    if inference.update_probability < 1:
        lines.append(f"Each cell updates with probability {inference.update_probability:.2f}")
    if inference.skips:
        lines.append(f"Another number of generations passes after {_format_frame_indices(inference.skips)}")
    if inference.jumps:
        lines.append(f"Ignored a restart or jump after {_format_frame_indices(inference.jumps)}")
    return lines


def _format_frame_indices(indices: tuple[int, ...]) -> str:
    return f"frame{'s' * (len(indices) > 1)} {join_truncated(indices, _MAX_LISTED_FRAMES)}"


def _format_assumptions(inference: Inference) -> list[str]:
    lines = []
    if inference.family == "Larger than Life":
        lines.append("Counts that never occur are assumed to follow the intervals of those that do")
    if not inference.unseen:
        return lines
    default = "to dead"
    if inference.family == "table":
        default = f"to {inference.known_rule}" if inference.known_rule else "to no change"
    lines.append(
        f"The frames leave {len(inference.unseen):,} of the rule's cases undetermined, which default {default}: "
        + UndeterminedCases(inference.unseen).format_labels()
    )
    if inference.known_rule is not None:
        name = inference.known_rule
        has_notation = inference.family != "table" and not inference.recording.is_one_dimensional
        notation = f" ({Rule.parse(name)})" if has_notation else ""
        lines.append(f"The known rule {name}{notation} fits every determined case")
    return lines
