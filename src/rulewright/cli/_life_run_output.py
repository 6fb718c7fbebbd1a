"""The `--out` file of `rulewright life run`, and the lines that describe it."""

from typing import final

from rulewright import life as library
from rulewright.cli._output import print_message
from rulewright.errors import InputError


@final
class RunOutput:
    """A file that holds either the frames of a run or its last generation. Creating it checks the suffix of `path`.

    Attributes:
        animation: The description of the frames, once they are written.
    """

    def __init__(
        self,
        path: str,
        rule: library.Rule,
        every: int | None,
        scale: int | None,
        viewport: tuple[int, int, int, int] | None,
    ) -> None:
        suffix = library.get_output_suffix(path, rule)
        if viewport and suffix not in (".gif", ".png", ".npy"):
            raise InputError(f"--viewport applies to .gif, .png and .npy files, got {suffix}")
        self.animation: library.Animation | None = None
        self._path = path
        self._has_frames = suffix == ".gif" or every is not None
        self._every = every
        self._scale = scale
        self._viewport = library.Box(*viewport) if viewport else None

    def record_run(self, universe: library.Universe, generations: int) -> None:
        """Advance `universe`, and write its frames if the file holds frames."""
        if not self._has_frames:
            universe.advance(generations)
            return
        self.animation = library.write_animation(
            self._path, universe, generations, self._every, self._scale, viewport=self._viewport
        )

    def finish_file(self, universe: library.Universe, is_stopped: bool) -> list[str]:
        """Write the current generation unless the file holds frames, and return the lines to print."""
        if self.animation is not None:
            return _format_animation(self._path, self.animation)
        if self._has_frames:
            print_message(f"{self._path} was not written, because its frames are incomplete.")
            return []
        try:
            library.write(self._path, universe.to_pattern(), self._scale, viewport=self._viewport)
        except InputError as error:
            if not is_stopped:
                raise
            print_message(f"{self._path} was not written: {error.cause}")
            return []
        return [f"Wrote {self._path}"]


def _format_animation(path: str, animation: library.Animation) -> list[str]:
    lines = [f"Wrote {path}"]
    if animation.every > 1 and animation.frame_count > 1:
        lines.append(
            f"Its {animation.frame_count:,} frames skip generations: there is one every {animation.every:,} "
            "generations. --every sets the interval"
        )
    left, top, width, height = animation.viewport
    if animation.follows_pattern:
        lines.append(f"It shows {width:,} × {height:,} cells, and follows the pattern. --viewport sets a fixed region")
    elif animation.is_cropped:
        lines.append(
            f"It shows {width:,} × {height:,} cells from ({left}, {top}), and omits cells outside them. "
            "--viewport sets the region"
        )
    if animation.cells_per_pixel > 1:
        side = f"{animation.cells_per_pixel:,}"
        lines.append(f"Each pixel covers {side} × {side} cells. --viewport selects a part in which cells are visible")
    return lines
