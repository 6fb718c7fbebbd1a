import torch

from rulewright.bits.network._layers import scan_linear_recurrence


def test_linear_recurrence_gradient_matches_finite_differences():
    gates, values = torch.rand(2, 6, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(scan_linear_recurrence, (gates, values))
