"""The input of waveform models: clips of face crops, with the contact PPG as the label."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from rppg.dsp.sampling import MAX_GAP_S
from rppg.errors import UserError
from rppg.preprocessing import timeline
from rppg.preprocessing.extractors.crops import GREYSCALE_MESSAGE, CropExtractor
from rppg.preprocessing.frame_store import FrameBuffer, FrameSource, FrameStore
from rppg.preprocessing.inputs.spec import InputKind, InputSpec
from rppg.preprocessing.labels import locate_artefacts
from rppg.preprocessing.recording import PreprocessedRecording

NORMALISATIONS = ("raw", "standardised", "diff_standardised", "diff_normalised")
RESAMPLING_TOLERANCE = 0.05  # video within this fraction of the model's fps is not resampled
MIN_LABEL_SD = 1e-6


@dataclass(frozen=True)
class ResampledVideo:
    """The crops and the label of one recording, at a model's frame rate.

    Attributes:
        frame_source: the crops, at the recording's own frame rate.
        source_positions: (frames,) fractional index of each frame in `frame_source`.
        times_s: (frames,) seconds from the first frame.
        label: (frames,) contact PPG, standardised over the recording; NaN where there is none.
        is_valid: (frames,) false in a gap of over 1 s in the face, the frames, the IMU signal or
            a non-constant PPG, and within a PPG artefact.
        statistics: (4,) see `rppg.preprocessing.extractors.crops.VideoStatistics`.
        auxiliary_inputs: the model's other inputs by name, each (frames,).
    """

    frame_source: FrameSource
    source_positions: np.ndarray
    times_s: np.ndarray
    label: np.ndarray
    is_valid: np.ndarray
    statistics: np.ndarray
    auxiliary_inputs: dict[str, np.ndarray]

    def read_frames(self, start: int, count: int) -> np.ndarray:
        """Return uint8 (count, height, width, channels). Past the end, the last frame repeats."""
        indices = np.minimum(np.arange(start, start + count), len(self.source_positions) - 1)
        positions = self.source_positions[indices]
        first_index = int(positions[0])
        source_frames = self.frame_source.read_frames(first_index, math.ceil(positions[-1]) + 1)
        fractions, floors = np.modf(positions - first_index)
        frames = source_frames[floors.astype(int)]
        # Frames are interpolated, because a repeated frame has a difference of zero, which a
        # network that reads differences would mistake for a beat.
        for index in np.flatnonzero(fractions):
            next_frame = source_frames[int(floors[index]) + 1]
            difference = np.subtract(next_frame, frames[index], dtype=np.float32)
            frames[index] = np.rint(frames[index] + np.float32(fractions[index]) * difference)
        return frames

    def read_clip_inputs(self, start: int, spec: ClipInputSpec) -> dict[str, np.ndarray]:
        """Return the arguments of a model's `forward` for the clip at frame `start`, unbatched."""
        clip = slice(start, start + spec.clip_frames)
        return {
            "video": self.read_frames(start, spec.input_frame_count),
            "statistics": self.statistics,
        } | {name: values[clip] for name, values in self.auxiliary_inputs.items()}

    def find_valid_clip_starts(self, clip_frames: int, stride_frames: int) -> list[int]:
        """Return the first frame of each clip that is valid throughout and has a varying label."""
        return [
            start
            for start in range(0, len(self.times_s) - clip_frames + 1, stride_frames)
            if self.is_valid[start : start + clip_frames].all()
            and self.label[start : start + clip_frames].std() > MIN_LABEL_SD
        ]


@dataclass(frozen=True)
class ClipInputSpec(InputSpec[ResampledVideo]):
    """Clips of `clip_frames` crops at `fps`.

    Attributes:
        size_px: height and width of a crop.
        channels: 1 for greyscale, or 3 for RGB.
        normalisation: one of NORMALISATIONS. With a `diff_` form, the label is differenced too.
        reads_steps: the network reads the differences of the normalised frames.
        predicts_steps: the label is differenced, whatever the normalisation.
        reads_imu: the network also reads `imu`, one value per frame.
    """

    kind: ClassVar[InputKind] = "clips"
    clip_frames: int
    fps: float
    size_px: tuple[int, int]
    channels: int
    normalisation: str
    band_bpm: tuple[float, float]
    reads_steps: bool = False
    predicts_steps: bool = False
    reads_imu: bool = False

    def __post_init__(self) -> None:
        if self.normalisation not in NORMALISATIONS:
            raise UserError(
                f"model.normalisation is {self.normalisation!r}; it must be one of "
                f"{', '.join(NORMALISATIONS)}."
            )
        if self.channels not in (1, 3):
            raise UserError(f"model.channels is {self.channels}; it must be 1 or 3.")
        if len(self.size_px) != 2:
            raise UserError(f"model.size_px is {list(self.size_px)}; it must be [height,width].")
        if self.fps < timeline.MIN_FPS:
            raise UserError(f"model.fps is {self.fps:g}; it must be {timeline.MIN_FPS:g} or more.")

    @property
    def is_differenced(self) -> bool:
        """Whether the label and the prediction are first differences of the waveform."""
        return self.predicts_steps or self.normalisation.startswith("diff_")

    @property
    def input_frame_count(self) -> int:
        """`clip_frames`, plus one frame for each time that the video is differenced."""
        return self.clip_frames + self.normalisation.startswith("diff_") + self.reads_steps

    def create_extractor(self, landmark_interval: int) -> CropExtractor:
        return CropExtractor(self.size_px, self.channels, landmark_interval, self.reads_imu)

    def find_incompatibility(self, recording: PreprocessedRecording) -> str | None:
        return GREYSCALE_MESSAGE if recording.is_grey and self.channels == 3 else None

    def build_inputs(self, recording: PreprocessedRecording) -> ResampledVideo:
        frame_times_s = recording.labels.frame_times_s
        positions, times_s = np.arange(len(frame_times_s), dtype=float), frame_times_s
        if abs(recording.fps / self.fps - 1) > RESAMPLING_TOLERANCE:
            frame_count = round(timeline.compute_duration_s(frame_times_s) * self.fps)
            times_s = np.arange(frame_count) / self.fps
            positions = np.interp(times_s, frame_times_s, positions).round(2)

        label, is_valid = self._resample_label(recording, times_s)
        is_valid &= np.isfinite(timeline.mark_long_gaps(frame_times_s, recording.has_face, times_s))
        is_valid[1:] &= np.diff(times_s) <= MAX_GAP_S + 1 / recording.fps
        auxiliary_inputs = {}
        if self.reads_imu and (imu := recording.labels.imu):
            activity = imu.interpolate_short_gaps(times_s)
            auxiliary_inputs["imu"] = np.nan_to_num(activity).astype(np.float32)
            is_valid &= np.isfinite(activity)
        return ResampledVideo(
            frame_source=self._open_frames(recording.arrays),
            source_positions=positions,
            times_s=times_s,
            label=label.astype(np.float32),
            is_valid=is_valid,
            statistics=recording.arrays["statistics"].astype(np.float32),
            auxiliary_inputs=auxiliary_inputs,
        )

    def create_example_inputs(self, window_count: int, roi_count: int) -> dict[str, np.ndarray]:
        """Return a batch of one clip. `roi_count` only seeds the noise."""
        generator = np.random.default_rng(roi_count)
        shape = 1, self.input_frame_count, *self.size_px, self.channels
        inputs: dict[str, np.ndarray] = {
            "video": generator.integers(100, 150, shape, np.uint8),
            "statistics": np.array([[125, 14, 20, 0.08]], np.float32),
        }
        if self.reads_imu:
            inputs["imu"] = generator.random((1, self.clip_frames)).astype(np.float32)
        return inputs

    def _resample_label(
        self, recording: PreprocessedRecording, times_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the standardised label at `times_s`, and a mask of where it is valid."""
        if (ppg := recording.labels.ppg) is None:
            return np.full(len(times_s), np.nan), np.zeros(len(times_s), bool)
        label = ppg.interpolate_short_gaps(times_s)
        if self.is_differenced:
            label = np.diff(label, append=label[-1])
        is_valid = np.isfinite(ppg.mask_constant_runs().interpolate_short_gaps(times_s) + label)
        if is_valid.any():
            offset = 0 if self.is_differenced else label[is_valid].mean()
            label = (label - offset) / max(label[is_valid].std(), np.finfo(np.float32).tiny)
        if not recording.labeller.trains_on_artefacts:
            is_valid &= ~locate_artefacts(recording.ppg_measurement.has_artefact, times_s)
        return label, is_valid & np.isfinite(label)

    def _open_frames(self, arrays: dict[str, np.ndarray]) -> FrameSource:
        """`frames` is the crops themselves (`pack_crops`) or the path of a file (`read_entry`)."""
        if (frames := arrays["frames"]).ndim:
            return FrameBuffer(frames)
        return FrameStore(Path(str(frames)), arrays["offsets"], (*self.size_px, self.channels))
