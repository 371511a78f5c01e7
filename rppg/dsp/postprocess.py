"""Published post-processing from a waveform to a heart rate, exactly as its authors compute it.

Every `waveform` is (..., samples), and every heart rate or metric is (...).
"""

from functools import lru_cache

import numpy as np
from scipy import linalg, signal, sparse

Band = tuple[float, float]
DETREND_LAMBDA = 100.0
SNR_HALF_WIDTH_HZ = 0.1  # around the heart rate and its second harmonic
MAX_WELCH_SEGMENT_SAMPLES = 256


def detrend_smoothness_prior(waveform: np.ndarray) -> np.ndarray:
    """Remove the smoothness-prior trend of Tarvainen, Ranta-aho and Karjalainen (2002)."""
    sample_count = waveform.shape[-1]
    rows, cholesky = waveform.reshape(-1, sample_count), _factorise_trend_system(sample_count)
    trend = linalg.cho_solve_banded((cholesky, False), rows.T, check_finite=False)
    return waveform - trend.T.reshape(waveform.shape)


@lru_cache(32)
def _factorise_trend_system(sample_count: int) -> np.ndarray:
    """Return the banded Cholesky factor of I + λ²DᵀD, where D is the second difference."""
    difference = sparse.diags_array(
        [1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(sample_count - 2, sample_count)
    )
    system = sparse.eye_array(sample_count) + DETREND_LAMBDA**2 * difference.T @ difference
    bands = [np.pad(system.diagonal(offset), (offset, 0)) for offset in (2, 1, 0)]
    return linalg.cholesky_banded(bands)


def filter_waveform(
    waveform: np.ndarray, fs_hz: float, band_hz: Band, order: int = 1, detrend: str = "smooth"
) -> np.ndarray:
    """Detrend `waveform`, and apply a zero-phase Butterworth band-pass filter.

    Args:
        detrend: `smooth` for `detrend_smoothness_prior`, or `line` for egoPPG's method, which
            removes a linear trend and also inverts the sign.
    """
    is_smooth = detrend == "smooth"
    detrended = detrend_smoothness_prior(waveform) if is_smooth else -signal.detrend(waveform)
    return signal.filtfilt(*signal.butter(order, band_hz, "band", fs=fs_hz), detrended)


def compute_periodogram(waveform: np.ndarray, fs_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies in Hz (bins,) and power (..., bins): untapered, padded to a power of 2."""
    fft_length = 1 << (waveform.shape[-1] - 1).bit_length()
    return signal.periodogram(waveform, fs_hz, nfft=fft_length, detrend=False)


def estimate_fft_rate_bpm(waveform: np.ndarray, fs_hz: float, band_hz: Band) -> np.ndarray:
    """Return the peak of the periodogram within `band_hz`."""
    axis_hz, power = compute_periodogram(waveform, fs_hz)
    is_in_band = (axis_hz >= band_hz[0]) & (axis_hz <= band_hz[1])
    return 60 * axis_hz[is_in_band][power[..., is_in_band].argmax(axis=-1)]


def compute_welch_psd(
    waveform: np.ndarray, fs_hz: float, band_hz: Band, fft_length: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequencies in Hz (bins,) strictly inside `band_hz`, and Welch's PSD (..., bins).

    Only those bins are computed, because the papers pad a 256-sample segment to up to 200,000.

    Args:
        fft_length: the padded length of a segment; by default 100,000 / `fs_hz`.
    """
    length = min(waveform.shape[-1] - 1, MAX_WELCH_SEGMENT_SAMPLES)
    fft_length = fft_length or int(100_000 / fs_hz)
    axis_hz, basis = _compute_welch_basis(length, fs_hz, tuple(band_hz), fft_length)
    segments = np.lib.stride_tricks.sliding_window_view(waveform, length, axis=-1)
    segments = segments[..., :: length - length // 2, :]
    centred = (segments - segments.mean(axis=-1, keepdims=True)).reshape(-1, length)
    power = np.square(centred @ basis).sum(axis=0)
    return axis_hz, power.reshape(*segments.shape[:-1], len(axis_hz)).mean(axis=-2)


@lru_cache(8)
def _compute_welch_basis(
    length: int, fs_hz: float, band_hz: Band, fft_length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequencies (bins,), and their tapered cosines and sines (2, length, bins)."""
    axis_hz = np.fft.rfftfreq(fft_length, 1 / fs_hz)
    axis_hz = axis_hz[(axis_hz > band_hz[0]) & (axis_hz < band_hz[1])]
    taper = signal.get_window("hann", length)
    phase = 2 * np.pi * np.outer(np.arange(length) / fs_hz, axis_hz)
    scale = np.sqrt(2 / fs_hz / np.square(taper).sum())
    return axis_hz, np.stack([np.cos(phase), np.sin(phase)]) * (scale * taper[:, None])


def estimate_welch_rate_bpm(
    waveform: np.ndarray, fs_hz: float, band_hz: Band, fft_length: int | None = None
) -> np.ndarray:
    """Return the peak of `compute_welch_psd`."""
    axis_hz, power = compute_welch_psd(waveform, fs_hz, band_hz, fft_length)
    return 60 * axis_hz[power.argmax(axis=-1)]


def estimate_peak_rate_bpm(waveform: np.ndarray, fs_hz: float) -> np.ndarray:
    """Return the mean rate of all local maxima, of any height; NaN for fewer than two maxima."""

    def estimate_row_bpm(row: np.ndarray) -> float:
        peak_indices, _ = signal.find_peaks(row)
        return 60 * fs_hz / np.diff(peak_indices).mean() if len(peak_indices) > 1 else np.nan

    return np.apply_along_axis(estimate_row_bpm, -1, waveform)


def compute_snr(
    waveform: np.ndarray, fs_hz: float, rate_bpm: np.ndarray, band_hz: Band
) -> np.ndarray:
    """Return the power near `rate_bpm` and its second harmonic, over the rest of `band_hz`.

    The result is a power ratio, not dB. It is NaN where the rest of the band has no power.
    """
    axis_hz, power = compute_periodogram(waveform, fs_hz)
    rate_hz = np.asarray(rate_bpm)[..., None] / 60
    is_fundamental, is_harmonic = (
        (axis_hz >= line_hz - SNR_HALF_WIDTH_HZ) & (axis_hz <= line_hz + SNR_HALF_WIDTH_HZ)
        for line_hz in (rate_hz, 2 * rate_hz)
    )
    is_signal = is_fundamental | is_harmonic
    is_noise = (axis_hz >= band_hz[0]) & (axis_hz <= band_hz[1]) & ~is_signal
    noise_power = (power * is_noise).sum(axis=-1)
    return (power * is_signal).sum(axis=-1) / np.where(noise_power > 0, noise_power, np.nan)


def compute_macc(waveform: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Return the maximum absolute cross-correlation with `label`, over circular delays."""
    waveform, label = (values - values.mean(axis=-1, keepdims=True) for values in (waveform, label))
    cross_spectrum = np.fft.rfft(waveform) * np.fft.rfft(label).conj()
    products = np.fft.irfft(cross_spectrum, waveform.shape[-1])[..., :-1]
    norms = np.linalg.norm(waveform, axis=-1) * np.linalg.norm(label, axis=-1)
    return np.abs(products).max(axis=-1) / np.where(norms > 0, norms, np.nan)
