"""The commands `rulewright studio` and `rulewright export`."""

import threading
from pathlib import Path
lazy import webbrowser

import click

from rulewright import studio as studio_api
from rulewright.cli._options import force_option, json_option
from rulewright.cli._output import print_output, print_result
from rulewright.cli.schemas.studio import serialize_export


@click.command("studio")
@click.argument("models", nargs=-1)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="The TCP port. [default: 8512, or any free port if that is in use]",
)
@click.option("--no-browser", is_flag=True, help="Print the URL without opening a browser.")
@click.option(
    "--data",
    "datasets",
    multiple=True,
    metavar="DATA",
    help="A dataset or image directory for the Ring page to sample from. May be repeated.",
)
@click.option(
    "--model-directory",
    metavar="DIRECTORY",
    help="Where to save the models that are trained in a page. [default: rulewright/models in the user data directory]",
)
@click.option(
    "--results",
    "results_directory",
    metavar="FOLDER",
    help="Write the Results page to this directory as a static site, and exit.",
)
@force_option
def run_studio(
    models: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    datasets: tuple[str, ...],
    model_directory: str | None,
    results_directory: str | None,
    force: bool,
) -> None:
    """Open every part in the browser, with the bundled models and your own MODELS."""
    if results_directory is not None:
        page_path = studio_api.export_results(results_directory, force)
        print_output(f"Wrote {page_path}")
        return
    server = studio_api.Studio(models, datasets, port, model_directory)
    print_output(f"The studio is at {server.url} (press Ctrl-C to stop)")
    if not no_browser:
        # `webbrowser.open` can block until the browser exits.
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.run()


@click.command("export")
@click.argument("model")
@click.option("--html", "html_path", required=True, metavar="FILE", help="The HTML file to write.")
@force_option
@json_option
def export_model(model: str, html_path: str, force: bool, as_json: bool) -> None:
    """Write a life, signals, ring, grow or neural MODEL as one HTML file that works offline."""
    studio_api.export(model, html_path, force)
    byte_count = Path(html_path).stat().st_size
    print_result(as_json, serialize_export(html_path, byte_count), [f"Wrote {html_path} ({byte_count / 1000:.0f} KB)"])
