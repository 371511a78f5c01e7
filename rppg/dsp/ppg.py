"""The reference heart rate of a contact PPG."""

import numpy as np
from scipy.signal import find_peaks

from rppg.dsp.artefacts import MIN_BEAT_COUNT, has_uniform_beats
from rppg.dsp.filters import design_band_pass
from rppg.dsp.harmonics import BRADYCARDIA_BPM, detect_subharmonics, find_fundamentals_bpm
from rppg.dsp.spectrum import compute_power_spectrum

PPG_BAND_BPM, PPG_FILTER_ORDER = (36.0, 210.0), 2
MAX_RATE_DIFFERENCE_BPM = 3.0  # between the spectral rate and the beat rate
MIN_BEAT_INTERVAL_S = 0.28
HARMONIC_HALF_WIDTH_BPM = 2
# Dicrotic waves are searched for where the 2nd or 3rd harmonic has this fraction of the peak power.
MIN_HARMONIC_POWER_RATIO = 0.15
# The height or the rise of a dicrotic wave is at most this fraction of that of a beat. A sporadic
# dicrotic wave is barely a peak, whereas a premature beat is not much smaller than the other beats.
MAX_DICROTIC_RATIO, MAX_SPORADIC_RATIO = 0.85, 0.5


def find_beats(ppg: np.ndarray, fs_hz: float) -> np.ndarray:
    """Return the sample indices of the systolic peaks of a band-passed `ppg` (samples,)."""
    return find_peaks(ppg, distance=MIN_BEAT_INTERVAL_S * fs_hz, prominence=0.7 * ppg.std())[0]


def measure_window_rates(windows: np.ndarray, fs_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Measure the heart rate of each window of a band-passed PPG.

    Args:
        windows: (windows, samples), in order and 0.5 s apart.

    Returns:
        rates_bpm: (windows,) mean of the spectral rate and the beat rate. NaN where the two
            disagree, or where the spectral rate may be half the heart rate.
        is_distorted: (windows,) true where the beats differ in shape.
    """
    rates_bpm, is_distorted = np.full(len(windows), np.nan), np.zeros(len(windows), bool)
    if not len(windows):
        return rates_bpm, is_distorted
    axis_bpm, spectra = compute_power_spectrum(windows, fs_hz, PPG_BAND_BPM, taper=0.5)
    fundamentals_bpm = find_fundamentals_bpm(axis_bpm, spectra)
    sections = design_band_pass(fs_hz, PPG_BAND_BPM, PPG_FILTER_ORDER)
    is_subharmonic = detect_subharmonics(windows, fs_hz, fundamentals_bpm, sections)
    for index, (window, power) in enumerate(zip(windows, spectra, strict=True)):
        spectral_bpm, beat_indices = fundamentals_bpm[index], find_beats(window, fs_hz)
        harmonics_bpm = spectral_bpm * np.array([[2], [3]])
        is_harmonic = (np.abs(axis_bpm - harmonics_bpm) <= HARMONIC_HALF_WIDTH_BPM).any(axis=0)
        if power[is_harmonic].max(initial=0) > MIN_HARMONIC_POWER_RATIO * power.max():
            beat_indices = _drop_dicrotic_waves(window, fs_hz, beat_indices, spectral_bpm)
        is_distorted[index] = not has_uniform_beats(window, beat_indices)
        if len(beat_indices) >= MIN_BEAT_COUNT and not is_subharmonic[index]:
            beat_rate_bpm = 60 * fs_hz / np.diff(beat_indices).mean()
            if abs(beat_rate_bpm - spectral_bpm) <= MAX_RATE_DIFFERENCE_BPM:
                rates_bpm[index] = (beat_rate_bpm + spectral_bpm) / 2
    return rates_bpm, is_distorted


def _drop_dicrotic_waves(
    window: np.ndarray, fs_hz: float, peak_indices: np.ndarray, rate_bpm: float
) -> np.ndarray:
    """Return `peak_indices` without the small peaks that lie too close to a higher peak.

    The minimum distance follows from `rate_bpm`, so peaks are dropped only if they are also smaller
    than the beats. Otherwise the beat count would confirm any `rate_bpm`.
    """
    min_distance = max(MIN_BEAT_INTERVAL_S, 0.65 * 60 / rate_bpm) * fs_hz
    if rate_bpm < BRADYCARDIA_BPM[0] or not (np.diff(peak_indices) < min_distance).any():
        return peak_indices
    # The rise of a peak is measured from the minimum since the previous peak.
    heights = window[peak_indices]
    rises = heights - np.minimum.reduceat(window, np.r_[0, peak_indices])[:-1]
    priorities = np.full(len(window), -np.inf)
    priorities[peak_indices] = heights + rises
    is_beat = np.isin(peak_indices, find_peaks(priorities, distance=min_distance)[0])
    # A premature beat also rises less, in proportion to the preceding interval.
    relative_rises = rises / np.maximum(np.diff(peak_indices, prepend=0), 1)
    is_sporadic = (~is_beat).sum() < 0.6 * is_beat.sum()
    max_ratio = MAX_SPORADIC_RATIO if is_sporadic else MAX_DICROTIC_RATIO
    is_dicrotic = any(
        np.median(sizes[~is_beat]) < max_ratio * np.median(sizes[is_beat])
        for sizes in (heights, relative_rises)
    )
    return peak_indices[is_beat] if is_dicrotic else peak_indices


def compute_second_harmonic_ratio(
    windows: np.ndarray, rates_bpm: np.ndarray, fs_hz: float
) -> float:
    """Return the median ratio of the power at twice the heart rate to the power at the heart rate.

    Args:
        windows: (windows, samples) of a band-passed PPG. With 0 windows, the result is NaN.
        rates_bpm: (windows,) heart rates.
    """
    if not len(windows):
        return np.nan
    band_bpm = PPG_BAND_BPM[0], 2 * PPG_BAND_BPM[1]
    axis_bpm, spectra = compute_power_spectrum(windows, fs_hz, band_bpm, taper=0.5)

    def find_harmonic_power(multiple: int) -> np.ndarray:
        is_near = np.abs(axis_bpm / multiple - rates_bpm[:, None]) <= HARMONIC_HALF_WIDTH_BPM
        return spectra.max(axis=1, where=is_near, initial=1e-30)

    return float(np.median(find_harmonic_power(2) / find_harmonic_power(1)))
