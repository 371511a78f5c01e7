import torch

from rppg.models.layers.frame_groups import TemporalShift


def test_temporal_shift_gradient_matches_finite_differences():
    images = torch.randn(14, 4, 1, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(TemporalShift(clip_frames=7, group_frames=3), images)
