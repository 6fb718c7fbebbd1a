"""Writing a pattern or a whole run, in the format given by the file's suffix."""

import gzip

import numpy as np

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, match_suffix, replace_atomically, write_atomic
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._pattern import Box, Pattern
from rulewright.life._rule import Rule
from rulewright.life._universe import Universe
from rulewright.life.formats._animation import write_animation
from rulewright.life.formats._macrocell import format_macrocell
from rulewright.life.formats._rle import to_rle
lazy from rulewright.io.images import write_png
lazy from rulewright.life._render import MAX_SIDE_PIXELS, get_padded_viewport, make_palette, render_pattern

_SUFFIXES = (".rle", ".mc", ".rle.gz", ".mc.gz", ".npy", ".png", ".gif")
_MAX_GOLLY_RLE_COORDINATE = 10**9


@convert_scalar_arguments
def write(path: PathLike, pattern: Pattern, scale: int | None = None, *, viewport: Box | None = None) -> None:
    """Write a pattern to a file, atomically.

    Args:
        path: The output file. Its suffix selects the format: .rle, .mc, .rle.gz, .mc.gz, .npy, .png or .gif.
        pattern: The pattern to write.
        scale: Pixels per cell in an image, in [1, 64]. By default it depends on the pattern's size.
        viewport: The cells that an image or array covers; by default all.

    Raises:
        InputError: If the suffix is unknown, or the format can't represent the pattern.
    """
    suffix = get_output_suffix(path, pattern.rule)
    with add_error_location(path):
        if suffix == ".npy":
            with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                np.save(file, pattern.to_array(viewport))
        elif suffix == ".gif":
            write_animation(path, Universe(pattern), generations=0, scale=scale, viewport=viewport)
        elif suffix == ".png":
            viewport = viewport or get_padded_viewport(pattern, pattern.box)
            image = render_pattern(pattern, viewport, MAX_SIDE_PIXELS, scale)
            write_png(path, image, make_palette(pattern.rule))
        else:
            _write_text(path, pattern, suffix)


@convert_scalar_arguments
def write_run(
    path: PathLike,
    start: Pattern,
    generations: int,
    every: int | None = None,
    scale: int | None = None,
    threads: int | None = None,
) -> Pattern:
    """Run a pattern, and write either its frames or its final generation.

    Args:
        path: The output file, with a suffix that `write` accepts. A .gif gets frames, as does a .npy if `every` is
            given, with shape (frames, height, width). Otherwise the file gets the final generation.
        start: The initial pattern.
        generations: The number of generations to run.
        every: The number of generations between frames. By default a GIF has at most 200 frames after the first.
        scale: Pixels per cell in an image, in [1, 64]. By default it depends on the pattern's size.
        threads: The maximum number of threads; by default one for each core.

    Returns:
        The final pattern.
    """
    suffix = get_output_suffix(path, start.rule)
    universe = Universe(start, threads)
    if suffix == ".gif" or every is not None:
        write_animation(path, universe, generations, every, scale)
        return universe.to_pattern()
    universe.advance(generations)
    end = universe.to_pattern()
    write(path, end, scale)
    return end


def get_output_suffix(path: PathLike, rule: Rule) -> str:
    """Return the suffix that selects the format of `path`, after checking that its format supports `rule`."""
    suffix = match_suffix(path, _SUFFIXES)
    with add_error_location(path):
        if suffix.startswith(".mc") and len(rule.phases) > 1:
            raise InputError(
                f"Golly can't open a macrocell file under {rule}, whose background alternates; write .rle instead"
            )
    return suffix


def _write_text(path: PathLike, pattern: Pattern, suffix: str) -> None:
    if suffix.startswith(".rle"):
        left, top, width, height = pattern.box
        max_coordinate = max(-left, -top, left + width, top + height)
        if max_coordinate > _MAX_GOLLY_RLE_COORDINATE:
            raise InputError(
                f"Golly reads RLE only within 10^9 cells of the origin, and the pattern extends to {max_coordinate:,}; "
                "write .mc instead"
            )
        content = to_rle(pattern).encode()
    else:
        content = format_macrocell(pattern).encode()
    if suffix.endswith(".gz"):
        content = gzip.compress(content, compresslevel=6, mtime=0)
    write_atomic(path, content)
