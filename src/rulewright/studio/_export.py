"""Standalone HTML files, which embed a JSON payload and the JavaScript modules that display it."""

import base64
import html
import json
import re
from pathlib import Path
from typing import NamedTuple

from rulewright.errors import InputError
from rulewright.io.files import PathLike, reserve_output_paths, write_atomic
from rulewright.io.model_file import ModelFile
from rulewright.studio._model_store import get_stored_title
from rulewright.studio._payload import Payload
from rulewright.studio._serialize import read_model_part, serialize_model
from rulewright.studio._serialize_results import serialize_results

STATIC_DIRECTORY = Path(__file__).with_name("static")

_RELATIVE_IMPORT_PATTERN = re.compile(r'(?<= from ")\./([\w-]+\.js)')
_PAGE_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{stylesheet}</style>
<main><h1>{title}</h1><p class="introduction">{instruction}</p></main>
<script type="application/json" id="payload">{payload}</script>
<script type="importmap">{import_map}</script>
<script type="module">
import {{ displayUncaughtErrors }} from "errors.js";
import {{ listenForFiles }} from "files.js";
import {{ createView }} from "{view_module}";

displayUncaughtErrors();
listenForFiles();
document.querySelector("main").append(createView(JSON.parse(document.getElementById("payload").textContent)));
</script>
</html>
"""
_TEMPLATE_MODULES = ("errors.js", "files.js")


class _PageText(NamedTuple):
    title: str
    instruction: str


# By part or, for a neural model, by task.
_PAGE_TEXTS = {
    "life": _PageText(
        "A network that runs a cellular automaton", "Draw on the first grid, and compare the network with the rule."
    ),
    "signals": _PageText(
        "A field with a propagation delay", "Move the Delay slider, and compare the two fields at the same tick."
    ),
    "ring": _PageText(
        "An image classifier made of cells", "Draw on the pad or drop an image, and the circle of its class lights up."
    ),
    "grow": _PageText("An image that grows from one cell", "Erase part of the image, and watch it grow back."),
    "states": _PageText("A neural cellular automaton", "Draw on a channel to change its state."),
    "dynamics": _PageText("A learned simulation", "Draw on a channel to disturb it, and watch the forecast respond."),
    "segmentation": _PageText("Image segmentation by a cellular automaton", "Open or drop an image to label it."),
    "results": _PageText("Rulewright's results", "Select an experiment to see its tables and its command."),
}


def export(model: PathLike, path: PathLike, force: bool = False) -> None:
    """Write a Life, signals, ring, grow or neural model as one HTML file that works offline.

    Args:
        model: A model file, a run directory or the name of a bundled model.
        path: The HTML file to write.
        force: Whether to overwrite `path` if it exists.

    Raises:
        InputError: The model cannot run in a browser, or `path` exists and `force` is false.
    """
    with reserve_output_paths(path, force=force):
        write_atomic(path, render_model_page(model))


def render_model_page(model: PathLike) -> str:
    """Return the HTML that `export` writes."""
    part = read_model_part(model)
    payload = serialize_model(model)
    if part == "life" and not payload["modelTable"]:
        raise InputError(f"{model}: its receptive field is larger than 3×3, so it has no rule table to export")
    payload.pop("baseModel", None)  # It may be a local path, which must not be published.
    text = _PAGE_TEXTS[payload.get("task", part)]
    if model_title := get_stored_title(ModelFile.load(model)):
        text = text._replace(title=f"{model_title}: {text.title.lower()}")
    return _render_page(f"{part}.js", payload, text)


def export_results(folder: PathLike, force: bool = False) -> Path:
    """Write the recorded results of the experiments as a static site.

    Args:
        folder: The output directory.
        force: Whether to overwrite its `index.html` if that exists.

    Returns:
        The path of `index.html`, the site's only file.
    """
    path = Path(folder, "index.html")
    with reserve_output_paths(path, force=force):
        write_atomic(path, _render_page("results.js", serialize_results(), _PAGE_TEXTS["results"]))
    return path


def _render_page(view_module: str, payload: Payload, text: _PageText) -> str:
    return _PAGE_TEMPLATE.format(
        title=html.escape(text.title),
        instruction=html.escape(text.instruction),
        stylesheet=(STATIC_DIRECTORY / "style.css").read_text("utf-8"),
        payload=json.dumps(payload).replace("<", "\\u003c"),  # A "</script>" in a class name would end the element.
        import_map=json.dumps({"imports": _inline_modules(view_module, *_TEMPLATE_MODULES)}),
        view_module=view_module,
    )


def _inline_modules(*entry_modules: str) -> dict[str, str]:
    """Return a data URL, by file name, for `entry_modules` and every module that they import transitively."""
    data_urls: dict[str, str] = {}
    pending_modules = list(entry_modules)
    while pending_modules:
        module_name = pending_modules.pop()
        if module_name in data_urls:
            continue
        source = (STATIC_DIRECTORY / module_name).read_text("utf-8")
        pending_modules += _RELATIVE_IMPORT_PATTERN.findall(source)
        # A relative specifier cannot be resolved against a data URL, so "./dom.js" becomes the bare "dom.js".
        rewritten_source = _RELATIVE_IMPORT_PATTERN.sub(r"\1", source)
        encoded_source = base64.b64encode(rewritten_source.encode()).decode()
        data_urls[module_name] = f"data:text/javascript;base64,{encoded_source}"
    return data_urls
