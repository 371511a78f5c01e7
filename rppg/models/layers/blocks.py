"""Small layers, tensor operations and initialisers that several architectures share."""

import torch
from torch import Tensor, nn


class Float32Sequential(nn.Sequential):
    """Layers that ignore autocast: the BVP is often below the resolution of bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class SpatialMean(nn.Module):
    """(..., height, width) → (...)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=(-2, -1))


class AddChannelAxis(nn.Module):
    """(batch, height, width) → (batch, 1, height, width), in channels-last memory format."""

    def forward(self, images: Tensor) -> Tensor:
        return images[..., None].permute(0, 3, 1, 2)


def build_waveform_head(channels: int) -> nn.Sequential:
    """Return a head from (batch, channels, frames, height, width) to (batch, frames)."""
    return Float32Sequential(SpatialMean(), nn.Conv1d(channels, 1, 1), nn.Flatten())


def compute_spatial_mask(scores: Tensor) -> Tensor:
    """Convert `scores` (..., height, width) to positive weights with a mean of ½ per image."""
    weights = scores.sigmoid()
    return weights / (2 * weights.mean(dim=(-2, -1), keepdim=True))


def flatten_frames(video: Tensor) -> Tensor:
    """(batch, channels, frames, height, width) → (batch·frames, channels, height, width)."""
    return video.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(0, 3, 1, 2)


def apply_keras_defaults(network: nn.Module) -> None:
    """Set Glorot-uniform weights, zero biases, and Keras's normalisation epsilon and momentum."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.eps, layer.momentum = 1e-3, 0.01
        elif isinstance(layer, nn.LayerNorm):
            layer.eps = 1e-3
