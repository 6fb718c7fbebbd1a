"""The main path of every page in Firefox and WebKit. The other files test the details in Chromium."""

import shutil

import pytest

from rulewright.studio import export
from support.studio import DIGIT_SEVEN_STROKE, assert_circle_means_match_python, drop_file
from support.webdriver import open_firefox, open_webkit

# For each engine: the names of its executable, its Debian package, and the function that starts it.
ENGINES = {
    "firefox": (("firefox-esr", "firefox"), "firefox-esr", open_firefox),
    "webkit": (("WebKitWebDriver",), "webkit2gtk-driver", open_webkit),
}
# For each route, an element and a pattern that its text matches once the page's example has run.
EXAMPLE_RESULTS = {
    "": ("a.card", "Life"),
    "life": (".life figcaption", "Generation [1-9]"),
    "signals": (".result", "Tick 30"),
    "ring": (".result b", "3"),
    "grow": (".grow figcaption", "Step [1-9]"),
    "recording": (".found .result", "B36/S23"),
    "checksum": (".found .result", "CRC-16/MODBUS"),
    "formula": (".result-card.found", "3983159819"),
    "bits": (".bit-row", "expected"),
    "results": (".published-comparison", "SmolLM2"),
}
TRAIN_SCRIPT = """(rule) => {
    const input = document.querySelector("[name=rule]");
    input.value = rule;
    input.form.querySelector("button").click();
}"""


@pytest.fixture(scope="module", params=ENGINES)
def tab(request, tmp_path_factory):
    names, package, open_browser = ENGINES[request.param]
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable or not shutil.which("xvfb-run"):
        pytest.skip(f"{request.param} is not installed (on Debian: apt-get install {package} xvfb xauth)")
    with open_browser(executable, tmp_path_factory.mktemp(request.param)) as browser_tab:
        yield browser_tab


def test_every_page_runs_its_example(tab, studio_url):
    for route, (selector, pattern) in EXAMPLE_RESULTS.items():
        tab.goto(f"{studio_url}#{route}")
        tab.wait_for_text(selector, pattern)


def test_streamed_training_adds_a_model(tab, studio_url):
    tab.goto(f"{studio_url}#life")
    tab.wait_for_text(".model-status", "B3/S23")
    tab.evaluate(TRAIN_SCRIPT, "B368/S245")
    tab.wait_for_text("[name=model] :checked", "B368/S245 mlp")


def test_shaders_match_python(tab, studio_url, digits_directory):
    tab.goto(studio_url)
    assert_circle_means_match_python(tab, "ring-mnist", [digits_directory / "0/0.png"])


def test_exported_classifier_reads_a_drawing_and_a_dropped_image(tab, digits_directory, tmp_path):
    export("ring-mnist", tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    tab.wait_for_text(".result b", "3")

    tab.drag_mouse(".drawing-surface", DIGIT_SEVEN_STROKE)
    tab.wait_for_text(".result b", "7")

    assert drop_file(tab, "0.png", (digits_directory / "0/0.png").read_bytes())
    tab.wait_for_text(".result b", "0")
