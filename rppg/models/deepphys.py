"""DeepPhys (Chen and McDuff) and, with `group_frames`, TS-CAN (Liu, Fromm, Patel and McDuff)."""

from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.can import ConvolutionalAttentionNetwork, build_branch
from rppg.models.layers.blocks import compute_spatial_mask, flatten_frames
from rppg.models.waveform import normalise_video


class DeepPhys(ConvolutionalAttentionNetwork):
    """An appearance branch computes the attention masks from the standardised frames."""

    def __init__(self, width: int, **arguments: Any) -> None:
        super().__init__(width, **arguments)
        self.appearance = build_branch(self.input.channels, width, nn.Identity())

    def represent(self, video: Tensor, statistics: Tensor) -> Tensor:
        """Concatenate the normalised video and the standardised frames along the channel axis."""
        frames = normalise_video(video[:, : self.input.clip_frames], statistics, "standardised")
        return torch.cat([super().represent(video, statistics), frames], dim=1)

    def estimate(self, features: Tensor) -> Tensor:
        return self.predict_waveform(flatten_frames(features))

    def encode_frames(self, images: Tensor) -> Tensor:
        motion, appearance = (
            half.contiguous(memory_format=torch.channels_last) for half in images.chunk(2, dim=1)
        )
        for stage in range(2):
            appearance = self.appearance[stage](self.pool(appearance) if stage else appearance)
            mask = compute_spatial_mask(self.masks[stage](appearance))
            motion = self.pool(self.motion[stage](motion) * mask)
        return motion
