"""The amplitude and prominence of one frequency in each window."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft, rfftfreq
from scipy.signal.windows import tukey

# The noise floor is measured outside the main lobe of a 10 s window.
FLOOR_OFFSETS_BPM = (-30, -26, -22, -18, -14, -10, 10, 14, 18, 22, 26, 30)
SHOULDER_OFFSETS_BPM = (-5, 5)
SEARCH_BAND_BPM = (36, 300)
MIN_POWER = 1e-14  # keeps the SNR of a constant signal at 0


@dataclass(frozen=True)
class Tone:
    """Measurements of one frequency, each of shape (windows, signals).

    Attributes:
        amplitude: complex amplitude, in the unit of the signal before differencing.
        snr: power over the median power of the surrounding frequencies.
        peak_snr: `snr`, but 0 on the slope of a spectral peak that is over 2.5 bpm away.
    """

    amplitude: np.ndarray
    snr: np.ndarray
    peak_snr: np.ndarray


class ToneAnalyser:
    """Measures windows of `sample_count` first differences at `rates_bpm` (windows,)."""

    def __init__(self, rates_bpm: np.ndarray, sample_count: int, fs_hz: float) -> None:
        offsets_bpm = np.array([0, *SHOULDER_OFFSETS_BPM, *FLOOR_OFFSETS_BPM])
        radians_per_bpm = 2 * np.pi * np.arange(sample_count) / fs_hz / 60
        taper = tukey(sample_count, 0.5)
        carrier = np.exp(-1j * np.outer(rates_bpm, radians_per_bpm)) * 2 * taper / taper.sum()
        shifts = np.exp(-1j * np.outer(radians_per_bpm, offsets_bpm)).astype(np.complex64)
        # Real and imaginary parts are interleaved, so that real signals need one real product.
        self.basis = (carrier.astype(np.complex64)[..., None] * shifts).view(np.float32)
        self.difference_gain = _compute_difference_gain(rates_bpm, fs_hz)[:, None]

    def measure_tone(self, differences: np.ndarray) -> Tone:
        """Analyse `differences` (windows, signals, samples). A signal with a NaN gives NaN."""
        centred = (differences - differences.mean(axis=-1, keepdims=True)).astype(np.float32)
        coefficients = (centred @ self.basis).view(np.complex64)
        power, shoulders, floor = np.split(
            np.square(np.abs(coefficients)), [1, 1 + len(SHOULDER_OFFSETS_BPM)], axis=-1
        )
        snr = power[..., 0] / (np.median(floor, axis=-1) + MIN_POWER)
        is_peak = power[..., 0] >= shoulders.max(axis=-1)
        return Tone(coefficients[..., 0] * (1 / self.difference_gain), snr, snr * is_peak)


def find_strongest_tone(differences: np.ndarray, fs_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the peak of the mean power spectrum of `differences` (windows, signals, samples).

    Signals with a NaN are skipped.

    Returns:
        amplitude: (windows,) RMS amplitude of the peak over the signals.
        snr: (windows,) power of the peak over the median power in SEARCH_BAND_BPM.
    """
    taper = tukey(differences.shape[-1], 1.0).astype(np.float32)
    rates_bpm = 60 * rfftfreq(len(taper), 1 / fs_hz)
    is_in_band = (rates_bpm >= SEARCH_BAND_BPM[0]) & (rates_bpm <= SEARCH_BAND_BPM[1])
    coefficients = rfft(differences * (2 * taper / taper.sum()))[..., is_in_band]
    power = np.nanmean(np.square(np.abs(coefficients)), axis=1)
    gain = _compute_difference_gain(rates_bpm[is_in_band][power.argmax(axis=1)], fs_hz)
    peak_power = power.max(axis=1)
    return np.sqrt(peak_power) / gain, peak_power / (np.median(power, axis=1) + MIN_POWER)


def _compute_difference_gain(rates_bpm: np.ndarray, fs_hz: float) -> np.ndarray:
    return 2 * np.sin(np.pi * rates_bpm / 60 / fs_hz)
