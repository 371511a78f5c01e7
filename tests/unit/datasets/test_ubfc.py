import numpy as np
import pytest

from rppg.datasets.ubfc import read_ubfc, unwrap_rate
from rppg.preprocessing.validation import validate_labels
from tests.support.dataset_files import write_text_file

MEDIA_TIMES_S = np.arange(4) / 30
GROUND_TRUTH = (
    "  1.0e+00  2.0e+00  3.0e+00\r\n 1.26e+02 1.27e+02 1.0e+00\r\n 2.36e+01 2.364e+01 2.37e+01\r\n"
)
GTDUMP = "0,77,98,500\n16,78,98,510\n32,78,98,520\n"


@pytest.fixture
def root(tmp_path):
    write_text_file(tmp_path / "DATASET_1/5-gt/gtdump.xmp", GTDUMP)
    write_text_file(tmp_path / "DATASET_2/subject3/ground_truth.txt", GROUND_TRUTH)
    write_text_file(tmp_path / "DATASET_2/subject21/vid.avi", "")
    return tmp_path


def test_directory_without_a_label_file_is_skipped(root):
    assert read_ubfc(root).skipped == {"subject21": "no label file"}


def test_dataset_1_has_times_in_milliseconds(root):
    ppg = read_ubfc(root).recordings[0].read_labels(MEDIA_TIMES_S).ppg
    assert (ppg.times_s.tolist(), ppg.values[2]) == ([0, 0.016, 0.032], 520)


def test_dataset_2_takes_frame_times_from_the_label_file(root):
    labels = read_ubfc(root).recordings[1].read_labels(MEDIA_TIMES_S)
    np.testing.assert_allclose(labels.frame_times_s, [0, 0.04, 0.1])


@pytest.mark.parametrize(("options", "last_bpm"), [({}, 129), ({"repair_wrap": False}, 1)])
def test_wrapped_rate_is_repaired_by_default(root, options, last_bpm):
    labels = read_ubfc(root, **options).recordings[1].read_labels(MEDIA_TIMES_S)
    assert labels.rate_bpm.values.tolist() == [126, 127, last_bpm]


def test_sets_selects_a_dataset(root):
    assert [recording.name for recording in read_ubfc(root, sets=[2]).recordings] == ["subject3"]


def test_nominal_fps_replaces_the_timestamps(root):
    recording = read_ubfc(root, nominal_fps=30).recordings[1]
    assert recording.read_labels(None).frame_times_s[1] == 1 / 30


@pytest.mark.parametrize("true_bpm", [np.r_[120:140, 140:110:-1], np.r_[135:120:-1], np.r_[60:90]])
def test_unwrap_rate_restores_the_rate(true_bpm):
    np.testing.assert_allclose(unwrap_rate(true_bpm % 128.0), true_bpm)


def test_codes_for_no_reading_become_missing_values(tmp_path):
    rates_bpm = [70, 0, 255, 71] * 8
    rows = "".join(f"{16 * i},{rate_bpm},98,{i % 5}\n" for i, rate_bpm in enumerate(rates_bpm))
    write_text_file(tmp_path / "5-gt/gtdump.xmp", rows)
    labels = validate_labels(read_ubfc(tmp_path).recordings[0].read_labels(None))
    np.testing.assert_array_equal(labels.rate_bpm.values[:4], [70, np.nan, np.nan, 71])
