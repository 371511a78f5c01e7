"""The sensor tables that a manifest lists: the reference and the IMU."""

import re
from pathlib import Path

import numpy as np

from rppg.datasets.io.headers import find_table
from rppg.datasets.io.tables import Table
from rppg.datasets.io.timestamps import TIME_COLUMN, ClockOrigin, align_times
from rppg.datasets.labels import compute_imu_activity
from rppg.datasets.recording import Labels
from rppg.dsp.sampling import Signal
from rppg.dsp.signal_kind import is_pulse_waveform, is_rate_series
from rppg.errors import UserError

MAX_MISSING_IMU_FRACTION = 0.1
# This much of the reference is kept before and after the video, for the filter's transients.
FILTER_MARGIN_S = 10.0
# A column is classified as a waveform or a heart rate from this much of the video's start.
CLASSIFICATION_DURATION_S = 60.0
# The constants below are regular expressions for normalised column names.
WAVEFORM_NAME = (
    r"(ppg|bvp|pleth|plethysmogra(m|ph)|wave|waveform|(pulse|ppg|bvp|pleth)_?wave(form)?)"
)
RATE_NAME = r"(hr|bpm|(heart|pulse)_?rate)(_?bpm)?"
# Quantities derived from a waveform, such as NeuroKit's PPG_Rate, PPG_Quality and PPG_Peaks.
DERIVED_SUFFIX = rf"({RATE_NAME}|rate|quality|sqi|peaks?|ibi|rr|spo2|time|timestamp)(_.*)?"
PPG_COLUMN = rf"{WAVEFORM_NAME}(_(?!{DERIVED_SUFFIX}$).*)?"
RATE_COLUMNS = (RATE_NAME, rf"{WAVEFORM_NAME}_({RATE_NAME}|rate(_bpm)?)")  # in order of preference
OTHER_SENSOR_COLUMN = r".*(ecg|ekg|acc|gyr|resp|peak|beat|bar).*|[agm]?[xyz]"
AXIS_COLUMNS = [rf"((a|acc|accel|acceleration|accelerometer)_?)?{axis}(_.*)?" for axis in "xyz"]


def read_imu(path: Path, frame_times_s: np.ndarray, origin: ClockOrigin) -> Signal:
    """Return the IMU activity at `frame_times_s` (frames,), from a table of time, x, y and z.

    `origin` is the first frame's timestamp, with which the table's times are aligned.
    """
    table = find_table(path, [TIME_COLUMN, *AXIS_COLUMNS], "time_s (or time_ms), x, y and z")
    times, *axes = table.read_numbers(TIME_COLUMN, *AXIS_COLUMNS)
    times_s = align_times(table, times, frame_times_s[-1], origin).times_s
    acceleration = np.transpose(
        [Signal(times_s, axis).interpolate_short_gaps(frame_times_s) for axis in axes]
    )
    if (missing_fraction := np.isnan(acceleration).any(axis=1).mean()) > MAX_MISSING_IMU_FRACTION:
        raise UserError(
            f"{path} has no readings for {missing_fraction:.0%} of the video's frames; the limit "
            f"is {MAX_MISSING_IMU_FRACTION:.0%}. Check its times, or clear the row's imu column."
        )
    return compute_imu_activity(frame_times_s, acceleration)


def read_reference(
    path: Path, frame_times_s: np.ndarray, origin: ClockOrigin | None = None
) -> Labels:
    """Return the labels from a table of time and PPG, heart rate in bpm, or both.

    `frame_times_s` is (frames,). `origin` is the first frame's timestamp, with which the table's
    times are aligned.
    """
    required_patterns = [TIME_COLUMN, "|".join([PPG_COLUMN, *RATE_COLUMNS])]
    table = find_table(path, required_patterns, "time_s (or time_ms) and ppg or hr_bpm")
    rate_pattern = next(
        (pattern for pattern in RATE_COLUMNS if table.find_column(pattern) is not None), RATE_NAME
    )
    patterns = [p for p in (PPG_COLUMN, rate_pattern) if table.find_column(p) is not None]
    times, *columns = table.read_numbers(TIME_COLUMN, *patterns)
    alignment = align_times(table, times, frame_times_s[-1], origin or ClockOrigin())
    signals = {
        pattern: Signal(alignment.times_s, values)
        for pattern, values in zip(patterns, columns, strict=True)
        if not np.isnan(values).all()
    }
    if not signals:
        raise UserError(
            f"{path} has times, but its PPG and heart rate columns have no values. "
            "Fill one of them, or remove the recording from the manifest."
        )
    ppg, rate_bpm = signals.get(PPG_COLUMN), signals.get(rate_pattern)
    _validate_columns(table, alignment.times_s, ppg, rate_bpm, rate_pattern)
    if alignment.is_aligned:
        start, stop = alignment.times_s.searchsorted(
            [-FILTER_MARGIN_S, frame_times_s[-1] + FILTER_MARGIN_S]
        )
        rows = slice(max(0, start - 1), stop + 1)
        ppg, rate_bpm = (signal and _select_rows(signal, rows) for signal in (ppg, rate_bpm))
    return Labels(
        frame_times_s, ppg, rate_bpm, is_aligned=alignment.is_aligned, notes=alignment.notes
    )


def _select_rows(signal: Signal, rows: slice) -> Signal:
    return Signal(signal.times_s[rows], signal.values[rows])


def _validate_columns(
    table: Table,
    times_s: np.ndarray,
    ppg: Signal | None,
    rate_bpm: Signal | None,
    rate_pattern: str,
) -> None:
    """Raise if a column's values contradict its name, or if a pulse waveform would be ignored."""

    def describe_column(index: int | None) -> str:
        return f"{table.path}: column {table.header[index or 0]!r}"

    rows = slice(*times_s.searchsorted([0, CLASSIFICATION_DURATION_S]))
    if ppg and is_rate_series(_select_rows(ppg, rows)):
        raise UserError(
            f"{describe_column(table.find_column(PPG_COLUMN))} is named as a waveform, but varies "
            f"slowly around {np.nanmedian(ppg.values[rows]):.0f}, like a heart rate. If it is a "
            "heart rate, name it hr_bpm."
        )
    if rate_bpm and is_pulse_waveform(_select_rows(rate_bpm, rows)):
        raise UserError(
            f"{describe_column(table.find_column(rate_pattern))} is named as a heart rate, but "
            "oscillates like a pulse waveform. If it is a waveform, name it ppg."
        )
    ignored_patterns = (TIME_COLUMN, rate_pattern, OTHER_SENSOR_COLUMN)
    unknown_indices = [
        index
        for index, name in enumerate(table.header)
        if not any(re.fullmatch(pattern, name) for pattern in ignored_patterns)
    ]
    if ppg or not unknown_indices:
        return
    columns = table.read_coerced_numbers(unknown_indices, rows)
    for index, values in zip(unknown_indices, columns, strict=True):
        if is_pulse_waveform(Signal(times_s[rows], values)):
            raise UserError(
                f"{describe_column(index)} oscillates like a pulse waveform, but only the heart "
                "rate would be read. Name it ppg to use it, or delete it."
            )
