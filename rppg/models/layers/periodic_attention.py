"""RhythmFormer's periodic sparse attention."""

import torch
from einops import rearrange
from torch import Tensor, nn

from rppg.models.layers.convolution import Conv3d, build_temporal_difference_block

HEAD_COUNT = 4
TEMPORAL_DIFFERENCE_THETA = 0.2
# einops patterns. t, h and w count regions; dt, dh and dw count the tokens of one region.
GRID_LAYOUT = "b c (t dt) (h dh) (w dw)"
REGION_LAYOUT = "b (t h w) (dt dh dw) c"


def compute_region_size(height: int, width: int) -> tuple[int, int]:
    """Return a region's height and width in tokens: a quarter of the frame's, and at least 1."""
    return max(1, height // 4), max(1, width // 4)


def split_heads(tokens: Tensor, routing: Tensor | None = None) -> Tensor:
    """(batch, regions, tokens, channels) → (batch·regions, heads, tokens, channels per head).

    With `routing` (batch, regions, top_k), each region's tokens are replaced by the concatenated
    tokens of its `top_k` routed regions.
    """
    batch_size, region_count, _, channels = tokens.shape
    if routing is not None:
        offsets = region_count * torch.arange(batch_size, device=routing.device)[:, None, None]
        # On a CPU, the gradient of index_select is deterministic and that of indexing is not.
        tokens = tokens.flatten(0, 1).index_select(0, (routing + offsets).flatten())
        region_count = routing.shape[1]
    heads = tokens.reshape(batch_size * region_count, -1, HEAD_COUNT, channels // HEAD_COUNT)
    return heads.transpose(1, 2)


def compute_attention(queries: Tensor, routing: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attend from `queries` to the routed regions. `queries` may hold a subset of the regions."""
    heads = split_heads(queries), split_heads(keys, routing), split_heads(values, routing)
    scale = queries.shape[-1] ** -0.5  # from all channels, not from those of one head
    attended = nn.functional.scaled_dot_product_attention(*heads, scale=scale)
    return attended.transpose(1, 2).reshape(queries.shape)


class RoutedAttention(nn.Module):
    """The tokens of each region attend only to those of the `top_k` most similar regions.

    Inputs and output are (batch, regions, tokens, channels). The layer has no parameters; it is a
    module so that attribution can register hooks on it.
    """

    def __init__(self, top_k: int) -> None:
        super().__init__()
        self.top_k = top_k

    @torch.no_grad()
    def compute_routing(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Return the pre-attention (batch, regions, regions) and the indices of its row maxima.

        The indices are (batch, regions, top_k).
        """
        with torch.autocast(queries.device.type, enabled=False):  # near ties need float32
            scores = queries.float().mean(dim=2) @ keys.float().mean(dim=2).mT
        return scores, scores.topk(self.top_k).indices

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        _, routing = self.compute_routing(queries, keys)
        return compute_attention(queries, routing, keys, values)


class PeriodicSparseAttention(nn.Module):
    """Routed attention plus a depthwise convolution, on features in GRID_LAYOUT."""

    def __init__(self, channels: int, region_frames: int, top_k: int) -> None:
        super().__init__()
        self.region_frames = region_frames
        self.routed_attention = RoutedAttention(top_k)
        self.proj_q = build_temporal_difference_block(channels, TEMPORAL_DIFFERENCE_THETA)
        self.proj_k = build_temporal_difference_block(channels, TEMPORAL_DIFFERENCE_THETA)
        self.proj_v = nn.Sequential(Conv3d(channels, channels, 1, bias=False))
        self.lepe = Conv3d(channels, channels, 3, padding=1, groups=channels)
        self.output_linear = Conv3d(channels, channels, 1)

    def get_axis_sizes(self, x: Tensor) -> dict[str, int]:
        """Return the einops axis sizes that convert `x` between GRID_LAYOUT and REGION_LAYOUT."""
        height, width = x.shape[3:]
        dh, dw = compute_region_size(height, width)
        return {"dt": self.region_frames, "dh": dh, "dw": dw, "h": height // dh, "w": width // dw}

    def forward(self, x: Tensor) -> Tensor:
        axis_sizes, values = self.get_axis_sizes(x), self.proj_v(x)
        projections = [
            rearrange(projection, f"{GRID_LAYOUT} -> {REGION_LAYOUT}", **axis_sizes)
            for projection in (self.proj_q(x), self.proj_k(x), values)
        ]
        attended = self.routed_attention(*projections)
        return self.output_linear(
            self.lepe(values)
            + rearrange(attended, f"{REGION_LAYOUT} -> {GRID_LAYOUT}", **axis_sizes)
        )
