"""Downloads of a miniature CIFAR-10 from a loopback HTTP server."""

import shutil
import tarfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from rulewright import InputError, ring
from rulewright.ring.data import _http
from rulewright.ring.data._public import PUBLIC_DATASETS

BATCH_DIRECTORY_NAME = "cifar-10-batches-bin"
ARCHIVE_NAME = "cifar-10-binary.tar.gz"
DISCONNECT = "disconnect"
BYTES_BEFORE_DISCONNECT = 1000
MAX_ATTEMPTS = 3


class UnreliableRequestHandler(BaseHTTPRequestHandler):
    """Serves files with range requests. Each request consumes one of `server.faults`, while there are any."""

    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        offset = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        self.server.requested_offsets.append(offset)
        if not self.server.supports_ranges:
            offset = 0
        path = self.server.root / self.path.lstrip("/")
        if isinstance(fault, HTTPStatus):
            self.send_error(fault)
        elif not path.exists():
            self.send_error(HTTPStatus.NOT_FOUND)
        elif offset >= path.stat().st_size:
            self.send_error(HTTPStatus.RANGE_NOT_SATISFIABLE)
        else:
            self.send_content(path.read_bytes(), offset, is_truncated=fault == DISCONNECT)

    def send_content(self, content, offset, is_truncated):
        self.send_response(HTTPStatus.PARTIAL_CONTENT if offset else HTTPStatus.OK)
        self.send_header("Content-Length", len(content) - offset)
        self.send_header("Content-Encoding", "gzip")  # Some servers label .gz files like this.
        if offset:
            self.send_header("Content-Range", f"bytes {offset}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(content[offset : offset + BYTES_BEFORE_DISCONNECT if is_truncated else None])

    def log_message(self, *_):
        pass


def override_cifar_entry(monkeypatch, **fields):
    monkeypatch.setitem(PUBLIC_DATASETS, "cifar-10", PUBLIC_DATASETS["cifar-10"]._replace(**fields))


@pytest.fixture
def records(rng):
    """Each row is a label followed by three planes of 32 × 32 pixels."""
    return rng.integers(0, 10, (20, 3073), np.uint8)


@pytest.fixture
def server_root(tmp_path, records):
    """A directory with the batch files and their archive."""
    root = tmp_path / "server"
    batch_directory = root / BATCH_DIRECTORY_NAME
    batch_directory.mkdir(parents=True)
    for name in ("data_batch_1.bin", "test_batch.bin"):
        records.tofile(batch_directory / name)
    with tarfile.open(root / ARCHIVE_NAME, "w:gz") as archive:
        archive.add(batch_directory, BATCH_DIRECTORY_NAME)
    return root


@pytest.fixture(autouse=True)
def server(tmp_path, server_root, monkeypatch):
    """Serve `server_root` as the source of CIFAR-10, with matching digests and an empty cache."""
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_http, "_RETRY_DELAYS_SECONDS", (0,) * (MAX_ATTEMPTS - 1))
    digest = ring.read_data(server_root).test.compute_digest()
    with HTTPServer(("127.0.0.1", 0), UnreliableRequestHandler) as server:
        server.root = server_root
        server.faults = []
        server.supports_ranges = True
        server.requested_offsets = []
        base_url = f"http://127.0.0.1:{server.server_port}/"
        override_cifar_entry(monkeypatch, base_url=base_url, train_digest=digest, test_digest=digest)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


def test_dataset_is_downloaded_once(server_root, records, capfd):
    assert ring.read_data("CIFAR10").classes[0] == "airplane"
    assert capfd.readouterr().err == ""
    assert ring.list_cached_datasets() == ["cifar-10"]

    (server_root / ARCHIVE_NAME).unlink()
    cached_images = ring.read_data("cifar-10").train.images

    blue_plane_offset = 1 + 2 * 32 * 32
    assert cached_images[3, 0, 1, 2] == records[3, blue_plane_offset + 1]


def test_existing_cache_directory_is_used(tmp_path, server_root):
    shutil.move(server_root / BATCH_DIRECTORY_NAME, tmp_path / "cache/data/cifar-10" / BATCH_DIRECTORY_NAME)
    (server_root / ARCHIVE_NAME).unlink()
    assert ring.read_data("cifar-10").name == "cifar-10"


def test_checksum_mismatch_is_rejected_and_not_cached(monkeypatch):
    override_cifar_entry(monkeypatch, train_digest="0" * 32)
    with pytest.raises(InputError, match="does not match the checksum of cifar-10"):
        ring.read_data("cifar-10")
    assert ring.list_cached_datasets() == []


def test_missing_file_is_not_retried(server, server_root):
    (server_root / ARCHIVE_NAME).unlink()
    with pytest.raises(InputError, match=r"failed to download .*404"):
        ring.read_data("cifar-10")
    assert server.requested_offsets == [0]


def test_truncated_archive_raises_input_error(server_root):
    archive_path = server_root / ARCHIVE_NAME
    archive_path.write_bytes(archive_path.read_bytes()[:2000])
    with pytest.raises(InputError, match="failed to download"):
        ring.read_data("cifar-10")


def test_transient_failures_are_retried_from_the_last_byte_received(server):
    server.faults = [HTTPStatus.SERVICE_UNAVAILABLE, DISCONNECT, HTTPStatus.TOO_MANY_REQUESTS, DISCONNECT, DISCONNECT]
    assert ring.read_data("cifar-10").name == "cifar-10"
    assert server.requested_offsets == [0, 0, 1000, 1000, 2000, 3000]


def test_next_call_resumes_a_failed_download(server):
    server.faults = [DISCONNECT, *[HTTPStatus.BAD_GATEWAY] * (MAX_ATTEMPTS - 1)]
    with pytest.raises(InputError, match=r"502.*again to resume"):
        ring.read_data("cifar-10")
    assert ring.list_cached_datasets() == []

    server.requested_offsets.clear()
    assert ring.read_data("cifar-10").name == "cifar-10"
    assert server.requested_offsets == [1000]


def test_server_without_ranges_restarts_the_file_a_limited_number_of_times(server):
    server.supports_ranges = False
    server.faults = [DISCONNECT] * MAX_ATTEMPTS
    with pytest.raises(InputError, match="failed to download"):
        ring.read_data("cifar-10")
    assert ring.read_data("cifar-10").name == "cifar-10"


def test_partial_file_that_is_too_long_is_replaced(tmp_path):
    partial_path = tmp_path / f"cache/data/cifar-10.partial/.{ARCHIVE_NAME}.partial"
    partial_path.parent.mkdir(parents=True)
    partial_path.write_bytes(bytes(1 << 20))
    assert ring.read_data("cifar-10").name == "cifar-10"


def test_corrupt_download_is_discarded(server_root):
    archive_path = server_root / ARCHIVE_NAME
    content = archive_path.read_bytes()
    archive_path.write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match="is not a tar or zip archive"):
        ring.read_data("cifar-10")

    archive_path.write_bytes(content)
    assert ring.read_data("cifar-10").name == "cifar-10"
