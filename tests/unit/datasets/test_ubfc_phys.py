import numpy as np
import pytest

from rppg.datasets.ubfc_phys import read_ubfc_phys
from rppg.errors import UserError
from tests.support.dataset_files import write_avi_file, write_text_file
from tests.support.layouts import list_layout, read_frames_and_labels


@pytest.fixture
def listing(tmp_path):
    directory = tmp_path / "S2" / "s2"
    write_avi_file(directory / "VID_s2_T1.avi", "mjpeg", "yuvj420p", fps=35, frame_count=70)
    write_text_file(directory / "bvp_s2_t1.csv", "".join(f"{i},5\r\n" for i in range(128)))
    write_text_file(directory / "eda_s2_T1.csv", "1\n")
    write_text_file(directory / "vid_s2_T3.avi", "")
    return read_ubfc_phys(tmp_path)


@pytest.fixture
def recording(listing):
    (recording,) = listing.recordings
    return recording


def test_file_names_identify_the_recording(recording):
    assert recording.columns == {"subject": "s2", "recording": "s2_T1", "condition": "T1"}


def test_video_without_a_label_file_is_skipped(listing):
    assert listing.skipped == {"s2_T3": "no label file"}


def test_ppg_is_sampled_at_64_hz(recording):
    _, labels = read_frames_and_labels(recording)
    assert (labels.frame_times_s[35], labels.ppg.interpolate(np.array([1.0]))[0]) == (1, 64.5)


def test_frame_times_without_the_video_assume_35_fps(recording):
    assert len(recording.read_labels(None).frame_times_s) == 70


def test_duration_mismatch_raises(recording):
    write_text_file(recording.label_path, "1\n" * 641)
    with pytest.raises(UserError, match=r"lasts 2.0 s, but its reference lasts 10.0"):
        read_frames_and_labels(recording)


@pytest.fixture(scope="module")
def complete_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("ubfc_phys")
    for subject in range(1, 57):
        for task in ("T1", "T2", "T3"):
            write_text_file(root / f"s{subject}/bvp_s{subject}_{task}.csv", "")
    return root


def test_no_recording_is_excluded_by_default(complete_root):
    assert len(list_layout("ubfc_phys", complete_root).recordings) == 168


def test_toolbox_exclusions_skip_recordings_by_task(complete_root):
    listing = list_layout("ubfc_phys", complete_root, "dataset.toolbox_exclusions=true")
    tasks = [recording.condition for recording in listing.recordings]
    assert [tasks.count(task) for task in ("T1", "T2", "T3")] == [42, 26, 33]
    assert listing.skipped["s3_T1"] == "on rPPG-Toolbox's exclusion list"
    assert "s3_T2" in [recording.name for recording in listing.recordings]
    assert len(listing.all_subjects) == 56
