"""RhythmFormer (Zou, Guo, Chen, Zhuo, Huang and Ma), without the reference's unused `qkv_linear`.

Features are (batch, channels, frames, height, width).
"""

from typing import Any

from torch import Tensor, nn

from rppg.errors import UserError
from rppg.models.layers.blocks import build_waveform_head
from rppg.models.layers.convolution import (
    Conv3d,
    build_conv_block_2d,
    build_upsampling_block,
    use_channels_last,
)
from rppg.models.layers.fusion_stem import FusionStem
from rppg.models.layers.periodic_attention import (
    HEAD_COUNT,
    PeriodicSparseAttention,
    compute_region_size,
)
from rppg.models.validation import validate_multiple
from rppg.models.waveform import WaveformModel

STAGE_COUNT = 3
BLOCKS_PER_STAGE = 2
TOKEN_SIDE_PX = 16


class TransformerBlock(nn.Module):
    def __init__(self, width: int, region_frames: int, top_k: int) -> None:
        super().__init__()
        hidden_channels = width * 3 // 2
        self.norm1 = nn.BatchNorm3d(width)
        self.norm2 = nn.BatchNorm3d(width)
        self.attn = PeriodicSparseAttention(width, region_frames, top_k)
        self.mlp = nn.Sequential(
            Conv3d(width, hidden_channels, 1),
            nn.BatchNorm3d(hidden_channels),
            nn.GELU(),
            Conv3d(hidden_channels, hidden_channels, 3, padding=1),
            nn.BatchNorm3d(hidden_channels),
            nn.GELU(),
            Conv3d(hidden_channels, width, 1),
            nn.BatchNorm3d(width),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class Stage(nn.Module):
    """Halves the frame count `level` times, applies the blocks, and restores the frame count."""

    def __init__(self, width: int, level: int, top_k: int) -> None:
        super().__init__()
        region_frames = 2 if level == 1 else 1
        self.downsample_layers = nn.Sequential(
            *(
                nn.Sequential(nn.BatchNorm3d(width), Conv3d(width, width, (2, 1, 1), (2, 1, 1)))
                for _ in range(level)
            )
        )
        self.blocks = nn.Sequential(
            *(TransformerBlock(width, region_frames, top_k) for _ in range(BLOCKS_PER_STAGE))
        )
        self.upsample_layers = nn.Sequential(
            *(build_upsampling_block(width, width) for _ in range(level))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.upsample_layers(self.blocks(self.downsample_layers(x)))


class RhythmFormer(WaveformModel):
    """`top_k` is the number of regions to which each region attends."""

    def __init__(self, width: int, top_k: int, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(frame_multiple=2**STAGE_COUNT, size_multiple_px=TOKEN_SIDE_PX)
        validate_multiple("model.width", width, HEAD_COUNT)
        self._validate_regions(top_k)
        self.stem = FusionStem(
            lambda channels: build_conv_block_2d(channels, width, 5, stride=2, padding=2).append(
                nn.MaxPool2d(3, stride=2, padding=1)
            ),
            lambda: build_conv_block_2d(width, width, 3),
            self.input.channels,
        )
        self.patch_embedding = Conv3d(width, width, (1, 4, 4), (1, 4, 4))
        self.stages = nn.Sequential(
            *(Stage(width, level, top_k) for level in range(1, STAGE_COUNT + 1))
        )
        self.head = build_waveform_head(width)
        use_channels_last(self)

    def estimate(self, features: Tensor) -> Tensor:
        return self.head(self.stages(self.patch_embedding(self.stem(features))))

    def _validate_regions(self, top_k: int) -> None:
        """Regions must tile a frame, and the last stage must have at least `top_k` of them."""
        row_count, column_count = (side_px // TOKEN_SIDE_PX for side_px in self.input.size_px)
        region_height, region_width = compute_region_size(row_count, column_count)
        if row_count % region_height or column_count % region_width:
            raise UserError(
                f"model.size_px is {list(self.input.size_px)}, which RhythmFormer's regions do not "
                "tile. Use sides under 128, or multiples of 64."
            )
        regions_per_frame = (row_count // region_height) * (column_count // region_width)
        region_count = self.input.clip_frames // 2**STAGE_COUNT * regions_per_frame
        if not 1 <= top_k <= region_count:
            raise UserError(
                f"model.top_k is {top_k}; it must be from 1 to {region_count}, the number of "
                "regions in the last stage for this model.clip_frames and model.size_px."
            )
