"""UBFC-Phys (Meziati Sabour et al., 2021): 56 subjects at rest, speaking and doing arithmetic.

`sN/vid_sN_TK.avi` has `bvp_sN_TK.csv` beside it: a wristband's PPG, in one column without a header.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import find_directories, find_entry, find_video
from rppg.datasets.io.series import read_series
from rppg.datasets.labels import create_fixed_rate_labels
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording

FPS = 35
PPG_HZ = 64
TASKS = ("T1", "T2", "T3")
TOOLBOX_EXCLUDED_SUBJECTS = {
    "T1": (3, 8, 9, 26, 28, 30, 31, 32, 33, 40, 52, 53, 54, 56),
    "T2": (1, 4, 6, 8, 9, 11, 12, 13, 14, 19, 21, 22, 25, 26, 27, 28, 31, 32, 33, 35, 38, 39, 41,
           42, 45, 47, 48, 52, 53, 55),
    "T3": (5, 8, 9, 10, 13, 14, 17, 22, 25, 26, 28, 30, 32, 33, 35, 37, 40, 47, 48, 49, 50, 52, 53),
}  # fmt: skip


@dataclass(frozen=True)
class UBFCPhysRecording(Recording):
    label_path: Path
    published_fps = FPS

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        ppg = read_series(self.label_path, "bvp")
        return create_fixed_rate_labels(ppg, PPG_HZ, FPS, media_times_s)


def read_ubfc_phys(root: Path, toolbox_exclusions: bool = False) -> Listing:
    """List the recordings. `toolbox_exclusions` skips the 67 that rPPG-Toolbox excludes."""
    directories = find_directories(root, _has_subject_name, "UBFC-Phys's s1, s2, …")
    listing = Listing([], {}, tuple(sorted({directory.name.lower() for directory in directories})))
    for directory in directories:
        subject = directory.name.lower()
        if not (recordings := _find_recordings(directory, subject)):
            listing.skipped[subject] = "no recording in its folder"
        for recording in recordings:
            excluded_numbers = TOOLBOX_EXCLUDED_SUBJECTS[recording.condition]
            if toolbox_exclusions and int(subject[1:]) in excluded_numbers:
                listing.skipped[recording.name] = "on rPPG-Toolbox's exclusion list"
            elif not recording.label_path.exists():
                listing.skipped[recording.name] = "no label file"
            else:
                listing.recordings.append(recording)
    return listing


def _has_subject_name(directory: Path) -> bool:
    return bool(re.fullmatch(r"s\d+", directory.name.lower()))


def _find_recordings(directory: Path, subject: str) -> list[UBFCPhysRecording]:
    """Return a recording for each task that has a video or a label file."""
    # A subject's archive may extract into a subdirectory of the same name.
    if (subdirectory := find_entry(directory, subject)).is_dir():
        directory = subdirectory
    recordings = []
    for task in TASKS:
        name = f"{subject}_{task}"
        video = find_video(directory, f"vid_{name}")
        label_path = find_entry(directory, f"bvp_{name}.csv")
        if video.exists() or label_path.exists():
            recordings.append(UBFCPhysRecording(subject, name, task, video, label_path))
    return recordings


def write_ubfc_phys(root: Path, recording: SimulatedRecording) -> None:
    from rppg.video.encode import write_video

    subject = f"s{recording.subject_index + 1}"
    name = f"{subject}_{TASKS[recording.condition_index]}"
    write_video(root / subject / f"vid_{name}.avi", recording.frames, recording.frame_times_s)
    ppg = recording.ppg.resample(PPG_HZ).values
    np.savetxt(root / subject / f"bvp_{name}.csv", ppg, fmt="%.2f")
