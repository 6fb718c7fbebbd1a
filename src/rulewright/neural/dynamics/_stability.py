"""Von Neumann analysis of a linear stencil.

Frames say little about the wavelengths that they lack, and an undamped wave is on the edge of stability. Without a
penalty on growth, such a fit is accurate for tens of frames and then diverges.
"""

import torch
from torch import Tensor

_SQUARING_COUNT = 16

_POSITIVE_WAVENUMBERS = torch.cat([torch.tensor([0.1]), torch.arange(1, 12) * torch.pi / 12]).double()
_COLUMN_WAVENUMBERS = torch.cat([torch.tensor([0, torch.pi]), _POSITIVE_WAVENUMBERS])
# Half of the plane suffices, since a real stencil amplifies k and -k equally. Shape (WAVENUMBER_COUNT, 2).
_WAVENUMBERS = torch.cartesian_prod(torch.cat([_COLUMN_WAVENUMBERS, -_POSITIVE_WAVENUMBERS]), _COLUMN_WAVENUMBERS)
_OFFSETS = torch.cartesian_prod(*[torch.arange(-1, 2, dtype=torch.float64)] * 2)
_PHASES = torch.exp(1j * (_WAVENUMBERS @ _OFFSETS.T))  # (WAVENUMBER_COUNT, 9)

# Short waves are asked to decay slightly, since growth could otherwise peak between the sampled wavenumbers.
_DECAY_MARGINS = 0.03 * (_WAVENUMBERS.norm(dim=1) / torch.pi).clamp(max=1).float() ** 4

WAVENUMBER_COUNT = len(_WAVENUMBERS)


def compute_growth_penalties(kernels: Tensor, field_count: int, steps: int) -> Tensor:
    """Return how far each result of `compute_growth_rates` exceeds the allowed rate: (WAVENUMBER_COUNT,)."""
    penalties: Tensor = (compute_growth_rates(kernels, field_count, steps) + _DECAY_MARGINS).relu()
    return penalties


def compute_growth_rates(kernels: Tensor, field_count: int, steps: int) -> Tensor:
    """Return the logarithm of each Fourier mode's amplification per frame: (WAVENUMBER_COUNT,).

    Args:
        kernels: The step for each mode, (WAVENUMBER_COUNT, channels, channels, 3, 3).
        field_count: The number of leading channels that are kept from one frame to the next.
        steps: The number of steps per frame.
    """
    step_matrices = (kernels.flatten(-2) * _PHASES[:, None, None]).sum(-1)
    matrices = torch.linalg.matrix_power(step_matrices, steps)[:, :field_count, :field_count]
    # Gelfand's formula gives the spectral radius, and unlike eigenvalues is differentiable where these coincide.
    rates = torch.zeros(WAVENUMBER_COUNT, dtype=torch.float64)
    for index in range(_SQUARING_COUNT):
        norms = torch.linalg.matrix_norm(matrices).clamp(min=1e-30)
        rates = rates + norms.log() / 2**index
        normalised_matrices = matrices / norms[:, None, None]
        matrices = normalised_matrices @ normalised_matrices
    return rates.float()
