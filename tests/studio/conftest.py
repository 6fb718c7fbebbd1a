import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from sklearn.datasets import load_digits

from rulewright.io.model_file import ModelFile
from rulewright.studio import Studio

HTML_MARKUP = "</script><img src=x onerror=alert(1)>"
DIGIT_IMAGE_COUNT = 30
TIMEOUT_MS = 90_000  # Software WebGL is slow on a loaded machine.

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def markup_model_path(tmp_path_factory):
    """A ring classifier whose class names contain HTML markup."""
    path = tmp_path_factory.mktemp("models") / "markup.safetensors"
    model_file = ModelFile.load("ring-mnist")
    replace(model_file, classes=[name + HTML_MARKUP for name in model_file.classes]).save(path)
    return path


@pytest.fixture(scope="package")
def digits_directory(tmp_path_factory):
    """Scikit-learn's handwritten digits in MNIST's format, at `LABEL/INDEX.png`. Images 0 to 9 show their index."""
    directory = tmp_path_factory.mktemp("data") / "digits"
    digits = load_digits()
    for index in range(DIGIT_IMAGE_COUNT):
        path = directory / f"{digits.target[index]}/{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = (digits.images[index] * 15.9).astype(np.uint8)
        image = Image.fromarray(pixels).resize((20, 20), Image.Resampling.BICUBIC)
        image.crop((-4, -4, 24, 24)).save(path)  # Pads to 28 × 28.
    return directory


@pytest.fixture(scope="package")
def studio_url(markup_model_path, digits_directory, tmp_path_factory):
    server = Studio([markup_model_path], [digits_directory], port=0, model_directory=tmp_path_factory.mktemp("trained"))
    server_thread = threading.Thread(target=server.run)
    server_thread.start()
    yield server.url
    server.stop()
    server_thread.join()


@pytest.fixture(scope="package")
def browser():
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium_path:
        pytest.skip("Chromium is not installed (on Debian: apt-get install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def violations():
    """The errors that `page` has logged, its alerts, and its requests to other sites. The test fails if any remain."""
    return []


@pytest.fixture
def page(browser, studio_url, violations):
    """A browser tab that accepts confirmation dialogs."""
    page = browser.new_page(base_url=studio_url)
    page.set_default_timeout(TIMEOUT_MS)

    def check_console_message(message):
        if message.type == "error":
            violations.append(message.text)

    def check_request(request):
        if not request.url.startswith((studio_url, "file:", "data:", "blob:")):
            violations.append(request.url)

    page.on("console", check_console_message)
    page.on("request", check_request)
    page.on("pageerror", lambda error: violations.append(error))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else violations.append(dialog.message))
    yield page
    page.close()
    assert violations == []
