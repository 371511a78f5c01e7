"""Table and array readers, on generated files."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rppg.datasets.io.series import read_series
from rppg.datasets.io.timestamps import read_frame_times
from rppg.datasets.io.traces import read_traces
from rppg.datasets.manifest import read_manifest
from rppg.datasets.sensors import read_reference
from rppg.datasets.ubfc import is_rate_wrapped, unwrap_rate
from rppg.errors import UserError
from tests.support.properties import DETERMINISTIC, INTERVALS_MS, SAMPLE_VALUES

PUNCTUATION = '=<,;"|'
SUBJECT_NAMES = st.text(f"abé成{PUNCTUATION}", min_size=1, max_size=6).filter(
    lambda name: name.strip(PUNCTUATION)
)
# A unit's name, and its count per millisecond.
TIME_UNITS = st.sampled_from([("s", 1e-3), ("ms", 1), ("us", 1e3), ("ns", 1e6)])
RATE_CHANGES_BPM = st.lists(st.integers(-2, 2), min_size=5, max_size=80)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "file"


@st.composite
def draw_csv_writer(draw):
    """Draw a function that writes a table in one of the dialects that spreadsheets export."""
    delimiter, decimal_mark = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(".,"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    byte_order_mark = draw(st.sampled_from(["", "\ufeff"]))
    preamble = draw(st.sampled_from([[], [["Export of subject 3"], []], [["Device", "CMS50E"]]]))
    change_case = draw(st.sampled_from([str.lower, str.upper, str.title]))

    def format_cell(cell):
        return cell if isinstance(cell, str) else f"{cell:.4f}".replace(".", decimal_mark)

    def write_csv(path, header, rows):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline)
        writer.writerows([*preamble, map(change_case, header)])
        writer.writerows(map(format_cell, row) for row in rows)
        path.write_bytes((byte_order_mark + text.getvalue()).encode())

    return write_csv


@DETERMINISTIC
@given(
    draw_csv_writer(),
    SAMPLE_VALUES,
    INTERVALS_MS,
    TIME_UNITS,
    st.booleans(),
    st.permutations(range(3)),
)
def test_reference_is_read_in_any_dialect(
    path, write_csv, values, intervals_ms, unit, has_unit_in_header, column_order
):
    (unit_name, units_per_ms), times_ms = unit, np.cumsum([0, *intervals_ms])[: len(values)]
    header = [f"time_{unit_name}" if has_unit_in_header else "time", "ppg", "note"]
    rows = zip(times_ms * units_per_ms, values, ["a, b; c"] * len(values), strict=True)
    header, *rows = ([row[index] for index in column_order] for row in [header, *rows])
    write_csv(path, header, rows)
    ppg = read_reference(path, times_ms / 1000).ppg
    np.testing.assert_allclose(ppg.times_s, times_ms / 1000, atol=1e-9)
    assert ppg.values.tolist() == values


@DETERMINISTIC
@given(draw_csv_writer(), INTERVALS_MS, TIME_UNITS, st.integers(0, 10**6))
def test_frame_times_are_converted_to_seconds(path, write_csv, intervals_ms, unit, origin_ms):
    (_, units_per_ms), times_ms = unit, np.cumsum([0, *intervals_ms])
    write_csv(path, ["timestamp"], [[(origin_ms + time_ms) * units_per_ms] for time_ms in times_ms])
    np.testing.assert_allclose(read_frame_times(path), times_ms / 1000, atol=1e-6)


@DETERMINISTIC
@given(draw_csv_writer(), st.lists(SUBJECT_NAMES, min_size=1, max_size=8))
def test_manifest_preserves_every_subject_name(path, write_csv, names):
    rows = [[name, f"{index}.npz"] for index, name in enumerate(names)]
    write_csv(path, ["subject", "traces"], rows)
    assert [recording.subject for recording in read_manifest(path).recordings] == names


@settings(DETERMINISTIC, max_examples=150)
@given(SAMPLE_VALUES, st.integers(0, 2), st.text('0123456789.,;-e#/ naNx"', max_size=5))
def test_corrupt_cell_shifts_no_other_sample(path, values, corrupt_index, corrupt_cell):
    # Decreasing, so that the values cannot be read as timestamps that account for a blank line.
    values = [3.25, 1.5, *values]
    cells = list(map(str, values))
    cells[corrupt_index] = corrupt_cell
    path.write_text("\n".join(cells))
    try:
        actual = read_series(path, "bvp")
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert (
            np.delete(actual, corrupt_index).tolist() == np.delete(values, corrupt_index).tolist()
        )


@settings(DETERMINISTIC, max_examples=100)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_corrupt_npz_is_rejected_or_read_unchanged(path, relative_position, bit_mask):
    expected, file = {"time_s": np.arange(9.0), "rgb": np.ones((9, 1, 3))}, io.BytesIO()
    np.savez_compressed(file, **expected)
    content = bytearray(file.getvalue())
    content[int(relative_position * len(content))] ^= bit_mask
    path.write_bytes(content)
    try:
        actual = read_traces(path)
    except UserError as error:
        assert str(path) in str(error)
    else:
        np.testing.assert_equal(actual, expected)


@DETERMINISTIC
@given(st.integers(100, 150), RATE_CHANGES_BPM)
def test_wrapped_oximeter_rate_is_recovered(start_bpm, changes_bpm):
    true_bpm = (start_bpm + np.cumsum(changes_bpm)).clip(40, 160).astype(float)
    # 128 is written as 0, the code for no reading. An oximeter repeats each value for many frames.
    true_bpm = true_bpm[true_bpm != 128].repeat(3)
    assert is_rate_wrapped(true_bpm % 128) == (true_bpm > 128).any()
    if len(true_bpm):
        np.testing.assert_allclose(unwrap_rate(true_bpm % 128), true_bpm)
