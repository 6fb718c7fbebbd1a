"""Minimal clients for the system's Firefox and WebKit. Playwright drives only its own patched builds of those."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import requests

TIMEOUT_SECONDS = 90
POLL_INTERVAL_SECONDS = 0.1
FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # Any free port, which Firefox writes to a file in its profile.
    "webgl.force-enabled": True,  # Software rendering is blocked by default.
}
# The function may be async. Its exception is returned, since the drivers report exceptions inconsistently.
CALL_FUNCTION_SCRIPT = """
    const [argument, resolve] = arguments;
    (async () => (%s)(argument))().then((value) => resolve({ value }), (error) => resolve({ failure: `${error}` }));
"""
# For each command, its WebDriver path and its name in Marionette, Firefox's own transport for the same commands.
MARIONETTE_COMMANDS = {
    "timeouts": "WebDriver:SetTimeouts",
    "url": "WebDriver:Navigate",
    "execute/async": "WebDriver:ExecuteAsyncScript",
    "actions": "WebDriver:PerformActions",
}


class WebDriverPage:
    """A browser tab. `send_command(path, parameters)` runs a W3C WebDriver command and returns its value."""

    def __init__(self, send_command):
        self.send_command = send_command
        send_command("timeouts", {"script": 1000 * TIMEOUT_SECONDS})

    def goto(self, url):
        self.send_command("url", {"url": "about:blank"})  # A change of the fragment alone would not reload the page.
        self.send_command("url", {"url": url})

    def evaluate(self, function_source, argument=None):
        script = CALL_FUNCTION_SCRIPT % function_source
        result = self.send_command("execute/async", {"script": script, "args": [argument]})
        assert "failure" not in result, result["failure"]
        return result.get("value")

    def wait_for_text(self, selector, pattern):
        """Wait until an element's text contains a match of `pattern`. Fail at once if the page displays an error."""
        read_texts = "(selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent)"

        def has_text():
            assert self.evaluate(read_texts, ".error:not(:empty)") == []
            return any(re.search(pattern, text) for text in self.evaluate(read_texts, selector))

        wait_until(has_text, f"{pattern!r} in {selector}")

    def drag_mouse(self, selector, points):
        """Drag through `points`, which are fractions of the element's width and height."""
        box = self.evaluate(
            """(selector) => {
                const element = document.querySelector(selector);
                element.scrollIntoView();
                return element.getBoundingClientRect().toJSON();
            }""",
            selector,
        )
        first_move, *other_moves = [
            {"type": "pointerMove", "x": int(box["x"] + x * box["width"]), "y": int(box["y"] + y * box["height"])}
            for x, y in points
        ]
        actions = [first_move, {"type": "pointerDown", "button": 0}, *other_moves, {"type": "pointerUp", "button": 0}]
        self.send_command("actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})


def wait_until(get_value, description):
    """Return the first true result of `get_value`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(POLL_INTERVAL_SECONDS)
    return value


@contextmanager
def run_on_virtual_display(arguments, home_directory):
    """Run a program under Xvfb, which WebGL needs. It and its children are terminated when the block ends."""
    environment = os.environ | {"HOME": str(home_directory), "TMPDIR": str(home_directory)}
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = ["xvfb-run", "--auto-servernum", *arguments]
    with subprocess.Popen(command, env=environment, start_new_session=True, **output) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def open_firefox(executable, directory):
    preferences = [f'user_pref("{name}", {json.dumps(value)});' for name, value in FIREFOX_PREFERENCES.items()]
    (directory / "user.js").write_text("\n".join(preferences))
    port_path = directory / "MarionetteActivePort"
    with run_on_virtual_display([executable, "--marionette", "--no-remote", "--profile", directory], directory):
        port = wait_until(lambda: port_path.exists() and port_path.read_text(), "Firefox to start")
        with (
            socket.create_connection(("127.0.0.1", int(port)), TIMEOUT_SECONDS) as connection,
            connection.makefile("rb") as stream,
        ):

            def read_packet():  # A packet is "LENGTH:JSON".
                length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
                return json.loads(stream.read(int(length)))

            def call_marionette(name, parameters):
                packet = json.dumps([0, 0, name, parameters]).encode()
                connection.sendall(b"%d:%s" % (len(packet), packet))
                _, _, error, result = read_packet()
                assert error is None, error
                return result.get("value")

            read_packet()  # The greeting.
            call_marionette("WebDriver:NewSession", {})
            yield WebDriverPage(lambda path, parameters: call_marionette(MARIONETTE_COMMANDS[path], parameters))


@contextmanager
def open_webkit(executable, directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()

    def is_listening():
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    with run_on_virtual_display([executable, f"--port={port}"], directory), requests.Session() as http_session:
        http_session.trust_env = False  # A proxy cannot reach this machine's loopback address.

        def post_command(path, parameters):
            response = http_session.post(f"http://127.0.0.1:{port}/{path}", json=parameters, timeout=TIMEOUT_SECONDS)
            assert response.ok, response.text
            return response.json()["value"]

        wait_until(is_listening, "WebKitWebDriver to start")
        session_id = post_command("session", {"capabilities": {}})["sessionId"]
        yield WebDriverPage(lambda path, parameters: post_command(f"session/{session_id}/{path}", parameters))
