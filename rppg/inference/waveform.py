"""The estimator for models that predict a BVP waveform from a video clip."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rppg.dsp.filters import band_pass_segments, standardise
from rppg.dsp.sampling import Signal
from rppg.dsp.spectrum import compute_power_spectrum
from rppg.inference.baseline import get_baseline_input_spec, project_baseline_bvp
from rppg.inference.precision import use_precision
from rppg.inference.prediction import PredictedWaveform, RecordingPrediction
from rppg.models.waveform import WaveformModel
from rppg.preprocessing import timeline
from rppg.preprocessing.inputs.clips import ClipInputSpec, ResampledVideo
from rppg.preprocessing.recording import PreprocessedRecording

NO_PULSE = "no pulse in the waveform"
TOO_SHORT = "shorter than one clip"


@dataclass(frozen=True)
class WaveformEstimator:
    """Implements `Estimator` by joining the waveforms of consecutive clips.

    A window's heart rate is the spectral peak of the joined waveform.
    """

    model: WaveformModel
    device: torch.device
    precision: str

    stream_stride_s: ClassVar[float] = 2.0  # a window takes about 1 s to compute
    has_dynamic_shapes: ClassVar[bool] = False

    @property
    def input_spec(self) -> ClipInputSpec:
        return self.model.input

    @torch.inference_mode()
    def predict_recording(self, recording: PreprocessedRecording) -> RecordingPrediction:
        spec, video = self.input_spec, self.input_spec.get_inputs(recording)
        clip_starts = _list_clip_starts(len(video.times_s), spec.clip_frames)
        with use_precision(self.precision, self.device):
            values = self._predict_clips(video, clip_starts)
            attention_maps, attention_frame = self._compute_attention(video, clip_starts)

        extras = {}
        if imu := recording.labels.imu:
            extras["imu"] = imu.interpolate(video.times_s).astype(np.float32)
        baseline = project_baseline_bvp(recording, video.times_s)
        waveform = PredictedWaveform(
            times_s=video.times_s,
            values=values.astype(np.float32),
            label=video.label,
            baseline=np.diff(baseline, append=baseline[-1]) if spec.is_differenced else baseline,
            fps=spec.fps,
            clip_frames=spec.clip_frames,
            is_differenced=spec.is_differenced,
        )
        bvp = Signal(video.times_s, values.cumsum() if spec.is_differenced else values)
        rates_bpm = _estimate_window_rates_bpm(bvp, recording, spec.band_bpm)
        # A window that is invalid for the baseline has no face, no frames or a constant trace.
        reasons = get_baseline_input_spec(recording).get_inputs(recording).reason
        has_failed = (reasons == "") & np.isnan(rates_bpm)
        reasons = np.where(has_failed, NO_PULSE if clip_starts else TOO_SHORT, reasons)
        columns = {"hr_bpm": np.where(reasons == "", rates_bpm, np.nan), "reason": reasons}
        return RecordingPrediction(
            windows=pd.DataFrame(columns),
            waveform=waveform,
            attention_frame=attention_frame,
            extras=extras | attention_maps,
        )

    def measure_stage_latencies(
        self, recording: PreprocessedRecording, measure_ms: Callable[[Callable[[], object]], float]
    ) -> dict[str, float]:
        """Return each stage's milliseconds per window, scaled from the time of one clip."""
        spec, video = self.input_spec, self.input_spec.get_inputs(recording)
        if len(video.times_s) < spec.clip_frames:
            return {}
        clips_per_window = timeline.WINDOW_S * spec.fps / spec.clip_frames
        load_features = partial(load_clip_features, self.model, video, 0, self.device)
        features, auxiliary_inputs = load_features()
        run_network = partial(self.model.estimate, features, **auxiliary_inputs)
        return {
            "representation_ms": clips_per_window * measure_ms(load_features),
            "network_ms": clips_per_window * measure_ms(run_network),
        }

    def _predict_clips(self, video: ResampledVideo, clip_starts: list[int]) -> np.ndarray:
        """Return the float64 waveform (frames,), standardised within each clip."""
        values = np.full(len(video.times_s), np.nan)
        # In reverse, so that the penultimate clip overwrites its overlap with the last one.
        for start in reversed(clip_starts):
            features, auxiliary_inputs = load_clip_features(self.model, video, start, self.device)
            output = self.model.estimate(features, **auxiliary_inputs)[0].cpu().double().numpy()
            values[start : start + self.input_spec.clip_frames] = standardise(output)
        return values

    def _compute_attention(
        self, video: ResampledVideo, clip_starts: list[int]
    ) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
        """Return the middle clip's attention maps and middle frame, if the model has such maps."""
        if not clip_starts:
            return {}, None
        start = clip_starts[len(clip_starts) // 2]
        features, _ = load_clip_features(self.model, video, start, self.device)
        maps = {
            f"attention_{layer}": attention[0].float().cpu().numpy()
            for layer, attention in enumerate(self.model.compute_attention_maps(features), start=1)
        }
        middle_index = start + self.input_spec.clip_frames // 2
        return maps, video.read_frames(middle_index, 1)[0] if maps else None


def load_clip_features(
    model: WaveformModel, video: ResampledVideo, start: int, device: torch.device
) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the arguments of `model.estimate` for the clip that begins at frame `start`.

    Returns:
        The features (1, channels, frames, height, width), and the auxiliary inputs by name.
    """
    arrays = video.read_clip_inputs(start, model.input)
    inputs = {name: torch.from_numpy(array[None]).to(device) for name, array in arrays.items()}
    return model.represent(inputs.pop("video"), inputs.pop("statistics")), inputs


def _list_clip_starts(frame_count: int, clip_frames: int) -> list[int]:
    """Return the first frames of consecutive clips. The last clip ends at `frame_count`."""
    if frame_count < clip_frames:
        return []
    return [min(start, frame_count - clip_frames) for start in range(0, frame_count, clip_frames)]


def _estimate_window_rates_bpm(
    bvp: Signal, recording: PreprocessedRecording, band_bpm: tuple[float, float]
) -> np.ndarray:
    """Return the spectral peak of `bvp` in each window; NaN where `bvp` is constant or missing."""
    times_s = timeline.compute_sample_times_s(recording.labels.frame_times_s)
    samples = band_pass_segments(bvp, times_s, timeline.BVP_HZ, band_bpm, order=2, min_duration_s=1)
    windows = timeline.cut_windows(samples)[: recording.window_count]
    axis_bpm, power = compute_power_spectrum(
        np.nan_to_num(windows), timeline.BVP_HZ, band_bpm, taper=0.5
    )
    return np.where(windows.std(axis=1) > 0, axis_bpm[power.argmax(axis=1)], np.nan)
