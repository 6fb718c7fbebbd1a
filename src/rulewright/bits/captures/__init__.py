"""Reading captured frames as people paste them: hexadecimal, bits, text, and the logs of common tools."""

from rulewright.bits.captures._capture import Capture, Frame
from rulewright.bits.captures._read import CaptureSource, load_capture, parse_capture, read_capture

__all__ = ["Capture", "CaptureSource", "Frame", "load_capture", "parse_capture", "read_capture"]
