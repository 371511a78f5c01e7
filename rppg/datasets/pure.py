"""PURE (Stricker, Müller and Gross, 2014): 10 subjects in six motion conditions.

A recording `SS-CC` is a directory of `Image<nanoseconds>.png` with a `SS-CC.json` beside it. Both
may be inside another directory `SS-CC`.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import (
    find_directories,
    find_entry,
    list_entries,
    list_frame_numbers,
    list_images,
)
from rppg.datasets.io.lengths import MAX_LENGTH_MISMATCH, count_matched_frames
from rppg.datasets.io.text import read_text
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.dsp.sampling import Signal
from rppg.errors import UserError

CONDITIONS = (
    "steady",
    "talking",
    "slow translation",
    "fast translation",
    "small rotation",
    "medium rotation",
)
SIMULATED_START_NS = 1_400_000_000 * 10**9  # Unix time


@dataclass(frozen=True)
class PURERecording(Recording):
    label_path: Path
    published_fps = 30

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        frames_ns, samples_ns, ppg, rate_bpm = _read_label_file(self.label_path)
        # An image is named by its timestamp, which stays valid if others are missing or unlisted.
        images_ns = [] if media_times_s is None else list_frame_numbers(self.media)
        if images_ns and 2 * np.isin(images_ns, frames_ns).sum() > len(images_ns):
            count_matched_frames(frames_ns, media_times_s, self.label_path, MAX_LENGTH_MISMATCH)
            frames_ns = np.array(images_ns)
        frames_ns = frames_ns[: count_matched_frames(frames_ns, media_times_s, self.label_path)]
        # Subtract the origin as integers, because float64 would round the timestamps.
        times_s = (samples_ns - frames_ns[0]) / 1e9
        frame_times_s = (frames_ns - frames_ns[0]) / 1e9
        signals = Signal(times_s, ppg), Signal(times_s, rate_bpm)
        overlap_s = min(times_s[-1], frame_times_s[-1]) - max(times_s[0], 0)
        return Labels(frame_times_s, *signals, is_aligned=bool(overlap_s > 0))


def _read_label_file(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the frames' and the samples' timestamps in ns, the PPG, and the heart rate in bpm."""
    try:
        content = json.loads(read_text(path))
        frames, samples = content["/Image"], content["/FullPackage"]
        if not (frames and samples):
            raise ValueError("it lists no frames or no samples")
        return (
            np.array([int(frame["Timestamp"]) for frame in frames], np.int64),
            np.array([int(sample["Timestamp"]) for sample in samples], np.int64),
            np.array([sample["Value"]["waveform"] for sample in samples], float),
            np.array([sample["Value"]["pulseRate"] for sample in samples], float),
        )
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise UserError(f"{path} is not a PURE label file: {error!r}.") from error


def read_pure(root: Path) -> Listing:
    """List the recordings under `root`. The condition is one of CONDITIONS."""
    listing = Listing([], {})
    directories = find_directories(root, _has_recording_name, "PURE's 01-01, 01-02, …")
    for directory in directories:
        name = directory.name
        is_nested = (directory / name).is_dir() or not list_images(directory)
        media = directory / name if is_nested else directory
        if not (label_path := find_entry(directory, f"{name}.json")).exists():
            label_path = find_entry(directory.parent, label_path.name)
        if label_path.exists() or list_images(media):
            condition = CONDITIONS[int(name[3:]) - 1]
            listing.recordings.append(PURERecording(name[:2], name, condition, media, label_path))
        else:
            listing.skipped[name] = "empty folder"
    for path in list_entries(directories[0].parent):
        media = path.with_suffix("")
        if path.suffix.lower() == ".json" and _has_recording_name(media) and not media.exists():
            listing.skipped[media.name] = "a label without frames"
    return listing


def _has_recording_name(path: Path) -> bool:
    return bool(re.fullmatch(r"\d\d-0[1-6]", path.name))


def write_pure(root: Path, recording: SimulatedRecording) -> None:
    from rppg.video.encode import write_images

    def to_timestamps_ns(times_s: np.ndarray) -> list[int]:
        return [SIMULATED_START_NS + round(time_s * 1e9) for time_s in times_s]

    name = f"{recording.subject_index + 1:02}-{recording.condition_index + 1:02}"
    frames_ns = to_timestamps_ns(recording.frame_times_s)
    write_images((root / name / name / f"Image{ns}.png" for ns in frames_ns), recording.frames)
    ppg = recording.ppg
    rates_bpm = recording.rate_bpm.interpolate(ppg.times_s)
    samples = zip(to_timestamps_ns(ppg.times_s), ppg.values, rates_bpm, strict=True)
    content = {
        "/Image": [{"Timestamp": ns} for ns in frames_ns],
        "/FullPackage": [
            {"Timestamp": ns, "Value": {"waveform": round(value), "pulseRate": round(rate_bpm)}}
            for ns, value, rate_bpm in samples
        ],
    }
    (root / name / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
