import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rulewright
from rulewright.native import Kernel

KERNEL_SOURCE = """
from rulewright.example.helper import transform_value
from rulewright.native.jit import jit

@jit
def run_example(value):
    return transform_value(value)
"""

HELPER_TEMPLATE = """
from rulewright.native.jit import jit

@jit
def transform_value(value):
    return {expression}
"""

CALLER_SOURCE = """
from rulewright.native import Kernel

print(Kernel("rulewright.example.kernel", "run_example")(7))
"""


def test_kernel_is_recompiled_when_imported_helper_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(tmp_path / "cache"))
    # Cache keys are hashes of subpackages of `rulewright`, so the example is added to a copy of the package.
    package_directory = shutil.copytree(
        Path(rulewright.__file__).parent, tmp_path / "rulewright", ignore=shutil.ignore_patterns("weights")
    )
    example_directory = package_directory / "example"
    example_directory.mkdir()
    (example_directory / "kernel.py").write_text(KERNEL_SOURCE)

    def run_with_helper(expression):
        (example_directory / "helper.py").write_text(HELPER_TEMPLATE.format(expression=expression))
        return int(subprocess.check_output([sys.executable, "-c", CALLER_SOURCE], cwd=tmp_path))

    assert run_with_helper("value + 1") == 8
    assert run_with_helper("value * 100") == 700


def test_noncontiguous_array_is_rejected():
    kernel = Kernel("rulewright.example.kernel", "run_example")
    with pytest.raises(TypeError, match=r"argument 1 must be C-contiguous, got strides \(2,\)"):
        kernel(0, np.zeros(8, np.uint8)[::2])
