import numpy as np
import pytest

from rppg.datasets.ncku import read_ncku
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file

ALIGNMENT_NAME = "809/809_speak_20260113_233057_extended_poll.bin_align.csv"
MAPPING = (
    "Session mapping\nFolder,Participant,Activity\nsubject001,301,Speak\nsubject002,7,rotate\n"
)


@pytest.fixture
def alignment_rows():
    """100 frames from frame 2052, with a corrupt sample at offset 10 and no row for offset 20."""
    rows = [f"{2052 + index}, {160 * index}, {index}, 1, 1, 1" for index in range(100)]
    rows[10] = "2062, 1600, #VALUE!, 1, 1, 1"
    del rows[20]
    return rows


def write_raw_recording(root, rows):
    write_text_file(root / ALIGNMENT_NAME, "\r\n".join(rows))
    (recording,) = read_ncku(root).recordings
    return recording


def test_corrupt_alignment_row_affects_one_sample(tmp_path, alignment_rows):
    recording = write_raw_recording(tmp_path, [*alignment_rows, "end, of, data", "1, 2, 3"])
    expected = np.where(np.isin(np.arange(100), [10, 20]), np.nan, np.arange(100))
    np.testing.assert_array_equal(recording.read_labels(None).ppg.values, expected)


def test_frames_start_at_the_first_aligned_index(tmp_path, alignment_rows):
    assert write_raw_recording(tmp_path, alignment_rows).frame_selection[0] == 2052


def test_restarting_frame_indices_raise(tmp_path, alignment_rows):
    recording = write_raw_recording(tmp_path, 2 * alignment_rows)
    with pytest.raises(UserError, match="line 100: the first column must contain"):
        recording.read_labels(None)


def list_converted_dataset(root, mapping):
    write_text_file(root / "subject001/ground_truth.txt", "")
    write_text_file(root / "session_mapping.csv", mapping)
    return read_ncku(root)


def test_session_mapping_is_read_by_column_name(tmp_path):
    (recording,) = list_converted_dataset(tmp_path, MAPPING).recordings
    assert (recording.subject, recording.condition) == ("301", "speak")


def test_mapped_session_without_a_directory_is_skipped(tmp_path):
    assert list(list_converted_dataset(tmp_path, MAPPING).skipped) == ["subject002"]


def test_conflicting_mapping_rows_raise(tmp_path):
    with pytest.raises(UserError, match="line 5 gives subject001 a second participant"):
        list_converted_dataset(tmp_path, MAPPING + "subject001,302,speak\n")
