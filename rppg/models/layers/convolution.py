"""Convolution layers and blocks.

`Conv3d`, `ConvTanh` and `ConvBlock` compute what their torch base classes do. They are distinct
types so that `optimise_for_cpu` replaces them and no other layer.
"""

import torch
from torch import Tensor, nn


class Conv3d(nn.Conv3d):
    """A 3-D convolution that `optimise_for_cpu` replaces. Its padding must be numeric zeros."""


class ConvTanh(nn.Sequential):
    """A convolution and a tanh. Use `build_conv_tanh`."""


class ConvBlock(nn.Sequential):
    """A convolution with a bias, batch norm and ReLU, followed by any appended layers."""


class TemporalDifferenceConv(nn.Module):
    """A 3×3×3 convolution whose centre tap is reduced by `theta` times the past and future taps."""

    def __init__(self, channels: int, theta: float) -> None:
        super().__init__()
        self.conv = nn.Conv3d(channels, channels, 3, padding=1, bias=False)
        self.theta = theta

    def compute_weight(self) -> Tensor:
        """Return the effective kernel, (channels, channels, 3, 3, 3)."""
        neighbour_sum = self.conv.weight[:, :, ::2].sum(dim=(2, 3, 4), keepdim=True)
        return self.conv.weight - self.theta * nn.functional.pad(neighbour_sum, (1,) * 6)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.conv3d(x, self.compute_weight(), padding=1)


def build_conv_tanh(conv: nn.Conv2d | nn.Conv3d) -> ConvTanh:
    return ConvTanh(conv, nn.Tanh())


def build_conv_block_2d(
    in_channels: int,
    out_channels: int,
    kernel_size: int | tuple[int, int],
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] = 1,
) -> ConvBlock:
    conv = nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding)
    return ConvBlock(conv, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def build_conv_block_3d(
    in_channels: int,
    out_channels: int,
    kernel_size: int | tuple[int, int, int],
    stride: int | tuple[int, int, int] = 1,
    padding: int | tuple[int, int, int] | None = None,
) -> ConvBlock:
    """Sizes are (frames, height, width). The default `padding` is half of `kernel_size`."""
    if padding is None:
        frames, height, width = (kernel_size,) * 3 if isinstance(kernel_size, int) else kernel_size
        padding = frames // 2, height // 2, width // 2
    conv = Conv3d(in_channels, out_channels, kernel_size, stride, padding)
    return ConvBlock(conv, nn.BatchNorm3d(out_channels), nn.ReLU(inplace=True))


def build_temporal_difference_block(channels: int, theta: float) -> nn.Sequential:
    return nn.Sequential(TemporalDifferenceConv(channels, theta), nn.BatchNorm3d(channels))


def build_upsampling_block(in_channels: int, out_channels: int, factor: int = 2) -> nn.Sequential:
    """Return a block that repeats each frame `factor` times and then convolves along time."""
    return nn.Sequential(
        nn.Upsample(scale_factor=(factor, 1, 1)),
        Conv3d(in_channels, out_channels, (3, 1, 1), padding=(1, 0, 0)),
        nn.BatchNorm3d(out_channels),
        nn.ELU(),
    )


def use_channels_last[Network: nn.Module](network: Network) -> Network:
    """Convert the convolution weights in place to the faster channels-last memory format."""
    memory_formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.ConvTranspose3d):
            weight = layer.weight
            weight.data = weight.data.contiguous(memory_format=memory_formats[weight.ndim])
    return network
