"""Downloading one file over HTTP, with retries that resume where the last attempt stopped."""

import time
from http import HTTPStatus
from pathlib import Path

lazy import requests
lazy import urllib3

from rulewright.errors import InputError
from rulewright.progress import Progress

_MEGABYTE = 1 << 20
_TIMEOUT_SECONDS = 30
_RETRY_DELAYS_SECONDS = (0.5, 1.0, 2.0, 4.0)  # The sequence restarts whenever an attempt makes progress.
_TRANSIENT_CLIENT_ERRORS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def download_file(url: str, path: Path) -> None:
    """Download `url` to `path`. Incomplete content is kept in a hidden file beside it, which a later call resumes.

    The caller must verify the content, since the file on the server may have changed between attempts.

    Raises:
        InputError: The server refused the request, or several consecutive attempts made no progress.
    """
    partial_path = path.with_name(f".{path.name}.partial")
    partial_path.touch()
    max_size = partial_path.stat().st_size
    retry_delays = iter(_RETRY_DELAYS_SECONDS)
    while True:
        try:
            _download_remainder(url, partial_path, label=path.name)
            break
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if partial_path.stat().st_size > max_size:
                max_size = partial_path.stat().st_size
                retry_delays = iter(_RETRY_DELAYS_SECONDS)
            delay_seconds = next(retry_delays, None)
            if delay_seconds is None or _is_permanent(error):
                raise InputError(
                    f"failed to download {url} ({error}); run the command again to resume, "
                    "or pass the publisher's archive or a directory with its files"
                ) from None
            time.sleep(delay_seconds)
    partial_path.replace(path)


def _download_remainder(url: str, partial_path: Path, label: str) -> None:
    with _request_from_offset(url, partial_path.stat().st_size) as response:
        response.raise_for_status()
        is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT  # A server may ignore the range.
        with partial_path.open("ab" if is_resumed else "wb") as file:
            total_bytes = file.tell() + (response.raw.length_remaining or 0)
            with Progress(label, total_bytes // _MEGABYTE, " MB") as progress:
                # Ranges count the bytes as sent, so a .gz file that is labelled as gzip-encoded must not be decoded.
                while chunk := response.raw.read1(_MEGABYTE, decode_content=False):
                    file.write(chunk)
                    progress.update(file.tell() // _MEGABYTE)


def _request_from_offset(url: str, offset: int) -> requests.Response:
    """Request the bytes from `offset` onwards, or the whole file if it has no bytes there."""
    headers = {"Accept-Encoding": "identity"}
    if offset > 0:
        headers["Range"] = f"bytes={offset}-"
    response = requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
    if offset > 0 and response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
        response.close()
        return _request_from_offset(url, 0)
    return response


def _is_permanent(error: Exception) -> bool:
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return False
    status = error.response.status_code
    return status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _TRANSIENT_CLIENT_ERRORS
