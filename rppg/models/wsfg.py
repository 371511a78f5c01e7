"""Wavelet-based spectral feature gating (WSFG).

docs/video-models.md lists the choices that the paper leaves open. Features are (batch, channels,
frames, height, width).
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.models.layers.band_gating import BandGate, apply_temporal_filter
from rppg.models.physnet import build_physnet
from rppg.models.validation import validate_minimum
from rppg.models.waveform import WaveformModel

# By branch: the initial logits of the bands A2, D2 and D1.
GATE_LOGITS = {
    "nuisance": (-1.5, 1.0, 1.0),
    "cardiac": (1.5, -1.0, -1.5),
    "attenuation": (0.0, 0.0, 0.0),
}
RESIDUAL_SCALES = (0.12, 0.15, 0.18, 0.20)  # the initial γ of each gating module
BRANCH_SOFTMAX_TEMPERATURE = 0.5
LOW_PASS_WINDOW_S = 1.0  # about one cardiac cycle, so the moving average removes the BVP
MIN_INTENSITY = 1e-2


class SpatialAttention(nn.Module):
    """A weight from 0 to 1 per frame and position, from the mean and maximum over channels."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        pooled = torch.stack([features.mean(dim=1), features.amax(dim=1)], dim=-1)
        scores = self.conv(pooled.flatten(0, 1).permute(0, 3, 1, 2))
        return scores.float().sigmoid().reshape(len(features), 1, *features.shape[2:])


class LogRatio(nn.Module):
    """−log(F / LPF(F)), where a softplus makes F positive and LPF is a moving average."""

    moving_average: Tensor

    def __init__(self, frame_count: int, window_frames: float) -> None:
        super().__init__()
        indices = torch.arange(frame_count)
        in_window = ((indices[:, None] - indices).abs() <= max(1, window_frames / 2)).float()
        matrix = in_window / in_window.sum(dim=1, keepdim=True)
        self.register_buffer("moving_average", matrix, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            intensity = nn.functional.softplus(features.float()) + MIN_INTENSITY
            return (apply_temporal_filter(self.moving_average, intensity) / intensity).log()


class LowRank(nn.Module):
    """Pools the positions into `rank` soft regions, and broadcasts each region's signal back.

    The regions are computed from `appearance`, the features' mean over time. The output, as a
    (channels·frames, positions) matrix, therefore has at most rank `rank`.
    """

    def __init__(self, channels: int, rank: int) -> None:
        super().__init__()
        self.assign = nn.Conv1d(channels, rank, 1)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, features: Tensor, appearance: Tensor) -> Tensor:
        scores = self.assign(appearance.flatten(2))  # (batch, rank, positions)
        signals = torch.einsum("bctp,brp->bctr", features.flatten(3), scores.softmax(dim=2))
        output = torch.einsum("bctr,brp->bctp", self.norm(signals), scores.softmax(dim=1))
        return output.unflatten(3, features.shape[3:])


class Sparse(nn.Module):
    """Soft thresholding with a learned threshold per channel, initially 0.5."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm3d(channels)
        self.log_threshold = nn.Parameter(torch.full((channels, 1, 1, 1), 0.5).log())

    def forward(self, features: Tensor, appearance: Tensor) -> Tensor:
        features = self.norm(features)
        threshold = self.log_threshold.exp().to(features.dtype)
        return (features - threshold).relu() - (-features - threshold).relu()


class Branch(nn.Module):
    """Band gating, spatial attention, a depthwise separable convolution and a structural prior.

    Args:
        name: a key of GATE_LOGITS.
        frame_count, fps: of the features at this stage of the network.
    """

    def __init__(
        self,
        name: str,
        channels: int,
        frame_count: int,
        fps: float,
        rank: int,
        wavelet: str,
        transform: str,
    ) -> None:
        super().__init__()
        self.gate = BandGate(channels, frame_count, GATE_LOGITS[name], wavelet, transform)
        self.attention = SpatialAttention()
        self.ratio = (
            LogRatio(frame_count, LOW_PASS_WINDOW_S * fps)
            if name == "attenuation"
            else nn.Identity()
        )
        # Zero padding at the ends of a clip would add a step far larger than the BVP.
        self.in_time = nn.Conv2d(
            channels,
            channels,
            (3, 1),
            padding=(1, 0),
            groups=channels,
            bias=False,
            padding_mode="replicate",
        )
        self.in_space = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.mix = nn.Conv2d(channels, channels, 1, bias=False)
        self.structure = Sparse(channels) if name == "nuisance" else LowRank(channels, rank)

    def forward(self, features: Tensor, appearance: Tensor) -> Tensor:
        gated = self.gate(features)
        attended = self.ratio(gated * self.attention(gated))
        batch_size, _, frame_count, height, width = features.shape
        filtered = self.in_time(attended.flatten(3)).permute(0, 2, 3, 1)
        images = filtered.reshape(batch_size * frame_count, height, width, -1).permute(0, 3, 1, 2)
        refined = self.mix(self.in_space(images)).unflatten(0, (batch_size, frame_count))
        return self.structure(refined.transpose(1, 2), appearance)


class GatingModule(nn.Module):
    """Adds γ·(−b_N·N + b_C·C + b_A·A) to its input.

    N, C and A are the nuisance, cardiac and attenuation branches, b their weights, and γ `scale`.
    """

    def __init__(self, branches: dict[str, Branch], initial_scale: float) -> None:
        super().__init__()
        self.branches = nn.ModuleDict(branches)
        self.branch_logits = nn.Parameter(torch.zeros(len(branches)))
        self.scale = nn.Parameter(torch.tensor(initial_scale))

    def compute_branch_weights(self) -> dict[str, Tensor]:
        weights = (self.branch_logits / BRANCH_SOFTMAX_TEMPERATURE).softmax(dim=0)
        return dict(zip(self.branches, weights, strict=True))

    def forward(self, features: Tensor) -> Tensor:
        output, contiguous, appearance = features, features.contiguous(), features.mean(dim=2)
        for name, weight in self.compute_branch_weights().items():
            gain = (-1 if name == "nuisance" else 1) * self.scale * weight
            output = output + gain * self.branches[name](contiguous, appearance)
        return output


class WSFG(WaveformModel):
    """PhysNet with a gating module after each of its four encoder stages.

    Args:
        branches: keys of GATE_LOGITS.
        rank: of the cardiac and attenuation branches' outputs.
        wavelet: a discrete wavelet of PyWavelets.
        transform: swt or dwt.
    """

    def __init__(
        self,
        width: int,
        branches: Sequence[str],
        rank: int,
        wavelet: str,
        transform: str,
        **clip: Any,
    ) -> None:
        super().__init__(**clip)
        self.validate_clip_size(frame_multiple=16, size_multiple_px=16)
        validate_minimum("model.rank", rank, 1)
        if not branches or set(branches) - set(GATE_LOGITS):
            raise UserError(
                f"model.branches is {list(branches)}; choose one or more of "
                f"{', '.join(GATE_LOGITS)}."
            )

        def build_gating_module(index: int, channels: int, frame_count: int) -> nn.Module:
            fps = self.input.fps * frame_count / self.input.clip_frames
            modules = {
                name: Branch(name, channels, frame_count, fps, rank, wavelet, transform)
                for name in GATE_LOGITS
                if name in branches
            }
            return GatingModule(modules, RESIDUAL_SCALES[index])

        self.network = build_physnet(
            self.input.channels, self.input.clip_frames, width, build_after_pool=build_gating_module
        )

    def estimate(self, features: Tensor) -> Tensor:
        return self.network(features)

    @property
    def gating_modules(self) -> list[GatingModule]:
        return [layer for layer in self.network if isinstance(layer, GatingModule)]

    @property
    def attention_branches(self) -> tuple[str, ...]:
        return tuple(self.gating_modules[0].branches)

    def get_learned_values(self) -> list[dict[str, Any]]:
        """Return each gating module's branch weights and residual scale."""
        return [
            {"layer": number}
            | {name: weight.item() for name, weight in module.compute_branch_weights().items()}
            | {"scale": module.scale.item()}
            for number, module in enumerate(self.gating_modules, start=1)
        ]

    def compute_attention_maps(self, features: Tensor, branch: str | None = None) -> list[Tensor]:
        """Return each gating module's map (batch, height, width), averaged over time.

        The default `branch` is cardiac if present, else the first.
        """
        if branch is None:
            names = self.attention_branches
            branch = "cardiac" if "cardiac" in names else names[0]
        maps = []
        for layer in self.network:
            if isinstance(layer, GatingModule):
                module: Any = layer.branches[branch]
                maps.append(module.attention(module.gate(features)).mean(dim=(1, 2)))
            features = layer(features)
        return maps
