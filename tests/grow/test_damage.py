import torch

from rulewright import grow


def test_half_plane_mask_erases_a_quarter_at_any_angle():
    model = grow.load("ladybird")
    alpha = model.target[..., 3:]

    masks = grow.make_half_plane_masks(model, angles=torch.arange(12.0))

    remaining_fractions = (alpha * masks).sum((1, 2, 3)) / alpha.sum()
    assert remaining_fractions.min() > 0.71
    assert remaining_fractions.max() <= 0.75
