"""A recording's predicted BVP and reference PPG, and the time lag between them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

MAX_LAG_S = 1.0


@dataclass(frozen=True)
class RecordingWaveforms:
    """The waveforms of one recording, with one sample per frame.

    Attributes:
        prediction: (n_frames,) the model's BVP.
        label: (n_frames,) the reference PPG; NaN where there is none.
        baseline: (n_frames,) the untrained baseline's BVP.
        differenced: whether all three are first differences.
    """

    subject: str
    recording: str
    condition: str
    prediction: np.ndarray
    label: np.ndarray
    baseline: np.ndarray
    fps: float
    clip_frames: int
    differenced: bool

    @classmethod
    def from_arrays(
        cls, subject: str, recording: str, condition: str, arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Convert saved prediction `arrays`, truncated to whole clips as in published protocols."""
        clip_frames = int(arrays["clip_frames"])
        frame_count = len(arrays["label"]) // clip_frames * clip_frames
        return cls(
            subject,
            recording,
            condition,
            prediction=arrays["waveform"][:frame_count].astype(float),
            label=arrays["label"][:frame_count].astype(float),
            baseline=arrays["baseline"][:frame_count].astype(float),
            fps=float(arrays["fps"]),
            clip_frames=clip_frames,
            differenced=bool(arrays["differenced"]),
        )

    def trim_to_label(self) -> Self:
        """Drop unlabelled frames at both ends, unless fewer than `clip_frames` have a label."""
        labelled_indices = np.flatnonzero(np.isfinite(self.label))
        if len(labelled_indices) < self.clip_frames:
            return self
        frames = slice(labelled_indices[0], labelled_indices[-1] + 1)
        return replace(
            self,
            prediction=self.prediction[frames],
            label=self.label[frames],
            baseline=self.baseline[frames],
        )

    def split_signal(self, signal: np.ndarray, window_frames: int) -> np.ndarray:
        """Split `signal` (n_frames,) into (n_windows, window_frames), dropping the remainder.

        If the recording is `differenced`, each window is integrated.
        """
        windows = signal[: len(signal) // window_frames * window_frames].reshape(-1, window_frames)
        return windows.cumsum(axis=1) if self.differenced else windows


def correlate_clips(
    prediction: np.ndarray, label: np.ndarray, clip_frames: int, lag_frames: int
) -> np.ndarray:
    """Return Pearson's r (n_clips,) between `label` and `prediction` advanced by `lag_frames`.

    Frames at which either signal is NaN are ignored. r is NaN for a constant clip.
    """
    frame_count = min(len(prediction), len(label)) // clip_frames * clip_frames
    padded = np.pad(prediction, abs(lag_frames), constant_values=np.nan)
    shifted = padded[abs(lag_frames) + lag_frames :]
    clips = np.stack([shifted[:frame_count], label[:frame_count]]).reshape(2, -1, clip_frames)
    is_valid = np.isfinite(clips).all(axis=0)
    clips = np.where(is_valid, clips, 0)
    means = clips.sum(axis=2, keepdims=True) / np.maximum(is_valid.sum(axis=1, keepdims=True), 1)
    x, y = (clips - means) * is_valid
    norms = np.linalg.norm(x, axis=1) * np.linalg.norm(y, axis=1)
    return (x * y).sum(axis=1) / np.where(norms > 1e-6, norms, np.nan)


def fit_lag(
    prediction: np.ndarray, label: np.ndarray, clip_frames: int, fps: float
) -> tuple[int, float]:
    """Find the lag within ±`MAX_LAG_S` that maximises the mean of `correlate_clips`.

    Returns:
        The lag in frames, positive if `prediction` is delayed, and the gain in mean r over lag 0.
    """
    max_lag_frames = round(MAX_LAG_S * fps)
    lags = sorted(range(-max_lag_frames, max_lag_frames + 1), key=abs)  # ties go to the smallest
    correlations = np.array([correlate_clips(prediction, label, clip_frames, lag) for lag in lags])
    is_valid_clip = np.isfinite(correlations).all(axis=0)
    if not is_valid_clip.any():
        return 0, np.nan
    means = correlations[:, is_valid_clip].mean(axis=1)
    return lags[means.round(9).argmax()], means.max() - means[0]


def compute_null_gain(recordings: list[RecordingWaveforms]) -> float:
    """Return the mean gain of `fit_lag` when each prediction has another subject's label."""
    gains = []
    for index, recording in enumerate(recordings):
        rotated = recordings[index:] + recordings[:index]
        labels = (other.label for other in rotated if other.subject != recording.subject)
        if (label := next(labels, None)) is not None:
            _, gain = fit_lag(recording.prediction, label, recording.clip_frames, recording.fps)
            gains.append(gain)
    finite_gains = [gain for gain in gains if np.isfinite(gain)]
    return float(np.mean(finite_gains)) if finite_gains else np.nan
