"""FactorizePhys (Joshi, Agaian and Cho). Features are (batch, channels, frames, height, width)."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rppg.models.layers.blocks import Float32Sequential, SpatialMean
from rppg.models.layers.convolution import Conv3d, build_conv_tanh, use_channels_last
from rppg.models.waveform import WaveformModel

WIDTH = 16
EPSILON = 1e-6
MIN_UNPADDED_SIZE_PX = 71  # for smaller frames the head's convolutions are padded, as in egoPPG


def build_instance_norm(channels: int) -> nn.Module:
    """Return the equivalent group norm, which takes channels-last input without a copy."""
    return nn.GroupNorm(channels, channels, affine=False)


def build_block(
    in_channels: int, out_channels: int, stride: int = 1, padding: int = 0
) -> nn.Sequential:
    """Return a convolution, tanh and instance norm. `stride` and `padding` are spatial."""
    strides, paddings = (1, stride, stride), (1, padding, padding)
    conv = Conv3d(in_channels, out_channels, 3, strides, paddings, bias=False)
    return nn.Sequential(build_conv_tanh(conv), build_instance_norm(out_channels))


def approximate_rank_one(matrices: Tensor, step_count: int) -> Tensor:
    """Return the rank-1 NMF of non-negative (batch, rows, columns), by multiplicative updates.

    Only the last update of the column factor is differentiated.
    """

    def update_factor(factor: Tensor, fixed_factor: Tensor, data: Tensor) -> Tensor:
        numerator = factor * (data @ fixed_factor)
        return numerator / (factor * (fixed_factor.mT @ fixed_factor) + EPSILON)

    batch_size, row_count, column_count = matrices.shape
    u = matrices.new_full((batch_size, row_count, 1), row_count**-0.5)
    v = matrices.new_ones(batch_size, column_count, 1)
    with torch.no_grad():
        for _ in range(step_count):
            v = update_factor(v, u, matrices.mT)
            u = update_factor(u, v, matrices)
    return u @ update_factor(v, u, matrices.mT).mT


class FactorisedAttention(nn.Module):
    """The factorised self-attention module (FSAM).

    As in the reference implementation, minima are taken over the whole batch, and the matrix is a
    reshape of (channels, frames, height, width), so its rows are not frames.
    """

    def __init__(self, nmf_steps: int) -> None:
        super().__init__()
        hidden_channels = WIDTH // 2
        self.nmf_steps = nmf_steps
        self.norm = build_instance_norm(WIDTH)
        self.before = nn.Sequential(nn.Conv3d(WIDTH, hidden_channels, 1), nn.ReLU())
        self.after = nn.Sequential(
            nn.Conv3d(hidden_channels, hidden_channels, 1, bias=False),
            nn.ReLU(),
            nn.Conv3d(hidden_channels, WIDTH, 1, bias=False),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")

    def forward(self, x: Tensor) -> Tensor:
        non_negative = x - x.min()
        reduced = self.before(non_negative)
        with torch.autocast(x.device.type, enabled=False):
            matrices = reduced.float().reshape(len(x), x.shape[2], -1)
            approximation = approximate_rank_one(matrices, self.nmf_steps)
        attention = self.after(approximation.view(reduced.shape))
        return x + self.norm((non_negative + 1) * (attention - attention.min() + 1))


class FactorizePhys(WaveformModel):
    needs: ClassVar = {"reads_steps": True}

    def __init__(self, fsam: bool, nmf_steps: int, dropout: float, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(min_size_px=47)
        head_padding = int(min(self.input.size_px) < MIN_UNPADDED_SIZE_PX)
        self.norm = build_instance_norm(self.input.channels)
        self.features = nn.Sequential(
            build_block(self.input.channels, 8, padding=1),
            build_block(8, 12, stride=2),
            build_block(12, 12),
            nn.Dropout3d(dropout),
            build_block(12, 12),
            build_block(12, WIDTH, stride=2),
            build_block(WIDTH, WIDTH),
            nn.Dropout3d(dropout),
        )
        self.embedding = nn.Sequential(
            *(build_block(WIDTH, WIDTH) for _ in range(3)), nn.Dropout3d(dropout)
        )
        self.fsam = FactorisedAttention(nmf_steps) if fsam else nn.Identity()
        self.head = Float32Sequential(
            build_block(WIDTH, 12, padding=head_padding),
            build_block(12, 8, padding=head_padding),
            Conv3d(8, 1, 3, padding=(1, head_padding, head_padding), bias=False),
            SpatialMean(),
            nn.Flatten(),
        )
        use_channels_last(self)

    def estimate(self, features: Tensor) -> Tensor:
        return self.head(self.fsam(self.embedding(self.features(self.norm(features)))))
