"""The Morlet filter bank, exactly as PyWavelets samples it."""

from functools import cache

import numpy as np
import pywt

WAVELET = "morl"
SUPPORT_RADIUS_SCALES = 5.0  # at this distance from the centre, the envelope is 4e-6 of its peak


def compute_morlet_scales(axis_bpm: np.ndarray, fs_hz: float) -> np.ndarray:
    """Return the scales, in samples, whose centre frequencies are `axis_bpm`."""
    return pywt.central_frequency(WAVELET) * fs_hz / (axis_bpm / 60)


@cache
def compute_morlet_kernels(
    band_bpm: tuple[float, float], bin_count: int, fs_hz: float, precision: int
) -> np.ndarray:
    """Return the centred impulse responses (bin_count, taps) of `pywt.cwt`.

    Args:
        band_bpm: the range of the uniformly spaced centre frequencies.
        precision: passed to `pywt.cwt`, which samples the wavelet at 2**precision points.
    """
    scales = compute_morlet_scales(np.linspace(*band_bpm, bin_count), fs_hz)
    radius = int(np.ceil(SUPPORT_RADIUS_SCALES * scales.max()))
    impulse = np.zeros(2 * radius + 1)
    impulse[radius] = 1
    return pywt.cwt(impulse, scales, WAVELET, precision=precision)[0]
