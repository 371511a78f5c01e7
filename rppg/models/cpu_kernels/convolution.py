"""Convolutions that call oneDNN directly.

For one small clip, torch's dispatcher selects a native kernel that is up to four times as slow.
"""

import torch
from torch import Tensor, nn

from rppg.models.cpu_kernels.dispatch import can_use_onednn
from rppg.models.layers.convolution import Conv3d, TemporalDifferenceConv


def cast_operands(
    x: Tensor, weight: Tensor, bias: Tensor | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Cast as autocast does for torch's own convolutions, except where oneDNN has a bug."""
    # As of torch 2.13, oneDNN's bfloat16 weight gradients are wrong for inputs of exactly 2 frames.
    has_gradient_bug = x.ndim == 5 and x.shape[2] == 2 and torch.is_grad_enabled()
    is_mixed_precision = torch.is_autocast_enabled("cpu") and not has_gradient_bug
    dtype = torch.get_autocast_dtype("cpu") if is_mixed_precision else torch.float32
    return x.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)


def convolve_with_onednn(
    x: Tensor, conv: nn.Conv2d | nn.Conv3d, weight: Tensor, bias: Tensor | None
) -> Tensor:
    """Convolve `x` with `weight` and `bias`, using the padding, stride and groups of `conv`."""
    padding: tuple[int, ...] = conv.padding  # type: ignore[assignment]
    return torch.mkldnn_convolution(
        *cast_operands(x, weight, bias), padding, conv.stride, conv.dilation, conv.groups
    )


class OneDNNConv3d(Conv3d):
    def forward(self, input: Tensor) -> Tensor:
        if not can_use_onednn(input):
            return super().forward(input)
        return convolve_with_onednn(input, self, self.weight, self.bias)


class OneDNNTemporalDifferenceConv(TemporalDifferenceConv):
    def forward(self, x: Tensor) -> Tensor:
        if not can_use_onednn(x):
            return super().forward(x)
        return convolve_with_onednn(x, self.conv, self.compute_weight(), None)
