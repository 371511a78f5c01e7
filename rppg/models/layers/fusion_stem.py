"""The stem of RhythmFormer and RhythmMamba, which fuses frames with their differences."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

DIFFERENCES_PER_FRAME = 4  # two before the frame and two after it


class FusionStem(nn.Module):
    """Two convolutional paths, for the frames and for their neighbouring differences, averaged.

    Input and output are (batch, channels, frames, height, width).

    Args:
        build_first_block: builds a path's first block from its number of input channels.
        build_second_block: builds a path's second block.
        channels: of the video.
    """

    def __init__(
        self,
        build_first_block: Callable[[int], nn.Module],
        build_second_block: Callable[[], nn.Module],
        channels: int,
    ) -> None:
        super().__init__()
        self.stem11 = build_first_block(channels)
        self.stem12 = build_first_block(DIFFERENCES_PER_FRAME * channels)
        self.stem21 = build_second_block()
        self.stem22 = build_second_block()

    def forward(self, video: Tensor) -> Tensor:
        frames = video.permute(0, 2, 3, 4, 1)
        differences = nn.functional.pad(frames.diff(dim=1), (0, 0, 0, 0, 0, 0, 2, 2))
        return self.fuse_paths(frames, differences).movedim(-1, 1)

    def fuse_paths(self, frames: Tensor, differences: Tensor) -> Tensor:
        """All tensors are (batch, frames, height, width, channels).

        `differences` is padded, and has `DIFFERENCES_PER_FRAME - 1` more frames than `frames`.
        """
        frame_count = frames.shape[1]
        neighbours = torch.cat(
            [differences[:, i : i + frame_count] for i in range(DIFFERENCES_PER_FRAME)], dim=-1
        )
        appearance = self.stem11(frames.flatten(0, 1).movedim(-1, 1))
        motion = self.stem12(neighbours.flatten(0, 1).movedim(-1, 1))
        fused = self.stem21((appearance + motion).mul_(0.5)) + self.stem22(motion)
        return fused.mul_(0.5).movedim(1, -1).unflatten(0, frames.shape[:2])
