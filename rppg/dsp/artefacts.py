"""Motion artefact detection in a band-passed contact PPG, by amplitude and by beat shape.

Neither check uses the rhythm, so a clean but irregular PPG passes both.
"""

import numpy as np
import pandas as pd
from scipy import ndimage

MAX_BEAT_INTERVAL_S = 1.7
MEDIAN_WINDOW_S = 120.0
# Finger sensors at rest stay under 2 times their median amplitude in 99 % of the windows, and their
# beats correlate by over 0.95.
MAX_AMPLITUDE_RATIO = 2.5
MIN_BEAT_CORRELATION = 0.91
MIN_IRREGULAR_CORRELATION = 0.975  # stricter, because trimmed or stretched beats correlate better
MIN_BEAT_COUNT = 4
STRETCHED_BEAT_SAMPLES = 32


def detect_bursts(ppg: np.ndarray, fs_hz: float) -> np.ndarray:
    """Return a mask (samples,) of where the amplitude far exceeds its rolling median.

    Args:
        ppg: (samples,) band-passed PPG, NaN in gaps.
    """
    values, length = np.nan_to_num(ppg), round(MAX_BEAT_INTERVAL_S * fs_hz)
    envelope = ndimage.maximum_filter1d(values, length) - ndimage.minimum_filter1d(values, length)
    amplitude = pd.Series(np.where(np.isnan(ppg), np.nan, envelope))
    rolling = amplitude.rolling(round(MEDIAN_WINDOW_S * fs_hz), center=True, min_periods=1)
    return (amplitude > MAX_AMPLITUDE_RATIO * rolling.median()).to_numpy()


def has_uniform_beats(window: np.ndarray, beat_indices: np.ndarray) -> bool:
    """Return whether the beats of `window` (samples,), which peak at `beat_indices`, are alike.

    Beats are first compared over the median interval. With an irregular rhythm, those segments
    include parts of adjacent beats. The window therefore also passes if its beats reach
    MIN_IRREGULAR_CORRELATION when trimmed to the shortest interval, or stretched to one length.
    """
    if len(beat_indices) < MIN_BEAT_COUNT:
        return False
    intervals = np.diff(beat_indices)

    def cut_beats(length: float) -> np.ndarray:
        radius = int(length / 2)
        centres = beat_indices[(beat_indices >= radius) & (beat_indices < len(window) - radius)]
        return window[centres[:, None] + np.arange(-radius, radius + 1)]

    if _correlate_with_template(cut_beats(np.median(intervals))) >= MIN_BEAT_CORRELATION:
        return True
    phases = np.linspace(0, 1, STRETCHED_BEAT_SAMPLES)
    positions = beat_indices[:-1, None] + intervals[:, None] * phases
    stretched = np.interp(positions, np.arange(len(window)), window)
    correlations = map(_correlate_with_template, (cut_beats(intervals.min()), stretched))
    return max(correlations) >= MIN_IRREGULAR_CORRELATION


def _correlate_with_template(segments: np.ndarray) -> float:
    """Return the mean correlation of `segments` (n, samples) with their template.

    The template is the mean of the standardised segments.
    """
    centred = segments - segments.mean(axis=1, keepdims=True)
    return float(np.linalg.norm((centred / np.linalg.norm(centred, axis=1, keepdims=True)).mean(0)))
