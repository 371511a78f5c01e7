"""Learned gains for the temporal wavelet bands of a feature map.

Decomposition, per-band scaling and reconstruction are linear. ptwt is therefore applied once, to
unit impulses, and each channel is then filtered by one matrix.
"""

from collections.abc import Sequence
from functools import cache

import ptwt
import pywt
import torch
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.models.validation import validate_choice

DECOMPOSITION_LEVELS = 2
TRANSFORMS = ("swt", "dwt")


@cache
def compute_band_projections(frame_count: int, wavelet: str, transform: str) -> Tensor:
    """Return (3, frame_count, frame_count): the projections onto the bands A2, D2 and D1."""
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise UserError(
            f"model.wavelet is {wavelet!r}; it must be a discrete wavelet of PyWavelets, such as "
            "haar or db4."
        )
    validate_choice("model.transform", transform, TRANSFORMS)
    impulses = torch.eye(frame_count, dtype=torch.float64)
    if transform == "swt":
        bands, reconstruct = ptwt.swt(impulses, wavelet, DECOMPOSITION_LEVELS), ptwt.iswt
    else:
        bands = ptwt.wavedec(impulses, wavelet, level=DECOMPOSITION_LEVELS, mode="symmetric")
        reconstruct = ptwt.waverec
    projections = []
    for selected_index in range(len(bands)):
        masked_bands = [band * (index == selected_index) for index, band in enumerate(bands)]
        projections.append(reconstruct(masked_bands, wavelet)[:, :frame_count].T)
    return torch.stack(projections).float()


def apply_temporal_filter(matrices: Tensor, features: Tensor) -> Tensor:
    """Multiply `features` (batch, channels, frames, height, width) by `matrices` along time.

    `matrices` is (frames, frames), or (channels, frames, frames) for one filter per channel.
    """
    return (matrices @ features.flatten(3).contiguous()).unflatten(3, features.shape[3:])


class BandGate(nn.Module):
    """A sigmoid gate per channel and band. `initial_logits` are those of A2, D2 and D1."""

    projections: Tensor

    def __init__(
        self,
        channels: int,
        frame_count: int,
        initial_logits: Sequence[float],
        wavelet: str,
        transform: str,
    ) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.tensor(initial_logits).repeat(channels, 1))
        projections = compute_band_projections(frame_count, wavelet, transform)
        self.register_buffer("projections", projections, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        # In float32: rounded filter taps would add temporal variation to a constant input.
        with torch.autocast(features.device.type, enabled=False):
            matrices = torch.einsum("cb,bts->cts", self.logits.sigmoid(), self.projections)
            return apply_temporal_filter(matrices, features.float())
