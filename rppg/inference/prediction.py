"""The result of running a model on one recording."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rppg.dsp.sampling import Signal


@dataclass(frozen=True)
class RateProfile:
    """A score for each heart rate in each window.

    Attributes:
        values: (windows, bins); NaN in a window without valid input. Each row is a probability
            distribution if the model sets `outputs_distribution`.
        axis_bpm: (bins,) evenly spaced heart rates.
        clock_error: relative standard error of `axis_bpm` that the frame timestamps cause.
    """

    values: np.ndarray
    axis_bpm: np.ndarray
    clock_error: float


@dataclass(frozen=True)
class PredictedWaveform:
    """A predicted BVP, with the signals that a waveform protocol compares with it.

    Attributes:
        times_s: (frames,) seconds since the first frame, sampled at `fps`.
        values: (frames,) float32 prediction; NaN where there is none.
        label: (frames,) reference PPG; NaN where there is none.
        baseline: (frames,) BVP of the untrained baseline.
        clip_frames: the model's clip length, for protocols that score clip by clip.
        is_differenced: whether `values`, `label` and `baseline` are first differences.
    """

    times_s: np.ndarray
    values: np.ndarray
    label: np.ndarray
    baseline: np.ndarray
    fps: float
    clip_frames: int
    is_differenced: bool

    def to_signal(self) -> Signal:
        """Return the predicted BVP, integrated if `is_differenced`."""
        return Signal(self.times_s, self.values.cumsum() if self.is_differenced else self.values)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields under their keys in a predictions file."""
        return {
            "time_s": self.times_s,
            "waveform": self.values,
            "label": self.label,
            "baseline": self.baseline,
            "fps": np.array(self.fps),
            "clip_frames": np.array(self.clip_frames),
            "differenced": np.array(self.is_differenced),
        }


@dataclass(frozen=True)
class RecordingPrediction:
    """The outputs of an `Estimator`. An output that the model lacks is None.

    Attributes:
        windows: a row per 10 s window, with `hr_bpm`, `reason` and the model's own columns.
            `reason` is empty unless `hr_bpm` is NaN.
        bvp_differences: (windows, 299) first differences of each window's BVP at 30 Hz.
        attention_frame: uint8 (height, width, channels) face crop on which the attention maps in
            `extras` are drawn.
        extras: further arrays for the predictions file, by key.
    """

    windows: pd.DataFrame
    waveform: PredictedWaveform | None = None
    profile: RateProfile | None = None
    bvp_differences: np.ndarray | None = None
    attention_frame: np.ndarray | None = None
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the content of a predictions file, which excludes `attention_frame`."""
        arrays = self.waveform.to_arrays() if self.waveform else {}
        if self.profile:
            arrays["profile"] = self.profile.values.astype(np.float16)
            arrays["axis_bpm"] = self.profile.axis_bpm
        if self.bvp_differences is not None:
            arrays["pulse_steps"] = self.bvp_differences.astype(np.float16)
        return arrays | self.extras
