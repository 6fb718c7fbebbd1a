"""Reading and writing patterns: Golly's file formats, NumPy arrays and images."""

from rulewright.life.formats._animation import Animation, write_animation
from rulewright.life.formats._apgcode import format_apgcode_strips
from rulewright.life.formats._reading import parse, read, read_text_or_array
from rulewright.life.formats._rle import get_size_if_unpositioned, to_rle
from rulewright.life.formats._writing import get_output_suffix, write, write_run

__all__ = [
    "Animation",
    "format_apgcode_strips",
    "get_output_suffix",
    "get_size_if_unpositioned",
    "parse",
    "read",
    "read_text_or_array",
    "to_rle",
    "write",
    "write_animation",
    "write_run",
]
