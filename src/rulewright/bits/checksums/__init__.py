"""Finding the checksum in captured frames, or in a table of messages.

`_fields` and `_coverage` enumerate layouts, each of `families` fits its parameters to them, and `_evidence` scores the
candidates. `_search` runs these in stages, and `_selection` decides what the frames determine.
"""

from rulewright.bits.checksums._capture_solution import CaptureSolution, FixedFrames
from rulewright.bits.checksums._checksum import Checksum
from rulewright.bits.checksums._constraints import ChecksumConstraints
from rulewright.bits.checksums._find import find_checksum
from rulewright.bits.checksums._frame_format import FrameFormat
from rulewright.bits.checksums._model import FrameChecksum
lazy from rulewright.bits.checksums._solve import ChecksumSolution, recover

__all__ = [
    "CaptureSolution",
    "Checksum",
    "ChecksumConstraints",
    "ChecksumSolution",
    "FixedFrames",
    "FrameChecksum",
    "FrameFormat",
    "find_checksum",
    "recover",
]
