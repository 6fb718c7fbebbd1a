import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")

SCRIPT = Path(__file__).parents[2] / "support" / "triton_resources.py"
SM_86_SHARED_BYTES = 99 * 1024


def test_kernels_compile_for_gpus_without_spilling():
    # The interpreter, which this process may use, replaces the compiler when Triton is imported.
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    output = subprocess.check_output([sys.executable, SCRIPT, "--quick"], env=environment, text=True)
    usages = [json.loads(line) for line in output.splitlines()]
    assert {usage["sm"] for usage in usages} == {86, 90}
    assert [usage for usage in usages if usage["stack_bytes"] or usage["shared_bytes"] > SM_86_SHARED_BYTES] == []
