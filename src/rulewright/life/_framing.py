"""Choosing the region that each frame of a GIF shows, so that single cells are visible."""

from collections.abc import Sequence
from functools import reduce

from rulewright.life._pattern import Box, Pattern
from rulewright.life._render import MAX_SIDE_PIXELS, get_padded_viewport

_MAX_UNCROPPED_SIDE = 320  # in cells; the most that a GIF shows at 4 pixels a cell
_MIN_CROPPED_SIDE = 200
_MARGIN_DIVISOR = 4  # A cropped viewport exceeds the initial pattern by at least this part of its side.


def choose_viewports(start: Pattern, boxes: Sequence[Box], scale: int | None) -> list[Box]:
    """Return a viewport for each frame, all of the same size.

    The viewport contains the whole run if its cells are visible then. Otherwise it follows a pattern that keeps its
    size, such as a spaceship, or stays on the initial pattern and omits what that emits, such as gliders.

    Args:
        start: The initial pattern.
        boxes: The bounding box of each frame.
        scale: The pixels per cell that the user chose, if any.
    """
    bounds = get_padded_viewport(start, reduce(Box.union, boxes))
    if max(bounds.width, bounds.height) <= (MAX_SIDE_PIXELS // scale if scale else _MAX_UNCROPPED_SIDE):
        return [bounds] * len(boxes)

    subject = start.box
    subject_side = max(subject.width, subject.height)
    margin = subject_side // _MARGIN_DIVISOR
    width = min(bounds.width, max(_MIN_CROPPED_SIDE, subject.width + margin))
    height = min(bounds.height, max(_MIN_CROPPED_SIDE, subject.height + margin))
    if not all(box.width <= width and box.height <= height for box in boxes):
        return [_centre_viewport(subject, width, height, bounds)] * len(boxes)

    # The viewport moves only when the pattern would leave it, so that the motion remains visible.
    viewports = [_centre_viewport(subject, width, height, bounds)]
    for box in boxes[1:]:
        is_inside = viewports[-1].union(box) == viewports[-1]
        viewports.append(viewports[-1] if is_inside else _centre_viewport(box, width, height, bounds))
    return viewports


def _centre_viewport(subject: Box, width: int, height: int, bounds: Box) -> Box:
    """Return the box of the given size inside `bounds` whose centre is nearest to that of `subject`."""
    left = subject.left + (subject.width - width) // 2
    top = subject.top + (subject.height - height) // 2
    return Box(
        max(bounds.left, min(left, bounds.left + bounds.width - width)),
        max(bounds.top, min(top, bounds.top + bounds.height - height)),
        width,
        height,
    )
