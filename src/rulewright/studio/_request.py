"""An API request as a handler receives it."""

import base64
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import final

from rulewright.errors import InputError, quote_truncated
from rulewright.studio._payload import Payload
from rulewright.studio._upload import write_temporary_upload


@final
class ApiRequest:
    """Validated access to a request's JSON body.

    Attributes:
        send_progress: Sends a message ahead of the result. It raises if the client has disconnected, which cancels
            the handler.
    """

    def __init__(self, body: Payload, send_progress: Callable[[Payload], None]) -> None:
        self._body = body
        self.send_progress = send_progress

    def __contains__(self, name: str) -> bool:
        return name in self._body

    def get_field[Value](self, name: str, value_type: type[Value]) -> Value:
        value = self._body.get(name)
        if not isinstance(value, value_type):
            raise InputError(f"{name} must be of type {value_type.__name__}, got {type(value).__name__}")
        return value

    def get_choice[Value](self, name: str, choices: Sequence[Value]) -> Value:
        value = self.get_field(name, type(choices[0]))
        if value not in choices:
            raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, got {quote_truncated(str(value))}")
        return value

    def open_upload(self) -> AbstractContextManager[Path]:
        """Decode the base64 field `file` into a temporary file. Oversized images are rejected.

        The optional field `fileName` gives the file's suffix, and its name in any `InputError` from the block.
        """
        encoded_content = self.get_field("file", str)
        try:
            content = base64.b64decode(encoded_content, validate=True)
        except ValueError:
            raise InputError(f"file must be base64, got {quote_truncated(encoded_content)}") from None
        file_name = self.get_field("fileName", str) if "fileName" in self else "Uploaded file"
        return write_temporary_upload(content, file_name)
