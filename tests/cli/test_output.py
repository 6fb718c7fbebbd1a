"""Output in encodings other than UTF-8."""

import io
import json
import sys

import click
import pytest

from rulewright.cli import main

PATTERN_NAME = "é−生.rle"


def run_with_encoding(monkeypatch, encoding, *arguments):
    """Return the exit status, and what the command wrote to standard output and error, decoded strictly."""
    streams = [io.TextIOWrapper(io.BytesIO(), encoding) for _ in range(2)]
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(sys, "stdout", streams[0])
        patch.setattr(sys, "stderr", streams[1])
        main(arguments)
    return exit_info.value.code, *(stream.buffer.getvalue().decode(encoding) for stream in streams)


def list_command_paths(command, path=()):
    yield path
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            yield from list_command_paths(subcommand, (*path, name))


@pytest.mark.parametrize(
    ("encoding", "expected_name"), [("ascii", r"\xe9-\u751f.rle"), ("cp1252", r"é-\u751f.rle"), ("utf-8", PATTERN_NAME)]
)
def test_results_and_errors_survive_any_encoding(monkeypatch, tmp_path, encoding, expected_name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glider.rle").write_text("bo$2bo$3o!")
    arguments = ("life", "run", "glider.rle", "-g", "0", "--out", PATTERN_NAME)

    status, stdout, _ = run_with_encoding(monkeypatch, encoding, *arguments)
    assert status == 0
    assert f"Wrote {expected_name}" in stdout

    status, _, stderr = run_with_encoding(monkeypatch, encoding, *arguments)
    assert status == 2
    assert f"{expected_name}: already exists" in stderr


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_json_keeps_every_character(monkeypatch, tmp_path, encoding):
    html_path = str(tmp_path / "é−生.html")
    _, stdout, _ = run_with_encoding(monkeypatch, encoding, "export", "life-mlp", "--html", html_path, "--json")
    assert html_path in json.loads(stdout).values()


def test_help_of_every_command_is_ascii(monkeypatch):
    """Click prints help itself, and writes UTF-8 to an ASCII stream."""
    for path in list_command_paths(main):
        status, stdout, _ = run_with_encoding(monkeypatch, "utf-8", *path, "--help")
        assert status == 0
        assert stdout.isascii(), path
