"""`Predictor`: the Python API that estimates the heart rate in a video or a traces file."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH
from rppg.dsp.beats import HeartRateVariability, compute_variability, overlap_add
from rppg.dsp.filters import apply_band_pass
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.inference.baseline import project_baseline_bvp
from rppg.inference.chunking import Chunk, split_into_chunks
from rppg.inference.pipeline import InferencePipeline
from rppg.inference.postprocessing import RatePostprocessor
from rppg.inference.precision import resolve_precision
from rppg.inference.prediction import RecordingPrediction
from rppg.inference.sources import UnlabelledRecording, open_unlabelled_recording
from rppg.inference.stream import Stream, WindowEstimate
from rppg.models.factory import Model
from rppg.preprocessing import timeline
from rppg.preprocessing.extractors.traces import TraceExtractor
from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ
from rppg.preprocessing.recording import PreprocessedRecording

WINDOW_COLUMNS = [field.name for field in fields(WindowEstimate)]
BVP_BAND_BPM = (36.0, 360.0)
MIN_HRV_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Prediction:
    """The result of `Predictor` for one recording.

    Attributes:
        windows: a row per 10 s window, every 0.5 s, with the fields of `WindowEstimate`.
        pulse: the BVP at 30 Hz, in standard deviations; NaN where no window has an estimate.
            None for a stream.
        timestamps_path: the file that gave the frame timestamps, unless the input itself did.
    """

    windows: pd.DataFrame
    pulse: Signal | None
    timestamps_path: Path | None = None

    @property
    def hr_bpm(self) -> float:
        """The median over the windows that have an estimate; NaN if none has."""
        return float(self.windows.hr_bpm.median())

    @cached_property
    def variability(self) -> HeartRateVariability:
        """Heart rate variability, from the windows whose confidence reaches MIN_HRV_CONFIDENCE."""
        if self.pulse is None:
            return HeartRateVariability(np.empty(0), "a stream keeps no waveform")
        if self.windows.confidence.isna().all() and self.windows.hr_bpm.notna().any():
            return HeartRateVariability(np.empty(0), "this model does not say how sure it is")
        confident_bpm = self.windows.hr_bpm.where(self.windows.confidence >= MIN_HRV_CONFIDENCE)
        rates_bpm = np.full(len(self.pulse.times_s), np.nan)
        if len(confident_bpm):
            centres_s = self.windows.start_s.to_numpy() + timeline.WINDOW_S / 2
            rates_bpm = Signal(centres_s, confident_bpm.to_numpy()).interpolate(self.pulse.times_s)
        return compute_variability(self.pulse.values, RGB_TRACE_HZ, rates_bpm)


class Predictor:
    """Estimates the heart rate in recordings and streams.

    Args:
        checkpoint: path of a model.ckpt. The default is the bundled `ridge` model.
        track: true tracks the heart rate over the whole recording, `causal` over earlier windows
            only, and false estimates each window independently.
        abstain: set `hr_bpm` to NaN in a window where no pulse is detected.
        device: `cpu`, `cuda` or `cuda:N`.
        precision: the precision of a video model, with the values of `trainer.precision`.
    """

    def __init__(
        self,
        checkpoint: str | PathLike[str] | None = None,
        track: bool | str = True,
        abstain: bool = True,
        device: str = "cpu",
        precision: str = "auto",
    ) -> None:
        torch_device = _parse_device(device)
        self.pipeline = InferencePipeline.from_checkpoint(
            Path(checkpoint or BUNDLED_CHECKPOINT_PATH),
            RatePostprocessor(track, abstain),
            torch_device,
            resolve_precision(precision, torch_device),
        )

    @property
    def model(self) -> Model:
        return self.pipeline.estimator.model

    @property
    def precision(self) -> str:
        """The precision in use, which is never `auto`."""
        return self.pipeline.estimator.precision

    def __call__(
        self,
        path: str | PathLike[str],
        fps: float | None = None,
        timestamps: str | PathLike[str] | None = None,
    ) -> Prediction:
        """Estimate the heart rate in each window of one recording. No file remains on disk.

        Args:
            path: a video, a traces .npz or a directory of frames.
            fps: a frame rate that overrides the recording's timestamps.
            timestamps: a table of frame times that overrides the recording's timestamps.
        """
        source = open_unlabelled_recording(
            Path(path), fps, Path(timestamps) if timestamps else None
        )
        if incompatibility := self.pipeline.extractor.find_incompatibility(source):
            raise UserError(f"{path}: {incompatibility}")
        tables, bvp_segments = [], []
        with tempfile.TemporaryDirectory() as temporary_directory:
            for chunk in self._extract_chunks(source, Path(temporary_directory)):
                windows, bvp_values = self._predict_chunk(source, chunk)
                tables.append(windows)
                bvp_segments.append(bvp_values)
        values = np.concatenate(bvp_segments)
        bvp = Signal(np.arange(len(values)) / RGB_TRACE_HZ, values)
        return Prediction(pd.concat(tables, ignore_index=True), bvp, source.timestamps_path)

    def stream(self) -> Stream:
        """Return a new `Stream`, which takes one frame at a time."""
        return Stream(self.pipeline)

    def _extract_chunks(
        self, source: UnlabelledRecording, temporary_directory: Path
    ) -> Iterator[Chunk]:
        """Yield traces in chunks as they are extracted, or face crops as one chunk on disk."""
        extractor = self.pipeline.extractor
        if source.is_traces:
            arrays = _override_timestamps(source, extractor.read_entry(source.media))
            frame_count = len(arrays["time_s"])
            block = {key: array[:frame_count] for key, array in arrays.items() if array.ndim}
            yield from split_into_chunks([block])
        elif isinstance(extractor, TraceExtractor):
            # A model that reads the cell grid does not use the ROI traces.
            include_rois = not getattr(self.pipeline.estimator.input_spec, "cells", False)
            frames = source.iterate_timed_frames()
            yield from split_into_chunks(extractor.iterate_blocks(frames, include_rois))
        else:
            extractor.write_entry(source, entry_path := temporary_directory / "entry.npz")
            yield Chunk(_override_timestamps(source, extractor.read_entry(entry_path)))

    def _predict_chunk(
        self, source: UnlabelledRecording, chunk: Chunk
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the windows and the BVP samples of `chunk`, without its context."""
        recording = self.pipeline.preprocess_recording(source.drop_timing_overrides(), chunk.arrays)
        prediction = self.pipeline.predict_recording(recording)
        bvp = _reconstruct_bvp(prediction, recording)
        is_included = chunk.contains_times(prediction.windows.start_s.to_numpy())
        windows = prediction.windows.loc[is_included, WINDOW_COLUMNS]
        windows[["start_s", "end_s"]] += chunk.offset_s
        return windows, bvp.values[chunk.contains_times(bvp.times_s)]


def _parse_device(name: str) -> torch.device:
    if name != "cpu" and not (re.fullmatch(r"cuda(:\d+)?", name) and torch.cuda.is_available()):
        raise UserError(f"device is {name!r}; it must be cpu, or cuda if a GPU is available.")
    return torch.device(name)


def _override_timestamps(
    source: UnlabelledRecording, arrays: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    return arrays | {"time_s": source.read_labels(arrays["time_s"]).frame_times_s}


def _reconstruct_bvp(prediction: RecordingPrediction, recording: PreprocessedRecording) -> Signal:
    """Overlap-add the band-passed BVP of the windows that have an estimate, at 30 Hz.

    The BVP is the model's or, if the model outputs none, the baseline's.
    """
    duration_s = timeline.compute_duration_s(recording.labels.frame_times_s)
    sample_count = round(duration_s * RGB_TRACE_HZ)
    times_s = np.arange(sample_count) / RGB_TRACE_HZ
    has_estimate = prediction.windows.hr_bpm.notna().to_numpy()
    if not has_estimate.any():
        return Signal(times_s, np.full(sample_count, np.nan))
    stride_samples = round(timeline.STRIDE_S * RGB_TRACE_HZ)
    if prediction.bvp_differences is not None:
        segments = np.pad(prediction.bvp_differences, [(0, 0), (1, 0)]).cumsum(axis=1)
    else:
        if prediction.waveform:
            samples = prediction.waveform.to_signal().interpolate(times_s)
        else:  # the intensity falls as the blood volume rises
            samples = -project_baseline_bvp(recording, times_s)
        padded = np.pad(samples, (0, stride_samples), "edge")
        segments = timeline.cut_windows(padded, RGB_TRACE_HZ)[: len(has_estimate)]
    filtered = apply_band_pass(segments, RGB_TRACE_HZ, BVP_BAND_BPM, 2)
    segments = np.where(has_estimate[:, None], filtered, np.nan)
    return Signal(times_s, overlap_add(segments, stride_samples, sample_count))
