"""The base of the convolutional attention networks (CAN): DeepPhys, TS-CAN and EfficientPhys.

They convolve each frame as an image. Unlike in the reference implementations, no value crosses from
one clip of a batch into the next.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.layers.blocks import Float32Sequential
from rppg.models.layers.convolution import build_conv_tanh, use_channels_last
from rppg.models.layers.frame_groups import FrameBatcher, TemporalShift
from rppg.models.waveform import WaveformModel

DEFAULT_BATCH_FRAMES = 10  # without a temporal shift, frames are independent and any size is valid


def build_branch(channels: int, width: int, shift: nn.Module) -> nn.ModuleList:
    """Return two stages of two convolutions each. A stage's second convolution has no padding."""
    stages = nn.ModuleList(
        nn.Sequential(
            shift,
            build_conv_tanh(nn.Conv2d(in_channels, out_channels, 3, padding=1)),
            shift,
            build_conv_tanh(nn.Conv2d(out_channels, out_channels, 3)),
        )
        for in_channels, out_channels in [(channels, width), (width, 2 * width)]
    )
    return use_channels_last(stages)


class ConvolutionalAttentionNetwork(WaveformModel):
    """A motion branch with an attention mask after each stage, and a dense head.

    Args:
        width: the channels of the first stage.
        group_frames: the length of the groups of the temporal shift; None for no shift.
    """

    def __init__(self, width: int, group_frames: int | None = None, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(min_size_px=10)
        clip_frames = self.input.clip_frames
        shift = nn.Identity() if group_frames is None else TemporalShift(clip_frames, group_frames)
        self.motion = build_branch(self.input.channels, width, shift)
        self.masks = nn.ModuleList(nn.Conv2d(channels, 1, 1) for channels in (width, 2 * width))
        self.pool = nn.Sequential(nn.AvgPool2d(2), nn.Dropout(0.25))
        position_count = math.prod(((side_px - 2) // 2 - 2) // 2 for side_px in self.input.size_px)
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(2 * width * position_count, 4 * width))
        self.head = Float32Sequential(nn.Tanh(), nn.Dropout(0.5), nn.Linear(4 * width, 1))
        self.batcher = FrameBatcher(clip_frames, group_frames or DEFAULT_BATCH_FRAMES)

    def encode_frames(self, images: Tensor) -> Tensor:
        """Return the motion branch's output for `images` (frames, channels, height, width)."""
        raise NotImplementedError

    def predict_waveform(self, images: Tensor) -> Tensor:
        """(batch·clip_frames, channels, height, width) → (batch, clip_frames)."""
        batches = self.batcher.split_frames(images, self)
        motion = torch.cat([self.encode_frames(batch) for batch in batches])
        return self.head(self.dense(motion)).view(-1, self.input.clip_frames)
