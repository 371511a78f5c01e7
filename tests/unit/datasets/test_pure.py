import json

import numpy as np
import pytest

from rppg.datasets.pure import read_pure
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file
from tests.support.layouts import make_frame_times, write_layout

ORIGIN_NS = 1392643993642815000
LABELS = {
    "/Image": [{"Timestamp": ORIGIN_NS + index * 33_333_001} for index in range(4)],
    "/FullPackage": [
        {
            "Timestamp": ORIGIN_NS + 3_900_000 + index * 16_000_000,
            "Value": {"waveform": 40 + index, "pulseRate": 70},
        }
        for index in range(8)
    ],
}


@pytest.fixture(params=["PURE/03-02", "PURE"], ids=["nested", "flat"])
def parent_directory(request, tmp_path):
    """The directory that contains recording 03-02's label file and image directory."""
    directory = tmp_path / request.param
    write_text_file(directory / "03-02.json", json.dumps(LABELS))
    write_text_file(directory / "03-02" / "Image1.png", "")
    write_text_file(tmp_path / "PURE" / "06-02" / "Thumbs.db", "")
    return directory


@pytest.fixture
def recording(tmp_path, parent_directory):
    (recording,) = read_pure(tmp_path).recordings
    return recording


def test_directory_name_identifies_the_recording(recording, parent_directory):
    assert (recording.subject, recording.condition) == ("03", "talking")
    assert recording.media == parent_directory / "03-02"


@pytest.mark.usefixtures("parent_directory")
def test_empty_directory_is_skipped(tmp_path):
    assert read_pure(tmp_path).skipped == {"06-02": "empty folder"}


def test_labels_keep_nanosecond_precision(recording):
    labels = recording.read_labels(np.full(4, np.nan))
    assert (labels.frame_times_s[1], labels.ppg.times_s[0]) == (0.033333001, 0.0039)
    assert (labels.ppg.values[-1], labels.rate_bpm.values[0]) == (47, 70)


def test_frame_count_mismatch_raises(recording):
    with pytest.raises(UserError, match=r"There are 40 frames, but .* describes 4"):
        recording.read_labels(np.full(40, np.nan))


@pytest.mark.parametrize("missing_indices", [[20], range(20, 26)])
def test_missing_images_shift_no_frame_time(tmp_path, missing_indices):
    times_s = make_frame_times("pure", 2)
    (recording,) = read_pure(write_layout("pure", tmp_path, times_s)).recordings
    image_paths = sorted(recording.media.iterdir())
    for index in missing_indices:
        image_paths[index].unlink()
    labels = recording.read_labels(np.array([time_s for time_s, _ in recording.read_frames()]))
    np.testing.assert_allclose(labels.frame_times_s, np.delete(times_s, missing_indices), atol=1e-8)
