"""iBVP (Joshi and Cho, 2024): four tasks, with an ear PPG and a quality label for each sample.

A recording `pNN_x` contains `pNN_x_rgb/*.bmp` and `pNN_x_bvp.csv`, which has a row per frame. The
thermal frames are not read.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import check_consecutive_frames, find_directories, find_entry
from rppg.datasets.io.headers import NoTableError, find_numeric_table, find_table
from rppg.datasets.labels import create_per_frame_labels
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.errors import UserError

FPS = 30
TASKS = {"a": "rest", "b": "easy arithmetic", "c": "hard arithmetic", "d": "head movement"}
HEADER = "BVP,SQPhysMD,SQ1,SQ2,Perfusion_Value"
PPG_COLUMN, QUALITY_COLUMN = "bvp", "sq_?2"
# These subjects did not consent to the publication of their images.
SUBJECTS_WITHOUT_CONSENT = ("p08", "p10", "p13", "p16", "p29", "p31", "p33")


@dataclass(frozen=True)
class IBVPRecording(Recording):
    label_path: Path
    min_quality: float | None
    published_fps = FPS

    @property
    def has_publication_consent(self) -> bool:
        return self.subject not in SUBJECTS_WITHOUT_CONSENT

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        check_consecutive_frames(self.media)
        ppg, quality = _read_ppg_and_quality(self.label_path)
        if self.min_quality is not None:
            ppg = np.where(quality > self.min_quality, ppg, np.nan)
        return create_per_frame_labels(ppg, FPS, media_times_s, self.label_path)


def _read_ppg_and_quality(path: Path) -> list[np.ndarray]:
    """Select the two columns by their names in HEADER, or else by their indices in it."""
    try:
        table = find_table(path, [QUALITY_COLUMN], "SQ2")
    except NoTableError:
        return find_numeric_table(path, 4, allow_extra_columns=True).read_samples("0", "3")
    if table.find_column(PPG_COLUMN) is None:
        raise UserError(f"{path} has a column SQ2, but none named BVP: {table.header}.")
    return table.read_samples(PPG_COLUMN, QUALITY_COLUMN)


def read_ibvp(root: Path, min_quality: float | None = 0.3) -> Listing:
    """List the recordings. A PPG sample is missing unless its quality exceeds `min_quality`."""
    directories = find_directories(root, _has_recording_name, "iBVP's p01_a, p01_b, …")
    all_subjects = {directory.name.lower()[:-2] for directory in directories}
    listing = Listing([], {}, tuple(sorted(all_subjects)))
    for directory in directories:
        name = directory.name.lower()
        if (label_path := find_entry(directory, f"{name}_bvp.csv")).exists():
            subject, task, media = name[:-2], TASKS[name[-1]], find_entry(directory, f"{name}_rgb")
            listing.recordings.append(
                IBVPRecording(subject, name, task, media, label_path, min_quality)
            )
        else:
            listing.skipped[name] = "no label file"
    return listing


def _has_recording_name(directory: Path) -> bool:
    return bool(re.fullmatch(r"p\d+_[a-d]", directory.name.lower()))


def write_ibvp(root: Path, recording: SimulatedRecording) -> None:
    from rppg.video.encode import write_images

    name = f"p{recording.subject_index + 1:02}_{list(TASKS)[recording.condition_index]}"
    directory, ppg = root / name, recording.ppg.interpolate(recording.frame_times_s)
    image_paths = (directory / f"{name}_rgb" / f"{index:05}.bmp" for index in range(len(ppg)))
    write_images(image_paths, recording.frames)
    np.savetxt(directory / f"{name}_bvp.csv", ppg, fmt="%.4f,1,1,1,1", header=HEADER, comments="")
