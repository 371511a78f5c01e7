"""Fusion of ROI features: (batch, rois, channels, bins) → (batch, channels, bins).

A fusion layer also returns extra columns for windows.csv. Its `roi_count` is the number of ROIs
that it requires, or None for any.
"""

import math

import torch
from torch import Tensor, nn

from rppg.models.rate import Estimate, average_rois


class MeanFusion(nn.Module):
    roi_count = None

    def __init__(self, channels: int) -> None:
        super().__init__()

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Estimate]:
        return average_rois(features, mask), {}


class CrossAttentionFusion(nn.Module):
    """The bins of each of three ROIs attend to those of the next ROI, and the results are summed.

    In evaluation it also returns `attention_entropy`, normalised to 1 for uniform attention.
    """

    roi_count = 3

    def __init__(self, channels: int, head_count: int = 4) -> None:
        super().__init__()
        rois = range(self.roi_count)
        self.attentions = nn.ModuleList(
            nn.MultiheadAttention(channels, head_count, batch_first=True) for _ in rois
        )
        self.norms_before = nn.ModuleList(nn.LayerNorm(channels) for _ in rois)
        self.norms_after = nn.ModuleList(nn.LayerNorm(channels) for _ in rois)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Estimate]:
        tokens, outputs, entropies = features.transpose(2, 3), [], []
        for index, attention in enumerate(self.attentions):
            query, context = tokens[:, index], tokens[:, (index + 1) % self.roi_count]
            attended, weights = attention(
                query, context, context, need_weights=not self.training, average_attn_weights=False
            )
            outputs.append(self.norms_after[index](query + self.norms_before[index](attended)))
            if weights is not None:
                entropy_nats = torch.special.entr(weights.float()).sum(dim=-1).mean(dim=(1, 2))
                entropies.append(entropy_nats / math.log(weights.shape[-1]))
        columns = {"attention_entropy": torch.stack(entropies).mean(dim=0)} if entropies else {}
        return torch.stack(outputs).sum(dim=0).transpose(1, 2), columns


FUSIONS: dict[str, type[MeanFusion | CrossAttentionFusion]] = {
    "mean": MeanFusion,
    "cross_attention": CrossAttentionFusion,
}
