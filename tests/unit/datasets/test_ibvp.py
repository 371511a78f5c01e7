import numpy as np
import pytest

from rppg.datasets.ibvp import read_ibvp
from rppg.errors import UserError
from tests.support.dataset_files import write_bmp_file, write_text_file
from tests.support.layouts import (
    list_layout,
    make_pulse_function,
    preprocess_labels,
    read_frames_and_labels,
)

TABLE_FORMATS = {
    "published": ("BVP,SQPhysMD,SQ1,SQ2,Perfusion_Value\n", "{index}.5,0,0,{quality},7\n"),
    "spreadsheet": ("\ufeffEar clip\r\n\r\n;bvp;x;y;sq2\r\n", "0;{index},5;0;0;{quality}\r\n"),
    "other names": ("a,b,c,d\n", "{index}.5,0,0,{quality}\n"),
}


@pytest.fixture(params=TABLE_FORMATS)
def recording(request, tmp_path):
    """12 frames, of which those at index 4 and 5 have a quality of 0.3."""
    header, row_format = TABLE_FORMATS[request.param]
    directory = tmp_path / "iBVP_Dataset" / "P07_d"
    for index in range(12):
        write_bmp_file(directory / "p07_d_RGB" / f"{index}.bmp", red=index)
    write_text_file(directory / "p07_d_t/0.raw", "")
    rows = [row_format.format(index=i, quality=0.3 if i in (4, 5) else 1) for i in range(12)]
    write_text_file(directory / "p07_d_bvp.csv", header + "".join(rows))
    (recording,) = read_ibvp(tmp_path).recordings
    return recording


def test_directory_name_identifies_the_recording(recording):
    assert (recording.subject, recording.condition) == ("p07", "head movement")


def test_frames_are_in_numeric_order_at_30_fps(recording):
    frames, labels = read_frames_and_labels(recording)
    assert frames[:, 0, 0].tolist() == [[index, 2, 1] for index in range(12)]
    np.testing.assert_array_equal(labels.frame_times_s, np.arange(12) / 30)


def test_low_quality_samples_are_missing(recording):
    _, labels = read_frames_and_labels(recording)
    np.testing.assert_array_equal(labels.ppg.values[3:7], [3.5, np.nan, np.nan, 6.5])


@pytest.mark.usefixtures("recording")
def test_null_min_quality_keeps_all_samples(tmp_path):
    (recording,) = list_layout("ibvp", tmp_path, "dataset.min_quality=null").recordings
    assert recording.read_labels(None).ppg.values[4] == 4.5


def test_frame_count_mismatch_raises(recording):
    lines = recording.label_path.read_bytes().splitlines(keepends=True)
    recording.label_path.write_bytes(b"".join(lines[:-6]))
    with pytest.raises(UserError, match=r"There are 12 frames, but .* describes 6"):
        read_frames_and_labels(recording)


@pytest.mark.parametrize(("start_s", "stop_s"), [(20, 25), (0, 50)])
def test_low_quality_span_affects_only_the_windows_that_overlap_it(tmp_path, start_s, stop_s):
    times_s = np.arange(1500) / 30
    is_valid = (times_s < start_s) | (times_s >= stop_s)
    ppg = np.sin(2 * np.pi * np.where(is_valid, 1.2, 2) * times_s)
    rows = [f"{value},1,1,{int(quality)}\n" for value, quality in zip(ppg, is_valid, strict=True)]
    write_text_file(tmp_path / "p01_a/p01_a_bvp.csv", "BVP,SQPhysMD,SQ1,SQ2\n" + "".join(rows))
    windows = preprocess_labels(read_ibvp(tmp_path).recordings[0], None).windows
    has_overlap = (windows.end_s > start_s + 0.1) & (windows.start_s < stop_s)
    assert len(windows) == 81
    assert (windows.reference_bpm.isna() == has_overlap).all()
    np.testing.assert_allclose(windows.reference_bpm.dropna(), 72, atol=0.5)


def load_pulse(root, row_count, unit_row=""):
    """Write a 72 bpm pulse that spans 600 frames in `row_count` rows, and preprocess it."""
    ppg = make_pulse_function(72)(np.linspace(0, 599 / 30, row_count))
    rows = "".join(f"{value:.4f},1,1,1,2\n" for value in ppg)
    header = f"BVP,SQPhysMD,SQ1,SQ2,Perfusion_Value\n{unit_row}"
    write_text_file(root / "p01_a/p01_a_bvp.csv", header + rows)
    return preprocess_labels(read_ibvp(root).recordings[0], np.full(600, np.nan))


@pytest.mark.parametrize("row_count", [575, 595, 611])
def test_ppg_is_resampled_to_the_frames(tmp_path, row_count):
    recording = load_pulse(tmp_path, row_count)
    np.testing.assert_allclose(recording.windows.reference_bpm, np.full(21, 72), atol=0.4)
    assert f"{row_count} samples for 600 frames" in recording.labels.notes[0]


def test_ppg_beyond_the_frame_rate_tolerance_is_not_scored(tmp_path):
    recording = load_pulse(tmp_path, 520)
    assert len(recording.scored_rates_bpm) == 0
    assert "none is used" in recording.labels.notes[0]


@pytest.mark.parametrize("units", ["-,1,1,1,%", "none,none,none,none,percent", "mV,score,1,0-1,%"])
def test_row_of_units_is_not_a_sample(tmp_path, units):
    expected = load_pulse(tmp_path, 600).labels.ppg.values
    actual = load_pulse(tmp_path, 600, f"{units}\n").labels.ppg.values
    np.testing.assert_array_equal(actual, expected)
