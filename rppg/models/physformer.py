"""PhysFormer (Yu, Shen, Shi, Zhao, Torr and Zhao).

Tokens are (batch, frames, height, width, channels), which is channels-last for the convolutions.
"""

from typing import Any

from einops import rearrange
from torch import Tensor, nn

from rppg.models.layers.blocks import build_waveform_head
from rppg.models.layers.convolution import (
    Conv3d,
    build_conv_block_3d,
    build_temporal_difference_block,
    build_upsampling_block,
    use_channels_last,
)
from rppg.models.validation import validate_multiple
from rppg.models.waveform import WaveformModel

HEAD_COUNT = 4
TEMPORAL_DIFFERENCE_THETA = 0.7
ATTENTION_TEMPERATURE = 2.0


class TransformerBlock(nn.Module):
    """Temporal-difference attention and a convolutional MLP, on tokens with `width` channels."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        hidden_channels = width * 3 // 2
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.proj_q = build_temporal_difference_block(width, TEMPORAL_DIFFERENCE_THETA)
        self.proj_k = build_temporal_difference_block(width, TEMPORAL_DIFFERENCE_THETA)
        self.proj_v = Conv3d(width, width, 1, bias=False)
        self.proj = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        nn.init.xavier_uniform_(self.proj.weight)
        nn.init.normal_(self.proj.bias, std=1e-6)
        depthwise = Conv3d(
            hidden_channels, hidden_channels, 3, padding=1, groups=hidden_channels, bias=False
        )
        self.mlp = nn.Sequential(
            Conv3d(width, hidden_channels, 1, bias=False),
            nn.BatchNorm3d(hidden_channels),
            nn.ELU(),
            depthwise,
            nn.BatchNorm3d(hidden_channels),
            nn.ELU(),
            Conv3d(hidden_channels, width, 1, bias=False),
            nn.BatchNorm3d(width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        grid = self.norm1(tokens).movedim(-1, 1)
        queries, keys, values = (
            rearrange(projection(grid), "b (n c) t h w -> b n (t h w) c", n=HEAD_COUNT)
            for projection in (self.proj_q, self.proj_k, self.proj_v)
        )
        attended = nn.functional.scaled_dot_product_attention(
            queries,
            keys,
            values,
            dropout_p=self.dropout.p * self.training,
            scale=1 / ATTENTION_TEMPERATURE,
        )
        tokens = tokens + self.dropout(self.proj(attended.transpose(1, 2).reshape(tokens.shape)))
        return tokens + self.dropout(self.mlp(self.norm2(tokens).movedim(-1, 1)).movedim(1, -1))


class PhysFormer(WaveformModel):
    """A transformer of `depth` blocks, on tokens with `width` channels.

    A patch is 32×32 pixels. Pixels beyond the last complete patch are ignored. `clip` holds the
    arguments of `WaveformModel`.
    """

    def __init__(self, width: int, depth: int, dropout: float, **clip: Any) -> None:
        super().__init__(**clip)
        # As in egoPPG: if a frame has one row of patches, four frames are stacked into one image.
        self.stacked_frames = 4 if self.input.size_px[0] < 64 else 1
        self.validate_clip_size(frame_multiple=4 * self.stacked_frames, min_size_px=32)
        validate_multiple("model.width", width, HEAD_COUNT)
        stem_blocks = [
            build_conv_block_3d(self.input.channels, width // 4, (1, 5, 5)),
            build_conv_block_3d(width // 4, width // 2, 3),
            build_conv_block_3d(width // 2, width, 3),
        ]
        self.stem = nn.Sequential(*(block.append(nn.MaxPool3d((1, 2, 2))) for block in stem_blocks))
        self.patch_embedding = Conv3d(width, width, 4, 4)
        self.blocks = nn.Sequential(*(TransformerBlock(width, dropout) for _ in range(depth)))
        self.upsample = nn.Sequential(
            build_upsampling_block(width, width), build_upsampling_block(width, width // 2)
        )
        self.head = build_waveform_head(width // 2)
        use_channels_last(self)

    def estimate(self, features: Tensor) -> Tensor:
        patches = self.patch_embedding(self.stem(features))
        tokens = rearrange(patches, "b c (t s) h w -> b t (s h) w c", s=self.stacked_frames)
        tokens = self.blocks(tokens)
        grid = rearrange(tokens, "b t (s h) w c -> b c (t s) h w", s=self.stacked_frames)
        return self.head(self.upsample(grid))
