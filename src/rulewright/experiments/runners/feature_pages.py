"""The feature benchmark's measurements of the studio's pages, in headless Chromium."""

import base64
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import final

lazy from playwright.sync_api import Browser, sync_playwright

_ACTIONS_SCRIPT = Path(__file__).with_suffix(".js")  # It has an action for each feature in `_PAGE_ROUTES`.
_PAGE_ROUTES = {
    "life run": "life",
    "life learn": "life",
    "life infer, a GIF": "recording",
    "life compare": "compare",
    "signals run": "signals",
    "signals train": "signals",
    "ring classify": "ring",
    "grow": "grow",
    "bits ask": "bits",
    "bits solve": "formula",
    "bits solve, a CRC": "formula",
    "bits checksum": "checksum",
    "bits simplify": "formula",
    "bits predict": "formula",
}
# Relative to the job's directory.
_UPLOAD_PATHS = {
    "life infer, a GIF": "recording.gif",
    "ring classify": "digits/0/0.png",
    "bits ask": "table.csv",
    "bits solve": "table.csv",
    "bits solve, a CRC": "messages.csv",
    "bits checksum": "capture.txt",
    "bits simplify": "expressions.txt",
    "bits predict": "sequence.txt",
}
# These pages are timed only with the typical input.
_SINGLE_INPUT_FEATURES = ("signals train", "ring classify", "grow", "bits ask")


@final
@dataclass(frozen=True)
class StudioSession:
    """A running studio server and a browser to drive it."""

    browser: Browser
    url: str

    def measure_page(self, feature: str, job_directory: Path, is_large: bool) -> dict[str, float]:
        """Run a feature's action twice in a new tab.

        Returns:
            Seconds: "page, cold" for loading and the first run, and "page" for the second run. The result is empty
            if the studio does not have the feature.
        """
        if feature not in _PAGE_ROUTES or (is_large and feature in _SINGLE_INPUT_FEATURES):
            return {}
        options = {"feature": feature, "isLarge": is_large}
        if feature in _UPLOAD_PATHS:
            path = job_directory / _UPLOAD_PATHS[feature]
            options |= {"fileName": path.name, "fileBase64": base64.b64encode(path.read_bytes()).decode()}
        with self.browser.new_page() as page:
            page.add_init_script(path=_ACTIONS_SCRIPT)
            start_time = time.perf_counter()
            page.goto(f"{self.url}#{_PAGE_ROUTES[feature]}")
            page.wait_for_selector("main :is(canvas, select):visible")
            loading_seconds = time.perf_counter() - start_time
            cold_seconds = page.evaluate("(options) => measureActionSeconds(options)", options)
            warm_seconds = page.evaluate("(options) => measureActionSeconds(options)", options)
        return {"page, cold": loading_seconds + cold_seconds, "page": warm_seconds}


@contextmanager
def open_studio() -> Iterator[StudioSession | None]:
    """Start the studio and a browser. Yield None if Playwright or Chromium is not installed."""
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium_path or not find_spec("playwright"):
        yield None
        return
    arguments = [sys.executable, "-m", "rulewright", "studio", "--no-browser", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as model_directory,  # The benchmark's models must not join the user's.
        subprocess.Popen(
            [*arguments, "--model-directory", model_directory], stdout=subprocess.PIPE, text=True
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout is not None
            url = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            browser = playwright.chromium.launch(executable_path=chromium_path, args=["--enable-unsafe-swiftshader"])
            yield StudioSession(browser, url)
        finally:
            server.terminate()
