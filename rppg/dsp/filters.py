"""Filters along the last axis."""

import numpy as np
from scipy import signal

from rppg.dsp.sampling import Signal


def design_band_pass(fs_hz: float, band_bpm: tuple[float, float], order: int) -> np.ndarray:
    """Return the second-order sections of a Butterworth band-pass filter."""
    return signal.butter(order, np.divide(band_bpm, 60), "band", fs=fs_hz, output="sos")


def apply_band_pass(
    values: np.ndarray, fs_hz: float, band_bpm: tuple[float, float], order: int
) -> np.ndarray:
    """Filter `values` (..., samples) with a zero-phase Butterworth band-pass filter."""
    return signal.sosfiltfilt(design_band_pass(fs_hz, band_bpm, order), values)


def band_pass_segments(
    source: Signal,
    times_s: np.ndarray,
    fs_hz: float,
    band_bpm: tuple[float, float],
    order: int,
    min_duration_s: float,
) -> np.ndarray:
    """Resample each contiguous segment of `source` to `fs_hz`, and band-pass it.

    Returns:
        The filtered values at `times_s`, NaN in long gaps and in segments shorter than
        `min_duration_s`. See `Signal.interpolate_short_gaps`.
    """

    def filter_segment(segment: Signal) -> Signal:
        uniform = segment.resample(fs_hz)
        return Signal(uniform.times_s, apply_band_pass(uniform.values, fs_hz, band_bpm, order))

    return source.interpolate_short_gaps(times_s, filter_segment, min_duration_s)


def standardise(values: np.ndarray) -> np.ndarray:
    """Scale `values` (..., samples) to zero mean and unit variance. A constant becomes zeros."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), np.finfo(float).tiny)
