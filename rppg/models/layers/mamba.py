"""The Mamba layer (Gu and Dao). Input and output are (batch, tokens, channels)."""

import math

import torch
from torch import Tensor, nn

from rppg.models.layers.scan import compute_selective_scan

KERNEL_SIZE = 4


class SelectiveSSM(nn.Module):
    """One scan direction: a causal convolution, then a state space model with per-token Δ, B, C."""

    def __init__(self, channels: int, delta_rank: int, state_count: int) -> None:
        super().__init__()
        self.split_sizes = [delta_rank, state_count, state_count]
        self.conv1d = nn.Conv1d(channels, channels, KERNEL_SIZE, groups=channels)
        self.x_proj = nn.Linear(channels, sum(self.split_sizes), bias=False)
        self.dt_proj = nn.Linear(delta_rank, channels)
        self.A_log = nn.Parameter(torch.arange(1.0, state_count + 1).log().repeat(channels, 1))
        self.D = nn.Parameter(torch.ones(channels))

    def forward(self, tokens: Tensor) -> Tensor:
        # Viewed as a channels-last image of height 1, the tokens are convolved without a copy.
        image = nn.functional.pad(tokens, (0, 0, KERNEL_SIZE - 1, 0))[:, None].permute(0, 3, 1, 2)
        weight, bias = self.conv1d.weight[:, :, None], self.conv1d.bias
        convolved = nn.functional.conv2d(image, weight, bias, groups=len(weight))[:, :, 0].mT
        x = nn.functional.silu(convolved)
        low_rank_delta, b, c = self.x_proj(x).split(self.split_sizes, dim=-1)
        delta = nn.functional.softplus(self.dt_proj(low_rank_delta))
        return compute_selective_scan(-self.A_log.exp(), delta, x, b, c) + self.D * x


class Mamba(nn.Module):
    """The linear layers are initialised as in PhysMamba and RhythmMamba, not as in Mamba."""

    def __init__(self, width: int, state_count: int, bidirectional: bool = False) -> None:
        super().__init__()
        ssm_sizes = 2 * width, math.ceil(width / 16), state_count
        self.in_proj = nn.Linear(width, 4 * width, bias=False)
        self.forwards = SelectiveSSM(*ssm_sizes)
        self.backwards = SelectiveSSM(*ssm_sizes) if bidirectional else None
        self.out_proj = nn.Linear(2 * width, width, bias=False)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(self, tokens: Tensor) -> Tensor:
        x, gate = self.in_proj(tokens).chunk(2, dim=-1)
        scanned = self.forwards(x)
        if self.backwards is not None:
            scanned = scanned + self.backwards(x.flip(1)).flip(1)
        return self.out_proj(scanned * nn.functional.silu(gate))
