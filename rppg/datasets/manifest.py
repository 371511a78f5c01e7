"""The user's own recordings, listed in a CSV file with paths relative to that file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rppg.datasets.io.cells import is_placeholder
from rppg.datasets.io.discovery import find_entry, find_files
from rppg.datasets.io.headers import NoTableError, find_table
from rppg.datasets.io.lengths import count_matched_frames
from rppg.datasets.io.tables import Table
from rppg.datasets.io.timestamps import ClockOrigin, read_frame_clock
from rppg.datasets.io.traces import read_traces
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.datasets.sensors import read_imu, read_reference
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz
from rppg.errors import UserError


class ManifestRow(NamedTuple):
    """The cells of one row. An absent column gives empty strings."""

    subject: str
    condition: str
    video: str
    traces: str
    reference: str
    imu: str
    timestamps: str

    @property
    def media(self) -> Path:
        return _parse_path(self.video or self.traces)


MANIFEST_NAME = "manifest.csv"
COLUMNS = ManifestRow._fields
MAX_RECORDINGS = 100_000
COMMENT_PREFIXES = ("#", "//", "%", "--")
COLUMN_SYNONYMS = {"condition": r"cond", "timestamps": r"frame_?(time(_?stamp)?s?|clock|ts|pts)"}
# Parts of the name of an unknown column whose values are the paths of tables.
TABLE_KEYWORDS = {
    "reference": r"ref|label|truth|ppg|bvp|pulse|^(gt|hr)(_|$)",
    "imu": r"imu|acc",
    "timestamps": r"time|timing|stamp|clock|frame|^p?ts(_|$)",
}
MIN_COLUMN_SIMILARITY = 0.8


@dataclass(frozen=True)
class ManifestRecording(Recording):
    """A manifest's row. Without `reference`, the PPG is the `ppg` array of the traces file."""

    reference: Path | None
    imu: Path | None = None
    timestamps: Path | None = None

    @property
    def has_imu(self) -> bool:
        return self.imu is not None

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        if media_times_s is None:
            raise UserError(f"{self.media} does not exist.")
        times_s = media_times_s - media_times_s[0]
        origin = ClockOrigin(np.nan_to_num(media_times_s[0]), is_from_container=not self.is_traces)
        if self.timestamps:
            times_s, origin = read_frame_clock(self.timestamps, estimate_sample_rate_hz(times_s))
            times_s = times_s[: count_matched_frames(times_s, media_times_s, self.timestamps)]
        elif not np.isfinite(times_s).all():
            raise UserError(
                f"The frame times of {self.media} are missing. Give them in the column timestamps."
            )
        imu = read_imu(self.imu, times_s, origin) if self.imu else None
        if self.reference:
            return replace(read_reference(self.reference, times_s, origin), imu=imu)
        arrays = read_traces(self.media)
        if "ppg" not in arrays:
            raise UserError(
                f"{self.media} has no ppg array, and its row has no reference. Add one of them."
            )
        return Labels(times_s, Signal(times_s, arrays["ppg"][: len(times_s)]), imu=imu)


def read_manifest(root: Path) -> Listing:
    """List the recordings of the CSV file `root`, or of the manifest.csv in that directory."""
    path = _find_manifest(root) if root.is_dir() else root
    rows = _read_rows(_find_manifest_table(path))
    stem_counts = Counter(row.media.stem for row in rows.values())
    recordings: list[Recording] = []
    condition_spellings: dict[str, str] = {}
    reference_subjects: dict[Path, str] = {}
    for line_number, row in rows.items():
        location = f"{path}, line {line_number}"
        # Normalised, so that a no-break space does not create a second subject, and a difference in
        # letter case does not create a second condition.
        subject, condition = _normalise_text(row.subject), _normalise_text(row.condition)
        condition = condition_spellings.setdefault(condition.casefold(), condition)
        _validate_row(row._replace(subject=subject), location)
        reference, imu, timestamps = (
            path.parent / _parse_path(cell) if cell else None
            for cell in (row.reference, row.imu, row.timestamps)
        )
        if reference and reference_subjects.setdefault(reference, subject) != subject:
            raise UserError(
                f"{location}: {reference} is the reference of both "
                f"{reference_subjects[reference]} and {subject}. Give each subject their own."
            )
        media = row.media
        name = media.stem if stem_counts[media.stem] == 1 else media.as_posix()
        paths = path.parent / media, reference, imu, timestamps
        recordings.append(ManifestRecording(subject, name, condition, *paths))
    return Listing(recordings, {})


def _find_manifest(root: Path) -> Path:
    if (path := find_entry(root, MANIFEST_NAME)).exists():
        return path
    paths = find_files(root, lambda path: path.name.lower() == MANIFEST_NAME, MANIFEST_NAME)
    if len(paths) > 1:
        raise UserError(
            f"{root} contains both {paths[0]} and {paths[1]}. Set dataset.root to one of them."
        )
    return paths[0]


def _find_manifest_table(path: Path) -> Table:
    description = "subject, and video and reference, or traces"
    try:
        table = find_table(path, ["subject", "video|traces"], description, MAX_RECORDINGS)
    except NoTableError:
        with suppress(NoTableError):  # look for a header with a misspelt required column
            patterns = ["|".join(COLUMNS), ".+"]
            _validate_header(find_table(path, patterns, description, MAX_RECORDINGS))
        raise
    _validate_header(table)
    return table


def _validate_header(table: Table) -> None:
    """Raise for an unknown column that resembles an absent one. Other columns are ignored."""
    media_columns = {"video", "traces"}
    has_media = not media_columns.isdisjoint(table.header)
    candidates = set(COLUMNS) - (media_columns if has_media else set())
    absent_columns = sorted(candidates - set(table.header))
    for name, cell in zip_longest(table.header, table.first_row[: len(table.header)], fillvalue=""):
        if name not in COLUMNS and (suggestion := _suggest_column(name, cell, absent_columns)):
            raise UserError(
                f"{table.path} has the unknown column {name!r}. Did you mean {suggestion!r}? "
                "Rename the column to that or, if it contains other data, to a name like 'note'."
            )


def _suggest_column(name: str, first_cell: str, columns: list[str]) -> str | None:
    """Return the entry of `columns` for which the unknown column `name` may be intended."""
    stem = re.sub(r"(_?(file|path|name|csv|table|id|label)s?|_[mun]?s)+$", "", name) or name
    if matches := get_close_matches(stem, columns, 1, MIN_COLUMN_SIMILARITY):
        return matches[0]
    is_table_path = first_cell.lower().endswith((".csv", ".tsv", ".txt"))
    for column in columns:
        is_synonym = re.fullmatch(COLUMN_SYNONYMS.get(column, column), stem)
        has_keyword = is_table_path and re.search(TABLE_KEYWORDS.get(column, column), name)
        if is_synonym or has_keyword or sorted(stem) == sorted(column):
            return column
    return None


def _read_rows(table: Table) -> dict[int, ManifestRow]:
    """Return the rows by line number."""
    indices = [table.find_column(column) for column in COLUMNS]
    rows = {}
    for line_number, cells in table.read_rows():
        if cells[0].startswith(COMMENT_PREFIXES) and not (table.path.parent / cells[0]).exists():
            raise UserError(
                f"{table.path}, line {line_number} starts with {cells[0]!r}, a comment or an error "
                "value. Correct or delete the line; dataset.exclude leaves out a listed recording."
            )
        rows[line_number] = ManifestRow(*("" if i is None else cells[i] for i in indices))
    return rows


def _validate_row(row: ManifestRow, location: str) -> None:
    if not row.subject or bool(row.video) == bool(row.traces) or (row.video and not row.reference):
        raise UserError(
            f"{location}: a row needs a subject, and either video and reference, or traces."
        )
    if is_placeholder(row.subject):
        raise UserError(
            f"{location}: subject is {row.subject!r}, which marks a missing value. Give the "
            "subject's name, or delete the line."
        )
    if bool(row.traces) != (row.media.suffix.lower() == ".npz"):
        raise UserError(
            f"{location}: {row.media} is in the wrong column. List .npz files under traces, and "
            "other media under video."
        )


def _normalise_text(text: str) -> str:
    """Return `text` in NFKC form, with single spaces and without unprintable characters."""
    tokens = unicodedata.normalize("NFKC", text).split()
    return "".join(filter(str.isprintable, " ".join(tokens)))


def _parse_path(text: str) -> Path:
    # Path.expanduser raises for a file name like ~take2.mp4.
    return Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111


def write_manifest(root: Path, recording: SimulatedRecording) -> None:
    """Write one recording's video, reference and IMU. Call `write_manifest_index` after all."""
    from rppg.video.encode import write_video

    stem = f"s{recording.subject_index + 1:02}-c{recording.condition_index + 1}"
    write_video(root / f"{stem}.mkv", recording.frames, recording.frame_times_s)
    ppg = recording.ppg
    rows = np.transpose([ppg.times_s, ppg.values, recording.rate_bpm.interpolate(ppg.times_s)])
    np.savetxt(root / f"{stem}.csv", rows, "%.4f", ",", header="time_s,ppg,hr_bpm", comments="")
    rows = np.c_[recording.frame_times_s, recording.acceleration]
    np.savetxt(root / f"{stem}-imu.csv", rows, "%.6f", ",", header="time_s,x,y,z", comments="")


def write_manifest_index(root: Path, conditions: Sequence[str]) -> None:
    """Write the manifest.csv for the files of `write_manifest`. `conditions` are by index."""
    lines = ["subject,condition,video,reference,imu"]
    for video in sorted(root.glob("s*-c*.mkv")):
        subject, condition_number = video.stem.split("-c")
        file_names = f"{video.name},{video.stem}.csv,{video.stem}-imu.csv"
        lines.append(f"{subject},{conditions[int(condition_number) - 1]},{file_names}")
    (root / MANIFEST_NAME).write_text("\n".join(lines) + "\n", encoding="utf-8")
