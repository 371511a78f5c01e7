"""Power spectra of short windows, on a frequency grid of 0.1 bpm."""

from functools import cache

import numpy as np
from scipy import signal

BIN_WIDTH_BPM = 0.1


@cache
def compute_fourier_basis(
    sample_count: int, fs_hz: float, band_bpm: tuple[float, float], taper: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequencies in bpm (bins,), and their cosines and sines (2, sample_count, bins).

    Args:
        taper: the Tukey window's shape parameter, from 0 (rectangular) to 1 (Hann).
    """
    axis_bpm = np.linspace(*band_bpm, round((band_bpm[1] - band_bpm[0]) / BIN_WIDTH_BPM) + 1)
    phase = 2 * np.pi * np.outer(np.arange(sample_count) / fs_hz, axis_bpm / 60)
    window = signal.windows.tukey(sample_count, taper, sym=False)
    return axis_bpm, (np.stack([np.cos(phase), np.sin(phase)]) * window[:, None]).astype(np.float32)


def compute_power_spectrum(
    windows: np.ndarray, fs_hz: float, band_bpm: tuple[float, float], taper: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequencies in bpm (bins,) and the power (..., bins) of `windows` (..., samples).

    Args:
        taper: see `compute_fourier_basis`.
    """
    *batch_shape, sample_count = windows.shape
    axis_bpm, basis = compute_fourier_basis(sample_count, fs_hz, band_bpm, taper)
    centred = windows - windows.mean(axis=-1, keepdims=True)
    rows = centred.reshape(-1, sample_count).astype(np.float32)
    return axis_bpm, np.square(rows @ basis).sum(axis=0).reshape(*batch_shape, len(axis_bpm))
