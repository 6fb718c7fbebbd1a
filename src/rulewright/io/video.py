"""Decoding video files with PyAV, one frame at a time."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy import av

from rulewright.errors import InputError
from rulewright.io.files import translate_read_errors

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".ogv")
MAX_FRAME_PIXELS = 8192 * 8192

# Containers only: FFmpeg would otherwise follow a playlist to other files and URLs.
_VIDEO_FORMATS = "mov,matroska,avi,ogg"


def decode_video(path: Path) -> Iterator[NDArray[np.uint8]]:
    """Yield each frame as RGB (height, width, 3)."""
    with translate_read_errors(path), path.open("rb") as file:
        if find_spec("av") is None:
            raise InputError("reading a video requires PyAV; install it with `pip install 'rulewright[video]'`")
        try:
            with av.open(file, mode="r", container_options={"format_whitelist": _VIDEO_FORMATS}) as container:
                if not container.streams.video:
                    raise InputError("has no video stream")
                reformatter = av.video.reformatter.VideoReformatter()
                for frame in container.decode(video=0):
                    validate_frame_size(frame.width, frame.height)
                    yield np.asarray(reformatter.reformat(frame, format="rgb24").to_ndarray(), np.uint8)
        except av.FFmpegError as error:
            raise InputError(f"is damaged or is not a video in a supported format ({error.strerror})") from None


def validate_frame_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(f"a frame must have at most {MAX_FRAME_PIXELS:,} pixels, got {width:,} × {height:,}")
