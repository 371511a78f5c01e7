"""Faster CPU implementations of some layers. All private torch operators are in this package."""

from torch import nn

from rppg.models.cpu_kernels.chunking import (
    ChunkedFrameBatcher,
    ChunkedFusionStem,
    ChunkedRoutedAttention,
)
from rppg.models.cpu_kernels.conv_block import FusedConvBlock
from rppg.models.cpu_kernels.conv_tanh import FusedConvTanh
from rppg.models.cpu_kernels.convolution import OneDNNConv3d, OneDNNTemporalDifferenceConv
from rppg.models.layers.convolution import Conv3d, ConvBlock, ConvTanh, TemporalDifferenceConv
from rppg.models.layers.frame_groups import FrameBatcher
from rppg.models.layers.fusion_stem import FusionStem
from rppg.models.layers.periodic_attention import RoutedAttention

# Each kernel is a subclass of its layer that adds no state.
KERNELS: dict[type[nn.Module], type[nn.Module]] = {
    Conv3d: OneDNNConv3d,
    TemporalDifferenceConv: OneDNNTemporalDifferenceConv,
    ConvBlock: FusedConvBlock,
    ConvTanh: FusedConvTanh,
    FusionStem: ChunkedFusionStem,
    FrameBatcher: ChunkedFrameBatcher,
    RoutedAttention: ChunkedRoutedAttention,
}


def optimise_for_cpu[Network: nn.Module](model: Network) -> Network:
    """Convert each layer of `model` whose exact type is in KERNELS, in place, and return `model`.

    The state_dict is unchanged, and outputs differ only by rounding. A kernel uses its layer's own
    implementation on other devices, in float64, during export, and while a submodule has a hook.
    """
    for layer in model.modules():
        if kernel := KERNELS.get(type(layer)):
            layer.__class__ = kernel
    return model
