"""Label processing that several readers share: sample times, outliers and IMU activity."""

from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from rppg.datasets.io.lengths import (
    FPS_TOLERANCE,
    FRAME_COUNT_TOLERANCE,
    MAX_LENGTH_MISMATCH,
    count_matched_frames,
    is_length_plausible,
)
from rppg.datasets.recording import Labels
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz

# In multiples of the PPG's steepest step. A smaller spike does not move the spectral peak.
OUTLIER_THRESHOLD = 20
STEEPEST_STEP_QUANTILE = 0.98
MEDIAN_FILTER_SAMPLES = 5


def compute_imu_activity(times_s: np.ndarray, acceleration: np.ndarray) -> Signal:
    """Return egoPPG's IMU feature: the norm of the standardised differences of the (n, 3) axes."""
    differences = np.diff(acceleration, axis=0)
    standardised = differences / np.maximum(np.nanstd(differences, axis=0), 1e-12)
    return Signal(times_s, np.r_[np.linalg.norm(standardised, axis=1), 0])


def interpolate_outliers(ppg: Signal) -> tuple[Signal, tuple[str, ...]]:
    """Return `ppg` with isolated outliers interpolated, and a note for the audit if it had any.

    A flipped bit or a dropped decimal point causes such an outlier, and the band-pass filter's
    response to it oscillates at a plausible heart rate.
    """
    finite_indices = np.flatnonzero(np.isfinite(ppg.values))
    if len(finite_indices) < MEDIAN_FILTER_SAMPLES:
        return ppg, ()
    values = ppg.values[finite_indices]
    steepest_step = np.quantile(np.abs(np.diff(values)), STEEPEST_STEP_QUANTILE)
    deviations = np.abs(values - median_filter(values, MEDIAN_FILTER_SAMPLES, mode="mirror"))
    is_outlier = deviations > OUTLIER_THRESHOLD * steepest_step
    if not (steepest_step and is_outlier.any()):
        return ppg, ()
    valid_indices, outlier_indices = finite_indices[~is_outlier], finite_indices[is_outlier]
    repaired = ppg.values.astype(float)
    repaired[outlier_indices] = np.interp(outlier_indices, valid_indices, ppg.values[valid_indices])
    note = f"{len(outlier_indices)} outlier(s) in the reference PPG were interpolated"
    return Signal(ppg.times_s, repaired), (note,)


def create_per_frame_labels(
    ppg: np.ndarray, fps: float, media_times_s: np.ndarray | None, label_path: Path
) -> Labels:
    """Return the labels for `ppg` (n,), which spans a video with the published frame rate `fps`.

    A PPG of another length is stretched over the frames, as in the datasets' own loaders. That
    scales its heart rate, so beyond FPS_TOLERANCE all samples become NaN instead.
    """
    count_matched_frames(ppg, media_times_s, label_path, MAX_LENGTH_MISMATCH)
    frame_count = len(ppg if media_times_s is None else media_times_s)
    times_s = np.arange(frame_count) / fps
    if frame_count == len(ppg):
        return Labels(times_s, Signal(times_s, ppg), is_clock_assumed=True)
    note = f"{label_path.name} has {len(ppg)} samples for {frame_count} frames"
    if abs(len(ppg) - frame_count) > max(FRAME_COUNT_TOLERANCE, FPS_TOLERANCE * frame_count):
        ppg = np.full(len(ppg), np.nan)
        note += ", so their times are unknown: none is used"
    else:
        note += ", and was resampled to them"
    signal = Signal(np.linspace(0, (frame_count - 1) / fps, len(ppg)), ppg)
    return Labels(times_s, signal, is_clock_assumed=True, notes=(note,))


def create_fixed_rate_labels(
    ppg: np.ndarray, ppg_hz: float, fps: float, media_times_s: np.ndarray | None
) -> Labels:
    """Return the labels for `ppg` (n,), which is sampled at `ppg_hz` from the first frame on.

    `fps` is the published frame rate. It gives the frame times if `media_times_s` is None.
    """
    signal = Signal(np.arange(len(ppg)) / ppg_hz, ppg)
    if media_times_s is None:
        times_s = np.arange(np.ceil(len(ppg) / ppg_hz * fps)) / fps
        return Labels(times_s, signal, is_clock_assumed=True)
    times_s = media_times_s - media_times_s[0]
    is_fps_confirmed = abs(estimate_sample_rate_hz(times_s) / fps - 1) <= FPS_TOLERANCE
    is_aligned = is_fps_confirmed and is_length_plausible(len(ppg) / ppg_hz, times_s[-1])
    return Labels(times_s, signal, is_aligned=is_aligned)
