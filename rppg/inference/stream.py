"""Causal heart rate estimation on frames that arrive one at a time, in constant memory."""

import math
from collections import deque
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from rppg.errors import UserError
from rppg.inference.pipeline import InferencePipeline
from rppg.inference.postprocessing import TrackingState
from rppg.inference.sources import UnlabelledRecording
from rppg.preprocessing.extractors.crops import CropExtractor
from rppg.preprocessing.inputs.windows import REASON_NO_FACE
from rppg.preprocessing.timeline import MIN_FPS, WINDOW_S
from rppg.video.crops import crop_face, smooth_boxes
from rppg.video.rois import FrameFeatures, ROIExtractor, stack_features

# A placeholder recording. Error messages print its `media` path, which reads "the stream".
STREAM_SOURCE = UnlabelledRecording("stream", "stream", "", Path("the stream"))
BOX_AVERAGE_FRAMES = 15  # a face crop uses the mean of this many bounding boxes
MAX_FRAME_INTERVAL_S = 3600


@dataclass(frozen=True)
class WindowEstimate:
    """The estimate for one window. The defaults describe a window with too few frames.

    Attributes:
        start_s, end_s: seconds since the first frame.
        low_bpm, high_bpm: the 90 % interval of `hr_bpm`.
        confidence: the probability within 5 bpm of `hr_bpm`.
        tracked: whether `hr_bpm` also depends on neighbouring windows.
        reason: why `hr_bpm` is NaN; empty otherwise.
    """

    start_s: float
    end_s: float
    hr_bpm: float = np.nan
    low_bpm: float = np.nan
    high_bpm: float = np.nan
    confidence: float = np.nan
    tracked: bool = False
    reason: str = REASON_NO_FACE


class Stream:
    """Estimates each window as soon as its last frame has been pushed. Nothing is written to disk.

    Attributes:
        first_time_s: the timestamp of the first frame; NaN before it is pushed.
        buffer: the features of the current window's frames, with face crops for a video model.
    """

    def __init__(self, pipeline: InferencePipeline) -> None:
        extractor = pipeline.extractor
        if incompatibility := extractor.find_incompatibility(STREAM_SOURCE):
            raise UserError(f"This model cannot read a stream. {incompatibility}")
        self.first_time_s = math.nan
        self.buffer: deque[FrameFeatures] = deque()
        self._pipeline = pipeline
        self._crop_extractor = extractor if isinstance(extractor, CropExtractor) else None
        self._roi_extractor = ROIExtractor(pipeline.landmark_interval, cells=True)
        self._face_extents_px: deque[np.ndarray] = deque(maxlen=BOX_AVERAGE_FRAMES)
        self._state = TrackingState()
        self._previous_time_s = -math.inf
        self._window_start_s = 0.0

    def push(self, image: np.ndarray, time_s: float) -> list[WindowEstimate]:
        """Add a frame, and return the estimates of the windows that it completes.

        Args:
            image: uint8 RGB, (height, width, 3).
            time_s: the frame's timestamp in seconds, with any origin.
        """
        self._validate_frame(image, time_s)
        if math.isnan(self.first_time_s):
            self.first_time_s = time_s
        self._previous_time_s = time_s
        # The frame is queued until its landmarks are known, and a camera may reuse its array.
        frames = self._roi_extractor.push_frame(time_s - self.first_time_s, image.copy())
        return self._append_frames(frames)

    def close(self) -> list[WindowEstimate]:
        """Process the queued frames, and return the estimates of the windows that they complete."""
        estimates = self._append_frames(self._roi_extractor.flush())
        if len(self.buffer) > 1:
            first_s, last_s = self.buffer[0]["time_s"], self.buffer[-1]["time_s"]
            frame_interval_s = (last_s - first_s) / (len(self.buffer) - 1)
            estimates += self._estimate_windows_until(last_s + frame_interval_s)
        return estimates

    def _validate_frame(self, image: np.ndarray, time_s: float) -> None:
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
            raise UserError(
                f"image is {image.dtype} {image.shape}; it must be uint8 (height, width, 3)."
            )
        if not math.isfinite(time_s):
            raise UserError(f"time_s is {time_s}; it must be a finite number of seconds.")
        previous_s, is_first = self._previous_time_s, math.isnan(self.first_time_s)
        if not (is_first or previous_s <= time_s < previous_s + MAX_FRAME_INTERVAL_S):
            raise UserError(
                f"time_s is {time_s}; it must be from 0 to {MAX_FRAME_INTERVAL_S} s after the "
                f"previous frame's time_s of {previous_s}."
            )

    def _append_frames(self, frames: list[FrameFeatures]) -> list[WindowEstimate]:
        estimates = []
        for features in frames:
            image = features.pop("image")
            if self._crop_extractor:
                self._face_extents_px.append(np.array(features["extent_px"]))
                box_px = smooth_boxes(np.array(self._face_extents_px)).mean(axis=0)
                features["image"] = crop_face(image, box_px, self._crop_extractor.size_px)
            self.buffer.append(features)
            estimates += self._estimate_windows_until(features["time_s"])
        return estimates

    def _estimate_windows_until(self, time_s: float) -> list[WindowEstimate]:
        estimates = []
        while self._window_start_s + WINDOW_S <= time_s + 1e-3:  # containers round to milliseconds
            while len(self.buffer) > 1 and self.buffer[1]["time_s"] <= self._window_start_s:
                self.buffer.popleft()
            estimates.append(self._estimate_window(self._window_start_s))
            self._window_start_s += self._pipeline.estimator.stream_stride_s
        return estimates

    def _estimate_window(self, start_s: float) -> WindowEstimate:
        end_s = start_s + WINDOW_S
        if len(self.buffer) < MIN_FPS * WINDOW_S + 1:
            return WindowEstimate(start_s, end_s)
        arrays = stack_features(self.buffer)
        arrays["time_s"] = (arrays["time_s"] - start_s).clip(0, WINDOW_S)
        if self._crop_extractor:
            arrays |= self._crop_extractor.pack_crops(features["image"] for features in self.buffer)
        recording = self._pipeline.preprocess_recording(STREAM_SOURCE, arrays)
        windows = self._pipeline.predict_recording(recording, self._state).windows
        if windows.confidence.isna().all():  # the heart rate may change while the face is lost
            self._state = TrackingState()
        (row,) = windows[[field.name for field in fields(WindowEstimate)]].to_dict("records")
        return WindowEstimate(**row | {"start_s": start_s, "end_s": end_s})
