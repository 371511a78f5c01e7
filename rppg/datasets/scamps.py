"""SCAMPS (McDuff et al., 2022): rendered avatars, with one file each.

`P000001.mat` is MATLAB v7.3, which is HDF5 with every array's axes reversed. `Xsub` is a crop of
the face, and `d_ppg` has a sample per frame.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.arrays import (
    CHUNK_FRAMES,
    open_hdf5_array,
    read_array_frames,
    read_hdf5_series,
)
from rppg.datasets.io.discovery import find_files
from rppg.datasets.labels import create_per_frame_labels
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording

FPS = 30
CROP_MARGIN_FRACTION = 0.1  # of a simulated frame, removed on each side of the face


@dataclass(frozen=True)
class SCAMPSRecording(Recording):
    is_cropped = True
    published_fps = FPS

    def read_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        with open_hdf5_array(self.media, "Xsub") as video:
            yield from read_array_frames(
                lambda frames: video[..., frames].T, video.shape[::-1], FPS, self.media
            )

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        ppg = read_hdf5_series(self.media, "d_ppg")
        return create_per_frame_labels(ppg, FPS, media_times_s, self.media)


def read_scamps(root: Path) -> Listing:
    """List every avatar in `root`, or in subdirectories such as Train, Val and Test."""
    paths = find_files(root, _has_recording_name, "SCAMPS's P000001.mat, P000002.mat, …")
    return Listing(
        [SCAMPSRecording(path.stem.upper(), path.stem.upper(), "", path) for path in paths], {}
    )


def _has_recording_name(path: Path) -> bool:
    return bool(re.fullmatch(r"p\d+\.mat", path.name.lower()))


def write_scamps(root: Path, recording: SimulatedRecording) -> None:
    import h5py

    video = np.array(list(recording.frames))
    margin_px = round(CROP_MARGIN_FRACTION * video.shape[1])
    crops = video[:, margin_px:-margin_px, margin_px:-margin_px].T
    root.mkdir(parents=True, exist_ok=True)
    path = root / f"P{recording.subject_index + 1:06}.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        chunk_shape = (1, *crops.shape[1:3], CHUNK_FRAMES)
        file.create_dataset("Xsub", data=crops / np.float32(255), chunks=chunk_shape)
        file["d_ppg"] = recording.ppg.interpolate(recording.frame_times_s)[None]
