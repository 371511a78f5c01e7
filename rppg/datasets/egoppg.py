"""egoPPG-DB (eth-siplab/egoPPG): near-infrared video of both eyes.

A subject's `SSS/SSS_et.npy`, `SSS_ppg_nose.npy` and `SSS_imu_right.npy` share one 30 Hz clock.
egoppg.json gives each activity's frame range and excluded subjects; a `protocol.json` in the root
replaces it. A recording is one segment: one activity of one subject.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.arrays import check_frame_size, map_npy_array
from rppg.datasets.io.discovery import find_directories, find_entry
from rppg.datasets.io.lengths import MAX_LENGTH_MISMATCH, count_matched_frames
from rppg.datasets.io.limits import check_row_count
from rppg.datasets.io.text import read_text
from rppg.datasets.labels import compute_imu_activity, interpolate_outliers
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.dsp.filters import band_pass_segments
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.files import write_json

FPS = 30
SEGMENTS = ("video", "office", "walking_1", "kitchen", "walking_2", "dancing", "bike", "walking_3")
PPG_BAND_BPM = (30, 480)
CHUNK_FRAMES = 256


@dataclass(frozen=True)
class EgoPPGRecording(Recording):
    """The frames `start` to `stop` (exclusive) of a subject's arrays."""

    start: int
    stop: int
    shows_face = False
    is_cropped = True
    published_fps = FPS

    @property
    def frame_selection(self) -> tuple[int, ...]:
        return self.start, self.stop

    @property
    def has_imu(self) -> bool:
        return self._find_array("imu_right").exists()

    def read_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        for start in range(self.start, self.stop, CHUNK_FRAMES):
            # Each chunk gets a new memory map, because one map's resident pages would grow to 9 GB.
            chunk = self._map_array("et", ndim=3)[start : min(start + CHUNK_FRAMES, self.stop)]
            if chunk.dtype != np.uint8:
                raise UserError(f"{self.media} has dtype {chunk.dtype}; expected uint8.")
            check_frame_size(self.media, chunk.shape[1:])
            for index, image in enumerate(np.asarray(chunk), start=start - self.start):
                yield index / FPS, image[..., None]

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        samples, ppg_path = self._map_array("ppg_nose", ndim=1), self._find_array("ppg_nose")
        check_row_count(ppg_path, len(samples))
        if self.media.exists():
            frames = self._map_array("et", ndim=3)
            count_matched_frames(samples, frames, ppg_path, MAX_LENGTH_MISMATCH)
        rows, times_s = slice(self.start, self.stop), np.arange(self.stop - self.start) / FPS
        light, notes = interpolate_outliers(Signal(times_s, samples[rows].astype(float)))
        filtered = band_pass_segments(
            light.mask_constant_runs(), times_s, FPS, PPG_BAND_BPM, order=3, min_duration_s=1
        )
        imu = None
        if self.has_imu:
            readings, imu_path = self._map_array("imu_right", ndim=2), self._find_array("imu_right")
            count_matched_frames(readings, samples, imu_path, MAX_LENGTH_MISMATCH)
            imu = compute_imu_activity(times_s, readings[rows, :3].astype(float))
        return Labels(
            times_s,
            Signal(times_s, filtered),
            imu=imu,
            raw_ppg=Signal(times_s, -light.values),  # blood absorbs the light that is measured
            is_clock_assumed=True,
            notes=notes,
        )

    def _find_array(self, modality: str) -> Path:
        return find_entry(self.media.parent, f"{self.subject}_{modality}.npy")

    def _map_array(self, modality: str, ndim: int) -> np.ndarray:
        array = map_npy_array(path := self._find_array(modality))
        if array.ndim != ndim or len(array) < self.stop:
            raise UserError(
                f"{path} has the shape {array.shape}, but needs {ndim} axes and at least "
                f"{self.stop} rows."
            )
        return array


def read_egoppg(root: Path) -> Listing:
    directories = find_directories(root, _has_subject_name, "egoPPG-DB's 001, 002, …")
    protocol_path = directories[0].parent / "protocol.json"
    if not protocol_path.exists():
        protocol_path = Path(__file__).with_name("egoppg.json")
    listing = Listing([], {})
    try:
        protocol = json.loads(read_text(protocol_path))
        for directory in directories:
            subject = directory.name
            media = find_entry(directory, f"{subject}_et.npy")
            for number, (segment, span) in enumerate(protocol["segments"][subject].items(), 1):
                if not (all(type(frame) is int for frame in span) and 0 <= span[0] < span[1]):
                    raise ValueError(f"the frame range of {subject}'s {segment} is {span}")
                name, task = f"{subject}-{number}-{segment}", segment.partition("_")[0]
                if subject in protocol["excluded"].get(task, []):
                    listing.skipped[name] = "the protocol excludes its poor reference"
                else:
                    listing.recordings.append(EgoPPGRecording(subject, name, task, media, *span))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{protocol_path} must give the segments of every subject: {error!r}."
        ) from error
    return listing


def _has_subject_name(directory: Path) -> bool:
    return bool(re.fullmatch(r"\d{3}", directory.name))


def write_egoppg(root: Path, recording: SimulatedRecording) -> None:
    """Write one segment to a temporary file. Call `join_egoppg_segments` after all segments."""
    directory = root / f"{recording.subject_index + 1:03}"
    directory.mkdir(parents=True, exist_ok=True)
    np.savez(
        directory / f"{recording.condition_index}.npz",
        et=np.array(list(recording.frames))[..., 0],
        ppg_nose=-recording.ppg.interpolate(recording.frame_times_s),
        imu_right=recording.acceleration,
    )


def join_egoppg_segments(root: Path) -> None:
    """Concatenate each subject's files from `write_egoppg`, and write their protocol.json."""
    frame_ranges: dict[str, dict[str, list[int]]] = {}
    for directory in sorted(root.iterdir()):
        subject, paths = directory.name, sorted(directory.glob("*.npz"))
        segments = [dict(np.load(path)) for path in paths]
        for modality in segments[0]:
            array = np.concatenate([segment[modality] for segment in segments])
            np.save(directory / f"{subject}_{modality}.npy", array)
        boundaries = np.cumsum([0] + [len(segment["et"]) for segment in segments]).tolist()
        frame_ranges[subject] = {SEGMENTS[i]: boundaries[i : i + 2] for i in range(len(segments))}
        for path in paths:
            path.unlink()
    write_json(root / "protocol.json", {"excluded": {}, "segments": frame_ranges})
