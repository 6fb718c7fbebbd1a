import base64
import io
import json
import logging
import socket
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from PIL import Image

from rulewright.progress import Progress
from rulewright.studio.handlers import HANDLERS
from support.webdriver import wait_until


def send_request(studio_url, path, body=None, headers=None):
    """Send a GET request, or a POST request if there is a `body`, which is a dictionary or raw text."""
    connection = HTTPConnection(urlsplit(studio_url).netloc, timeout=120)
    method = "GET" if body is None else "POST"
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request(method, path, content, {"content-type": "application/json", **(headers or {})})
    return connection.getresponse()


def fetch_error(studio_url, endpoint, body):
    return json.load(send_request(studio_url, f"/api/{endpoint}", body))["error"]


def test_serves_same_origin_requests_on_loopback(studio_url):
    assert urlsplit(studio_url).hostname == "127.0.0.1"
    assert send_request(studio_url, "/").status == 200
    assert send_request(studio_url, "/api/catalogue", {}, {"origin": studio_url.rstrip("/")}).status == 200


def test_rejects_cross_site_requests(studio_url):
    assert send_request(studio_url, "/", headers={"host": "example.org"}).status == 403
    assert send_request(studio_url, "/api/catalogue", {}, {"origin": "http://example.org"}).status == 403
    assert send_request(studio_url, "/api/catalogue", {}, {"content-type": "text/plain"}).status == 415


def test_never_reads_a_path_from_a_request(studio_url, markup_model_path, digits_directory):
    assert send_request(studio_url, "/../_server.py").status == 404
    assert send_request(studio_url, f"/{markup_model_path}").status == 404
    assert "Model must be one of" in fetch_error(studio_url, "model", {"model": str(markup_model_path)})
    sample_body = {"model": "ring-mnist", "dataset": str(digits_directory)}
    assert "Dataset must be one of" in fetch_error(studio_url, "ring/sample", sample_body)


@pytest.mark.parametrize(
    ("endpoint", "body", "expected_message"),
    [
        pytest.param("life/compare", {"size": 100_000}, "Size must be one of", id="oversized grid"),
        pytest.param("life/learn", {"rule": "B3/S23", "network": "llm"}, "Network must be one of", id="slow network"),
        pytest.param("life/rule", {"rule": 5}, "Rule must be of type str, got int", id="wrong field type"),
        pytest.param("life/pattern", {"file": "?"}, "File must be base64", id="invalid base64"),
        pytest.param("life/pattern", {"file": "é"}, "File must be base64", id="non-ASCII base64"),
        pytest.param("model/delete", {"model": "user-0"}, "must be one that was trained in a page", id="user's file"),
        pytest.param("life/rule", "[" * 100_000, "must be one JSON object", id="deeply nested JSON"),
        pytest.param("life/rule", " " * (18 << 20), "exceeds the limit of 17 MB", id="oversized body"),
    ],
)
def test_invalid_request_returns_error_message(studio_url, endpoint, body, expected_message):
    assert expected_message in fetch_error(studio_url, endpoint, body)


def test_concurrent_handler_responds_during_training(studio_url):
    training_response = send_request(studio_url, "/api/signals/train", {"method": "through-time"})
    assert json.loads(training_response.readline())["step"] == 1

    rule_response = send_request(studio_url, "/api/life/rule", {"rule": "23/3"})
    assert json.load(rule_response)["rule"] == "B3/S23"
    training_response.close()


def test_disconnection_cancels_a_handler_that_sends_no_progress(studio_url, monkeypatch):
    has_started = threading.Event()

    def run_until_cancelled(_registry, _request):
        with Progress("Working", 1, unit="") as progress:
            has_started.set()
            wait_until(lambda: progress.update(0), "the cancellation")

    monkeypatch.setitem(HANDLERS, "life/compare", run_until_cancelled)
    response = send_request(studio_url, "/api/life/compare", {}, {"connection": "close"})
    assert has_started.wait(60)
    response.close()

    # Both handlers are serialized, so this one would report that the studio is busy.
    pattern_response = send_request(studio_url, "/api/life/pattern", {"file": base64.b64encode(b"3o!").decode()})
    assert json.load(pattern_response)["cells"] == [1, 1, 1]


@pytest.mark.parametrize("file_name", ["large.png", "large.tif"])
def test_small_file_of_many_pixels_is_rejected(studio_url, file_name):
    buffer = io.BytesIO()
    buffer.name = file_name
    Image.new("1", (9400, 9400)).save(buffer, compression="tiff_adobe_deflate")
    body = {"model": "ring-mnist", "file": base64.b64encode(buffer.getvalue()).decode(), "fileName": file_name}
    assert (
        fetch_error(studio_url, "ring/preprocess", body) == f"{file_name}: must have at most 25 megapixels, got 88.4."
    )


def test_aborted_upload_logs_nothing(studio_url, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("uvicorn"), "propagate", True)
    address = urlsplit(studio_url)
    headers = f"host: {address.netloc}\r\ncontent-type: application/json\r\ncontent-length: 1000\r\n"
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST /api/life/pattern HTTP/1.1\r\n{headers}\r\n{{".encode())
        assert send_request(studio_url, "/").status == 200  # By now the server is reading the body.
    for _ in range(3):
        assert send_request(studio_url, "/").status == 200
    assert caplog.text == ""
