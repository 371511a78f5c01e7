"""The types that every dataset reader returns, and the type that every writer takes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from rppg.datasets.io.discovery import list_images
from rppg.dsp.sampling import Signal

SIMULATION_MARKER = "simulated.json"  # in the root of a simulated dataset of any layout
# The keys of `Recording.attributes`. Each becomes a text column of the results, and a breakdown in
# the report.
ATTRIBUTES = ("light", "motion", "skin_type")


@dataclass(frozen=True)
class Labels:
    """A recording's frame times and contact signals, all in seconds from the first frame.

    Attributes:
        frame_times_s: (n_frames,)
        ppg: the contact pulse, in arbitrary units.
        rate_bpm: the heart rate that an oximeter reported.
        imu: head motion, from `rppg.datasets.labels.compute_imu_activity`.
        raw_ppg: if the reader filtered `ppg`, the unfiltered signal, with systolic peaks upwards.
        is_clock_assumed: `frame_times_s` are computed from a published frame rate alone.
        notes: the reader's repairs and assumptions, for the audit.
        is_aligned: the reference is known to be aligned with the video, so their durations may
            differ.
    """

    frame_times_s: np.ndarray
    ppg: Signal | None = None
    rate_bpm: Signal | None = None
    imu: Signal | None = None
    raw_ppg: Signal | None = None
    is_clock_assumed: bool = False
    notes: tuple[str, ...] = ()
    is_aligned: bool = False


@dataclass(frozen=True)
class Recording(ABC):
    """One continuous recording of one subject. A dataset subclasses it to implement `read_labels`.

    Attributes:
        name: unique within the dataset.
        condition: the experimental condition, or "".
        media: a video file, a directory of images, or an .npz file of traces.
        attributes: values for any of ATTRIBUTES.
        shows_face: the frames contain a face that can be tracked.
        is_cropped: the frames are network inputs already, and need no face crop.
        published_fps: the frame rate that the dataset's authors state.
        reference_shortfall: the fraction of the video's duration by which a complete reference
            may end early.
    """

    subject: str
    name: str
    condition: str
    media: Path
    attributes: Mapping[str, str] = field(default_factory=dict, kw_only=True, hash=False)
    shows_face: ClassVar[bool] = True
    is_cropped: ClassVar[bool] = False
    published_fps: ClassVar[float | None] = None
    reference_shortfall: ClassVar[float] = 0.0

    @property
    def columns(self) -> dict[str, str]:
        """The values that describe the recording in every result table, by column name."""
        names = {"subject": self.subject, "recording": self.name, "condition": self.condition}
        return {**names, **self.attributes}

    @property
    def has_publication_consent(self) -> bool:
        """False if the dataset forbids publishing these frames. Call `may_show_frames` instead."""
        return True

    @property
    def frame_selection(self) -> tuple[int, ...]:
        """The values besides `media` on which `read_frames` depends. Part of the cache key."""
        return ()

    @property
    def has_imu(self) -> bool:
        return False

    @property
    def is_traces(self) -> bool:
        return self.media.suffix.lower() == ".npz"

    def read_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        """Yield each frame's time in `media`, in seconds, and its uint8 (height, width, 3 or 1)."""
        from rppg.video.decode import read_image_frames, read_video_frames

        if self.media.is_dir():
            return read_image_frames(list_images(self.media))
        return read_video_frames(self.media)

    @abstractmethod
    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        """Read the frame times and the reference.

        Args:
            media_times_s: (n_frames,) each frame's time in `media`; NaN for images. None if the
                media were not decoded, and the label files alone must be used.
        """


@dataclass(frozen=True)
class Listing:
    """The result of a dataset reader.

    Attributes:
        skipped: the reason for each recording that was left out, by name. Stored in metrics.json.
        all_subjects: every subject of the dataset, if `recordings` may cover only some of them.
    """

    recordings: list[Recording]
    skipped: dict[str, str]
    all_subjects: tuple[str, ...] = ()


@dataclass(frozen=True)
class SimulatedRecording:
    """The input of a dataset writer. Indices start at 0.

    Attributes:
        frames: uint8 RGB images (height, width, 3), one for each of `frame_times_s`.
        acceleration: (n_frames, 3) in m/s².
        skin_tone: from 0 (light) to 1 (dark).
    """

    subject_index: int
    condition_index: int
    frame_times_s: np.ndarray
    frames: Iterable[np.ndarray]
    ppg: Signal
    rate_bpm: Signal
    acceleration: np.ndarray
    skin_tone: float
