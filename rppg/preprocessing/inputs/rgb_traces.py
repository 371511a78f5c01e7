"""The input of `ridge`: the raw RGB trace of each ROI and the head motion, in 10 s windows."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.ndimage import uniform_filter1d

from rppg.dsp.sampling import Signal
from rppg.preprocessing import timeline
from rppg.preprocessing.extractors.traces import TraceExtractor
from rppg.preprocessing.inputs.spec import InputKind, InputSpec
from rppg.preprocessing.inputs.windows import WindowInputs, sample_noisy_sinusoid, select_reasons
from rppg.preprocessing.recording import PreprocessedRecording

RGB_TRACE_HZ = 30.0
RGB_WINDOW_SAMPLES = round(timeline.WINDOW_S * RGB_TRACE_HZ)
MOTION_CHANNEL_COUNT = 4
ROI_BATCH_SIZE = 8  # bounds the memory for a long recording
# A window is frozen if fewer than this fraction of its samples differ from the previous sample.
MIN_CHANGING_FRACTION, MIN_INTENSITY_CHANGE = 0.2, 1e-4


@dataclass(frozen=True)
class RGBTraceInputSpec(InputSpec[WindowInputs]):
    """`WindowInputs.pulse` is the mean RGB (windows, rois, 3, 300) from 0 to 255, at 30 Hz.

    The auxiliary input `motion` (windows, 4, 300) is the deviation from the median head pose: x, y
    and width in face widths, and tilt in radians.

    Attributes:
        cells: use the 8×8 cells of the face grid (`CellGrid`) as ROIs, if the recording has them.
        motion: use the head motion, if the recording has it. Otherwise that input is zeros.
    """

    kind: ClassVar[InputKind] = "rgb_traces"
    band_bpm: tuple[float, float]
    cells: bool
    motion: bool

    def create_extractor(self, landmark_interval: int) -> TraceExtractor:
        return TraceExtractor(landmark_interval, cells=True)

    def find_incompatibility(self, recording: PreprocessedRecording) -> str | None:
        if recording.is_grey:
            return (
                "The recording is greyscale, but this model requires colour. "
                "Use a model that reads one channel."
            )
        rgb = recording.arrays["rgb"]
        if (minimum := np.nanmin(rgb, initial=0)) < 0:
            return (
                f"The minimum of rgb is {minimum:.3g}, which is below 0. "
                "This model requires raw intensities from 0 to 255."
            )
        if recording.has_varying_trace and not 1 < (maximum := np.nanmax(rgb)) <= 256:
            return (
                f"The maximum of rgb is {maximum:.3g}. "
                "This model requires raw intensities on the scale from 0 to 255."
            )
        return None

    def build_inputs(self, recording: PreprocessedRecording) -> WindowInputs:
        key = "cells" if self.cells and "cells" in recording.arrays else "rgb"
        rgb = _resample_rois(recording, recording.get_rgb_traces(key).values)
        motion = np.zeros((MOTION_CHANNEL_COUNT, rgb.shape[-1]), np.float32)
        if self.motion and "motion" in recording.arrays and recording.has_varying_trace:
            motion = _resample_relative_motion(recording)

        to_windows = partial(_cut_windows, window_count=recording.window_count)
        mask = to_windows(np.isfinite(rgb[:, 0])).min(axis=-1)
        is_changing = np.abs(np.diff(rgb, prepend=rgb[..., :1])) > MIN_INTENSITY_CHANGE
        is_changing = is_changing.max(axis=(0, 1))
        reason = select_reasons(
            is_missing=~mask.any(axis=1),
            is_flat=to_windows(is_changing).mean(axis=-1) < MIN_CHANGING_FRACTION,
        )
        return WindowInputs(
            to_windows(np.nan_to_num(rgb)), mask, reason, {"motion": to_windows(motion)}
        )

    def create_example_inputs(self, window_count: int, roi_count: int) -> dict[str, np.ndarray]:
        generator = np.random.default_rng(roi_count)
        bvp = sample_noisy_sinusoid(generator, (window_count, roi_count, 3, RGB_WINDOW_SAMPLES))
        motion_shape = window_count, MOTION_CHANNEL_COUNT, RGB_WINDOW_SAMPLES
        return {
            "pulse": (128 + bvp * [[0.1], [0.3], [0.2]]).astype(np.float32),
            "mask": np.ones((window_count, roi_count), bool),
            "motion": (1e-3 * generator.standard_normal(motion_shape)).astype(np.float32),
        }


def resample_to_windows(recording: PreprocessedRecording, values: np.ndarray) -> np.ndarray:
    """Resample `values` (frames, rois, channels) to a view (windows, rois, channels, 300)."""
    return _cut_windows(_resample_rois(recording, values), recording.window_count)


def _cut_windows(samples: np.ndarray, window_count: int) -> np.ndarray:
    return np.moveaxis(timeline.cut_windows(samples, RGB_TRACE_HZ), -2, 0)[:window_count]


def _resample_relative_motion(recording: PreprocessedRecording) -> np.ndarray:
    """Return the deviation (4, samples) from the median head pose; zeros in long gaps."""
    pose = recording.get_signal("motion").values
    median_pose = np.nanmedian(pose, axis=0)
    face_width_px = median_pose[2]
    relative_pose = (pose - median_pose) / np.r_[[face_width_px] * 3, 1]
    return np.nan_to_num(_resample_rois(recording, relative_pose[:, None]))[0]


def _resample_rois(recording: PreprocessedRecording, values: np.ndarray) -> np.ndarray:
    """Resample `values` (frames, rois, channels) to float32 (rois, channels, samples) at 30 Hz.

    Long gaps are NaN. A higher frame rate is reduced by averaging frames, not by dropping them.
    """
    frame_times_s, fps = recording.labels.frame_times_s, recording.fps
    times_s = timeline.compute_sample_times_s(frame_times_s, RGB_TRACE_HZ)
    average_length = max(1, round(fps / RGB_TRACE_HZ))
    delay_s = (average_length + 1) % 2 / 2 / fps  # an even-length average lags by half a frame
    result = np.full((*values.shape[1:], len(times_s)), np.nan, np.float32)
    # ROIs with the same gaps are interpolated together.
    rois_by_validity: dict[bytes, list[int]] = {}
    for roi, is_valid in enumerate(np.isfinite(values).all(axis=2).T):
        rois_by_validity.setdefault(is_valid.tobytes(), []).append(roi)
    for validity, rois in rois_by_validity.items():
        if (is_valid := np.frombuffer(validity, bool)).sum() < 2:
            continue
        nan_in_gaps = timeline.mark_long_gaps(frame_times_s, is_valid, times_s)
        valid_times_s = frame_times_s[is_valid] - delay_s
        for start in range(0, len(rois), ROI_BATCH_SIZE):
            batch = rois[start : start + ROI_BATCH_SIZE]
            averaged = uniform_filter1d(values[:, batch][is_valid], average_length, axis=0)
            resampled = Signal(valid_times_s, averaged).interpolate(times_s)
            result[batch] = np.moveaxis(resampled, 0, -1) + nan_in_gaps
    return result
