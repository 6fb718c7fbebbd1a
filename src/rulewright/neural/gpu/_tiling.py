"""How each kernel divides its work. The values were chosen to spill no registers on sm_86 and sm_90."""

from typing import NamedTuple


class Tiling(NamedTuple):
    block_size: int  # cells in a tile
    warp_count: int
    chunk_size: int = 0  # hidden units in one matrix product
    programs_per_multiprocessor: int = 0  # of a kernel that loops over tiles


class KernelTilings(NamedTuple):
    update_forward: Tiling
    mlp_backward: Tiling
    perception_backward: Tiling


MASK_TILING = Tiling(block_size=128, warp_count=4)

# By padded channel count and `low_precision`.
TILINGS = {
    (16, True): KernelTilings(Tiling(64, 4, 64), Tiling(64, 8, 128, 1), Tiling(16, 8, 0, 2)),
    (16, False): KernelTilings(Tiling(64, 4, 16), Tiling(16, 8, 64, 1), Tiling(16, 8, 0, 2)),
    (32, True): KernelTilings(Tiling(64, 4, 64), Tiling(32, 8, 64, 1), Tiling(4, 4, 0, 4)),
    (32, False): KernelTilings(Tiling(64, 4, 16), Tiling(16, 8, 32, 1), Tiling(4, 4, 0, 4)),
}
