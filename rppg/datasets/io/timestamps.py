"""Columns of timestamps in any unit, and their alignment with a video's frames."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.headers import NoTableError, find_table
from rppg.datasets.io.lengths import FPS_TOLERANCE, compute_length_tolerance_s
from rppg.datasets.io.series import read_columns
from rppg.datasets.io.tables import Table
from rppg.dsp.sampling import estimate_sample_rate_hz
from rppg.errors import UserError

SECONDS_PER_UNIT = {
    r"s|sec|secs|seconds": 1.0,
    r"ms|msec|millis|milliseconds": 1e-3,
    r"us|µs|μs|microseconds": 1e-6,
    r"ns|nanoseconds": 1e-9,
}
UNIT_SUFFIX = rf"(_?(in_)?(?P<unit>{'|'.join(SECONDS_PER_UNIT)}))?"
TIME_COLUMN = rf"(t|time|times|time_?stamps?|elapsed){UNIT_SUFFIX}"
FRAME_TIME_COLUMNS = (TIME_COLUMN, rf"(frame_?time(_?stamp)?s?|pts(_time)?){UNIT_SUFFIX}")
UNIT_REMEDY = "Name the column time_s, time_ms, time_us or time_ns; convert ticks to seconds first."
TYPICAL_FRAME_INTERVAL_S = 1 / 30
UNIX_TIME_RANGE_S = (9e8, 4e9)  # the years 1998 to 2096
# A table that starts more than this after the first frame, and lasts as long as the video, is
# assumed to use another clock.
MAX_START_OFFSET_S = 5.0
# A table and a video count as equally long if their durations differ by at most this.
DURATION_TOLERANCE_S = 2.0
# The limit on a table's duration over the video's. It rejects a column of frame indices that would
# be read as seconds, because a video has at least 7 frames per second.
MAX_DURATION_RATIO = 7.0


@dataclass(frozen=True)
class ClockOrigin:
    """The timestamp of the first frame, on the frames' original clock.

    Attributes:
        is_from_container: a muxer chose `time_s`, so a sensor is unlikely to share that clock.
        unit_s: the time unit of the table of frame timestamps, if there is one.
    """

    time_s: float = 0.0
    is_from_container: bool = True
    unit_s: float | None = None


@dataclass(frozen=True)
class Alignment:
    """A table's times (n,) in seconds from the first frame. The other fields are as in `Labels`."""

    times_s: np.ndarray
    is_aligned: bool
    notes: tuple[str, ...] = ()


def read_frame_times(path: Path, media_fps: float | None = None) -> np.ndarray:
    """Return the frame times (n,) of `read_frame_clock`, without their origin."""
    return read_frame_clock(path, media_fps)[0]


def read_frame_clock(path: Path, media_fps: float | None) -> tuple[np.ndarray, ClockOrigin]:
    """Return each frame's time (n,) in seconds from the first, and the origin of that clock.

    Timestamps in a container's time base can be mistaken for ms, µs or ns. Such a unit is therefore
    rejected if the file does not name it, it gives no Unix time, and it contradicts `media_fps`,
    the video's frame rate (None or NaN if it has none).
    """
    times, stated_unit_s, is_pts = _read_frame_time_column(path)
    if len(times) < 2 or not (np.diff(times) >= 0).all():
        raise UserError(
            f"{path} needs a timestamp for each of at least 2 frames, with none missing and none "
            f"decreasing. It has {len(times)} timestamp(s). Correct the file."
        )
    mean_step = np.ptp(times) / (len(times) - 1)
    unit_s = stated_unit_s or _infer_unit_s(mean_step, TYPICAL_FRAME_INTERVAL_S)
    times_s = (times - times[0]) * unit_s
    origin = ClockOrigin(times[0] * unit_s, is_from_container=False, unit_s=unit_s)
    if stated_unit_s or unit_s == 1 or _is_unix_time(origin.time_s):
        return times_s, origin
    fps = estimate_sample_rate_hz(times_s)
    message = f"{path} states no time unit. In units of {unit_s:g} s it gives {fps:.4g} fps"
    if media_fps and np.isfinite(media_fps):
        # A header states either the mean rate or the nominal rate, which ignores dropped frames.
        intervals_s = np.array([1 / fps, np.median(np.diff(times_s))])
        if np.abs(intervals_s * media_fps - 1).min() > FPS_TOLERANCE:
            raise UserError(f"{message}, but the media state {media_fps:.4g} fps. {UNIT_REMEDY}")
    elif is_pts:
        raise UserError(f"{message}, and the media have no frame rate to confirm it. {UNIT_REMEDY}")
    return times_s, origin


def _read_frame_time_column(path: Path) -> tuple[np.ndarray, float | None, bool]:
    """Return the values (n,), their stated unit in seconds, and whether they are named `pts`."""
    if (match := _find_frame_time_table(path)) is None:
        return read_columns(path, 1)[0], None, False
    table, pattern = match
    is_pts = table.header[table.find_column(pattern) or 0] == "pts"
    return table.read_samples(pattern)[0], _get_stated_unit_s(table, pattern), is_pts


def _find_frame_time_table(path: Path) -> tuple[Table, str] | None:
    """Return the table with one of FRAME_TIME_COLUMNS and that pattern; None without a header."""
    fallback = None
    for pattern in FRAME_TIME_COLUMNS:
        with suppress(NoTableError):
            table = find_table(path, [pattern], pattern)
            if table.delimiter != " ":  # a space also splits the name "Frame time" in two
                return table, pattern
            fallback = fallback or (table, pattern)
    return fallback


def align_times(table: Table, times: np.ndarray, video_s: float, origin: ClockOrigin) -> Alignment:
    """Convert `times` (n,), the TIME_COLUMN of `table`, to seconds from a video's first frame.

    The times are on the frames' clock or relative to the first frame, whichever covers more of the
    video's duration, `video_s`. If neither fits and the table is as long as the video, its first
    row is assumed to coincide with the first frame.
    """
    times_s = _convert_to_seconds(table, times, video_s, origin)
    first_s, last_s = times_s[[0, -1]]
    step_s = (last_s - first_s) / max(1, len(times_s) - 1)

    def compute_uncovered_s(origin_s: float) -> float:
        overlap_s = min(last_s - origin_s, video_s) - max(first_s - origin_s, 0)
        return max(video_s - max(overlap_s, 0), min(2 * step_s + 0.1, video_s / 2))

    origin_s = min((origin.time_s, 0.0), key=compute_uncovered_s)
    if origin.is_from_container and compute_uncovered_s(0) < video_s:
        origin_s = 0.0
    has_overlap = compute_uncovered_s(origin_s) < video_s
    if origin_s and has_overlap:
        note = (
            f"{table.path.name} is on the frames' clock, and starts {first_s - origin_s:+.2f} s "
            "from the first frame"
        )
        return Alignment(times_s - origin_s, True, (note,))
    if _is_unix_time(first_s) and _is_unix_time(origin.time_s):
        raise UserError(
            f"{table.path} runs from {first_s - origin.time_s:.1f} to {last_s - origin.time_s:.1f} "
            f"s after the first frame, in Unix time, but the video lasts {video_s:.1f} s. Check "
            "that both belong to the same recording, and that both clocks use the same time zone."
        )
    if has_overlap and first_s <= MAX_START_OFFSET_S:
        # A header that understates the frame rate also leaves the end of the video uncovered.
        is_aligned = first_s < -MAX_START_OFFSET_S or last_s >= video_s - MAX_START_OFFSET_S
        is_fps_unconfirmed = origin.is_from_container and first_s >= -step_s
        if is_fps_unconfirmed and last_s - video_s > compute_length_tolerance_s(video_s):
            note = (
                f"{table.path.name} lasts {last_s - video_s:.1f} s longer than the video, so it "
                "does not confirm the header's frame rate"
            )
            return Alignment(times_s, is_aligned, (note,))
        return Alignment(times_s, is_aligned)
    if abs(last_s - first_s - video_s) <= DURATION_TOLERANCE_S:
        note = (
            f"the clock of {table.path.name} starts at {first_s:.1f} s, which is assumed to be the "
            "time of the first frame"
        )
        return Alignment(times_s - first_s, False, (note,))
    if not has_overlap:
        raise UserError(
            f"{table.path} runs from {first_s:.1f} to {last_s:.1f} s, but the frames run from "
            f"{origin.time_s:.1f} to {origin.time_s + video_s:.1f} s. Make its times relative to "
            "the first frame, or give frame times on the same clock in the manifest's column "
            "timestamps."
        )
    return Alignment(times_s, False)


def _convert_to_seconds(
    table: Table, times: np.ndarray, video_s: float, origin: ClockOrigin
) -> np.ndarray:
    """Return `times` (n,) in seconds, in their stated or inferred unit, with the same origin."""
    if not (is_ordered := np.diff(times, prepend=times[0]) >= 0).all():
        raise UserError(
            f"{table.path}, line {table.find_line_number(int(is_ordered.argmin()))}: the time is "
            "missing or decreases. Correct it, or delete the line."
        )
    if stated_unit_s := _get_stated_unit_s(table, TIME_COLUMN):
        return times * stated_unit_s
    if _is_unix_time(origin.time_s):
        unit_s = _infer_unit_s(times[0], origin.time_s)
        if _is_unix_time(times[0] * unit_s):
            return times * unit_s
    unit_s = _infer_unit_s(np.ptp(times), video_s)
    duration_s = np.ptp(times) * unit_s
    is_confirmed = unit_s in (1, origin.unit_s) or _is_unix_time(times[0] * unit_s)
    max_excess_s = (MAX_DURATION_RATIO - 1) * video_s if is_confirmed else 0
    if duration_s - video_s > max(max_excess_s, compute_length_tolerance_s(video_s)):
        raise UserError(
            f"{table.path} states no time unit. In units of {unit_s:g} s it lasts {duration_s:.1f} "
            f"s, but the video lasts {video_s:.1f} s. {UNIT_REMEDY}"
        )
    return times * unit_s


def _get_stated_unit_s(table: Table, pattern: str) -> float | None:
    """Return the unit in a column's name, or else in the row of units under it, in seconds."""
    index = table.find_column(pattern) or 0
    match = re.fullmatch(pattern, table.header[index])
    unit = (match and match["unit"]) or "".join(table.units[index : index + 1])
    matches = (unit_s for names, unit_s in SECONDS_PER_UNIT.items() if re.fullmatch(names, unit))
    return next(matches, None)


def _infer_unit_s(value: float, expected_s: float) -> float:
    """Return the unit, in seconds, that brings `value` nearest to `expected_s` by ratio."""
    ratio = max(value, 1e-9) / max(expected_s, 1e-9)
    return min(SECONDS_PER_UNIT.values(), key=lambda unit_s: abs(np.log(ratio * unit_s)))


def _is_unix_time(time_s: float) -> bool:
    return UNIX_TIME_RANGE_S[0] < time_s < UNIX_TIME_RANGE_S[1]
