"""The studio's HTTP server. GET serves the static files; POST /api/ENDPOINT streams newline-delimited JSON."""

import asyncio
import json
import logging
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path, PurePath
from typing import final

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from rulewright import progress
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.studio._export import STATIC_DIRECTORY
from rulewright.studio._messages import format_error
from rulewright.studio._model_store import get_default_model_directory
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers import HANDLERS, SERIALIZED_HANDLERS

DEFAULT_PORT = 8512

_LOOPBACK_ADDRESS = "127.0.0.1"
_MAX_BODY_MEGABYTES = 17  # Enough for a 12 MB file in base64.
_MAX_CONCURRENT_REQUESTS = 16
_BODY_TIMEOUT_SECONDS = 15
_QUEUE_TIMEOUT_SECONDS = 15
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_RESPONSE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}

# Sends one message of a response. None ends the response.
_MessageSender = Callable[[Payload | None], None]


class _ClientDisconnectedError(Exception):
    """Cancels a handler whose client has closed the connection."""


@final
class Studio:
    """The studio's server. The constructor loads the models and binds a port on 127.0.0.1; `run` serves requests.

    Args:
        models: Model files or run directories to offer in addition to the bundled models.
        data: Dataset names or image directories for the Ring page to sample from.
        port: The TCP port, or 0 for any free port. The default is 8512, or any free port if that is in use.
        model_directory: Where the models that are trained in a page are saved, and found again at the next start. The
            default is `rulewright/models` in the platform's directory for user data.

    Attributes:
        url: The URL of the home page.

    Raises:
        InputError: A model or dataset is invalid, or `port` cannot be bound.
    """

    def __init__(
        self,
        models: Sequence[PathLike] = (),
        data: Sequence[PathLike] = (),
        port: int | None = None,
        model_directory: PathLike | None = None,
    ) -> None:
        model_directory = get_default_model_directory() if model_directory is None else Path(model_directory)
        # A thread that has run PyTorch keeps its OpenMP workers. When workers outnumber cores they all sleep between
        # operations, which makes requests up to three times slower. So the models load in a thread that then exits.
        with ThreadPoolExecutor(max_workers=1) as executor:
            self._registry = executor.submit(ModelRegistry, models, data, model_directory).result()

        self._socket = _bind_socket(port)
        _, bound_port = self._socket.getsockname()
        self.url = f"http://{_LOOPBACK_ADDRESS}:{bound_port}/"
        # A browser omits the default port from the Host header.
        self._allowed_hosts = [f"{name}:{bound_port}".removesuffix(":80") for name in (_LOOPBACK_ADDRESS, "localhost")]
        self._static_files = {
            path.name: path.read_bytes() for path in STATIC_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES
        }
        self._request_slots = threading.BoundedSemaphore(_MAX_CONCURRENT_REQUESTS)
        self._serialization_lock = threading.Lock()

        application = Starlette(routes=[Route("/{path:path}", self._handle_request, methods=["GET", "POST"])])
        config = uvicorn.Config(application, log_level="warning", lifespan="off", timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve requests until Ctrl-C, or until another thread calls `stop`."""
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `run` return. This does not wait for it."""
        self._server.should_exit = True

    async def _handle_request(self, request: Request) -> Response:
        path = request.path_params["path"]
        try:
            self._check_same_origin(request)
            if request.method != "POST":
                return self._serve_static_file(path or "index.html")
            endpoint = path.removeprefix("api/")
            if endpoint not in HANDLERS:
                raise HTTPException(HTTPStatus.NOT_FOUND, f"Unknown endpoint {quote_truncated(endpoint)}.")
            body = await _read_json_body(request)
        except HTTPException as error:
            return PlainTextResponse(_encode_message({"error": error.detail}), error.status_code, _RESPONSE_HEADERS)
        lines = self._stream_response(endpoint, body)
        return StreamingResponse(lines, headers=_RESPONSE_HEADERS, media_type="application/x-ndjson")

    def _check_same_origin(self, request: Request) -> None:
        """Reject requests from other sites. Checking Host prevents DNS rebinding."""
        host = request.headers.get("host", "")
        if host not in self._allowed_hosts:
            message = f"Host must be one of {', '.join(self._allowed_hosts)}, got {quote_truncated(host)}."
            raise HTTPException(HTTPStatus.FORBIDDEN, message)
        expected_origin = f"http://{host}"
        origin = request.headers.get("origin", expected_origin)
        if origin != expected_origin:
            message = f"Origin must be {expected_origin}, got {quote_truncated(origin)}."
            raise HTTPException(HTTPStatus.FORBIDDEN, message)

    def _serve_static_file(self, file_name: str) -> Response:
        if file_name not in self._static_files:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"Unknown file {quote_truncated(file_name)}.")
        media_type = _MEDIA_TYPES[PurePath(file_name).suffix]
        return Response(self._static_files[file_name], headers=_RESPONSE_HEADERS, media_type=media_type)

    async def _stream_response(self, endpoint: str, body: Payload) -> AsyncIterator[str]:
        """Run the endpoint's handler in a new thread, and yield its messages as lines."""
        event_loop = asyncio.get_running_loop()
        line_queue = asyncio.Queue[str | None]()
        disconnected = threading.Event()

        def check_connection() -> None:
            if disconnected.is_set():
                raise _ClientDisconnectedError

        def send_message(message: Payload | None) -> None:
            check_connection()
            line = None if message is None else _encode_message(message)
            event_loop.call_soon_threadsafe(line_queue.put_nowait, line)

        # A daemon thread, so that Ctrl-C does not wait for the handler.
        arguments = (endpoint, body, send_message, check_connection)
        threading.Thread(target=self._run_handler, args=arguments, daemon=True).start()
        try:
            while line := await line_queue.get():
                yield line
        finally:
            disconnected.set()

    def _run_handler(
        self, endpoint: str, body: Payload, send_message: _MessageSender, check_connection: Callable[[], None]
    ) -> None:
        """Send the handler's result or an error message, and then end the response."""
        with suppress(_ClientDisconnectedError):
            try:
                with self._acquire_request_slot(endpoint), progress.register_update_callback(check_connection):
                    check_connection()  # The client may have left while the request was queued.
                    result = HANDLERS[endpoint](self._registry, ApiRequest(body, send_message))
                    send_message(result)
            except InputError as error:
                send_message({"error": format_error(error)})
            except OSError as error:
                send_message({"error": f"{error.filename or 'A file'}: {error.strerror or error}."})
            except _ClientDisconnectedError:
                raise
            except Exception:
                logging.getLogger(__name__).exception("The handler of %s failed", endpoint)
                send_message({"error": "Internal error. The traceback is in the studio's terminal."})
            send_message(None)

    @contextmanager
    def _acquire_request_slot(self, endpoint: str) -> Iterator[None]:
        """Hold one of the request slots and, for a serialized handler, also wait for the others to finish."""
        with ExitStack() as stack:
            stack.enter_context(_acquire_lock(self._request_slots, timeout_seconds=0))
            if endpoint in SERIALIZED_HANDLERS:
                stack.enter_context(_acquire_lock(self._serialization_lock, _QUEUE_TIMEOUT_SECONDS))
            yield


@contextmanager
def _acquire_lock(lock: threading.Lock | threading.Semaphore, timeout_seconds: float) -> Iterator[None]:
    if not lock.acquire(timeout=timeout_seconds):
        raise InputError("the studio is busy with other requests; try again when they finish")
    try:
        yield
    finally:
        lock.release()


async def _read_json_body(request: Request) -> Payload:
    # Another site cannot send this content type without a CORS preflight request, which this server never approves.
    content_type = request.headers.get("content-type", "").partition(";")[0]
    if content_type != "application/json":
        message = f"Content-Type must be application/json, got {quote_truncated(content_type)}."
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > _MAX_BODY_MEGABYTES << 20:
                    message = f"The request body exceeds the limit of {_MAX_BODY_MEGABYTES} MB."
                    raise HTTPException(HTTPStatus.CONTENT_TOO_LARGE, message)
        return dict(json.loads(body))
    except ClientDisconnect, TimeoutError, ValueError, TypeError, RecursionError:
        message = f"The request body must be one JSON object, sent within {_BODY_TIMEOUT_SECONDS} seconds."
        raise HTTPException(HTTPStatus.BAD_REQUEST, message) from None


def _encode_message(message: Payload) -> str:
    return json.dumps(message) + "\n"


def _bind_socket(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK_ADDRESS, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _bind_socket(0)
        reason = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port} ({reason}); pass another --port") from None
