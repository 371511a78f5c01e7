"""Timestamped signals: interpolation, resampling and gap handling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MAX_GAP_S = 1.0  # the longest gap that is interpolated
MAX_DURATION_S = 24 * 3600


@dataclass(frozen=True)
class Signal:
    """A time series whose samples need not be uniformly spaced.

    Attributes:
        times_s: (samples,) non-decreasing timestamps.
        values: (samples, ...). NaN marks a missing value.
    """

    times_s: np.ndarray
    values: np.ndarray

    def interpolate(self, times_s: np.ndarray) -> np.ndarray:
        """Return the values (len(times_s), ...) by linear interpolation; constant past the ends."""
        if self.values.ndim == 1:
            return np.interp(times_s, self.times_s, self.values)
        positions = np.interp(times_s, self.times_s, np.arange(len(self.times_s)))
        before = self.values[np.floor(positions).astype(int)]
        after = self.values[np.ceil(positions).astype(int)]
        return before + (after - before) * (positions % 1).reshape(-1, *[1] * (before.ndim - 1))

    def resample(self, fs_hz: float) -> Signal:
        """Return the signal sampled uniformly at `fs_hz`, from its first timestamp to its last."""
        interval_count = round((self.times_s[-1] - self.times_s[0]) * fs_hz)
        times_s = self.times_s[0] + np.arange(interval_count + 1) / fs_hz
        return Signal(times_s, self.interpolate(times_s))

    def interpolate_short_gaps(
        self,
        times_s: np.ndarray,
        transform: Callable[[Signal], Signal] = lambda segment: segment,
        min_duration_s: float = 0.0,
    ) -> np.ndarray:
        """Return the values (len(times_s),), interpolated across short gaps and NaN in long gaps.

        A gap is the time between two valid samples, minus the mean sampling interval. Gaps of up to
        MAX_GAP_S are short, also at either end of `times_s`. Long gaps split the signal into
        segments.

        Args:
            transform: applied to each segment before interpolation; returns scalar values.
            min_duration_s: shorter segments are treated as missing.
        """
        interval_s = 1 / estimate_sample_rate_hz(self.times_s)
        max_interval_s = interval_s + MAX_GAP_S + 1e-6
        is_valid = np.isfinite(self.values).all(axis=tuple(range(1, self.values.ndim)))
        valid_times_s, valid_values = self.times_s[is_valid], self.values[is_valid]
        boundaries = np.flatnonzero(np.diff(valid_times_s) > max_interval_s) + 1
        split_times_s = np.split(valid_times_s, boundaries)
        segments = map(Signal, split_times_s, np.split(valid_values, boundaries), strict=True)
        result = np.full(len(times_s), np.nan)
        for segment in segments:
            if len(segment.times_s) < 2:
                continue
            first_s, last_s = segment.times_s[0], segment.times_s[-1]
            if last_s - first_s >= min_duration_s:
                start_s = -np.inf if first_s - times_s[0] <= max_interval_s else first_s
                stop_s = np.inf if times_s[-1] - last_s <= max_interval_s else last_s + interval_s
                span = slice(times_s.searchsorted(start_s), times_s.searchsorted(stop_s, "right"))
                result[span] = transform(segment).interpolate(times_s[span])
        return result

    def mask_constant_runs(self) -> Signal:
        """Return a copy with NaN in constant runs longer than MAX_GAP_S: frozen or padded data."""
        rows = self.values.reshape(len(self.values), -1)
        starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
        lengths = np.diff(starts, append=len(rows))
        is_long = self.times_s[starts + lengths - 1] - self.times_s[starts] > MAX_GAP_S
        values = self.values.astype(float)
        values[np.repeat(is_long, lengths)] = np.nan
        return Signal(self.times_s, values)


def estimate_sample_rate_hz(times_s: np.ndarray) -> float:
    """Return the mean sample rate, excluding long gaps; NaN for non-finite or constant times."""
    intervals_s = np.diff(times_s)
    if not (np.isfinite(intervals_s).all() and intervals_s.any()):
        return np.nan
    return float(1 / intervals_s[intervals_s <= np.median(intervals_s) + MAX_GAP_S].mean())
