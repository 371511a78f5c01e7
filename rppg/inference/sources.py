"""Inputs without labels: a user's video, directory of frames or traces file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import VIDEO_SUFFIXES, find_entry, list_entries, list_images
from rppg.datasets.io.lengths import count_matched_frames
from rppg.datasets.io.timestamps import read_frame_times
from rppg.datasets.io.traces import read_traces
from rppg.datasets.recording import Labels, Recording
from rppg.datasets.ubfc import read_label_lines
from rppg.dsp.sampling import estimate_sample_rate_hz
from rppg.errors import UserError
from rppg.results.directory import is_generated_directory

INPUT_SUFFIXES = (*VIDEO_SUFFIXES, ".m4v", ".webm", ".mpg", ".mpeg", ".wmv", ".mts", ".npz")


@dataclass(frozen=True)
class UnlabelledRecording(Recording):
    """A recording whose only labels are its frame times.

    Attributes:
        fps: a frame rate that overrides the timestamps in `media`.
        timestamps_path: the file from which `timestamps_s` was read.
        timestamps_s: (frames,) times that override the timestamps in `media`.
    """

    fps: float | None = None
    timestamps_path: Path | None = None
    timestamps_s: np.ndarray | None = field(default=None, compare=False)

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        assert media_times_s is not None
        times_s = np.arange(len(media_times_s)) / self.fps if self.fps else media_times_s
        if self.timestamps_path and self.timestamps_s is not None:
            count = count_matched_frames(self.timestamps_s, media_times_s, self.timestamps_path)
            times_s = self.timestamps_s[:count]
        return Labels(times_s - times_s[0])

    def drop_timing_overrides(self) -> UnlabelledRecording:
        """Return a copy for frames to which `fps` or `timestamps_s` has already been applied."""
        return replace(self, fps=None, timestamps_path=None, timestamps_s=None)

    def iterate_timed_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (seconds since the first frame, image), with the timing overrides applied."""
        index, first_time_s = -1, 0.0
        for index, (time_s, image) in enumerate(self.read_frames()):
            if self.timestamps_s is not None:
                if index < len(self.timestamps_s):
                    yield self.timestamps_s[index] - self.timestamps_s[0], image
            elif self.fps:
                yield index / self.fps, image
            elif np.isnan(time_s):
                raise UserError(f"{self.media} has no timestamps. Give fps=N or timestamps=FILE.")
            else:
                first_time_s = first_time_s if index else time_s
                yield time_s - first_time_s, image
        if self.timestamps_path and self.timestamps_s is not None:
            # Raises if the frame count, which is known only now, does not match.
            count_matched_frames(self.timestamps_s, np.empty(index + 1), self.timestamps_path)


def open_unlabelled_recording(
    path: Path, fps: float | None = None, timestamps_path: Path | None = None
) -> UnlabelledRecording:
    """Validate an input and read its external timestamps. No frame is decoded.

    Without `fps` and `timestamps_path`, a video in UBFC-rPPG's layout takes its timestamps from the
    ground_truth.txt in its directory. The video's header has only the mean frame rate, which is
    about 1 % too low because of dropped frames.
    """
    if not path.exists():
        raise UserError(f"The input {path} does not exist.")
    if fps and timestamps_path:
        raise UserError(f"fps={fps} and timestamps={timestamps_path} are both set. Give only one.")
    if path.is_dir() and not (list_images(path) and (fps or timestamps_path)):
        raise UserError(
            f"The input {path} is a directory of frames, so it needs images, and fps=N or "
            "timestamps=FILE."
        )
    timestamps_s, label_path = None, find_entry(path.parent, "ground_truth.txt")
    if timestamps_path:
        timestamps_s = read_frame_times(timestamps_path, _read_media_fps(path))
    elif not fps and path.stem.lower() == "vid" and label_path.exists():
        with suppress(UserError):  # other datasets have a file of this name without timestamps
            timestamps_path, timestamps_s = label_path, read_label_lines(label_path)[2]
    return UnlabelledRecording(path.stem, path.stem, "", path, fps, timestamps_path, timestamps_s)


def find_input_paths(path: Path) -> list[Path]:
    """Return the videos and traces files under `path`, or `[path]` for one recording."""
    input_paths = list(_search_directory(path, visited=set()))
    if path.is_dir() and not (input_paths or list_images(path)):
        raise UserError(f"The input {path} contains no video, no traces (.npz) and no frames.")
    return input_paths or [path]


def _search_directory(directory: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the inputs under `directory`. `visited` guards against cycles of symbolic links."""
    visited.add(directory.resolve())
    for entry in list_entries(directory):
        if not entry.is_dir():
            if entry.suffix.lower() in INPUT_SUFFIXES:
                yield entry
        # The .npz files that a job writes are not traces.
        elif entry.resolve() not in visited and not is_generated_directory(entry):
            yield from _search_directory(entry, visited)


def _read_media_fps(path: Path) -> float | None:
    """Return the frame rate that the input itself states, if any."""
    from rppg.video.decode import read_header_fps

    if path.suffix.lower() == ".npz":
        return estimate_sample_rate_hz(read_traces(path)["time_s"])
    return None if path.is_dir() else read_header_fps(path)
