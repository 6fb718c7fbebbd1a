"""The command's behaviour on oversized input, exhausted memory, a full disk and termination signals."""

import gzip
import resource
import signal
import struct
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

from rulewright import life
from rulewright.io.model_file import ModelFile, read_arrays
from support.command_process import ResourceLimit, start_process

PATTERN_PATH = Path(__file__).parents[1] / "examples/r-pentomino.rle"
MEMORY_LIMIT = ResourceLimit(resource.RLIMIT_DATA, 2 << 30)
FILE_SIZE_LIMIT = ResourceLimit(resource.RLIMIT_FSIZE, 2000)  # Simulates a full disk.
SINGLE_STEP_MINUTES = 1e-6  # A time limit that expires during the first training step.


def run_expecting_error(command_line, working_directory, limit):
    """Assert that the command fails under `limit` with status 2 and no traceback, and return its message."""
    with start_process(command_line, working_directory, limit) as process:
        result = process.wait_for_exit()
    assert result.returncode == 2, result.stderr
    assert result.stdout == ""
    assert "Traceback" not in result.stderr
    return result.stderr


def encode_png_chunk(chunk_type, payload):
    body = chunk_type + payload
    return struct.pack(">I", len(payload)) + body + struct.pack(">I", zlib.crc32(body))


def encode_blank_png(side):
    """Encode a black 1-bit image without allocating a byte for each pixel."""
    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    row_byte_count = 1 + side // 8  # Each row starts with a filter byte.
    return (
        b"\x89PNG\r\n\x1a\n"
        + encode_png_chunk(b"IHDR", header)
        + encode_png_chunk(b"IDAT", zlib.compress(bytes(side * row_byte_count)))
        + encode_png_chunk(b"IEND", b"")
    )


def make_dense_macrocell():
    """Return a short macrocell file in which each level has four copies of the previous one."""
    nodes = [f"{level} {level - 3} {level - 3} {level - 3} {level - 3}\n" for level in range(4, 40)]
    return "[M2]\n**$**$\n" + "".join(nodes)


def read_run_files(run_directory):
    return {path.name: path.read_bytes() for path in run_directory.glob("*.*")}


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """A directory of files that each exceed a documented limit."""
    directory = tmp_path_factory.mktemp("oversized")
    text_files = {
        "cell.rle": "o!",
        "dense.rle": "60000000o!",
        "dense.mc": make_dense_macrocell(),
        "offset.rle": f"{2**61}bo!",
        "long.csv": "1,2,3\n" * 12_000_000,
        "messages.csv": "ab" * 17_000 + ",0x12\ncdcd,0x34\n",
        "nested.sl": "(" * 100_000,
    }
    for file_name, text in text_files.items():
        (directory / file_name).write_text(text)
    (directory / "long.rle.gz").write_bytes(gzip.compress(b"b" * 2**20) * 3000)
    (directory / "large.png").write_bytes(encode_blank_png(side=12_000))
    # These are sparse files, so they use no disk space.
    np.lib.format.open_memmap(directory / "frames.npy", "w+", np.uint8, (100, 4096, 4096))
    np.lib.format.open_memmap(directory / "wide.npy", "w+", np.uint8, (20_000, 20_000))
    for class_index in range(37):
        (directory / "classes" / str(class_index)).mkdir(parents=True)
    return directory


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("life run dense.rle -g 1", "50,000,000"),
        ("life run dense.mc -g 1 --algorithm tiles", "50,000,000"),
        ("life run offset.rle -g 1", "2^59"),
        ("life run long.rle.gz -g 1", "256 MB"),
        ("life run cell.rle -g 99999 --every 1 --out run.gif", "10,000"),
        (f"life run cell.rle -g 1 --rule B{'3' * 3000}/S", "2,000"),
        ("life infer frames.npy", "536,870,912"),
        ("life infer large.png", "pixels"),
        ("signals run --size 16000 --radius 100", "8 GB"),
        ("signals run --size 9000", "not enough memory"),
        ("signals run --start wide.npy", "16,384"),
        ("signals run --start large.png", "pixels"),
        ("signals run --ticks 9999999 --out run.npy", "32 GB"),
        ("ring train classes --out run", "at most 36"),
        ("ring classify large.png", "pixels"),
        ("grow large.png --out run", "pixels"),
        ("bits solve long.csv", "64 MB"),
        ("bits solve messages.csv", "16,384"),
        ("bits solve nested.sl", "200 deep"),
        (f"bits eval --rule {'(' * 20_000}a{')' * 20_000}", "20,000"),
        ("bits train --batch 2000 --out run", "1,024"),
    ],
    ids=lambda text: text[:36],
)
def test_oversized_input_is_rejected_within_memory_limit(input_directory, command_line, expected_message):
    assert expected_message in run_expecting_error(command_line, input_directory, MEMORY_LIMIT)
    assert not list(input_directory.glob("run*"))


def test_torch_allocation_failure_is_reported_as_an_error_message(command, monkeypatch):
    monkeypatch.setattr(life, "load", lambda _model: torch.empty(1 << 55))
    assert "not enough memory" in command.run_expecting_error("life", "prove", "life-mlp")


def test_full_disk_preserves_existing_output_file(tmp_path):
    output_path = tmp_path / "end.gif"
    output_path.write_text("previous content")
    message = run_expecting_error(f"life run {PATTERN_PATH} -g 500 --out end.gif --force", tmp_path, FILE_SIZE_LIMIT)
    assert "end.gif: can't be written" in message
    assert list(tmp_path.iterdir()) == [output_path]
    assert output_path.read_text() == "previous content"


def test_full_disk_preserves_resumable_run(command, tmp_path):
    command_line = "life learn B3/S23 --net bert --out run"
    command(*command_line.split(), "--minutes", SINGLE_STEP_MINUTES, status=1)
    expected_files = read_run_files(tmp_path / "run")

    assert "can't be written" in run_expecting_error(command_line, tmp_path, FILE_SIZE_LIMIT)
    assert read_run_files(tmp_path / "run") == expected_files
    assert "Resumed from step 1" in command(*command_line.split()).stdout


@pytest.mark.parametrize(
    ("signal_number", "expected_status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_signal_saves_current_step_before_exit(command, tmp_path, signal_number, expected_status):
    command_line = "bits train --batch 2 --out run"
    checkpoint_path = tmp_path / "run/checkpoint.safetensors"
    with start_process(command_line, tmp_path, MEMORY_LIMIT) as process:
        while process.is_running() and not checkpoint_path.exists():
            time.sleep(0.05)
        assert "another run" in command.run_expecting_error(*command_line.split())
        process.send_signal(signal_number)
        result = process.wait_for_exit()
    assert result.returncode == expected_status
    assert "Traceback" not in result.stderr

    _, metadata = read_arrays(checkpoint_path)
    saved_step = metadata["progress"]["step"]
    assert 0 < saved_step < 500  # The first periodic checkpoint is at step 500.
    assert ModelFile.load("run").training["steps_run"] == saved_step

    resumed_result = command.run_json(*command_line.split(), "--minutes", SINGLE_STEP_MINUTES)
    assert resumed_result["steps"] == saved_step + 1
