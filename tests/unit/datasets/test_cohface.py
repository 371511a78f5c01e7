import numpy as np
import pytest

from rppg.datasets.cohface import read_cohface
from rppg.errors import UserError
from tests.support.dataset_files import write_avi_file, write_hdf5_file, write_text_file
from tests.support.layouts import read_frames_and_labels


@pytest.fixture
def subject_directory(tmp_path):
    directory = tmp_path / "cohface" / "17"
    write_avi_file(directory / "2/data.avi", "mpeg4", "yuv420p", fps=20, frame_count=40)
    write_hdf5_file(directory / "2/DATA.hdf5", pulse=np.arange(512.0), respiration=np.zeros(512))
    write_text_file(directory / "3/data.avi", "")
    write_text_file(tmp_path / "cohface/protocols/all/test.txt", "")
    return directory


@pytest.fixture
def recording(tmp_path, subject_directory):
    (recording,) = read_cohface(tmp_path).recordings
    return recording


def test_directory_names_identify_the_recording(recording):
    assert recording.columns == {"subject": "17", "recording": "17_2", "condition": "2"}


@pytest.mark.usefixtures("subject_directory")
def test_session_without_a_label_file_is_skipped(tmp_path):
    assert read_cohface(tmp_path).skipped == {"17_3": "no label file"}


def test_ppg_is_sampled_at_256_hz(recording):
    _, labels = read_frames_and_labels(recording)
    assert (labels.frame_times_s[20], labels.ppg.interpolate(np.array([1.0]))[0]) == (1, 256)


def test_subject_directory_as_root_raises(subject_directory):
    with pytest.raises(UserError, match="the directory above it"):
        read_cohface(subject_directory)


def test_duration_mismatch_raises(recording, subject_directory):
    write_hdf5_file(subject_directory / "2/DATA.hdf5", pulse=np.arange(2561.0))
    with pytest.raises(UserError, match=r"lasts .* s, but its reference lasts 10.0"):
        read_frames_and_labels(recording)
