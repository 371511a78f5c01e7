"""Non-differentiable spectral analysis of waveform batches, for augmentations and losses."""

import numpy as np
from torch import Tensor

from rppg.dsp.postprocess import compute_welch_psd, filter_waveform

PEAK_BAND_HZ = (0.75, 2.5)


def filter_waveforms(
    waveforms: Tensor, fps: float, is_differenced: bool, band_hz: tuple[float, float]
) -> np.ndarray:
    """Detrend and band-pass filter `waveforms` (batch, frames), integrating differences first."""
    values = waveforms.detach().cpu().double().numpy()
    return filter_waveform(values.cumsum(axis=1) if is_differenced else values, fps, band_hz)


def find_peak_bins(
    waveforms: Tensor, fps: float, is_differenced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return RhythmFormer's Welch frequencies (bins,) in Hz, and each clip's peak bin (batch,)."""
    filtered_waveforms = filter_waveforms(waveforms, fps, is_differenced, PEAK_BAND_HZ)
    frequencies_hz, power = compute_welch_psd(filtered_waveforms, fps, PEAK_BAND_HZ)
    return frequencies_hz, power.argmax(axis=1)
