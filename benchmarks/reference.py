"""Direct implementations of the papers' methods that have no public code."""

from typing import Any

import numpy as np
import ptwt
import pywt
import rppg_lab
import torch
from torch import Tensor, nn
from worker import Workload

SCALES = pywt.central_frequency("morl") * 60 / np.linspace(0.75, 2.5, 300)


def prepare_scalogram(window_count: int, method: str) -> Workload:
    """A window has three ROIs. `method="paper"` calls `pywt.cwt` once for each."""
    signals = np.random.default_rng(0).standard_normal((3 * window_count, 600), np.float32)
    transform = {
        "paper": lambda: np.stack(
            [pywt.cwt(x, SCALES, "morl", precision=10)[0] for x in signals], 1
        ),
        "pywt": lambda: pywt.cwt(signals, SCALES, "morl", method="fft", precision=10)[0],
        "ptwt": lambda: ptwt.cwt(torch.from_numpy(signals), SCALES, "morl")[0].numpy(),
    }[method]
    return lambda: np.abs(transform()).reshape(300, -1, 100, 6).mean(axis=-1)


def prepare_cwt_epoch(window_count: int, device: str) -> Workload:
    """The scalograms are computed beforehand, as in the paper, and are not timed."""
    layers: list[nn.Module] = []
    widths = (1, 16, 16, 32, 32, 64, 64)
    for index, (kernel, stride) in enumerate([(3, 2), (3, 1), (3, 2), (3, 1), (5, 5), (5, 5)]):
        in_channels, out_channels = widths[index : index + 2]
        conv = nn.Conv2d(in_channels, out_channels, (3, kernel), (1, stride), (1, int(kernel == 3)))
        layers += [conv, nn.BatchNorm2d(out_channels), nn.ReLU()]
    backbone = nn.Sequential(*layers, nn.Flatten(2))
    readout = nn.Sequential(
        nn.Conv1d(64, 32, 5, padding=2), nn.ReLU(), nn.Dropout(0.3), nn.Conv1d(32, 1, 3, padding=1)
    )
    optimizer = torch.optim.Adam(nn.ModuleList([backbone, readout]).to(device).parameters(), 5e-4)
    scalograms = torch.randn(window_count, 3, 300, 100, device=device)
    rates_bpm = torch.linspace(45, 150, 300, device=device)

    def run_epoch() -> None:
        for indices in torch.randperm(window_count).split(16):
            features = backbone(scalograms[indices].flatten(0, 1)[:, None]).unflatten(0, (-1, 3))
            hr_bpm = readout(features.mean(dim=1))[:, 0].softmax(dim=-1) @ rates_bpm
            optimizer.zero_grad()
            nn.functional.huber_loss(hr_bpm, torch.full_like(hr_bpm, 70)).backward()
            optimizer.step()

    return run_epoch


def prepare_wsfg_step(**step_arguments: Any) -> Workload:
    """Use rppg-lab's network and training loop, but call ptwt on the features at each gate."""
    from rppg.models.layers.band_gating import DECOMPOSITION_LEVELS, BandGate

    def apply_gate(self: BandGate, features: Tensor) -> Tensor:
        bands = ptwt.swt(features.float(), "haar", DECOMPOSITION_LEVELS, axis=2)
        gains = self.logits.sigmoid().T[..., None, None, None]
        return ptwt.iswt(
            [gain * band for gain, band in zip(gains, bands, strict=True)], "haar", axis=2
        )

    BandGate.forward = apply_gate  # type: ignore[method-assign]
    return rppg_lab.prepare_training_step("wsfg", **step_arguments)
