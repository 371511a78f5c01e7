"""Validation and cleaning of a recording's timestamps and reference signals."""

from dataclasses import replace

import numpy as np

from rppg.datasets.io.lengths import compute_length_tolerance_s
from rppg.datasets.labels import interpolate_outliers
from rppg.datasets.recording import Labels
from rppg.dsp.sampling import MAX_DURATION_S, MAX_GAP_S, Signal, estimate_sample_rate_hz
from rppg.errors import UserError
from rppg.preprocessing.timeline import MIN_FPS

MAX_FPS = 500.0  # a higher rate indicates timestamps in another unit
RATE_RANGE_BPM = (20, 250)  # other values are oximeter codes for "no reading", or in another unit
MAX_PAUSE_S = 1800.0  # a longer interval between two frames is a clock jump


def validate_labels(labels: Labels) -> Labels:
    """Raise UserError for impossible timestamps or heart rates, and return cleaned `labels`.

    Outliers of the PPG are interpolated, and an oximeter's codes for "no reading" become NaN.
    """
    _validate_frame_times(labels.frame_times_s)
    for signal in filter(None, (labels.ppg, labels.rate_bpm)):
        _validate_reference_times(signal.times_s, labels.frame_times_s[-1], labels.is_aligned)
    if labels.ppg:
        _validate_ppg_sample_rate(labels.ppg.times_s)
        ppg, notes = interpolate_outliers(labels.ppg)
        labels = replace(labels, ppg=ppg, notes=labels.notes + notes)
    if labels.rate_bpm:
        labels = replace(labels, rate_bpm=_mask_invalid_rates(labels.rate_bpm))
    return labels


def _is_non_decreasing(times_s: np.ndarray) -> bool:
    return bool(np.isfinite(times_s).all() and (np.diff(times_s) >= 0).all())


def _validate_frame_times(times_s: np.ndarray) -> None:
    if not (_is_non_decreasing(times_s) and times_s.any()):
        raise UserError(
            "The frame timestamps are missing, constant or decreasing. Supply increasing times."
        )
    # Timestamps that were rounded to seconds repeat, and their mean rate would look valid.
    if not MIN_FPS <= (fps := estimate_sample_rate_hz(np.unique(times_s))) <= MAX_FPS:
        raise UserError(
            f"The frame rate computed from the timestamps is {fps:.3g} fps; expected {MIN_FPS:g} "
            f"to {MAX_FPS:g} fps. Check that the timestamps are in seconds and are not rounded."
        )
    if times_s[-1] > MAX_DURATION_S:
        raise UserError(
            f"The recording lasts {times_s[-1] / 3600:.0f} h; the limit is "
            f"{MAX_DURATION_S // 3600} h. Split the recording."
        )
    # Windows cover the pauses too, so pauses cost memory.
    intervals_s = np.diff(times_s)
    longest_s, paused_s = intervals_s.max(), intervals_s[intervals_s > MAX_GAP_S].sum()
    if longest_s > MAX_PAUSE_S or paused_s > max(MAX_PAUSE_S, times_s[-1] - paused_s):
        raise UserError(
            f"The clock jumps by {longest_s:,.0f} s between two frames, and by {paused_s:,.0f} s "
            f"in total; the limit is {MAX_PAUSE_S:,.0f} s. Correct the frame timestamps, or split "
            "the recording at the jump."
        )


def _validate_reference_times(times_s: np.ndarray, video_s: float, is_aligned: bool) -> None:
    first_s, last_s = times_s[[0, -1]]
    if not _is_non_decreasing(times_s):
        raise UserError(
            "The reference timestamps are missing or decreasing. Correct the reference file."
        )
    mismatch_s = max(abs(first_s), abs(last_s - video_s))
    if not is_aligned and mismatch_s > compute_length_tolerance_s(video_s):
        raise UserError(
            f"The video lasts {video_s:.1f} s, but its reference lasts {last_s - first_s:.1f} s "
            f"(from {first_s:.1f} s). Check that neither file is truncated, and that both belong "
            "to the same recording."
        )


def _validate_ppg_sample_rate(times_s: np.ndarray) -> None:
    if (fs_hz := estimate_sample_rate_hz(np.unique(times_s))) < MIN_FPS:
        raise UserError(
            f"The sample rate computed from the PPG timestamps is {fs_hz:.3g} Hz; expected "
            f"{MIN_FPS:g} Hz or more. Check that the timestamps are not rounded, and that the "
            "column is not a heart rate."
        )


def _mask_invalid_rates(rate_bpm: Signal) -> Signal:
    """Return `rate_bpm` with NaN for "no reading". Raise if no value is a possible heart rate."""
    (min_bpm, max_bpm), values = RATE_RANGE_BPM, rate_bpm.values
    readings = values[values > 0]
    if len(readings) and not ((readings >= min_bpm) & (readings <= max_bpm)).any():
        raise UserError(
            f"The reference heart rate ranges from {readings.min():g} to {readings.max():g}; "
            f"expected {min_bpm}–{max_bpm} bpm. Convert it to beats per minute."
        )
    return Signal(rate_bpm.times_s, np.where((values > 0) & (values <= max_bpm), values, np.nan))
