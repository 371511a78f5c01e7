from functools import partial

import pytest
import torch
from torch import nn

from rppg.models.cpu_kernels import optimise_for_cpu
from rppg.models.layers.convolution import Conv3d
from tests.support.networks import compute_relative_error

CONVOLUTIONS = {
    "spatiotemporal": partial(Conv3d, 8, 8, 3, padding=1),
    "temporal": partial(Conv3d, 8, 8, (3, 1, 1), padding=(1, 0, 0)),
    "transposed": partial(nn.ConvTranspose3d, 8, 8, (4, 1, 1), (2, 1, 1), (1, 0, 0)),
}


def compute_weight_gradient(conv, clips, is_mixed_precision):
    with torch.autocast("cpu", enabled=is_mixed_precision):
        loss = conv(clips).float().square().sum()
    return torch.autograd.grad(loss, conv.weight)


@pytest.mark.parametrize("frame_count", [1, 2, 3])
@pytest.mark.parametrize("kind", CONVOLUTIONS)
def test_bfloat16_weight_gradient_is_accurate_for_short_clips(kind, frame_count):
    conv = optimise_for_cpu(CONVOLUTIONS[kind]().to(memory_format=torch.channels_last_3d))
    clips = torch.randn(2, 8, frame_count, 4, 4)
    actual = compute_weight_gradient(conv, clips, is_mixed_precision=True)
    expected = compute_weight_gradient(conv, clips, is_mixed_precision=False)
    assert compute_relative_error(actual, expected) < 0.03
