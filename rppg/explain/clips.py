"""A recording's clips as attribution inputs, with the model's accuracy on each.

Clips do not overlap, and are indexed from the start of the recording. For a rate model, a clip is
a 10 s window.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import cast, override

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rppg.dsp.quality import CARDIAC_HALF_WIDTH_BPM
from rppg.evaluation.protocols import WaveformProtocol
from rppg.evaluation.waveforms import RecordingWaveforms
from rppg.explain.inputs import (
    AttributionInput,
    ScalogramAttributionInput,
    SpectralGainAttributionInput,
)
from rppg.files import read_yaml
from rppg.inference.estimator import Estimator
from rppg.inference.rate import load_window_batch
from rppg.inference.waveform import load_clip_features
from rppg.models.rate import RateModel
from rppg.models.waveform import WaveformModel
from rppg.paths import CONF_DIR
from rppg.preprocessing.inputs.spec import InputKind
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.timeline import WINDOW_S

METRIC_COLUMNS = ["start_s", "end_s", "hr_bpm", "reference_bpm", "waveform_r", "snr_db"]
XAI_PROTOCOL_PATH = CONF_DIR / "protocol" / "xai.yaml"
VIDEO_OCCLUSION_GRID = (8, 8)
SCALOGRAM_OCCLUSION_COLUMNS = 30
GAIN_BAND_COUNT, GAIN_OCCLUSION_COLUMNS, MAX_GAIN_OCCLUSION_ROWS = 80, 20, 16


@dataclass(frozen=True)
class AttributionClip:
    """One clip to explain.

    Attributes:
        frame: the middle frame of a video clip, uint8 (height, width, channels).
        cardiac_mask: for a rate model, (rois, rates), true near the reference heart rate.
    """

    attribution_input: AttributionInput
    frame: np.ndarray | None = None
    cardiac_mask: np.ndarray | None = None


class RecordingClips(ABC):
    """The clips of `recording`, for the model of `estimator`."""

    def __init__(self, estimator: Estimator, recording: PreprocessedRecording) -> None:
        self.estimator, self.recording = estimator, recording

    @abstractmethod
    def list_indices(self) -> list[int]:
        """Return the indices of the clips that have a face and a valid label."""

    @abstractmethod
    def load_clip(self, index: int) -> AttributionClip:
        """Load a clip of `list_indices` onto the estimator's device."""

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per clip index, with METRIC_COLUMNS and the absolute error `error_bpm`."""
        table = self._score_clips()
        error_bpm = (table.hr_bpm - table.reference_bpm).abs()
        return table.reindex(columns=METRIC_COLUMNS).assign(error_bpm=error_bpm)

    @abstractmethod
    def _score_clips(self) -> pd.DataFrame:
        """Return a row per clip index, with the columns of METRIC_COLUMNS that apply."""


class VideoClips(RecordingClips):
    """Clips of face crops. The predicted waveform is scored with the XAI paper's protocol."""

    @property
    def model(self) -> WaveformModel:
        return cast(WaveformModel, self.estimator.model)

    @override
    def list_indices(self) -> list[int]:
        length = self.model.input.clip_frames
        starts = self.model.input.get_inputs(self.recording).find_valid_clip_starts(length, length)
        return [start // length for start in starts]

    @override
    def load_clip(self, index: int) -> AttributionClip:
        model, device = self.model, self.estimator.device
        video, length = model.input.get_inputs(self.recording), model.input.clip_frames
        start = index * length
        features, auxiliary_inputs = load_clip_features(model, video, start, device)
        label = torch.from_numpy(video.label[None, start : start + length]).to(device)
        return AttributionClip(
            AttributionInput(model, features, label, VIDEO_OCCLUSION_GRID, auxiliary_inputs),
            frame=video.read_frames(start + length // 2, 1)[0],
        )

    @override
    def _score_clips(self) -> pd.DataFrame:
        arrays = self.estimator.predict_recording(self.recording).to_arrays()
        protocol = WaveformProtocol(**read_yaml(XAI_PROTOCOL_PATH)["published"])
        return protocol.score_recordings([RecordingWaveforms.from_arrays("", "", "", arrays)])


class WindowClips(RecordingClips):
    """The windows that start at a multiple of WINDOW_S. Maps cover ROIs and heart rates."""

    @property
    def model(self) -> RateModel:
        return cast(RateModel, self.estimator.model)

    @override
    def list_indices(self) -> list[int]:
        windows, inputs = self.recording.windows, self.model.input.get_inputs(self.recording)
        starts_s = windows.start_s[(windows.unscored == "") & (inputs.reason == "")]
        return [round(start_s / WINDOW_S) for start_s in starts_s if start_s % WINDOW_S == 0]

    @override
    def load_clip(self, index: int) -> AttributionClip:
        windows, inputs = self.recording.windows, self.model.input.get_inputs(self.recording)
        window_indices = np.flatnonzero(windows.start_s == index * WINDOW_S)
        batch = load_window_batch(inputs, window_indices, self.estimator.device)
        reference_bpm = windows.reference_bpm[window_indices[0]]
        attribution_input, rates_bpm = self._create_input(batch, torch.tensor([reference_bpm]))
        is_cardiac = np.abs(rates_bpm - reference_bpm) <= CARDIAC_HALF_WIDTH_BPM
        cardiac_mask = np.outer(batch["mask"].cpu(), is_cardiac)
        return AttributionClip(attribution_input, cardiac_mask=cardiac_mask)

    @override
    def _score_clips(self) -> pd.DataFrame:
        prediction = self.estimator.predict_recording(self.recording)
        table = self.recording.windows.join(prediction.windows)
        return table[table.start_s % WINDOW_S == 0].reset_index()

    @abstractmethod
    def _create_input(
        self, batch: dict[str, Tensor], label: Tensor
    ) -> tuple[AttributionInput, np.ndarray]:
        """Return the input for a `batch` of one window, and the heart rate of each map column."""


class ScalogramClips(WindowClips):
    """Windows of BVP signals, attributed on their scalograms."""

    @override
    def _create_input(
        self, batch: dict[str, Tensor], label: Tensor
    ) -> tuple[AttributionInput, np.ndarray]:
        features = self.model.represent(batch.pop("pulse")).permute(0, 3, 1, 2)[:, None]
        grid = batch["mask"].shape[1], SCALOGRAM_OCCLUSION_COLUMNS
        rates_bpm = np.linspace(*self.model.input.band_bpm, features.shape[-1])
        return ScalogramAttributionInput(self.model, features, label, grid, batch), rates_bpm


class RGBTraceClips(WindowClips):
    """Windows of RGB traces, attributed on the gains of a filter bank."""

    @override
    def _create_input(
        self, batch: dict[str, Tensor], label: Tensor
    ) -> tuple[AttributionInput, np.ndarray]:
        roi_count = batch["mask"].shape[1]
        gains = torch.ones(1, 1, 1, roi_count, GAIN_BAND_COUNT, device=self.estimator.device)
        grid = min(roi_count, MAX_GAIN_OCCLUSION_ROWS), GAIN_OCCLUSION_COLUMNS
        edges_bpm = np.linspace(*self.model.input.band_bpm, GAIN_BAND_COUNT + 1)
        centres_bpm = (edges_bpm[1:] + edges_bpm[:-1]) / 2
        return SpectralGainAttributionInput(self.model, gains, label, grid, batch), centres_bpm


CLIPS_BY_INPUT_KIND: dict[InputKind, type[RecordingClips]] = {
    "clips": VideoClips,
    "bvp": ScalogramClips,
    "rgb_traces": RGBTraceClips,
}


def create_recording_clips(
    estimator: Estimator, recording: PreprocessedRecording
) -> RecordingClips:
    """Return the clips of a labelled `recording`, in the form of `estimator.input_spec`."""
    return CLIPS_BY_INPUT_KIND[estimator.input_spec.kind](estimator, recording)
