"""NCKU-rPPG: eight scenarios at 50 fps, as the lab's raw archive or in its converted form.

Raw: `<id>/<id>_<activity>_<date>_<time>_camera1.MP4`, rotated by 90°, with an `…_align.csv`.
Converted: `subjectNNN/vid.avi` and `ground_truth.txt`. NNN numbers the recordings, and only
`session_mapping.csv` gives their subjects.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rppg.datasets.io.cells import is_placeholder
from rppg.datasets.io.discovery import find_directories, find_entry, find_video, list_entries
from rppg.datasets.io.headers import find_numeric_table, find_table
from rppg.datasets.io.lengths import FPS_TOLERANCE, MAX_LENGTH_MISMATCH, count_matched_frames
from rppg.datasets.io.limits import MAX_ROWS, check_row_count
from rppg.datasets.io.series import read_columns, read_line_series
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz
from rppg.errors import UserError

FPS = 50
SCENARIOS = (
    "static_level1", "static_level3", "static_level5", "speak", "rotate",
    "bike_level1", "bike_level3", "bike_level5",
)  # fmt: skip
# These subjects' videos must be rotated anticlockwise to be upright, and all others clockwise.
ANTICLOCKWISE_SUBJECTS = ("984", "660", "301", "717", "764")
SESSION_PATTERN = re.compile(r"(\d+)_([a-z]\w*?)_\d{8}_\d{6}", re.IGNORECASE)  # subject, activity
CONVERTED_NAME_PATTERN = r"subject\d+"
MAPPING_NAME = "session_mapping.csv"
MAPPING_REQUIRED_COLUMNS = (
    r".*(subject|session|participant|folder).*",
    r".*(participant|person|activity|original|source|raw|video|file|path|session).*",
)
SUBJECT_COLUMN = r"(.*_)?(participant|person)(_id)?|(original|source|raw)_(subject|subject_id|id)"
ACTIVITY_COLUMN = r"activity|scenario|condition"


class Session(NamedTuple):
    subject: str
    scenario: str


@dataclass(frozen=True)
class RawNCKURecording(Recording):
    label_path: Path
    published_fps = FPS

    @property
    def frame_selection(self) -> tuple[int, ...]:
        """The first aligned frame, and the anticlockwise quarter turns that make it upright."""
        try:
            first_frame, _ = _read_alignment(self.label_path, max_rows=FPS)
        except UserError:  # `read_labels` raises it again, and that error names the recording
            first_frame = 0
        return first_frame, 1 if self.subject in ANTICLOCKWISE_SUBJECTS else -1

    def read_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        from rppg.video.opencv import cv2

        first_frame, quarter_turns = self.frame_selection
        rotation = cv2.ROTATE_90_COUNTERCLOCKWISE if quarter_turns > 0 else cv2.ROTATE_90_CLOCKWISE
        frames = islice(super().read_frames(), first_frame, None)
        return ((time_s, cv2.rotate(image, rotation)) for time_s, image in frames)

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        _, ppg = _read_alignment(self.label_path)
        return _create_labels(ppg, media_times_s, self.label_path)


@dataclass(frozen=True)
class ConvertedNCKURecording(Recording):
    is_cropped = True
    published_fps = FPS

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        lines = read_line_series(path := find_entry(self.media.parent, "ground_truth.txt"))
        # The PPG is the first line, as in UBFC-rPPG, or has one sample per line.
        ppg = lines[0] if lines and len(lines[0]) > 1 else read_columns(path, 1)[0]
        return _create_labels(ppg, media_times_s, path)


def _read_alignment(path: Path, max_rows: int | None = None) -> tuple[int, np.ndarray]:
    """Return the first aligned frame's index, and the PPG per frame from it; NaN if unreadable."""
    table = find_numeric_table(path, 3, allow_extra_columns=True)
    column_indices = [table.header.index("0"), table.header.index("2")]
    frame_indices, samples = table.read_coerced_numbers(column_indices, slice(max_rows))
    # Some files end in rows of text. Numeric rows after those count only if the frames continue.
    numeric_rows = np.flatnonzero(np.isfinite(frame_indices))
    steps = np.diff(frame_indices[numeric_rows])
    valid_count = 1 + np.argmin(np.r_[(steps >= 1) & (steps <= FPS) & (steps % 1 == 0), False])
    rows, later_rows = np.split(numeric_rows, [valid_count])
    has_jump = len(later_rows) and later_rows[0] == rows[-1] + 1
    if has_jump or not len(rows) or not 0 <= frame_indices[rows[0]] <= MAX_ROWS:
        line_number = table.find_line_number(later_rows[0] if has_jump else 0)
        raise UserError(
            f"{path}, line {line_number}: the first column must contain increasing frame indices."
        )
    offsets = (frame_indices[rows] - frame_indices[rows[0]]).astype(int)
    check_row_count(path, offsets[-1] + 1)
    ppg = np.full(offsets[-1] + 1, np.nan)
    ppg[offsets] = samples[rows]
    return int(frame_indices[rows[0]]), ppg


def _create_labels(ppg: np.ndarray, media_times_s: np.ndarray | None, label_path: Path) -> Labels:
    """Return the labels for a PPG sample per frame, at FPS even if the video's header differs.

    The camera and the patient monitor are stopped manually, so either may end first.
    """
    frame_count = count_matched_frames(ppg, media_times_s, label_path, MAX_LENGTH_MISMATCH)
    times_s, is_clock_assumed, notes = np.arange(frame_count) / FPS, True, []
    if media_times_s is not None:
        if abs(estimate_sample_rate_hz(media_times_s) / FPS - 1) < FPS_TOLERANCE:
            times_s, is_clock_assumed = media_times_s[:frame_count] - media_times_s[0], False
        if abs(len(media_times_s) - len(ppg)) > FPS:
            notes.append(
                f"{label_path.name} has {len(ppg)} samples for {len(media_times_s)} frames; "
                f"the first {frame_count} are used"
            )
    signal = Signal(times_s, ppg[:frame_count])
    return Labels(times_s, signal, is_clock_assumed=is_clock_assumed, notes=tuple(notes))


def read_ncku(root: Path, scenario: str | None = None) -> Listing:
    """List the recordings of one of SCENARIOS, or of all, in the raw or the converted form."""
    if scenario not in (None, *SCENARIOS):
        raise UserError(f"dataset.scenario is {scenario!r}; choose from {', '.join(SCENARIOS)}.")
    description = "NCKU-rPPG's participants, or subject001, …"
    directories = find_directories(root, _contains_recordings, description)
    is_converted = re.fullmatch(CONVERTED_NAME_PATTERN, directories[0].name)
    listing = _list_converted(directories) if is_converted else _list_raw(directories)
    return Listing(
        [recording for recording in listing.recordings if scenario in (None, recording.condition)],
        listing.skipped,
        tuple(sorted({recording.subject for recording in listing.recordings})),
    )


def _contains_recordings(directory: Path) -> bool:
    if re.fullmatch(CONVERTED_NAME_PATTERN, directory.name):
        return True
    return any(SESSION_PATTERN.match(path.name) for path in list_entries(directory))


def _normalise_scenario(activity: str) -> str:
    """Return an activity as it is spelt in SCENARIOS. One real file name has `levle`."""
    return re.sub(r"[\s_]*(level|levle)[\s_]*", "_level", activity.strip().lower())


def _list_raw(directories: list[Path]) -> Listing:
    listing = Listing([], {})
    for directory in directories:
        session_paths: dict[str, list[Path]] = defaultdict(list)
        for path in list_entries(directory):
            if match := SESSION_PATTERN.match(path.name):
                session_paths[match[0].lower().replace("levle", "level")].append(path)
        for name, paths in session_paths.items():
            label_paths = [path for path in paths if path.name.lower().endswith("_align.csv")]
            videos = [path for path in paths if path.name.lower().endswith("_camera1.mp4")]
            if len(label_paths) == 1:
                subject, activity = SESSION_PATTERN.findall(name)[0]
                scenario = _normalise_scenario(activity)
                video = videos[0] if videos else directory / f"{name}_camera1.MP4"
                listing.recordings.append(
                    RawNCKURecording(subject, name, scenario, video, label_paths[0])
                )
            elif videos:
                listing.skipped[name] = f"{len(label_paths)} alignment files"
    return listing


def _list_converted(directories: list[Path]) -> Listing:
    path = find_entry(directories[0].parent, MAPPING_NAME)
    sessions = _read_session_mapping(path)
    names = [directory.name for directory in directories]
    if unmapped_names := [name for name in names if name not in sessions]:
        raise UserError(
            f"{path} gives no participant and activity for {', '.join(unmapped_names[:5])}. A row "
            "needs the directory's name, and either the source video's name or the columns "
            "participant and activity."
        )
    recordings: list[Recording] = []
    for directory in directories:
        (subject, scenario), video = sessions[directory.name], find_video(directory, "vid")
        recordings.append(ConvertedNCKURecording(subject, directory.name, scenario, video))
    reason = f"in {MAPPING_NAME}, but without a folder"
    return Listing(recordings, dict.fromkeys(sorted(sessions.keys() - names), reason))


def _read_session_mapping(path: Path) -> dict[str, Session]:
    """Return the subject and scenario of each converted recording, by directory name."""
    if not path.exists():
        raise UserError(
            f"{path} is missing. Each subjectNNN is a recording, not a subject, so without that "
            "file one subject could be in both the train and test splits. Restore the file."
        )
    table = find_table(path, MAPPING_REQUIRED_COLUMNS, "each directory's participant and activity")
    indices = table.find_column(SUBJECT_COLUMN), table.find_column(ACTIVITY_COLUMN)
    sessions: dict[str, Session] = {}
    for line_number, cells in table.read_rows():
        # The source video's name gives both values, whatever the columns are called.
        if match := SESSION_PATTERN.search(" ".join(cells)):
            subject, activity = match.groups()
        else:
            subject, activity = ("" if index is None else cells[index] for index in indices)
        # A subject may be named like a directory.
        other_text = " ".join(cell for cell in cells if cell != subject).lower()
        names = re.findall(rf"\b{CONVERTED_NAME_PATTERN}\b", other_text)
        if not (names and subject and activity):
            continue
        location = f"{path}, line {line_number}"
        session = Session(subject, _normalise_scenario(activity))
        if is_placeholder(subject):
            raise UserError(f"{location}: participant is {subject!r}. Give the subject's name.")
        if sessions.setdefault(names[0], session) != session:
            raise UserError(
                f"{location} gives {names[0]} a second participant or activity. Keep one row."
            )
    return sessions


def write_ncku(root: Path, recording: SimulatedRecording) -> None:
    """Write the raw form: rotated, with frames before the aligned start, and zero-padded labels."""
    from rppg.video.encode import write_video

    subject, first_frame = str(300 + recording.subject_index), 7
    stem = root / subject / f"{subject}_{SCENARIOS[recording.condition_index]}_20260101_120000"
    times_s, frames = recording.frame_times_s, iter(recording.frames)
    padded_frames = chain(repeat(next(frames), first_frame + 1), frames)
    quarter_turns = -1 if subject in ANTICLOCKWISE_SUBJECTS else 1
    write_video(
        Path(f"{stem}_camera1.MP4"),
        (np.ascontiguousarray(np.rot90(frame, quarter_turns)) for frame in padded_frames),
        np.arange(first_frame + len(times_s)) * times_s[1],
    )
    ppg = recording.ppg.interpolate(times_s) * (times_s < times_s[-1] - 1.5)
    frame_indices = first_frame + np.arange(len(times_s))
    rows = np.c_[frame_indices, 160 * frame_indices, ppg, np.outer(ppg != 0, [8192] * 3)]
    np.savetxt(f"{stem}_extended_poll.bin_align.csv", rows, ["%d"] + ["%f"] * 5, ", ", "\r\n")


def write_converted_recording(
    directory: Path, frames: Iterator[np.ndarray], fps: float, ppg: np.ndarray
) -> None:
    """Write uint8 RGB `frames` and their `ppg` (n_frames,) in the converted form."""
    from rppg.video.encode import write_video

    write_video(directory / "vid.avi", frames, np.arange(len(ppg)) / fps)
    np.savetxt(directory / "ground_truth.txt", [ppg], fmt="%.8e")


def write_session_mapping(root: Path, recordings: Mapping[str, Recording]) -> None:
    """Write session_mapping.csv for the source `recordings`, keyed by converted directory name."""
    with (root / MAPPING_NAME).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("folder", "participant", "activity", "source"))
        for name, recording in recordings.items():
            writer.writerow((name, recording.subject, recording.condition, recording.name))
