"""Compiles the Triton kernels for a GPU architecture, which needs no device, and reads their resource usage.

Run it as a script to print the usage of every tiling as JSON lines. `--quick` covers only the default size with
the options of `grow`.
"""

import json
import re
import subprocess
import sys
import tempfile
from itertools import product

import triton
from triton.backends.compiler import GPUTarget

from rulewright.neural.gpu import _backward, _forward
from rulewright.neural.gpu._tiling import MASK_TILING, TILINGS

ARCHITECTURES = (86, 90)
HIDDEN_COUNT = 128
INTEGER_PARAMETERS = ("step", "batch_size", "height", "width", "writable_channels", "alive_channel")
MATMUL_PARAMETERS = ("hidden_weight", "output_weight", "grad_features")
OTHER_PARAMETER_TYPES = {
    "flags": "*i8",
    "previous_flags": "*i8",
    "keys": "*i64",
    "fire_threshold": "i64",
    "limit": "fp32",
}


def compile_kernel(kernel, tiling, constants, low_precision, architecture):
    constants = constants | {"BLOCK_SIZE": tiling.block_size, "CHUNK_SIZE": tiling.chunk_size}
    types = OTHER_PARAMETER_TYPES | dict.fromkeys(INTEGER_PARAMETERS, "i32") | dict.fromkeys(constants, "constexpr")
    if low_precision:
        types |= dict.fromkeys(MATMUL_PARAMETERS, "*bf16")
    signature = {name: types.get(name, "*fp32") for name in kernel.arg_names}
    # At a launch, Triton specialises on the alignment of PyTorch's allocations.
    alignments = {
        (index,): [["tt.divisibility", 16]]
        for index, type_name in enumerate(signature.values())
        if type_name.startswith("*")
    }
    used_constants = {name: value for name, value in constants.items() if name in signature}
    source = triton.compiler.ASTSource(kernel, signature, used_constants, alignments)
    options = {"num_warps": tiling.warp_count, "num_stages": 1, "enable_fp_fusion": True}
    return triton.compile(source, GPUTarget("cuda", architecture, 32), options)


def read_resource_usage(compiled_kernel):
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(compiled_kernel.asm["cubin"])
        cubin.flush()
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    match = re.search(r"REG:(\d+) STACK:(\d+)", report)
    return {"registers": int(match[1]), "stack_bytes": int(match[2]), "shared_bytes": compiled_kernel.metadata.shared}


def measure_tilings(channel_count, low_precision, architecture, wrap):
    """Without `wrap`, the options are those of `grow`; with it, those of `ring`."""
    tilings = TILINGS[channel_count, low_precision]
    constants = {
        "CHANNELS": channel_count,
        "HIDDEN": HIDDEN_COUNT,
        "CHUNK_COUNT": HIDDEN_COUNT // tilings.mlp_backward.chunk_size,
        "PRECISION": None if low_precision else "bf16x6",
        "WRAP": wrap,
        "STOCHASTIC": not wrap,
        "ALIVE_MASKING": not wrap,
    }
    for kernel, tiling in (
        (_forward.update_forward_kernel, tilings.update_forward),
        (_forward.alive_mask_forward_kernel, MASK_TILING),
        (_backward.mask_backward_kernel, MASK_TILING),
        (_backward.mlp_backward_kernel, tilings.mlp_backward),
        (_backward.perception_backward_kernel, tilings.perception_backward),
    ):
        usage = read_resource_usage(compile_kernel(kernel, tiling, constants, low_precision, architecture))
        yield {"kernel": kernel.__name__, **usage}


def main():
    is_quick = "--quick" in sys.argv
    for (channel_count, low_precision), architecture, wrap in product(TILINGS, ARCHITECTURES, (True, False)):
        if is_quick and (channel_count != 16 or wrap):
            continue
        for usage in measure_tilings(channel_count, low_precision, architecture, wrap):
            variant = {"channels": channel_count, "low_precision": low_precision, "sm": architecture, "wrap": wrap}
            print(json.dumps(variant | usage), flush=True)


if __name__ == "__main__":
    main()
