"""Layers that process a few frames or regions at a time, so that activations stay in the cache."""

from functools import partial

import torch
from torch import Tensor, nn

from rppg.models.cpu_kernels.dispatch import (
    CHUNK_ELEMENTS,
    apply_in_chunks,
    can_use_kernel,
    can_use_onednn,
)
from rppg.models.layers.frame_groups import FrameBatcher
from rppg.models.layers.fusion_stem import DIFFERENCES_PER_FRAME, FusionStem
from rppg.models.layers.periodic_attention import RoutedAttention, compute_attention

STEM_CHUNK_FRAMES = 4


class ChunkedFrameBatcher(FrameBatcher):
    def split_frames(self, images: Tensor, network: nn.Module) -> list[Tensor]:
        if not can_use_kernel(network, images):
            return super().split_frames(images, network)
        clips = images.split(self.clip_frames)
        return [group for clip in clips for group in clip.split(self.group_frames)]


class ChunkedFusionStem(FusionStem):
    def fuse_paths(self, frames: Tensor, differences: Tensor) -> Tensor:
        fuse_paths = super().fuse_paths
        # In training, batch norm needs the statistics of all frames.
        if self.training or not can_use_kernel(self, frames):
            return fuse_paths(frames, differences)
        difference_count = STEM_CHUNK_FRAMES + DIFFERENCES_PER_FRAME - 1
        outputs = [
            fuse_paths(
                frames[:, start : start + STEM_CHUNK_FRAMES],
                differences[:, start : start + difference_count],
            )
            for start in range(0, frames.shape[1], STEM_CHUNK_FRAMES)
        ]
        return torch.cat(outputs, dim=1) if len(outputs) > 1 else outputs[0]


class ChunkedRoutedAttention(RoutedAttention):
    """The gathered keys and values are `top_k` times the input's size, so few are held at once."""

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if not can_use_onednn(queries):
            return super().forward(queries, keys, values)
        _, routing = self.compute_routing(queries, keys)
        chunk_regions = max(1, CHUNK_ELEMENTS // (self.top_k * keys[:, 0].numel()))
        chunks = zip(
            queries.float().split(chunk_regions, dim=1),
            routing.split(chunk_regions, dim=1),
            strict=True,
        )
        attend = partial(compute_attention, keys=keys.float(), values=values.float())
        recompute = self.training and queries.shape[1] > 3 * chunk_regions
        with torch.autocast("cpu", enabled=False):  # products this small are slower in bfloat16
            return torch.cat(apply_in_chunks(attend, chunks, recompute), dim=1)
