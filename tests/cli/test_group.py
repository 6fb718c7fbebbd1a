import subprocess
import sys


def test_help_imports_no_large_library():
    """Each of these would take a large part of the 0.3 s that `--help` is allowed."""
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rulewright", "--help"], capture_output=True, text=True, check=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "rulewright.cli.schemas" in imported_modules
    assert imported_modules.isdisjoint({"numpy", "torch", "llvmlite", "PIL", "requests", "starlette", "tqdm"})
