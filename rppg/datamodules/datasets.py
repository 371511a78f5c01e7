"""Map-style datasets of training samples, and their collation."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate

from rppg.datamodules.batch import Batch
from rppg.preprocessing.inputs.clips import ClipInputSpec
from rppg.preprocessing.inputs.windows import WindowInputSpec
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.timeline import STRIDE_S, WINDOW_S

type Sample = dict[str, Any]  # the keys of `Batch`, as NumPy values without the batch axis


class SampleDataset(Dataset[Sample]):
    """The interface that `RPPGDataModule` requires of a dataset.

    Attributes:
        rates_bpm: the reference heart rates of the samples that have one.
        roi_counts: (samples,) the number of ROIs in each sample.
    """

    rates_bpm: np.ndarray
    roi_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.roi_counts)

    def collate_samples(self, samples: list[Sample]) -> Batch:
        return cast(Batch, default_collate(samples))


class WindowDataset(SampleDataset):
    """The 10 s windows that have a valid input and a scored reference heart rate.

    Args:
        stride_s: the approximate interval between windows. With None, windows do not overlap.
        range_bpm: [low, high], to keep only the windows whose reference is in that range.
    """

    def __init__(
        self,
        recordings: Sequence[PreprocessedRecording],
        input_spec: WindowInputSpec,
        stride_s: float | None = None,
        range_bpm: Sequence[float] | None = None,
    ) -> None:
        self.inputs = [input_spec.get_inputs(recording) for recording in recordings]
        self.sample_starts: list[tuple[int, int]] = []  # (recording index, window index)
        stride_windows = max(1, round((stride_s or WINDOW_S) / STRIDE_S))
        rates_bpm: list[float] = []
        for index, (recording, inputs) in enumerate(zip(recordings, self.inputs, strict=True)):
            windows = recording.windows
            is_valid = (windows.unscored == "") & (inputs.reason == "")
            is_valid &= windows.reference_bpm.between(*(range_bpm or (0, np.inf)))
            window_indices = np.flatnonzero(is_valid)[::stride_windows]
            self.sample_starts += [(index, start) for start in window_indices.tolist()]
            rates_bpm += windows.reference_bpm.to_numpy()[window_indices].tolist()
        self.rates_bpm = np.array(rates_bpm)
        self.roi_counts = np.array(
            [self.inputs[index].mask.shape[1] for index, _ in self.sample_starts], int
        )

    def __getitem__(self, index: int) -> Sample:
        recording_index, window_index = self.sample_starts[index]
        return {
            "inputs": self.inputs[recording_index].select_windows(window_index),
            "targets": {"hr_bpm": np.float32(self.rates_bpm[index])},
            "recording_index": recording_index,
            "start_s": np.float32(window_index * STRIDE_S),
            "is_extra": False,
        }

    def collate_samples(self, samples: list[Sample]) -> Batch:
        """Pad the ROI axis with zeros to the largest ROI count. `mask` is false for the padding."""
        batch = super().collate_samples([sample | {"inputs": {}} for sample in samples])
        for name in samples[0]["inputs"]:
            tensors = [torch.tensor(sample["inputs"][name]) for sample in samples]
            batch["inputs"][name] = pad_sequence(tensors, batch_first=True)
        return batch


class ClipDataset(SampleDataset):
    """The clips that have a detected face and a valid, non-constant PPG label.

    Args:
        stride_s: the interval between clips. With None, clips do not overlap.
        range_bpm: [low, high], to keep only the clips whose reference heart rate is in that range.
    """

    def __init__(
        self,
        recordings: Sequence[PreprocessedRecording],
        input_spec: ClipInputSpec,
        stride_s: float | None = None,
        range_bpm: Sequence[float] | None = None,
    ) -> None:
        self.input_spec = input_spec
        self.videos = [input_spec.get_inputs(recording) for recording in recordings]
        self.sample_starts: list[tuple[int, int]] = []  # (recording index, frame index)
        clip_frames = input_spec.clip_frames
        stride_frames = max(1, round(stride_s * input_spec.fps)) if stride_s else clip_frames
        rates_bpm: list[float] = []
        for index, (recording, video) in enumerate(zip(recordings, self.videos, strict=True)):
            starts = np.array(video.find_valid_clip_starts(clip_frames, stride_frames), int)
            centres_s = video.times_s[starts + clip_frames // 2]
            reference_bpm = recording.interpolate_reference_bpm(centres_s)
            if range_bpm:
                is_in_range = (reference_bpm >= range_bpm[0]) & (reference_bpm <= range_bpm[1])
                starts, reference_bpm = starts[is_in_range], reference_bpm[is_in_range]
            self.sample_starts += [(index, start) for start in starts.tolist()]
            rates_bpm += reference_bpm[np.isfinite(reference_bpm)].tolist()
        self.rates_bpm = np.array(rates_bpm)
        self.roi_counts = np.ones(len(self.sample_starts), int)

    def __getitem__(self, index: int) -> Sample:
        recording_index, start = self.sample_starts[index]
        video = self.videos[recording_index]
        return {
            "inputs": video.read_clip_inputs(start, self.input_spec),
            "targets": {"ppg": video.label[start : start + self.input_spec.clip_frames]},
            "recording_index": recording_index,
            "start_s": np.float32(video.times_s[start]),
            "is_extra": False,
        }


class DuplicatedDataset(SampleDataset):
    """The samples of `dataset`, followed by a duplicate of each with `is_extra` set."""

    def __init__(self, dataset: SampleDataset) -> None:
        self.dataset = dataset
        self.rates_bpm = np.tile(dataset.rates_bpm, 2)
        self.roi_counts = np.tile(dataset.roi_counts, 2)

    def __getitem__(self, index: int) -> Sample:
        if index < len(self.dataset):
            return self.dataset[index]
        return self.dataset[index - len(self.dataset)] | {"is_extra": True}

    def collate_samples(self, samples: list[Sample]) -> Batch:
        return self.dataset.collate_samples(samples)
