"""RhythmMamba (Zou, Guo, Hu and Ma). After the stem, tokens are (batch, frames / 2, channels)."""

from typing import Any

import torch
from torch import Tensor, nn

from rppg.models.layers.blocks import Float32Sequential, compute_spatial_mask
from rppg.models.layers.convolution import build_conv_block_2d, use_channels_last
from rppg.models.layers.fusion_stem import FusionStem
from rppg.models.layers.mamba import Mamba
from rppg.models.validation import validate_minimum
from rppg.models.waveform import WaveformModel

STATE_COUNT = 48
SCAN_COUNT = 4
MAX_DROP_PATH_PROBABILITY = 0.1


class MultiTemporalMamba(nn.Module):
    """Scans with one Mamba from each quarter of the clip, and averages the scans per token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mamba = Mamba(width, STATE_COUNT)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens, stride = self.norm(tokens), tokens.shape[1] // SCAN_COUNT
        total, stop = self.mamba(tokens), SCAN_COUNT * stride
        scan_counts = torch.ones_like(total[0, :, :1])
        for start in range(stride, stop, stride):
            total[:, start:stop] += self.mamba(tokens[:, start:stop])
            scan_counts[start:stop] += 1
        return total / scan_counts


class FrequencyMLP(nn.Module):
    """A feed-forward block with a complex weight (`r`, `i`) and bias (`rb`, `ib`) on the spectrum.

    `r` and `i` are the diagonals of the reference's matrices, whose other entries are unused.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden_channels = 2 * width
        self.fc1 = nn.Sequential(
            nn.Conv1d(width, hidden_channels, 1, bias=False),
            nn.BatchNorm1d(hidden_channels),
            nn.ReLU(),
        )
        self.r, self.i, self.rb, self.ib = (
            nn.Parameter(0.02 * torch.randn(hidden_channels)) for _ in range(4)
        )
        self.fc2 = nn.Sequential(
            nn.Conv1d(hidden_channels, width, 1, bias=False), nn.BatchNorm1d(width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        spectrum = torch.fft.fft(self.fc1(tokens.mT).float(), norm="ortho").mT
        spectrum = spectrum * torch.complex(self.r, self.i) + torch.complex(self.rb, self.ib)
        spectrum = torch.complex(spectrum.real.relu(), spectrum.imag.relu())
        return self.fc2(torch.fft.ifft(spectrum.mT, norm="ortho").real).mT


class MambaBlock(nn.Module):
    def __init__(self, width: int, drop_path_probability: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.norm2 = nn.LayerNorm(width)
        self.attn = MultiTemporalMamba(width)
        self.mlp = FrequencyMLP(width)
        self.drop_path = nn.Dropout(drop_path_probability)  # drops a residual branch per clip

    def forward(self, tokens: Tensor) -> Tensor:
        ones = tokens.new_ones(len(tokens), 1, 1)
        tokens = tokens + self.drop_path(ones) * self.norm1(self.attn(tokens))
        return tokens + self.drop_path(ones) * self.mlp(self.norm2(tokens))


class RhythmMamba(WaveformModel):
    def __init__(self, width: int, depth: int, **clip: Any) -> None:
        super().__init__(**clip)
        self.validate_clip_size(frame_multiple=2, size_multiple_px=8)
        validate_minimum("model.clip_frames", self.input.clip_frames, 2 * SCAN_COUNT)
        validate_minimum("model.width", width, 8)

        def build_stem_block(in_channels: int, out_channels: int, stride: int) -> nn.Module:
            block = build_conv_block_2d(in_channels, out_channels, 7, stride, padding=3)
            return block.append(nn.MaxPool2d(2))

        self.stem = FusionStem(
            lambda channels: build_stem_block(channels, width // 8, stride=2),
            lambda: build_stem_block(width // 8, width // 4, stride=1),
            self.input.channels,
        )
        self.stem3 = nn.Sequential(
            nn.Conv3d(width // 4, width, (2, 5, 5), (2, 1, 1), (0, 2, 2)), nn.BatchNorm3d(width)
        )
        probabilities = [0.0, *torch.linspace(0, MAX_DROP_PATH_PROBABILITY, depth).tolist()][:depth]
        self.blocks = nn.Sequential(*(MambaBlock(width, p) for p in probabilities))
        self.head = Float32Sequential(nn.Linear(width, 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
            elif isinstance(layer, Mamba):
                layer.out_proj.reset_parameters()
                layer.out_proj.weight.data /= depth**0.5
        use_channels_last(self)

    def estimate(self, features: Tensor) -> Tensor:
        x = self.stem3(self.stem(features))
        tokens = (x * compute_spatial_mask(x)).mean(dim=(3, 4)).mT
        return self.head(self.blocks(tokens))[..., 0].repeat_interleave(2, dim=1)
