"""The time axes of a recording: its duration, its uniform sample times and its windows.

Every `frame_times_s` is (frames,), in seconds from the first frame.
"""

import numpy as np

from rppg.dsp.sampling import Signal, estimate_sample_rate_hz

WINDOW_S = 10.0
STRIDE_S = 0.5
BVP_HZ = 60.0  # the common sample rate of the BVP and the PPG, whatever the frame rate
BVP_WINDOW_SAMPLES = round(WINDOW_S * BVP_HZ)
MIN_FPS = 7.0  # two samples per beat at 200 bpm, with a small margin
TIMESTAMP_RESOLUTION_S = 1e-3  # containers round timestamps to milliseconds
CAMERA_FPS = (15, 20, 24, 25, 30, 50, 60)
# The relative shortfall from a camera's frame rate that indicates dropped frames. The lower limit
# excludes the exact NTSC rates, such as 29.97.
MIN_FPS_SHORTFALL, MAX_FPS_SHORTFALL = 0.0015, 0.04


def compute_duration_s(frame_times_s: np.ndarray) -> float:
    """Return the duration including the last frame's interval: 10 s for 300 frames at 30 fps."""
    return float(frame_times_s[-1] + 1 / estimate_sample_rate_hz(frame_times_s))


def has_averaged_timestamps(frame_times_s: np.ndarray) -> bool:
    """Return whether the timestamps are uniform, at slightly less than a camera's frame rate.

    That results from a header that stores only the mean rate of a video with dropped frames.
    """
    if len(inner_s := frame_times_s[1:-1]) < 2:
        return False
    uniform_s = np.linspace(inner_s[0], inner_s[-1], len(inner_s))
    if np.abs(inner_s - uniform_s).max() > 2 * TIMESTAMP_RESOLUTION_S:
        return False
    shortfalls = 1 - estimate_sample_rate_hz(inner_s) / np.array(CAMERA_FPS)
    shortfall = shortfalls[shortfalls > -MIN_FPS_SHORTFALL].min(initial=1)
    return bool(MIN_FPS_SHORTFALL < shortfall < MAX_FPS_SHORTFALL)


def compute_window_starts_s(frame_times_s: np.ndarray) -> np.ndarray:
    """Return the start (windows,) of each window that fits, at multiples of STRIDE_S."""
    latest_start_s = compute_duration_s(frame_times_s) - WINDOW_S + TIMESTAMP_RESOLUTION_S
    return STRIDE_S * np.arange(np.floor(latest_start_s / STRIDE_S) + 1)


def compute_sample_times_s(frame_times_s: np.ndarray, fs_hz: float = BVP_HZ) -> np.ndarray:
    """Return uniform times at `fs_hz`, from 0, that cover every window."""
    return np.arange(np.ceil(compute_duration_s(frame_times_s) * fs_hz)) / fs_hz


def cut_windows(samples: np.ndarray, fs_hz: float = BVP_HZ) -> np.ndarray:
    """Return a view (..., windows, window samples) of `samples` (..., samples) from time 0.

    The view may have one window more than `compute_window_starts_s` gives.
    """
    if samples.shape[-1] < (length := round(WINDOW_S * fs_hz)):
        return np.empty((*samples.shape[:-1], 0, length), samples.dtype)
    windows = np.lib.stride_tricks.sliding_window_view(samples, length, axis=-1)
    return windows[..., :: round(STRIDE_S * fs_hz), :]


def mark_long_gaps(
    frame_times_s: np.ndarray, is_valid: np.ndarray, times_s: np.ndarray
) -> np.ndarray:
    """Return (len(times_s),): NaN in long gaps between the frames with `is_valid`, else 0."""
    return Signal(frame_times_s, np.where(is_valid, 0, np.nan)).interpolate_short_gaps(times_s)
