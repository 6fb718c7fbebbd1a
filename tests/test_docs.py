"""Running the examples in the documentation, and checking its links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[1]
PAGE_PATHS = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]

# Options that are appended to the guides' training commands, to keep them short.
SHORTENING_OPTIONS = {
    "rulewright grow": "--steps 2",
    "rulewright ring train": "--steps 2",
    "rulewright bits train": "--minutes 1e-6",
}


def read_code_blocks(page_name, language):
    text = (REPOSITORY_ROOT / f"docs/{page_name}.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


PYTHON_EXAMPLES = read_code_blocks("python", "python")
SETUP_SCRIPT, *GUIDE_SCRIPTS = read_code_blocks("guides", "sh")


def get_first_command_name(script):
    return re.search(r"rulewright (\w+ \w+)", script)[1]


def shorten_training(command_line):
    for prefix, options in SHORTENING_OPTIONS.items():
        if command_line.startswith(prefix):
            return f"{command_line} {options}"
    return command_line


def run_shell_command(command_line, working_directory):
    """Run `command_line` with this Python environment first on PATH, assert that it succeeds, and return its output."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": search_path}
    result = subprocess.run(
        command_line, shell=True, cwd=working_directory, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def list_relative_links(page_path):
    """Return the (path, anchor) of each relative link outside code. Either may be empty."""
    prose = re.sub(r"```.*?```|`.*?`", "", page_path.read_text("utf-8"), flags=re.DOTALL)
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose)


def list_heading_anchors(page_path):
    headings = re.findall(r"^#+ (.*)", page_path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(scope="module")
def guide_directory(tmp_path_factory):
    """A working directory with the examples and the generated samples."""
    directory = tmp_path_factory.mktemp("guides")
    shutil.copytree(REPOSITORY_ROOT / "examples", directory / "examples")
    run_shell_command(SETUP_SCRIPT, directory)
    return directory


def test_python_examples_run(monkeypatch):
    monkeypatch.chdir(REPOSITORY_ROOT)
    assert PYTHON_EXAMPLES
    for example in PYTHON_EXAMPLES:
        exec(example, {})


@pytest.mark.parametrize("script", GUIDE_SCRIPTS, ids=get_first_command_name)
def test_guide_commands_print_documented_output(script, guide_directory):
    output = ""
    for line in script.splitlines():
        if line.startswith("# "):  # A comment quotes part of the preceding command's output.
            assert line.removeprefix("# ") in output
            continue
        program = shlex.split(line)[0]
        if program != "rulewright" and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        output = run_shell_command(shorten_training(line), guide_directory)


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(page_path):
    for relative_path, anchor in list_relative_links(page_path):
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.exists()
        if anchor:
            assert anchor in list_heading_anchors(target_path)
