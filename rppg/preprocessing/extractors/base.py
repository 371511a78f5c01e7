"""The interface between the cache and the code that decodes video."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from rppg.datasets.recording import Recording
from rppg.files import write_atomically


@dataclass(frozen=True)
class Extractor(ABC):
    """Computes arrays from the frames of a recording. Compared fields are part of the cache key.

    Subclasses import `rppg.video` inside their methods, so that reading a cache entry imports
    neither OpenCV nor FFmpeg.

    Attributes:
        cells: also extract `cells`, `motion` and `background`, which `ridge` and abstention read.
            See `rppg.video.rois.ROIExtractor`.
    """

    cache_subdirectory: ClassVar[str]
    cells: bool = field(default=False, kw_only=True)

    @abstractmethod
    def find_incompatibility(self, recording: Recording) -> str | None:
        """Return why `recording` cannot be extracted, as far as is known without decoding."""

    @abstractmethod
    def write_entry(self, recording: Recording, path: Path) -> None:
        """Decode `recording` into the .npz `path`, and any files that differ from it in suffix."""

    @abstractmethod
    def read_entry(self, path: Path) -> dict[str, np.ndarray]:
        """Return an entry's arrays: at least `time_s` (frames,) and `rgb` (frames, rois, 3)."""


def write_entry_arrays(path: Path, arrays: dict[str, np.ndarray], elapsed_s: float) -> None:
    """Write `arrays` and the duration of their extraction to the .npz `path`, atomically."""
    with write_atomically(path) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays, elapsed_s=np.array(elapsed_s))
