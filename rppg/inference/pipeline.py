"""The steps from extracted arrays to final estimates that `Predictor` and `Stream` share."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint
from rppg.datasets.recording import Recording
from rppg.errors import UserError
from rppg.inference.artefacts import find_artefacts
from rppg.inference.estimator import Estimator, create_estimator
from rppg.inference.postprocessing import RatePostprocessor, TrackingState, reject_windows
from rppg.inference.precision import FULL_PRECISION
from rppg.inference.prediction import RecordingPrediction
from rppg.preprocessing import timeline
from rppg.preprocessing.extractors.base import Extractor
from rppg.preprocessing.labels import WindowLabeller
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.validation import validate_labels


@dataclass(frozen=True)
class InferencePipeline:
    """An estimator with its preprocessing and postprocessing, for recordings without labels.

    Attributes:
        landmark_interval: frames between two runs of FaceMesh, as in training.
    """

    estimator: Estimator
    postprocessor: RatePostprocessor
    landmark_interval: int

    @classmethod
    def from_checkpoint(
        cls,
        path: Path,
        postprocessor: RatePostprocessor,
        device: torch.device,
        precision: str = FULL_PRECISION,
    ) -> InferencePipeline:
        checkpoint = Checkpoint.load(path)
        with torch.random.fork_rng(devices=[]):  # weight initialisation advances the caller's RNG
            model = checkpoint.build_model()
        landmark_interval = checkpoint.spec.data.tracking.every_frames
        return cls(create_estimator(model, device, precision), postprocessor, landmark_interval)

    @cached_property
    def extractor(self) -> Extractor:
        """The model's extractor. Abstention also needs the cell grid and the control signals."""
        extractor = self.estimator.input_spec.create_extractor(self.landmark_interval)
        return replace(extractor, cells=True) if self.postprocessor.abstain else extractor

    def preprocess_recording(
        self, source: Recording, arrays: dict[str, np.ndarray]
    ) -> PreprocessedRecording:
        """Combine `source` with the `arrays` extracted from it.

        Raises:
            UserError: the timestamps are invalid, or the model cannot read the recording.
        """
        if len(arrays["time_s"]) < 2:
            raise UserError(
                f"{source.media} has at most one frame; a heart rate needs "
                f"{timeline.WINDOW_S:g} s of video."
            )
        try:
            labels = validate_labels(source.read_labels(arrays["time_s"]))
        except UserError as error:
            raise UserError(f"{source.media}: {error} fps=N overrides the timestamps.") from error
        recording = PreprocessedRecording(source, labels, arrays, WindowLabeller("waveform", 0.0))
        if incompatibility := self.estimator.input_spec.find_incompatibility(recording):
            raise UserError(f"{source.media}: {incompatibility}")
        return recording

    def predict_recording(
        self, recording: PreprocessedRecording, state: TrackingState | None = None
    ) -> RecordingPrediction:
        """Return the estimator's prediction, with postprocessed `windows`.

        `windows` gains `start_s`, `end_s`, `low_bpm`, `high_bpm`, `confidence` and `tracked`.

        Args:
            state: a stream's state, which is updated in place.
        """
        prediction = self.estimator.predict_recording(recording)
        if self.estimator.model.outputs_distribution:
            windows = self.postprocessor.process_windows(prediction, recording, state)
        else:
            windows = prediction.windows.assign(
                low_bpm=np.nan, high_bpm=np.nan, confidence=np.nan, tracked=False
            )
            if self.postprocessor.abstain and windows.hr_bpm.notna().any():
                windows = self._apply_abstention(windows, recording, state)
        starts_s = timeline.compute_window_starts_s(recording.labels.frame_times_s)
        windows = windows.assign(start_s=starts_s, end_s=starts_s + timeline.WINDOW_S)
        return replace(prediction, windows=windows)

    def _apply_abstention(
        self, windows: pd.DataFrame, recording: PreprocessedRecording, state: TrackingState | None
    ) -> pd.DataFrame:
        """Reject the windows where the bundled model abstains, or where `hr_bpm` is an artefact.

        This replaces `RatePostprocessor` for a model that outputs no distribution.
        """
        detector = self._pulse_detector
        if incompatibility := detector.estimator.input_spec.find_incompatibility(recording):
            raise UserError(
                "abstain=true detects the pulse with the bundled ridge model, which cannot read "
                f"{recording.source.media}. {incompatibility} Set abstain=false to skip detection."
            )
        if state and self.estimator.stream_stride_s != timeline.STRIDE_S:
            state = TrackingState()  # tracking assumes windows that are STRIDE_S apart
        detector_state = state.detector_state if state else None
        reasons = detector.predict_recording(recording, detector_state).windows.reason
        detector_rejections = pd.get_dummies(reasons).drop(columns="", errors="ignore")
        artefacts = find_artefacts(
            recording, windows, self.postprocessor.create_neighbourhood(state)
        )
        return reject_windows(windows, pd.concat([detector_rejections, artefacts], axis=1))

    @cached_property
    def _pulse_detector(self) -> InferencePipeline:
        return self.from_checkpoint(
            BUNDLED_CHECKPOINT_PATH, self.postprocessor, self.estimator.device
        )
