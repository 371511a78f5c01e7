"""PhysMamba (Luo, Xie and Yu): a slow and a fast stream of bidirectional Mamba blocks.

Features are (batch, channels, frames, height, width).
"""

from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.layers.blocks import build_waveform_head
from rppg.models.layers.convolution import (
    build_conv_block_3d,
    build_temporal_difference_block,
    build_upsampling_block,
    use_channels_last,
)
from rppg.models.layers.mamba import Mamba
from rppg.models.validation import validate_minimum
from rppg.models.waveform import WaveformModel

TEMPORAL_DIFFERENCE_THETA = 0.5
STATE_COUNT = 16


class GridMamba(nn.Module):
    """A residual Mamba layer over a clip's tokens, ordered by frame, then row, then column."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.norm2 = nn.LayerNorm(width)
        self.mamba = Mamba(width, STATE_COUNT, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(2).mT
        return self.norm2(tokens + self.mamba(self.norm1(tokens))).mT.unflatten(2, x.shape[2:])


class ChannelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc = nn.Sequential(
            nn.Linear(width, width // 2, bias=False),
            nn.ReLU(),
            nn.Linear(width // 2, width, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        scores = self.fc(x.mean(dim=(2, 3, 4))) + self.fc(x.amax(dim=(2, 3, 4)))
        return x * scores.sigmoid()[..., None, None, None]


def build_stream(width: int, final_layer: nn.Module) -> nn.ModuleList:
    """Return three stages. The first two halve the resolution; the third ends in `final_layer`."""
    resampling_layers = nn.MaxPool3d((1, 2, 2)), nn.MaxPool3d((1, 2, 2)), final_layer
    return nn.ModuleList(
        nn.Sequential(
            *build_temporal_difference_block(width, TEMPORAL_DIFFERENCE_THETA),
            nn.ReLU(inplace=True),
            GridMamba(width),
            ChannelAttention(width),
            resampling_layer,
            nn.Dropout(dropout),
        )
        for resampling_layer, dropout in zip(resampling_layers, (0.25, 0.5, 0.5), strict=True)
    )


class PhysMamba(WaveformModel):
    def __init__(self, width: int, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(frame_multiple=4, min_size_px=16)
        validate_minimum("model.width", width, 4)
        channels, fast_width = self.input.channels, width // 2
        self.stem = nn.Sequential(
            build_conv_block_3d(channels, width // 4, (1, 5, 5)).append(nn.MaxPool3d((1, 2, 2))),
            build_conv_block_3d(width // 4, width // 2, 3),
            build_conv_block_3d(width // 2, width, 3).append(nn.MaxPool3d((1, 2, 2))),
        )
        self.to_slow = build_conv_block_3d(width, width, (4, 1, 1), stride=(4, 1, 1), padding=0)
        self.to_fast = build_conv_block_3d(
            width, fast_width, (2, 1, 1), stride=(2, 1, 1), padding=0
        )
        self.slow = build_stream(width, build_upsampling_block(width, width))
        self.fast = build_stream(fast_width, build_upsampling_block(fast_width, fast_width, 1))
        self.fuse = nn.ModuleList(
            build_conv_block_3d(fast_width, width, (3, 1, 1), stride=(2, 1, 1)) for _ in range(2)
        )
        self.upsample = build_upsampling_block(fast_width + width, 3 * width // 4)
        self.head = build_waveform_head(3 * width // 4)
        use_channels_last(self)

    def estimate(self, features: Tensor) -> Tensor:
        stem_output = self.stem(features)
        slow, fast = self.to_slow(stem_output), self.to_fast(stem_output)
        for stage, lateral_connection in enumerate(self.fuse):
            fast = self.fast[stage](fast)
            slow = self.slow[stage](slow) + lateral_connection(fast)
        return self.head(self.upsample(torch.cat([self.fast[2](fast), self.slow[2](slow)], dim=1)))
