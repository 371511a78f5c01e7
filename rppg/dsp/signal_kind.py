"""Classifying a signal as a PPG waveform or a heart rate series, from its values alone."""

import numpy as np
from scipy.signal import detrend

from rppg.dsp.filters import band_pass_segments
from rppg.dsp.ppg import PPG_BAND_BPM, PPG_FILTER_ORDER
from rppg.dsp.quality import compute_power_fraction
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz
from rppg.dsp.spectrum import compute_power_spectrum

ANALYSIS_HZ = 30.0
BLOCK_S = 5.0
MIN_SAMPLE_HZ = 7.0  # a lower sample rate cannot represent a PPG
RATE_RANGE_BPM = (30, 220)
MIN_PEAK_FRACTION = 0.4  # of the in-band power, near the spectral peak; white noise has about 0.2
MIN_BAND_FRACTION = 0.3  # of a detrended block's standard deviation, within the cardiac band
# Like MIN_BAND_FRACTION, before detrending. It rejects the ripple of a quantised ramp.
MIN_SIGNAL_FRACTION = 0.1
MAX_RATE_RIPPLE_BPM = 2.0  # standard deviation of a rate series within the cardiac band
# A rate series that is updated at each beat is constant in between: for this fraction of the
# samples or more, the value equals the value CONSTANT_LAG_S earlier.
MAX_CONSTANT_FRACTION, CONSTANT_LAG_S = 0.5, 0.1


def is_pulse_waveform(signal: Signal) -> bool:
    """Return whether most of `signal` oscillates at one frequency within the cardiac band."""
    blocks, filtered = _cut_blocks(signal)
    return bool(len(blocks)) and _detect_oscillation(blocks, filtered).mean() >= 0.5


def is_rate_series(signal: Signal) -> bool:
    """Return whether `signal` varies within RATE_RANGE_BPM and does not oscillate."""
    blocks, filtered = _cut_blocks(signal)
    if not len(blocks) or not np.ptp(blocks) or _detect_oscillation(blocks, filtered).mean() > 0.25:
        return False
    low, high = np.quantile(blocks, [0.1, 0.9])
    is_smooth = np.median(filtered.std(axis=1)) < MAX_RATE_RIPPLE_BPM
    return bool(is_smooth and RATE_RANGE_BPM[0] <= low < high <= RATE_RANGE_BPM[1])


def _cut_blocks(signal: Signal) -> tuple[np.ndarray, np.ndarray]:
    """Return the gapless blocks (blocks, samples) of `signal`, unfiltered and band-passed."""
    length = round(BLOCK_S * ANALYSIS_HZ)
    no_blocks = np.empty((0, length))
    if not estimate_sample_rate_hz(np.unique(signal.times_s)) >= MIN_SAMPLE_HZ:
        return no_blocks, no_blocks
    sample_count = np.ptp(signal.times_s) // BLOCK_S * length
    times_s = signal.times_s[0] + np.arange(sample_count) / ANALYSIS_HZ
    if not len(times_s):
        return no_blocks, no_blocks
    blocks = signal.interpolate_short_gaps(times_s).reshape(-1, length)
    filtered = band_pass_segments(
        signal, times_s, ANALYSIS_HZ, PPG_BAND_BPM, PPG_FILTER_ORDER, min_duration_s=BLOCK_S
    ).reshape(-1, length)
    is_complete = np.isfinite(filtered).all(axis=1)
    return blocks[is_complete], filtered[is_complete]


def _detect_oscillation(blocks: np.ndarray, filtered: np.ndarray) -> np.ndarray:
    """Return a mask (blocks,) of the blocks that oscillate continuously in the cardiac band."""
    axis_bpm, power = compute_power_spectrum(filtered, ANALYSIS_HZ, PPG_BAND_BPM, taper=0.5)
    peaks_bpm = axis_bpm[power.argmax(axis=1)]
    is_tonal = compute_power_fraction(power, axis_bpm, peaks_bpm) > MIN_PEAK_FRACTION
    is_in_band = filtered.std(axis=1) > MIN_BAND_FRACTION * detrend(blocks).std(axis=1)
    is_in_band &= filtered.std(axis=1) > MIN_SIGNAL_FRACTION * blocks.std(axis=1)
    lag = round(CONSTANT_LAG_S * ANALYSIS_HZ)
    constant_fraction = (blocks[:, lag:] == blocks[:, :-lag]).mean(axis=1)
    return is_tonal & is_in_band & (constant_fraction <= MAX_CONSTANT_FRACTION)
