"""PulseFormer (Braun, Armani, Meier, Moebus and Holz): PhysNetSA on motion-weighted frames."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rppg.models.layers.blocks import flatten_frames
from rppg.models.layers.convolution import use_channels_last
from rppg.models.layers.resnet import build_resnet18
from rppg.models.physnet_sa import PhysNetSA

WIDTH = 128
HEAD_COUNT = 4


class FrameWeighting(nn.Module):
    """Cross-attention with IMU embeddings as queries and frame embeddings as keys and values."""

    positional_encoding: Tensor

    def __init__(self, channels: int, clip_frames: int, resnet_width: int) -> None:
        super().__init__()
        self.imu = nn.Sequential(
            nn.Conv1d(1, 16, 3, padding=1),
            nn.BatchNorm1d(16),
            nn.ReLU(),
            nn.Conv1d(16, WIDTH, 3, padding=1),
            nn.BatchNorm1d(WIDTH),
            nn.ReLU(),
        )
        self.imu_norm = nn.LayerNorm(WIDTH)
        self.backbone = use_channels_last(build_resnet18(channels, resnet_width))
        self.proj = nn.Linear(8 * resnet_width, WIDTH)
        angles = torch.arange(clip_frames)[:, None] / 10_000 ** (torch.arange(0, WIDTH, 2) / WIDTH)
        encoding = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        self.register_buffer("positional_encoding", encoding, persistent=False)
        self.dropout = nn.Dropout(0.1)
        self.cross_attention = nn.MultiheadAttention(WIDTH, HEAD_COUNT, batch_first=True)
        self.output_layer = nn.Linear(WIDTH, 1)

    def forward(self, video: Tensor, imu: Tensor) -> Tensor:
        """Return an unbounded weight per frame. `imu` and the result are (batch, frames)."""
        imu_tokens = self.imu_norm(self.imu(imu[:, None]).mT)
        frame_tokens = self.proj(self.backbone(flatten_frames(video))).view_as(imu_tokens)
        imu_tokens = self.dropout(imu_tokens + self.positional_encoding)
        frame_tokens = self.dropout(frame_tokens + self.positional_encoding)
        attended, _ = self.cross_attention(
            imu_tokens, frame_tokens, frame_tokens, need_weights=False
        )
        return self.output_layer(attended)[..., 0]


class PulseFormer(PhysNetSA):
    needs: ClassVar = {"reads_imu": True}

    def __init__(self, width: int, **clip: Any) -> None:
        super().__init__(width, **clip)
        self.weighting = FrameWeighting(self.input.channels, self.input.clip_frames, width)

    @property
    def backbone(self) -> nn.Module:
        """The ResNet-18 into which `backbone_from=FILE` loads ImageNet weights."""
        return self.weighting.backbone

    def estimate(self, features: Tensor, imu: Tensor) -> Tensor:  # type: ignore[override]
        return self.network(features * self.weighting(features, imu)[:, None, :, None, None])
