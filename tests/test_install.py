"""The `install` script, with a stub of pip so that nothing is downloaded."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

OLD_PYTHON = '#!/bin/sh\n[ "$1" = --version ] && echo "Python 3.12.1"\n'
# Installing the real pip into each environment would take seconds.
NEW_PYTHON = f'#!/bin/sh\n[ "$2" = venv ] && set -- "$@" --without-pip\nexec "{sys.executable}" "$@"\n'
PIP_STUB = """
import pathlib, sys

script_path = pathlib.Path(sys.prefix, "bin/rulewright")
script_path.write_text('#!/bin/sh\\necho "ran $1"')
script_path.chmod(0o755)
"""


def write_script(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    path.chmod(0o755)


@pytest.fixture
def venv(tmp_path):
    return tmp_path / ".venv"


@pytest.fixture
def run_install(tmp_path):
    """Runs the script with an old `python3` and a supported `python3.15` on the path."""
    shutil.copy(ROOT / "install", tmp_path)
    write_script(tmp_path / "stubs/python3", OLD_PYTHON)
    write_script(tmp_path / "stubs/python3.15", NEW_PYTHON)
    write_script(tmp_path / "stubs/pip.py", PIP_STUB)
    environment = {"PATH": f"{tmp_path}/stubs:{os.defpath}", "PYTHONPATH": f"{tmp_path}/stubs"}

    def run_script(**variables):
        return subprocess.run([tmp_path / "install"], env=environment | variables, capture_output=True, text=True)

    return run_script


def create_old_venv(directory):
    write_script(directory / "bin/python", OLD_PYTHON)
    write_script(directory / "bin/pip", OLD_PYTHON)
    (directory / "lib/python3.12").mkdir(parents=True)
    (directory / "pyvenv.cfg").write_text("version = 3.12.1\n")


def test_minimum_version_matches_the_package():
    requirement = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert f"\nmin_version={requirement.removeprefix('>=')}\n" in (ROOT / "install").read_text()


def test_old_python_is_rejected_before_anything_changes(run_install, venv):
    create_old_venv(venv)
    result = run_install(PYTHON="python3")
    assert result.returncode == 2
    assert "Python 3.15 or later is required, but python3 is Python 3.12.1" in result.stderr
    assert (venv / "lib/python3.12").is_dir()


def test_supported_venv_is_created_and_then_reused(run_install, venv):
    assert run_install().stdout == "ran precompile\n"
    (venv / "lib/package.py").touch()
    assert run_install().stdout == "ran precompile\n"
    assert (venv / "lib/package.py").exists()


@pytest.mark.parametrize("is_symlink", [False, True])
def test_old_venv_is_recreated(run_install, tmp_path, venv, is_symlink):
    if is_symlink:
        venv.symlink_to(tmp_path / "environment")
    create_old_venv(venv.resolve())
    assert run_install().stdout == "ran precompile\n"
    assert not (venv / "lib/python3.12").exists()


@pytest.mark.parametrize("has_config", [False, True])
def test_directory_that_is_not_only_a_venv_is_never_cleared(run_install, venv, has_config):
    create_old_venv(venv)
    if has_config:
        (venv / "notes.txt").touch()
    else:
        (venv / "pyvenv.cfg").unlink()
    expected_paths = sorted(venv.rglob("*"))

    result = run_install()

    assert result.returncode == 2
    assert "is not only a virtual environment" in result.stderr
    assert sorted(venv.rglob("*")) == expected_paths
