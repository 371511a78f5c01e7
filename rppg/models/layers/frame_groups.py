"""Layers for 2-D networks that take video as (batch·frames, channels, height, width)."""

from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.validation import validate_minimum


class _ShiftFunction(torch.autograd.Function):
    """The gradient is the opposite shift. Autograd would copy the tensor once per slice."""

    @staticmethod
    def forward(
        ctx: Any, clips: Tensor, group_frames: int, from_next: slice, from_previous: slice
    ) -> Tensor:
        ctx.reverse_arguments = group_frames, from_previous, from_next
        shifted = clips.clone()
        shifted[:, :-1, from_next] = clips[:, 1:, from_next]
        shifted[:, 1:, from_previous] = clips[:, :-1, from_previous]
        shifted[:, group_frames - 1 :: group_frames, from_next] = shifted[:, -1, from_next] = 0
        shifted[:, ::group_frames, from_previous] = 0
        return shifted

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        return _ShiftFunction.apply(grad_outputs[0], *ctx.reverse_arguments), None, None, None


class TemporalShift(nn.Module):
    """Takes a third of the channels from the next frame and a third from the previous frame.

    No value crosses the boundary of a clip or of a group of `group_frames` frames.
    """

    def __init__(self, clip_frames: int, group_frames: int) -> None:
        super().__init__()
        validate_minimum("model.group_frames", group_frames, 2)
        self.clip_frames = clip_frames
        self.group_frames = group_frames

    def forward(self, images: Tensor) -> Tensor:
        """`images` holds complete clips, or complete groups of one clip."""
        clips = images.unflatten(0, (-1, min(len(images), self.clip_frames)))
        third = images.shape[1] // 3
        channel_slices = slice(third), slice(third, 2 * third)
        return _ShiftFunction.apply(clips, self.group_frames, *channel_slices).flatten(0, 1)


class FrameBatcher(nn.Module):
    """Selects the frames that a network encodes in one pass: all of them, unless optimised.

    The network must process each group of `group_frames` frames of a clip independently.
    """

    def __init__(self, clip_frames: int, group_frames: int) -> None:
        super().__init__()
        self.clip_frames = clip_frames
        self.group_frames = group_frames

    def split_frames(self, images: Tensor, network: nn.Module) -> list[Tensor]:
        """Return consecutive batches of `images`, each to be passed through `network`'s layers."""
        return [images]
