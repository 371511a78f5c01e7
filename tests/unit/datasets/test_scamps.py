import numpy as np
import pytest

from rppg.datasets.scamps import read_scamps
from rppg.errors import UserError
from tests.support.dataset_files import RANDOM_FRAMES, write_hdf5_file, write_text_file
from tests.support.layouts import read_frames_and_labels
from tests.support.memory import measure_peak_bytes


@pytest.fixture(params=[("", ""), ("SCAMPS/Train", "SCAMPS/Val")], ids=["flat", "split"])
def recordings(request, tmp_path):
    """A valid recording, and one with too few PPG samples."""
    first, second = (tmp_path / name for name in request.param)
    video = np.einsum("thwc->cwht", RANDOM_FRAMES / 255)
    write_hdf5_file(first / "P000001.mat", Xsub=video, d_ppg=np.arange(40.0)[None])
    write_hdf5_file(second / "p000002.MAT", Xsub=video, d_ppg=np.arange(9.0))
    write_text_file(first / "._P000001.mat", "")
    return read_scamps(tmp_path).recordings


def test_each_file_is_one_subject(recordings):
    assert [recording.subject for recording in recordings] == ["P000001", "P000002"]


def test_frames_are_the_stored_crops(recordings):
    assert recordings[0].is_cropped
    np.testing.assert_array_equal(read_frames_and_labels(recordings[0])[0], RANDOM_FRAMES)


def test_ppg_has_one_sample_per_frame_at_30_fps(recordings):
    _, labels = read_frames_and_labels(recordings[0])
    assert (labels.frame_times_s[30], labels.ppg.values[30]) == (1, 30)


def test_frame_count_mismatch_raises(recordings):
    with pytest.raises(UserError, match=r"There are 40 frames, but .* describes 9"):
        read_frames_and_labels(recordings[1])


def test_video_is_read_in_chunks(tmp_path):
    video = np.zeros((3, 24, 24, 1200))
    write_hdf5_file(tmp_path / "P000001.mat", Xsub=video)
    (recording,) = read_scamps(tmp_path).recordings
    assert measure_peak_bytes(lambda: sum(1 for _ in recording.read_frames())) < video.nbytes / 5
