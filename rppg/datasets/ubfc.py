"""UBFC-rPPG (Bobbia, Macwan, Benezeth, Mansouri and Dubois, 2019): one directory per subject.

Beside `vid.avi`, DATASET_2 has `ground_truth.txt` and DATASET_1 has `gtdump.xmp`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import find_directories, find_entry, find_video
from rppg.datasets.io.lengths import FPS_TOLERANCE, count_matched_frames
from rppg.datasets.io.series import read_columns, read_line_series
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz
from rppg.errors import UserError

SET_BY_LABEL_NAME = {"ground_truth.txt": 2, "gtdump.xmp": 1}
FPS = 30
WRAP_BPM = 128  # the recorder stores the oximeter's rate in 7 bits
NEAR_WRAP_BPM = WRAP_BPM - 8
MIN_PLAUSIBLE_BPM = 35
NO_READING_BPM = 255
# These subjects did not consent to the publication of their images.
SUBJECTS_WITHOUT_CONSENT = ("subject21", "subject27")


@dataclass(frozen=True)
class UBFCRecording(Recording):
    """`repair_wrap` and `nominal_fps` are as in `read_ubfc`."""

    label_path: Path
    repair_wrap: bool
    nominal_fps: float | None
    published_fps = FPS

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        if self.label_path.suffix.lower() == ".xmp":
            labels = self._read_dataset_1(media_times_s)
        else:
            labels = self._read_dataset_2(media_times_s)
        rate = labels.rate_bpm
        if self.repair_wrap and rate and is_rate_wrapped(rate.values):
            note = f"the oximeter's rate wraps at {WRAP_BPM}, which was repaired"
            repaired_rate = Signal(rate.times_s, unwrap_rate(rate.values))
            return replace(labels, rate_bpm=repaired_rate, notes=(*labels.notes, note))
        return labels

    def _read_dataset_1(self, media_times_s: np.ndarray | None) -> Labels:
        times_ms, rate_bpm, _, ppg = read_columns(self.label_path, 4)
        times_s = times_ms / 1000
        signals = Signal(times_s, ppg), Signal(times_s, rate_bpm)
        if media_times_s is not None:
            return Labels(media_times_s - media_times_s[0], *signals)
        # The bounds limit the memory that a corrupt timestamp can cause to be allocated.
        frame_count = np.nan_to_num(FPS * times_s[-1]).clip(2, FPS * len(times_s))
        return Labels(np.arange(frame_count) / FPS, *signals, is_clock_assumed=True)

    def _read_dataset_2(self, media_times_s: np.ndarray | None) -> Labels:
        ppg, rate_bpm, timestamps_s = read_label_lines(self.label_path)
        times_s, notes = timestamps_s - timestamps_s[0], []
        if self.nominal_fps:
            times_s = np.arange(len(times_s)) / self.nominal_fps
            fps = estimate_sample_rate_hz(timestamps_s)
            if abs(fps / self.nominal_fps - 1) > FPS_TOLERANCE:
                notes.append(f"the timestamps give {fps:.1f} fps, but dataset.nominal_fps is set")
        return Labels(
            times_s[: count_matched_frames(times_s, media_times_s, self.label_path)],
            Signal(times_s, ppg),
            Signal(times_s, rate_bpm),
            is_clock_assumed=bool(self.nominal_fps),
            notes=tuple(notes),
        )


def is_publication_withheld(recording: Recording) -> bool:
    """Return whether a recording's subject or directory is one of SUBJECTS_WITHOUT_CONSENT."""
    names = recording.subject, recording.media.parent.name
    return any(name.lower() in SUBJECTS_WITHOUT_CONSENT for name in names)


def read_label_lines(path: Path) -> np.ndarray:
    """Return a ground_truth.txt as (3, n_frames): PPG, heart rate in bpm, and time in seconds."""
    lines = read_line_series(path)
    if len(lines) != 3 or len({len(line) for line in lines}) != 1:
        raise UserError(
            f"{path} needs three lines of equal length (PPG, heart rate, time), but its first "
            f"lines have {[len(line) for line in lines[:4]]} values."
        )
    return np.array(lines)


def is_rate_wrapped(rate_bpm: np.ndarray) -> bool:
    """Return whether `rate_bpm` (n,) shows the recorder's overflow at WRAP_BPM.

    Either its median is below MIN_PLAUSIBLE_BPM, or its minimum is and its maximum is near
    WRAP_BPM.
    """
    valid_bpm = rate_bpm[(rate_bpm > 0) & (rate_bpm < NO_READING_BPM)]
    if not len(valid_bpm) or valid_bpm.min() >= MIN_PLAUSIBLE_BPM:
        return False
    is_near_wrap = NEAR_WRAP_BPM <= valid_bpm.max() <= WRAP_BPM
    return bool(is_near_wrap or np.median(valid_bpm) < MIN_PLAUSIBLE_BPM)


def unwrap_rate(rate_bpm: np.ndarray) -> np.ndarray:
    """Undo the recorder's 7-bit overflow, which turns 127, 128, 129 into 127, 0, 1."""
    # The authors interpolated the labels to the frames, so a sample can lie within the jump. Such a
    # sample has a large step on both sides.
    steps_bpm = np.abs(np.diff(rate_bpm, prepend=rate_bpm[0], append=rate_bpm[-1]))
    is_near_wrap = np.convolve(rate_bpm >= NEAR_WRAP_BPM, np.ones(5))[2:-2] > 0
    is_within_jump = is_near_wrap & (steps_bpm[:-1] > 3) & (steps_bpm[1:] > 3)
    valid_indices = np.flatnonzero(~is_within_jump & (rate_bpm > 0) & (rate_bpm <= WRAP_BPM))
    if not len(valid_indices):
        return rate_bpm
    unwrapped_bpm = np.unwrap(rate_bpm[valid_indices], period=WRAP_BPM)
    # A recording that starts in the wrapped range is one period too low.
    unwrapped_bpm += WRAP_BPM * (unwrapped_bpm.min() < MIN_PLAUSIBLE_BPM)
    repaired_bpm = np.interp(np.arange(len(rate_bpm)), valid_indices, unwrapped_bpm)
    is_missing = (rate_bpm == 0) & (np.abs(repaired_bpm - WRAP_BPM) > 2)
    return np.where(is_missing, 0, repaired_bpm)


def read_ubfc(
    root: Path,
    sets: Sequence[int] = (1, 2),
    repair_wrap: bool = True,
    nominal_fps: float | None = None,
) -> Listing:
    """List the recordings of UBFC-rPPG.

    Args:
        sets: 1 for DATASET_1, and 2 for DATASET_2.
        repair_wrap: undo the overflow of the oximeter's rate at WRAP_BPM.
        nominal_fps: a frame rate that replaces DATASET_2's timestamps, as in some papers.
    """
    listing = Listing([], {})
    description = "UBFC-rPPG's subject1, subject3, …"
    for directory in find_directories(root, _is_recording_directory, description):
        name, label_path = directory.name, find_entry(directory, *SET_BY_LABEL_NAME)
        set_number = SET_BY_LABEL_NAME[label_path.name.lower()]
        condition = f"DATASET_{set_number}"
        if not label_path.exists():
            listing.skipped[name] = "no label file"
        elif set_number not in sets:
            listing.skipped[name] = f"{condition} is not in dataset.sets"
        else:
            video = find_video(directory, "vid")
            listing.recordings.append(
                UBFCRecording(name, name, condition, video, label_path, repair_wrap, nominal_fps)
            )
    return listing


def _is_recording_directory(directory: Path) -> bool:
    has_subject_name = bool(re.fullmatch(r"subject\d+|\d+-gt", directory.name.lower()))
    return has_subject_name or find_entry(directory, *SET_BY_LABEL_NAME).exists()


def write_ubfc(root: Path, recording: SimulatedRecording) -> None:
    """Write DATASET_2's layout: the video header states 30 fps, and the label has frame times."""
    from rppg.video.encode import write_video

    directory, times_s = root / f"subject{recording.subject_index + 1}", recording.frame_times_s
    write_video(directory / "vid.avi", recording.frames, np.arange(len(times_s)) / FPS)
    rate_bpm = recording.rate_bpm.interpolate(times_s).round() % WRAP_BPM
    lines = [recording.ppg.interpolate(times_s), rate_bpm, times_s]
    np.savetxt(directory / "ground_truth.txt", lines, fmt="%15.7e", newline="\r\n")


def write_ubfc1(root: Path, recording: SimulatedRecording) -> None:
    """Write DATASET_1's layout, in which only the video's constant frame rate gives frame times."""
    from rppg.video.encode import write_video

    directory, times_s = root / f"{recording.subject_index + 1}-gt", recording.frame_times_s
    write_video(directory / "vid.avi", recording.frames, np.linspace(0, times_s[-1], len(times_s)))
    ppg = recording.ppg
    rate_bpm = recording.rate_bpm.interpolate(ppg.times_s).round() % WRAP_BPM
    spo2_percent = np.full(len(rate_bpm), 98)
    columns = [1000 * ppg.times_s, rate_bpm, spo2_percent, ppg.values]
    np.savetxt(directory / "gtdump.xmp", np.transpose(columns), fmt="%.0f", delimiter=",")
