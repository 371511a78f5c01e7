"""Extraction of the RGB traces of a tracked face."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rppg.datasets.io.traces import read_traces
from rppg.datasets.recording import Recording
from rppg.errors import UserError
from rppg.preprocessing.extractors.base import Extractor, write_entry_arrays

BLOCK_FRAMES = 2048


@dataclass(frozen=True)
class TraceExtractor(Extractor):
    """Extracts the features of `rppg.video.rois.ROIExtractor`. An entry is a traces file.

    Attributes:
        landmark_interval: frames between two runs of FaceMesh. Colours come from every frame.
    """

    cache_subdirectory = "tracing"
    landmark_interval: int

    def __post_init__(self) -> None:
        if self.landmark_interval < 1:
            raise UserError(
                f"tracking.every_frames is {self.landmark_interval}; it must be 1 or more."
            )

    def find_incompatibility(self, recording: Recording) -> str | None:
        if recording.shows_face:
            return None
        return "The recording shows no face to extract traces from. Use a model that reads video."

    def write_entry(self, recording: Recording, path: Path) -> None:
        from rppg.video.rois import extract_traces

        start_s = time.perf_counter()
        arrays = extract_traces(recording.read_frames(), self.landmark_interval, self.cells)
        if not len(arrays["time_s"]):
            raise UserError(f"{recording.media} contains no frames.")
        write_entry_arrays(path, arrays, time.perf_counter() - start_s)

    def read_entry(self, path: Path) -> dict[str, np.ndarray]:
        return read_traces(path)

    def iterate_blocks(
        self, frames: Iterable[tuple[float, np.ndarray]], include_rois: bool
    ) -> Iterator[dict[str, np.ndarray]]:
        """Yield the arrays of an entry for up to BLOCK_FRAMES frames at a time.

        Args:
            frames: pairs of a timestamp in seconds and a uint8 RGB image.
            include_rois: False skips the three ROIs, for a model that reads only the cells.
        """
        from rppg.video.rois import ROIExtractor, stack_features

        roi_extractor = ROIExtractor(self.landmark_interval, self.cells, include_rois)
        features = roi_extractor.extract_features(frames)
        while len((block := stack_features(islice(features, BLOCK_FRAMES)))["time_s"]):
            yield block
