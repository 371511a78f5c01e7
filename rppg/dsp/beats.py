"""Overlap-add of BVP windows, beat timing, and heart rate variability (HRV)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from rppg.dsp.filters import standardise

MIN_HRV_DURATION_S = 60.0
# An interval that deviates more from the median of its neighbours has a missed or a false beat.
MAX_INTERVAL_DEVIATION, MEDIAN_INTERVAL_COUNT = 0.25, 9
# Timing noise adds to RMSSD in quadrature. At this fraction of RMSSD, RMSSD is 15 % too high.
MAX_NOISE_FRACTION = 0.5
# Stored in summary.json.
REASON_TOO_SHORT = f"there are no {MIN_HRV_DURATION_S:g} s of unbroken, clear pulse"
REASON_TOO_NOISY = "the pulse is too noisy or too irregular to time single beats"


def overlap_add(windows: np.ndarray, stride: int, sample_count: int) -> np.ndarray:
    """Standardise `windows` (n, length), which start `stride` samples apart, and cross-fade them.

    Returns:
        (sample_count,), NaN where no window without NaN covers a sample.
    """
    weighted_sum, weight_sum = np.zeros((2, sample_count + windows.shape[1]))
    taper = signal.windows.hann(windows.shape[1] + 2)[1:-1]
    for row in np.flatnonzero(np.isfinite(windows).all(axis=1)):
        span = slice(row * stride, row * stride + len(taper))
        weighted_sum[span] += taper * standardise(windows[row])
        weight_sum[span] += taper
    return (weighted_sum / np.where(weight_sum > 0, weight_sum, np.nan))[:sample_count]


def find_runs(mask: np.ndarray) -> list[slice]:
    """Return a slice for each run of consecutive true values in `mask` (n,)."""
    return [span for (span,) in ndimage.find_objects(ndimage.label(mask)[0])]


@dataclass(frozen=True)
class HeartRateVariability:
    """HRV metrics of one contiguous series of beats.

    Attributes:
        beats_s: (beats,) time of each beat.
        reason: why no beats could be timed, in which case the metrics are NaN; otherwise empty.
    """

    beats_s: np.ndarray
    reason: str = ""

    @property
    def intervals_ms(self) -> np.ndarray:
        return 1000 * np.diff(self.beats_s)

    @property
    def rmssd_ms(self) -> float:
        return np.nan if self.reason else float(np.sqrt(np.mean(np.diff(self.intervals_ms) ** 2)))

    @property
    def sdnn_ms(self) -> float:
        return np.nan if self.reason else float(self.intervals_ms.std(ddof=1))


def compute_variability(
    bvp: np.ndarray, fs_hz: float, rates_bpm: np.ndarray
) -> HeartRateVariability:
    """Return the HRV of the clean segment of `bvp` that has the most beats.

    Args:
        bvp: (samples,), NaN in gaps.
        rates_bpm: (samples,) heart rate at each sample, NaN where it is unreliable.
    """
    candidates, reason = [], REASON_TOO_SHORT
    for segment in find_runs(np.isfinite(bvp + rates_bpm)):
        if segment.stop - segment.start < MIN_HRV_DURATION_S * fs_hz:
            continue
        reason = REASON_TOO_NOISY
        beats_s, noise_s = _estimate_beat_times_s(bvp[segment], fs_hz, rates_bpm[segment])
        intervals_s = np.diff(beats_s)
        medians_s = ndimage.median_filter(intervals_s, MEDIAN_INTERVAL_COUNT, mode="mirror")
        for regular_run in find_runs(np.abs(intervals_s / medians_s - 1) <= MAX_INTERVAL_DEVIATION):
            beat_span = slice(regular_run.start, regular_run.stop + 1)
            if np.ptp(beats_s[beat_span]) >= MIN_HRV_DURATION_S:
                candidate = HeartRateVariability(segment.start / fs_hz + beats_s[beat_span])
                noise_rmssd_ms = HeartRateVariability(noise_s[beat_span]).rmssd_ms
                if noise_rmssd_ms <= MAX_NOISE_FRACTION * candidate.rmssd_ms:
                    candidates.append(candidate)
    if not candidates:
        return HeartRateVariability(np.empty(0), reason)
    return max(candidates, key=lambda candidate: len(candidate.beats_s))


def _estimate_beat_times_s(
    bvp: np.ndarray, fs_hz: float, rates_bpm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the peak times (beats,) of the fundamental, and a proxy (beats,) for their noise.

    Beat times are sampled once per beat, so all their variability lies below half the heart rate,
    which sets the low-pass cutoff. Noise perturbs the amplitude of the fundamental as much as its
    phase, so the log amplitude, converted to seconds, serves as the proxy.
    """
    times_s, rate_hz = np.arange(len(bvp)) / fs_hz, np.median(rates_bpm) / 60
    carrier_rad = 2 * np.pi * np.cumsum(rates_bpm) / 60 / fs_hz
    sections = signal.butter(6, 0.55 * rate_hz, fs=fs_hz, output="sos")
    envelope = signal.sosfiltfilt(sections, bvp * np.exp(-1j * carrier_rad))
    cycles = np.maximum.accumulate(carrier_rad + np.unwrap(np.angle(envelope))) / (2 * np.pi)
    beats_s = np.interp(np.arange(np.ceil(cycles[0]) + 2, cycles[-1] - 2), cycles, times_s)
    amplitudes = np.interp(beats_s, times_s, np.abs(envelope))
    return beats_s, np.log(amplitudes + 1e-12) / (2 * np.pi * rate_hz)
