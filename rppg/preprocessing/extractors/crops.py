"""Extraction of uint8 face crops for video models, with their traces and statistics."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rppg.datasets.recording import Recording
from rppg.errors import UserError
from rppg.files import write_atomically
from rppg.preprocessing.extractors.base import Extractor, write_entry_arrays
from rppg.preprocessing.frame_store import FrameWriter

GREYSCALE_MESSAGE = (
    "The recording is greyscale, but model.channels=3 requires colour. "
    "Train a model with model.channels=1."
)
RATIO_EPSILON = 1e-7  # makes the normalised difference of two black pixels 0
FRAMES_SUFFIX = ".frames"


@dataclass(frozen=True)
class CropExtractor(Extractor):
    """Extracts a crop of each frame into a `FrameStore` file beside the entry.

    Besides the traces, an entry has `statistics` (see `VideoStatistics`), `frames` (the path of
    that file) and `offsets` (its index).

    Attributes:
        size_px: height and width of a crop.
        channels: 1 for greyscale, or 3 for RGB.
        landmark_interval: frames between two runs of FaceMesh.
        requires_imu: reject recordings without an IMU signal.
    """

    cache_subdirectory = "cropping"
    size_px: tuple[int, int]
    channels: int
    landmark_interval: int
    requires_imu: bool = field(default=False, compare=False)

    def find_incompatibility(self, recording: Recording) -> str | None:
        if recording.is_traces:
            return (
                "The recording is a traces file, but this model reads video. "
                "Use a model that reads traces, such as ridge."
            )
        if self.requires_imu and not recording.has_imu:
            return (
                "The recording has no IMU signal, which this model reads. "
                "model=physnet_sa is the same network without that input."
            )
        if self.channels == 3 and not recording.shows_face:
            return GREYSCALE_MESSAGE
        return None

    def write_entry(self, recording: Recording, path: Path) -> None:
        from rppg.video.crops import convert_channels
        from rppg.video.rois import stack_features

        start_s, statistics = time.perf_counter(), VideoStatistics()
        with (
            write_atomically(path.with_suffix(FRAMES_SUFFIX)) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            writer = FrameWriter(file)

            def store_crop(features: dict[str, Any]) -> dict[str, Any]:
                frame = convert_channels(features["image"], self.channels)
                writer.add_frame(frame)
                statistics.add_frame(frame)
                return features

            arrays = stack_features(map(store_crop, self._extract_features(recording)))
            writer.flush()
            if len(arrays["time_s"]) < 2:
                raise UserError(f"{recording.media} contains fewer than two frames.")
        arrays |= {"offsets": np.array(writer.offsets), "statistics": statistics.to_array()}
        write_entry_arrays(path, arrays, time.perf_counter() - start_s)

    def read_entry(self, path: Path) -> dict[str, np.ndarray]:
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: file[key].astype(float) for key in file}
        return arrays | {"frames": np.array(str(path.with_suffix(FRAMES_SUFFIX)))}

    def pack_crops(self, crops: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """Return the in-memory equivalent of an entry's video, for uint8 `crops` of `size_px`.

        Returns:
            frames: (frames, *size_px, channels) uint8, in place of the path of a `FrameStore`.
            statistics: (4,) see `VideoStatistics`.
        """
        from rppg.video.crops import convert_channels

        frames = np.stack([convert_channels(crop, self.channels) for crop in crops])
        statistics = VideoStatistics()
        for frame in frames:
            statistics.add_frame(frame)
        return {"frames": frames, "statistics": statistics.to_array()}

    def _extract_features(self, recording: Recording) -> Iterator[dict[str, Any]]:
        """Yield the `FrameFeatures` of each frame, with the crop as `image`."""
        from rppg.video.crops import crop_frames, resize_image
        from rppg.video.opencv import cv2
        from rppg.video.rois import ROIExtractor

        frames = recording.read_frames()
        if not recording.is_cropped:
            roi_extractor = ROIExtractor(self.landmark_interval, self.cells)
            yield from crop_frames(roi_extractor.extract_features(frames), self.size_px)
            return
        for time_s, image in frames:
            resized = resize_image(image, self.size_px)
            rgb = np.broadcast_to(cv2.mean(resized)[: resized.shape[2]], (1, 3))
            yield {"time_s": time_s, "image": resized, "rgb": rgb}


class VideoStatistics:
    """Accumulates the statistics that normalise a video. Black frames (no face) are skipped."""

    def __init__(self) -> None:
        # Rows: intensities, differences, normalised differences. Columns: count, Σx, Σx².
        self.sums = np.zeros((3, 3))
        self.previous_intensities: np.ndarray | None = None

    def add_frame(self, frame: np.ndarray) -> None:
        from rppg.video.opencv import cv2

        if not frame.any():
            self.previous_intensities = None
            return
        intensities = frame.reshape(len(frame), -1).astype(np.float32)
        quantities = [intensities]
        if (previous := self.previous_intensities) is not None:
            differences = intensities - previous
            quantities += [differences, differences / (intensities + previous + RATIO_EPSILON)]
        self.sums[: len(quantities)] += [
            (values.size, cv2.sumElems(values)[0], cv2.norm(values, cv2.NORM_L2SQR))
            for values in quantities
        ]
        self.previous_intensities = intensities

    def to_array(self) -> np.ndarray:
        """Return (4,): the mean intensity, and three standard deviations.

        Those are of the intensities, of their frame differences, and of each difference divided by
        the sum of its two intensities.
        """
        means, mean_squares = self.sums.T[1:] / np.maximum(self.sums[:, 0], 1)
        return np.r_[means[0], np.sqrt(np.maximum(mean_squares - means**2, 1e-12))]
