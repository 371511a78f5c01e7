"""COHFACE (Heusch, Anjos and Marcel, 2017): 40 subjects with four sessions each, at 20 fps.

`<subject>/<0…3>/data.avi` has `data.hdf5` beside it, whose `pulse` is sampled at 256 Hz.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.arrays import read_hdf5_series
from rppg.datasets.io.discovery import find_directories, find_entry, find_video, list_entries
from rppg.datasets.labels import create_fixed_rate_labels
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording

FPS = 20
PPG_HZ = 256
LABEL_NAME = "data.hdf5"


@dataclass(frozen=True)
class COHFACERecording(Recording):
    published_fps = FPS

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        ppg = read_hdf5_series(find_entry(self.media.parent, LABEL_NAME), "pulse")
        return create_fixed_rate_labels(ppg, PPG_HZ, FPS, media_times_s)


def read_cohface(root: Path) -> Listing:
    """List the recordings under `root`. The condition is the session number."""
    directories = find_directories(root, _is_subject_directory, "COHFACE's 1, 2, …")
    listing = Listing([], {}, tuple(sorted({directory.name for directory in directories})))
    for directory in directories:
        for session_directory in filter(_is_session_directory, list_entries(directory)):
            subject, session = directory.name, session_directory.name
            name, video = f"{subject}_{session}", find_video(session_directory, "data")
            if find_entry(session_directory, LABEL_NAME).exists():
                listing.recordings.append(COHFACERecording(subject, name, session, video))
            else:
                listing.skipped[name] = "no label file"
    return listing


def _is_subject_directory(directory: Path) -> bool:
    return directory.name.isdecimal() and any(map(_is_session_directory, list_entries(directory)))


def _is_session_directory(directory: Path) -> bool:
    return directory.name.isdecimal() and find_entry(directory, LABEL_NAME, "data.avi").exists()


def write_cohface(root: Path, recording: SimulatedRecording) -> None:
    """Write `recording` under `root` in COHFACE's layout."""
    import h5py

    from rppg.video.encode import write_video

    directory = root / str(recording.subject_index + 1) / str(recording.condition_index)
    write_video(directory / "data.avi", recording.frames, recording.frame_times_s)
    with h5py.File(directory / LABEL_NAME, "w") as file:
        file["pulse"] = recording.ppg.resample(PPG_HZ).values
